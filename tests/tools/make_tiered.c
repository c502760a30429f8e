/*
 * Writes a recording of a two-socket machine whose iomem shows only System RAM. Nodes 0 and 1 have
 * a CPU each. Node 2 has none, is on socket 0, and is of the given kind.
 *
 * usage: make_tiered FILE slow|fast|gpu|unknown
 *        make_tiered FILE amd|arm|intel             (no samples, and no event with addresses)
 *
 * One process has a heap of 1 GiB on node 2 and a buffer of 256 MiB on node 0. In ten seconds:
 *
 *   samples  CPU  data
 *   12,000   0    the heap's first 16 MiB
 *    6,000   1    the same
 *    1,000   1    the buffer's first page
 *      600   0    its second page, whose frame iomem lists under "Kernel rodata"
 *      400   0    the kernel's own data there
 *
 * The kernel promotes 100 pages and demotes 150 each second.
 */
#include <err.h>

#include "machine/meminfo/tiering.h"
#include "recording/payloads/residency.h"
#include "support/synth.h"
#include "support/synth_tasks.h"

#define PID 100
#define START (100 * NS_PER_SEC)
#define SECONDS 10
#define SAMPLES 20000
#define NODE_BYTES (16 * GIB)
#define NODE_START(node) (((uint64_t)(node) + 1) * NODE_BYTES)
#define HEAP (1024 * GIB)
#define HEAP_BYTES GIB
#define HOT_BYTES (16 * MIB)
#define BUFFER (2048 * GIB)
#define BUFFER_BYTES (256 * MIB)
#define RODATA (NODE_START(0) + 16 * MIB)
#define RODATA_IN_KERNEL UINT64_C(0xffffffff82000000)
#define PAGE_BYTES (4 * KIB)

static void require(int failed)
{
	if (failed)
		errx(1, "out of memory");
}

static void describe_machine(struct machine *machine, const char *kind)
{
	struct machine_node *nodes = machine->nodes.items;

	buffer_truncate(&machine->iomem, 0);
	buffer_printf(&machine->iomem,
		      "400000000-bffffffff : System RAM\n  401000000-401ffffff : Kernel rodata\n"
		      "c00000000-fffffffff : System RAM%s\n",
		      string_equal(kind, "gpu") ? " (NVIDIA)" : "");
	machine->total_bytes = 3 * NODE_BYTES;
	machine->node_ranges.count = 0;
	machine->cpus.items[1] = (struct machine_cpu){ .node = 1, .socket = 1 };
	for (int id = 0; id < 3; id++) {
		nodes[id] = (struct machine_node){ id, id % 2, 4, NODE_BYTES };
		require(machine_add_block(machine, id, NODE_START(id), NODE_BYTES));
	}
	if (!string_equal(kind, "slow") && !string_equal(kind, "fast"))
		return;
	for (int id = 0; id < 2; id++) {
		nodes[id].read_latency_ns = 100;
		nodes[id].read_bandwidth_mbs = 100000;
	}
	nodes[2].read_latency_ns = string_equal(kind, "slow") ? 250 : 120;
	nodes[2].read_bandwidth_mbs = string_equal(kind, "slow") ? 30000 : 400000;
}

static void add_mapping(struct residency *residency, uint64_t start, uint64_t bytes, int node)
{
	uint32_t index = (uint32_t)residency->mappings.count;

	require(vec_append(&residency->mappings,
			   (struct residency_mapping){ start, start + bytes, "[anon]",
						       .first_amount = index, 1 }));
	require(vec_append(&residency->ranges,
			   (struct residency_range){ NODE_START(node) + GIB,
						     NODE_START(node + 1) - 1, .bytes = bytes }));
	require(vec_append(&residency->amounts,
			   (struct residency_amount){ index, bytes, bytes, bytes }));
}

static void add_snapshot(struct synth *synth)
{
	static const uint64_t used[] = { BUFFER_BYTES, 0, HEAP_BYTES };
	struct residency residency = { .has_target = true, .machine.machine.node = -1 };
	struct buffer data = { 0 };

	for (int id = 0; id < 3; id++) {
		uint64_t total = NODE_BYTES / 64 * 63; /* the rest holds struct pages */
		struct memory_counters node = { id, { total, total - used[id], used[id] } };

		require(vec_append(&residency.machine.nodes, node));
		memory_counters_add(&residency.machine.machine, &node);
	}
	add_mapping(&residency, BUFFER, BUFFER_BYTES, 0);
	add_mapping(&residency, HEAP, HEAP_BYTES, 2);
	require(vec_append(&residency.processes,
			   (struct residency_process){ PID, "app", .mapping_count = 2 }));
	residency_encode(&residency, SIZE_MAX, &data);
	synth_payload(synth, PAYLOAD_RESIDENCY, synth->last_time, &data);
	buffer_free(&data);
	residency_free(&residency);
}

