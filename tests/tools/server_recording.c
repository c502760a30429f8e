/*
 * Writes a recording of a server whose right plan can be worked out on paper.
 *
 * usage: server_recording FILE [GIB_OF_CXL]
 *
 * Nodes 0 and 1 are the DRAM of two sockets, and node 2 is CXL on socket 0, of 64 GiB unless given.
 * One process has the four mappings below. It stores only to its table.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "recording/format/sideband.h"
#include "recording/payloads/residency.h"
#include "support/synth.h"

#define PID 100
#define NAME "<script>db"
#define SAMPLES 20000
#define SECOND_RAM (SYNTH_RAM + SYNTH_TIER_SIZE)

enum range {
	DRAM_0,
	DRAM_1,
	CXL,
	FSDAX,
};

static const uint64_t place_starts[] = { SYNTH_RAM, SECOND_RAM, SYNTH_CXL, 512 * GIB };

/* The hot bytes come first, and take tenths of the misses evenly. */
static const struct area {
	const char *name;
	uint64_t start, bytes, hot_bytes;
	unsigned int tenths, cpu;
	enum range range;
	bool is_hugetlb;
} areas[] = {
	{ "[anon]", 1024 * GIB, 64 * MIB, 64 * MIB, 5, 0, CXL },
	{ "[anon]", 1040 * GIB, 8 * GIB, 0, 0, 0, DRAM_0 },
	{ "/dev/hugepages/pool", 1056 * GIB, GIB, 32 * MIB, 3, 1, DRAM_1, true },
	{ "/mnt/pmem/index", 1072 * GIB, GIB, 32 * MIB, 2, 0, FSDAX },
};

static void require(int failed)
{
	if (failed)
		errx(1, "out of memory");
}

static void describe_machine(struct machine *machine)
{
	buffer_truncate(&machine->iomem, 0);
	buffer_add_string(&machine->iomem, "100000000-20ffffffff : System RAM\n"
					   "4000000000-4fffffffff : CXL Window 0\n"
					   "  4000000000-4fffffffff : System RAM (kmem)\n"
					   "8000000000-8fffffffff : Persistent Memory\n"
					   "  8000000000-8fffffffff : namespace0.0\n");
	machine->node_ranges.count = 0;
	for (int id = 0; id < 3; id++) {
		machine->nodes.items[id] =
			(struct machine_node){ id, id % 2, id == CXL ? 22 : 4, SYNTH_TIER_SIZE,
					       id == CXL ? 300 : 100 };
		require(machine_add_block(machine, id, place_starts[id], SYNTH_TIER_SIZE));
	}
	machine->cpus.items[1] = (struct machine_cpu){ 1, 1 };
	machine->numa_balancing = 1;
	machine->demotion_enabled = 1;
}

