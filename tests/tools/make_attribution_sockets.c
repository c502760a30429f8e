/*
 * Writes a recording of a machine with two sockets. CPU 0 and DRAM are on node 0, which is also
 * the home of the persistent memory; CPU 1 and the CXL memory are on node 2.
 *
 *   seconds  process     cgroup      CPU  samples  period  memory      mapping
 *   10-11    db (100)    /db/main    0    100      6       DRAM        /data/index
 *   11-12    db (100)    /db/main    1    200      1       DRAM        /data/index
 *   12-13    cache (200) /dbx        0    150      1       persistent  [heap]
 *   13-14    cache (200) /dbx        0    50       1       CXL         [heap]
 *
 * The samples come before the names and mappings in the file, and after them in time.
 *
 * usage: make_attribution_sockets FILE
 */
#include <err.h>

#include "support/synth.h"
#include "support/synth_tasks.h"

#define DATA (16 * MIB)

static void add_second(struct synth *synth, uint64_t second, uint64_t count,
		       struct synth_sample sample)
{
	sample.cgroup = sample.tid = sample.pid;
	sample.addr = DATA;
	for (uint64_t i = 0; i < count; i++) {
		sample.time = second * NS_PER_SEC + i * NS_PER_SEC / count;
		synth_sample(synth, sample);
	}
}

int main(int argc, char **argv)
{
	struct synth synth;

	if (argc != 2)
		errx(2, "usage: make_attribution_sockets FILE");
	synth_init(&synth);
	synth.session.start = 10 * NS_PER_SEC;
	synth.machine.cpus.items[1].node = synth.machine.nodes.items[2].home = 2;
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth.events.items[0]->attr.mmap_data = 1;
	synth_begin(&synth, argv[1]);
	add_second(&synth, 10, 100,
		   (struct synth_sample){ .pid = 100, .period = 6, .phys_addr = SYNTH_RAM });
	add_second(&synth, 11, 200,
		   (struct synth_sample){ .pid = 100, .cpu = 1, .phys_addr = SYNTH_RAM + 5000 });
	add_second(&synth, 12, 150, (struct synth_sample){ .pid = 200, .phys_addr = SYNTH_PMEM });
	add_second(&synth, 13, 50, (struct synth_sample){ .pid = 200, .phys_addr = SYNTH_CXL });
	synth_cgroup(&synth.records, 100, "/db/main");
	synth_cgroup(&synth.records, 200, "/dbx");
	synth_exec(&synth.records, 1, 100, "db");
	synth_exec(&synth.records, 1, 200, "cache");
	synth_map(&synth.records, 2,
		  (struct mmap_record){ 100, 100, DATA, MIB, .name = "/data/index" });
	synth_map(&synth.records, 2, (struct mmap_record){ 200, 200, DATA, MIB, .name = "[heap]" });
	synth_finish(&synth);
	return 0;
}
