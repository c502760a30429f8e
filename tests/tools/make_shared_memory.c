/*
 * Writes a recording of a parent and its child, who share two objects that are both named
 * "/dev/zero (deleted)". Three loads in four go to the first, of 1 MiB, and the rest to the second,
 * of 2 MiB. Both are on persistent memory.
 *
 * usage: make_shared_memory FILE
 */
#include <err.h>
#include <sys/mman.h>

#include "support/synth.h"
#include "support/synth_tasks.h"

#define PARENT 100
#define CHILD 101
#define SAMPLES 40000

static uint64_t start_of(uint64_t object)
{
	return object * GIB;
}

int main(int argc, char **argv)
{
	uint64_t random = 1;
	struct synth synth;

	if (argc != 2)
		errx(2, "usage: make_shared_memory FILE");
	synth_init(&synth);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth.events.items[0]->attr.mmap_data = 1;
	synth_begin(&synth, argv[1]);
	synth_name(&synth.records, 0, PARENT, PARENT, "server");
	for (uint64_t object = 1; object <= 2; object++)
		synth_map(&synth.records, 1,
			  (struct mmap_record){ PARENT, PARENT, start_of(object), object * MIB,
						.inode = object, .protection = PROT_READ,
						.flags = MAP_SHARED,
						.name = "/dev/zero (deleted)" });
	synth_fork(&synth.records, 2, PARENT, CHILD, CHILD);
	for (uint64_t i = 0; i < SAMPLES; i++) {
		uint32_t pid = synth_random(&random) % 2 ? PARENT : CHILD;
		uint64_t object = i % 4 ? 1 : 2;
		uint64_t address = start_of(object) + synth_random(&random) % (object * MIB);

		synth_sample(&synth, (struct synth_sample){ .pid = pid,
							    .tid = pid,
							    .time = 10 + i,
							    .addr = address,
							    .phys_addr = SYNTH_PMEM + address });
	}
	synth_finish(&synth);
	return 0;
}
