/* How a node's memory compares with the CPUs' own DRAM, by what the kernel and the firmware say. */
#include "machine/map/build_steps.h"
#include "machine/map/memory_map.h"

/*
 * What "clearly" slower or faster means, as a factor of DRAM's figure. HBM has several times the
 * bandwidth at a somewhat higher latency, so bandwidth decides until the latency is far off.
 */
#define CLEAR_LATENCY_FACTOR 1.5
#define DECISIVE_LATENCY_FACTOR 2.0
#define CLEAR_BANDWIDTH_FACTOR 2.0

static bool has_hmat(const struct machine_node *node)
{
	return node->read_latency_ns || node->read_bandwidth_mbs;
}

static bool has_kernel_tier(const struct machine_node *node)
{
	return node->tier >= 0;
}

/* The DRAM to compare @node with: that of its nearest CPUs, or else any that has the figure. */
static const struct machine_node *dram_beside(const struct machine *machine,
					      const struct machine_node *node,
					      bool (*has_figure)(const struct machine_node *))
{
	const struct machine_node *home = machine_node(machine, node->home);

	if (!has_figure(node))
		return NULL;
	if (home && machine_node_has_cpus(home) && has_figure(home))
		return home;
	vec_foreach(other, &machine->nodes)
		if (machine_node_has_cpus(other) && has_figure(other))
			return other;
	return NULL;
}

/* 1 unless both are known. */
static double factor(uint64_t figure, uint64_t drams)
{
	return figure && drams ? (double)figure / (double)drams : 1;
}

/* The HMAT gives each node's figures from its nearest CPUs, so another socket is never slow. */
static enum memory_tier rank_by_hmat(const struct machine_node *node,
				     const struct machine_node *dram)
{
	double latency = factor(node->read_latency_ns, dram->read_latency_ns);
	double bandwidth = factor(node->read_bandwidth_mbs, dram->read_bandwidth_mbs);

	if (latency >= DECISIVE_LATENCY_FACTOR)
		return TIER_SLOW;
	if (bandwidth >= CLEAR_BANDWIDTH_FACTOR)
		return TIER_FAST;
	if (latency >= CLEAR_LATENCY_FACTOR || bandwidth <= 1 / CLEAR_BANDWIDTH_FACTOR)
		return TIER_SLOW;
	if (latency <= 1 / CLEAR_LATENCY_FACTOR)
		return TIER_FAST;
	/* Equal bandwidth alone does not rule out CXL, whose devices may be interleaved. */
	return node->read_latency_ns && dram->read_latency_ns ? TIER_DRAM : TIER_UNKNOWN;
}

static void conclude(struct memory_node *ranked, enum memory_tier tier, enum tier_evidence evidence,
		     const struct machine_node *dram)
{
	ranked->tier = tier;
	ranked->evidence = evidence;
	ranked->compared_with = dram ? dram->id : -1;
}

/*
 * A clear HMAT comes before the kernel's tiers, because older kernels put all memory from the kmem
 * driver in a slow tier, HBM included. Sharing DRAM's kernel tier proves nothing: that is the
 * default for all memory that is present at boot.
 */
static void rank(struct memory_node *ranked, const struct machine *machine,
		 const struct machine_node *node)
{
	const struct machine_node *by_hmat = dram_beside(machine, node, has_hmat);
	const struct machine_node *by_kernel = dram_beside(machine, node, has_kernel_tier);
	enum memory_tier hmat = by_hmat ? rank_by_hmat(node, by_hmat) : TIER_UNKNOWN;
	bool kernel_differs = by_kernel && by_kernel->tier != node->tier;

	if (machine_node_has_cpus(node))
		conclude(ranked, TIER_DRAM, EVIDENCE_CPUS, NULL);
	else if (hmat == TIER_SLOW || hmat == TIER_FAST || (hmat == TIER_DRAM && !kernel_differs))
		conclude(ranked, hmat, EVIDENCE_HMAT, by_hmat);
	else if (kernel_differs)
		conclude(ranked, node->tier > by_kernel->tier ? TIER_SLOW : TIER_FAST,
			 EVIDENCE_KERNEL_TIER, by_kernel);
	else
		conclude(ranked, TIER_UNKNOWN, EVIDENCE_NONE, NULL);
}

/* Older recordings and perf's have sockets only for CPUs. */
static int socket_of(const struct machine *machine, const struct machine_node *node)
{
	if (node->has_socket)
		return node->socket;
	return node->home < 0 ? -1 : machine_socket_of_cpus(machine, node->home);
}

int memory_map_rank_nodes(struct memory_map *map, const struct machine *machine)
{
	vec_foreach(node, &machine->nodes) {
		struct memory_node ranked = {
			.id = node->id,
			.home = node->home,
			.socket = socket_of(machine, node),
			.type = MEMORY_UNKNOWN,
			.facts = *node,
		};

		rank(&ranked, machine, node);
		if (node->id >= 0 && vec_append(&map->nodes, ranked))
			return -ENOMEM;
	}
	vec_sort(&map->nodes, compare_int);
	return 0;
}

const struct memory_node *memory_map_node(const struct memory_map *map, int id)
{
	return vec_search(&map->nodes, &id, compare_int);
}

bool memory_map_has_one_kernel_tier(const struct memory_map *map)
{
	int tier = -1;

	vec_foreach(node, &map->nodes) {
		if (!node->facts.total_bytes)
			continue;
		if (!has_kernel_tier(&node->facts) || (tier >= 0 && node->facts.tier != tier))
			return false;
		tier = node->facts.tier;
	}
	return tier >= 0;
}
