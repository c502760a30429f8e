/*
 * Writes a recording of one process on a one-node host, for tests of the sums in "memtype plan".
 *
 * usage: host_recording FILE [NAME=SIZE...]
 *
 * The host has 64 GiB of DRAM, of which only page cache, struct pages and the process take any.
 * Misses go in turn to the hot, the read and the stored bytes, and evenly over each.
 */
#include <err.h>
#include <sys/mman.h>

#include "base/units.h"
#include "recording/format/sideband.h"
#include "recording/payloads/residency.h"
#include "support/synth.h"

#define PID 100
#define ROUNDS 10000
#define ANONYMOUS_START (1024 * GIB)
#define STORED_START (2048 * GIB)
#define STORED_NAME "/mnt/pmem/table"
#define LINEAR_MAP UINT64_C(0xffff888000000000)
#define PAGE_CACHE (8 * GIB)
#define PAGE_CACHE_FRAMES (SYNTH_RAM + 48 * GIB)

static struct {
	uint64_t anonymous, hot; /* resident; and the part of that which is used */
	uint64_t swapped;
	uint64_t read;	  /* page cache that the kernel copies from */
	uint64_t charged; /* page cache of the process's cgroup, which is then the target */
	uint64_t stored;  /* a mapped file on fsdax */
	uint64_t cxl;	  /* on the same node as the DRAM */
} sizes;

static void require(int failed)
{
	if (failed)
		errx(1, "out of memory");
}

static void set(char *value)
{
	const struct {
		const char *name;
		uint64_t *size;
	} names[] = {
		{ "anonymous", &sizes.anonymous },
		{ "hot", &sizes.hot },
		{ "swapped", &sizes.swapped },
		{ "read", &sizes.read },
		{ "charged", &sizes.charged },
		{ "stored", &sizes.stored },
		{ "cxl", &sizes.cxl },
	};
	const char *name = strsep(&value, "=");

	for (size_t i = 0; value && i < ARRAY_SIZE(names); i++)
		if (string_equal(name, names[i].name) && !parse_size(value, names[i].size))
			return;
	errx(2, "cannot set '%s'", name);
}

static void describe_machine(struct machine *machine)
{
	unsigned long long cxl_end = SYNTH_CXL + sizes.cxl - 1;

	buffer_truncate(&machine->iomem, 0);
	buffer_add_string(&machine->iomem, "100000000-10ffffffff : System RAM\n"
					   "2000000000-2fffffffff : Persistent Memory\n"
					   "  2000000000-2fffffffff : namespace0.0\n");
	machine->nodes.count = 1;
	machine->node_ranges.count = 0;
	require(machine_add_block(machine, 0, SYNTH_RAM, SYNTH_TIER_SIZE));
	if (!sizes.cxl)
		return;
	buffer_printf(&machine->iomem,
		      "4000000000-%llx : CXL Window 0\n  4000000000-%llx : System RAM (kmem)\n",
		      cxl_end, cxl_end);
	require(machine_add_block(machine, 0, SYNTH_CXL, sizes.cxl));
}

static void add_mapping(struct residency *residency, struct residency_mapping mapping,
			uint64_t first_frame, uint64_t bytes)
{
	uint32_t index = (uint32_t)residency->mappings.count;

	mapping.end = mapping.start + bytes + mapping.swapped_bytes;
	mapping.first_amount = index;
	mapping.amount_count = 1;
	require(vec_append(&residency->mappings, mapping));
	require(vec_append(
		&residency->ranges,
		(struct residency_range){ first_frame, first_frame + SYNTH_TIER_SIZE - 1 }));
	require(vec_append(&residency->amounts,
			   (struct residency_amount){ index, bytes, bytes, bytes }));
}

static void add_snapshot(struct synth *synth)
{
	struct residency residency = { .has_target = true,
				       .is_cgroup = sizes.charged,
				       .machine.machine.node = -1 };
	struct memory_counters node = { 0,
					{ [MEMSTAT_TOTAL] = 63 * GIB + sizes.cxl,
					  [MEMSTAT_ANONYMOUS] = sizes.anonymous,
					  [MEMSTAT_PAGE_CACHE] = PAGE_CACHE } };
	struct buffer data = { 0 };

	node.bytes[MEMSTAT_FREE] =
		node.bytes[MEMSTAT_TOTAL] - sizes.anonymous - PAGE_CACHE - sizes.cxl / 64;
	require(vec_append(&residency.machine.nodes, node));
	memory_counters_add(&residency.machine.machine, &node);
	add_mapping(&residency,
		    (struct residency_mapping){ ANONYMOUS_START, .name = "[anon]",
						.swapped_bytes = sizes.swapped },
		    SYNTH_RAM, sizes.anonymous);
	if (sizes.stored)
		add_mapping(&residency,
			    (struct residency_mapping){ STORED_START, .name = STORED_NAME },
			    SYNTH_PMEM, sizes.stored);
	require(vec_append(&residency.processes,
			   (struct residency_process){
				   PID, "app", .mapping_count = residency.mappings.count }));
	if (sizes.charged)
		require(vec_append(&residency.charges,
				   (struct residency_charge){ .anonymous = sizes.anonymous,
							      .file = sizes.charged }));
	residency_encode(&residency, residency.mappings.count, &data);
	synth_payload(synth, PAYLOAD_RESIDENCY, synth->last_time, &data);
	buffer_free(&data);
	residency_free(&residency);
}

static void add_process(struct synth *synth)
{
	struct stamp stamp = { .id = synth_event_id(0) };

	comm_record_add(&synth->records, &(struct comm_record){ PID, PID, true, "app" }, stamp);
	mmap_record_add(&synth->records,
			&(struct mmap_record){ PID, PID, ANONYMOUS_START, sizes.anonymous,
					       .protection = PROT_READ,
					       .name = MAP_NAME_ANONYMOUS },
			stamp);
	mmap_record_add(&synth->records,
			&(struct mmap_record){ PID, PID, STORED_START, sizes.stored, .inode = 1,
					       .protection = PROT_READ, .name = STORED_NAME },
			stamp);
}

static void add_miss(struct synth *synth, uint64_t address, uint64_t physical, uint64_t bytes)
{
	static uint64_t seed = 1;
	uint64_t offset;

	if (!bytes)
		return;
	offset = synth_random(&seed) % bytes;
	synth_sample(synth,
		     (struct synth_sample){ 0, PID, PID, 0, synth->last_time + NS_PER_MS,
					    .addr = address + offset,
					    .phys_addr = physical + offset, .period = 1009 });
}

int main(int argc, char **argv)
{
	struct synth synth;

	if (argc < 2)
		errx(2, "usage: host_recording FILE [NAME=SIZE...]");
	for (int i = 2; i < argc; i++)
		set(argv[i]);
	synth_init(&synth);
	describe_machine(&synth.machine);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_MISSES);
	synth.events.items[0]->attr.mmap_data = 1;
	synth_begin(&synth, argv[1]);
	add_process(&synth);
	for (size_t round = 0; round < ROUNDS; round++) {
		add_miss(&synth, ANONYMOUS_START, SYNTH_RAM, sizes.hot);
		add_miss(&synth, LINEAR_MAP + PAGE_CACHE_FRAMES, PAGE_CACHE_FRAMES, sizes.read);
		add_miss(&synth, STORED_START, SYNTH_PMEM, sizes.stored);
	}
	add_snapshot(&synth);
	synth_finish(&synth);
	return 0;
}
