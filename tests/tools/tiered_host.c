/*
 * Writes a minute's recording of a whole machine whose figures are all known.
 *
 * usage: tiered_host FILE pebs|timer|faults SCALE AGE_SECONDS [SAMPLES]
 *
 * "db" makes 80% of the accesses in the first half and 40% in the second, evenly over the first
 * SCALE x 4 MiB of a range of SCALE x 16 MiB on persistent memory. A process named "<script>"
 * makes the rest, evenly over a file of SCALE MiB in DRAM. A sample stands for SCALE x 1,000
 * events, or for a millisecond; there are 60,000. Unreclaimable slab grows by 1 MiB every 10 s.
 */
#include <err.h>
#include <time.h>

#include "recording/format/sideband.h"
#include "recording/payloads/residency.h"
#include "support/synth.h"

#define START (1000 * NS_PER_SEC)
#define SECONDS 60
#define PLACE UINT64_C(0x7f0000000000)
#define PAGE_BYTES 4096

static const struct program {
	uint32_t pid;
	const char *name, *mapping, *cgroup;
	uint64_t physical, bytes, hot_bytes;
} programs[] = {
	{ 100, "db", MAP_NAME_ANONYMOUS, "/system.slice/db.service/worker", SYNTH_PMEM, 16 * MIB,
	  4 * MIB },
	{ 200, "<script>", "/srv/\"'></title></svg><img src=x onerror=document.title=1>&amp;\xff",
	  "/odd\"}\\\n\xff", SYNTH_RAM, MIB, MIB },
};

static void start_programs(struct synth *synth, uint64_t scale)
{
	struct stamp stamp = { START, 0, synth_event_id(0) };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		const struct program *program = &programs[i];

		comm_record_add(
			&synth->records,
			&(struct comm_record){ program->pid, program->pid, true, program->name },
			stamp);
		mmap_record_add(&synth->records,
				&(struct mmap_record){ program->pid, program->pid, PLACE,
						       program->bytes * scale,
						       .name = program->mapping },
				stamp);
		cgroup_record_add(&synth->records,
				  &(struct cgroup_record){ program->pid, program->cgroup }, stamp);
	}
}

static void add_snapshot(struct synth *synth, uint64_t scale, uint64_t second)
{
	struct residency snapshot = { .has_target = true };
	struct buffer payload = { 0 };
	int failed = 0;

	for (int node = 0; node < 3; node++) {
		struct memory_counters counters = { node, { SYNTH_TIER_SIZE, 60 * GIB } };

		counters.bytes[MEMSTAT_ANONYMOUS] = scale * GIB;
		counters.bytes[MEMSTAT_SLAB_UNRECLAIMABLE] = node ? 0 : (100 + second / 10) * MIB;
		failed |= vec_append(&snapshot.machine.nodes, counters);
		memory_counters_add(&snapshot.machine.machine, &counters);
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(programs); i++) {
		const struct program *program = &programs[i];
		uint64_t bytes = program->bytes * scale;

		failed |= vec_append(
			&snapshot.ranges,
			(struct residency_range){ program->physical,
						  program->physical + SYNTH_TIER_SIZE - 1,
						  .bytes = bytes });
		failed |= vec_append(&snapshot.processes,
				     (struct residency_process){ (int)program->pid, program->name,
								 .first_mapping = i, 1 });
		failed |= vec_append(&snapshot.mappings,
				     (struct residency_mapping){ PLACE, PLACE + bytes,
								 i ? program->mapping : "[anon]",
								 .first_amount = i, 1 });
		failed |= vec_append(&snapshot.amounts,
				     (struct residency_amount){ i, bytes, bytes, bytes });
	}
	residency_encode(&snapshot, SIZE_MAX, &payload);
	if (failed || payload.failed)
		errx(1, "out of memory");
	synth_payload(synth, PAYLOAD_RESIDENCY, START + second * NS_PER_SEC, &payload);
	buffer_free(&payload);
	residency_free(&snapshot);
}

static void add_samples(struct synth *synth, uint64_t scale, uint64_t period, uint64_t count)
{
	uint64_t seed = scale;

	for (uint64_t i = 0; i < count; i++) {
		const struct program *program = &programs[i % 5 >= (i < count / 2 ? 4U : 2U)];
		uint64_t offset = synth_random(&seed) % (program->hot_bytes * scale);

		synth_sample(synth, (struct synth_sample){
					    .pid = program->pid,
					    .tid = program->pid,
					    .time = START + 1 + i * (SECONDS * NS_PER_SEC / count),
					    .addr = PLACE + offset,
					    .phys_addr = program->physical + offset,
					    .period = period,
					    .cgroup = program->pid,
					    .page_size = PAGE_BYTES,
				    });
		if ((i + 1) % (count / 6) == 0)
			add_snapshot(synth, scale, (i + 1) / (count / 6) * 10);
	}
}

int main(int argc, char **argv)
{
	enum source_kind source;
	struct synth synth;
	uint64_t scale;

	if (argc != 5 && argc != 6)
		errx(2, "usage: tiered_host FILE pebs|timer|faults SCALE AGE_SECONDS [SAMPLES]");
	source = source_from_name(argv[2]);
	scale = strtoull(argv[3], NULL, 10);
	synth_init(&synth);
	synth.session.target = TARGET_MACHINE;
	synth.session.wall_time = (uint64_t)time(NULL) - strtoull(argv[4], NULL, 10) - SECONDS;
	synth.session.start = START;
	synth.session.end = START + SECONDS * NS_PER_SEC;
	synth_add_measurement(&synth, source,
			      source == SOURCE_FAULTS ? ACCESS_FAULTS : ACCESS_LOADS);
	synth.events.items[0]->attr.mmap_data = 1;
	synth_begin(&synth, argv[1]);
	start_programs(&synth, scale);
	add_snapshot(&synth, scale, 0);
	add_samples(&synth, scale, source == SOURCE_TIMER ? NS_PER_MS : scale * 1000,
		    argc == 6 ? strtoull(argv[5], NULL, 10) : 60000);
	synth_finish(&synth);
	return 0;
}