/* Each DRAM node lacks 1 GiB for its struct pages, and 256 MiB more that was reserved at boot. */
static void describe_counters(struct memory_stats *stats, uint64_t cxl_bytes)
{
	const struct memory_counters nodes[] = {
		{ 0,
		  { [MEMSTAT_TOTAL] = 63 * GIB - 256 * MIB,
		    [MEMSTAT_ANONYMOUS] = 11 * GIB,
		    [MEMSTAT_PAGE_CACHE] = 20 * GIB,
		    [MEMSTAT_SLAB_UNRECLAIMABLE] = 512 * MIB,
		    [MEMSTAT_PAGE_TABLES] = 100 * MIB,
		    [MEMSTAT_LOCKED] = GIB } },
		{ 1,
		  { [MEMSTAT_TOTAL] = 63 * GIB - 256 * MIB,
		    [MEMSTAT_ANONYMOUS] = 4 * GIB,
		    [MEMSTAT_HUGETLB] = 2 * GIB,
		    [MEMSTAT_SLAB_RECLAIMABLE] = 256 * MIB,
		    [MEMSTAT_PAGE_TABLES] = 28 * MIB } },
		{ 2, { [MEMSTAT_TOTAL] = cxl_bytes, [MEMSTAT_ANONYMOUS] = GIB + 64 * MIB } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		struct memory_counters node = nodes[i];

		/* No counter names the struct pages of the CXL memory, which node 0 holds. */
		node.bytes[MEMSTAT_FREE] = node.bytes[MEMSTAT_TOTAL] - (i ? 0 : cxl_bytes / 64);
		for (size_t part = MEMSTAT_ANONYMOUS; part <= MEMSTAT_KERNEL_STACKS; part++)
			node.bytes[MEMSTAT_FREE] -= node.bytes[part];
		require(vec_append(&stats->nodes, node));
		memory_counters_add(&stats->machine, &node);
	}
}

static void add_snapshot(struct synth *synth, uint64_t cxl_bytes)
{
	struct residency residency = { .has_target = true, .machine.machine.node = -1 };
	struct buffer data = { 0 };

	describe_counters(&residency.machine, cxl_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(place_starts); i++)
		require(vec_append(
			&residency.ranges,
			(struct residency_range){ place_starts[i],
						  place_starts[i] + SYNTH_TIER_SIZE - 1 }));
	require(vec_append(
		&residency.processes,
		(struct residency_process){ PID, NAME, .mapping_count = ARRAY_SIZE(areas) }));
	for (size_t i = 0; i < ARRAY_SIZE(areas); i++) {
		const struct area *area = &areas[i];

		require(vec_append(&residency.mappings,
				   (struct residency_mapping){
					   area->start, area->start + area->bytes, area->name,
					   *area->name == '/', area->is_hugetlb, 0, i, 1 }));
		require(vec_append(&residency.amounts,
				   (struct residency_amount){ area->range, area->bytes, area->bytes,
							      area->bytes }));
	}
	residency_encode(&residency, ARRAY_SIZE(areas), &data);
	synth_payload(synth, PAYLOAD_RESIDENCY, synth->last_time, &data);
	buffer_free(&data);
	residency_free(&residency);
}

static void add_process(struct synth *synth)
{
	struct stamp stamp = { .id = synth_event_id(0) };

	comm_record_add(&synth->records, &(struct comm_record){ PID, PID, true, NAME }, stamp);
	for (size_t i = 0; i < ARRAY_SIZE(areas); i++) {
		bool is_file = *areas[i].name == '/';

		mmap_record_add(&synth->records,
				&(struct mmap_record){
					PID, PID, areas[i].start, areas[i].bytes,
					.inode = is_file ? i : 0, .protection = PROT_READ,
					.flags = is_file ? MAP_SHARED : MAP_PRIVATE,
					.name = is_file ? areas[i].name : MAP_NAME_ANONYMOUS },
				stamp);
	}
}

static void add_access(struct synth *synth, size_t event, const struct area *area, uint64_t *seed)
{
	uint64_t offset = synth_random(seed) % area->hot_bytes;

	synth_sample(synth, (struct synth_sample){ event, PID, PID, area->cpu,
						   synth->last_time + NS_PER_MS,
						   .addr = area->start + offset,
						   .phys_addr = place_starts[area->range] + offset,
						   .period = 1009 });
}

int main(int argc, char **argv)
{
	struct synth synth;
	uint64_t seed = 1;
	size_t loads, misses, stores;

	if (argc < 2)
		errx(2, "usage: server_recording FILE [GIB_OF_CXL]");
	synth_init(&synth);
	describe_machine(&synth.machine);
	loads = synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	misses = synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_MISSES);
	stores = synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_STORES);
	synth.events.items[loads]->attr.mmap_data = 1;
	synth_begin(&synth, argv[1]);
	add_process(&synth);
	for (size_t round = 0; round < SAMPLES / 10; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(areas); i++)
			for (size_t tenth = 0; tenth < areas[i].tenths; tenth++)
				add_access(&synth, misses, &areas[i], &seed);
		add_access(&synth, loads, &areas[2], &seed);
		add_access(&synth, stores, &areas[0], &seed);
	}
	add_snapshot(&synth, (argc > 2 ? strtoull(argv[2], NULL, 10) : 64) * GIB);
	synth_finish(&synth);
	return 0;
}
