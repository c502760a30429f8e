/*
 * Writes a recording of loads at random addresses, and prints how many are on persistent memory.
 * Its map has RANGES ranges, DRAM and persistent memory in turn, all of which are sampled.
 *
 * usage: make_loads FILE SAMPLES RANGES CPUS
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "support/synth.h"

#define RANGE_SIZE (16 * GIB)
#define SAMPLES_PER_RING 64 /* what one pass takes from one CPU */

static void describe(struct machine *machine, uint64_t ranges, uint64_t cpus)
{
	buffer_truncate(&machine->iomem, 0);
	for (uint64_t range = 0; range < ranges; range++)
		buffer_printf(&machine->iomem, "%" PRIx64 "-%" PRIx64 " : %s\n",
			      (range + 1) * RANGE_SIZE, (range + 2) * RANGE_SIZE - 1,
			      range % 2 ? "Persistent Memory" : "System RAM");
	machine->nodes.count = 1;
	machine->node_ranges.count = 0;
	for (uint64_t cpu = 0; cpu < cpus; cpu++)
		if (vec_extend(&machine->cpus, cpu + 1) ||
		    idlist_add(&machine->online_cpus, (int)cpu))
			errx(1, "out of memory");
}

int main(int argc, char **argv)
{
	uint64_t samples, ranges, cpus, persistent = 0, seed = 1;
	struct synth synth;

	if (argc != 5 || !(ranges = strtoull(argv[3], NULL, 10)) ||
	    !(cpus = strtoull(argv[4], NULL, 10)))
		errx(2, "usage: make_loads FILE SAMPLES RANGES CPUS");
	samples = strtoull(argv[2], NULL, 10);
	synth_init(&synth);
	describe(&synth.machine, ranges, cpus);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth_add_event(
		&synth, "dummy:u",
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .sample_type = synth.events.items[0]->attr.sample_type });
	synth_begin(&synth, argv[1]);
	for (uint64_t i = 0; i < samples; i++) {
		uint64_t offset = synth_random(&seed) % (ranges * RANGE_SIZE);

		persistent += offset / RANGE_SIZE % 2;
		synth_sample(&synth,
			     (struct synth_sample){ .pid = 1000,
						    .tid = 1000,
						    .cpu = (uint32_t)(i / SAMPLES_PER_RING % cpus),
						    .time = NS_PER_SEC + i * 5000,
						    .ip = 0x401000,
						    .addr = offset,
						    .phys_addr = RANGE_SIZE + offset,
						    .period = 9000 + synth_random(&seed) % 2000 });
	}
	synth_finish(&synth);
	printf("%" PRIu64 "\n", persistent);
	return 0;
}