static void add_tiering(struct synth *synth, int64_t second)
{
	struct tiering tiering = {
		.numa_balancing = NUMA_BALANCING_TIERS,
		.demotion_enabled = 1,
		.promote_limit_mbs = TIERING_UNKNOWN,
		.counters = { [TIERING_PROMOTED] = 5000 + 100 * second,
			      [TIERING_DEMOTED] = 7000 + 150 * second,
			      [TIERING_CANDIDATES] = TIERING_UNKNOWN },
	};
	struct buffer data = { 0 };

	tiering_encode(&tiering, &data);
	synth_payload(synth, PAYLOAD_TIERING, START + (uint64_t)second * NS_PER_SEC, &data);
	buffer_free(&data);
}

static struct synth_sample sample_at(uint64_t index, uint64_t *seed)
{
	uint64_t turn = index % 100, offset = synth_random(seed) % HOT_BYTES;

	if (turn < 90)
		return (struct synth_sample){ .cpu = turn >= 60,
					      .addr = HEAP + offset,
					      .phys_addr = NODE_START(2) + GIB + offset };
	if (turn < 95)
		return (struct synth_sample){ .cpu = 1,
					      .addr = BUFFER,
					      .phys_addr = NODE_START(0) + GIB };
	/* A system call that reads the process's page is in kernel mode too. */
	return (struct synth_sample){ .addr = turn < 98 ? BUFFER + PAGE_BYTES : RODATA_IN_KERNEL,
				      .phys_addr = turn < 98 ? RODATA + MIB : RODATA,
				      .in_kernel = turn > 96 };
}

static void add_workload(struct synth *synth)
{
	uint64_t seed = 1;

	synth_exec(&synth->records, 1, PID, "app");
	synth_map(&synth->records, 2,
		  (struct mmap_record){ PID, PID, HEAP, HEAP_BYTES, .name = MAP_NAME_ANONYMOUS });
	synth_map(
		&synth->records, 2,
		(struct mmap_record){ PID, PID, BUFFER, BUFFER_BYTES, .name = MAP_NAME_ANONYMOUS });
	for (uint64_t i = 0; i < SAMPLES; i++) {
		struct synth_sample sample = sample_at(i, &seed);

		if (i % (SAMPLES / SECONDS) == 0)
			add_tiering(synth, (int64_t)(i / (SAMPLES / SECONDS)));
		sample.pid = sample.tid = PID;
		sample.time = START + 1 + i * (SECONDS * NS_PER_SEC / SAMPLES);
		sample.period = 1000;
		synth_sample(synth, sample);
	}
	add_tiering(synth, SECONDS);
	add_snapshot(synth);
}

static bool describe_cpu(struct machine *machine, const char *kind)
{
	machine->pmus.count = 0;
	if (string_equal(kind, "amd"))
		machine->cpu = (struct cpu_model){ "AuthenticAMD", 25, 17 };
	if (string_equal(kind, "arm")) {
		machine->cpu = (struct cpu_model){ 0 };
		string_copy(machine->arch, sizeof(machine->arch), "aarch64");
	}
	return string_equal(kind, "amd") || string_equal(kind, "arm") ||
	       string_equal(kind, "intel");
}

int main(int argc, char **argv)
{
	struct synth synth;

	if (argc != 3)
		errx(2, "usage: make_tiered FILE KIND");
	synth_init(&synth);
	describe_machine(&synth.machine, argv[2]);
	synth.session.start = START;
	synth.session.end = START + SECONDS * NS_PER_SEC;
	if (describe_cpu(&synth.machine, argv[2])) {
		synth_add_event(&synth, "cycles",
				(struct perf_event_attr){ .sample_period = 1000 });
		synth_begin(&synth, argv[1]);
	} else {
		synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_MISSES);
		synth.events.items[0]->attr.mmap_data = 1;
		synth_begin(&synth, argv[1]);
		add_workload(&synth);
	}
	synth_finish(&synth);
	return 0;
}
