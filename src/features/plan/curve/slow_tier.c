#include "features/plan/curve/slow_tier.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#define ASSUMED_DRAM_NS 111 /* published, with the figures of data/slow_tiers.def */
/* Real DRAM lies well within these. Emulators, and some firmware's tables, give other figures. */
#define DRAM_NS_MIN 40
#define DRAM_NS_MAX 500
#define FACTOR_MIN 1.2 /* two chases of the same memory differ by less */
/*
 * Derived from Meta's Vistara (ISCA 2026), whose CXL memory takes 269, 292 and 372 ns at loads of
 * 0.1, 0.3 and 0.6. That is 262 ns (1 + 0.28 load / (1 - load)), within 2 ns.
 */
#define QUEUEING 0.28
#define DISAGREEMENT 1.25
#define CLEARLY_SLOW 1.5	   /* as for the firmware's figures, when nodes are ranked */
#define ZSWAP_BYTES_MIN (16 * MIB) /* for its own ratio to be typical */

static const struct known_tier {
	const char *name, *title;
	double factor, fault_ns, gigabytes, compression;
	const char *source;
} known_tiers[] = {
#define SLOW_TIER(...) { __VA_ARGS__ },
#include "slow_tiers.def"
};

/* What one source says. NAN is not known. */
struct latencies {
	double dram_ns, factor;
	double unchecked_factor; /* even if no DRAM has that latency */
};

const char *figure_source_name(enum figure_source source)
{
	static const char *const names[] = { "assumed", "given", "hmat", "measured" };

	return names[source];
}

static const struct known_tier *find_known(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_tiers); i++)
		if (strcasecmp(name, known_tiers[i].name) == 0)
			return &known_tiers[i];
	return NULL;
}

int slow_tier_check_name(const char *name, struct error *err)
{
	if (find_known(name) || name_number(name, "node") >= 0)
		return 0;
	return error_usage(err, "'%s' is not one of disk, zswap, socket, cxl, optane or nodeN",
			   name);
}

bool slow_tier_has_faults(const char *name)
{
	return find_known(name) && find_known(name)->fault_ns > 0;
}

static enum memory_tier tier_of_node(const struct recording *recording, int node)
{
	return memory_map_node_tier(recording_map(recording, UINT64_MAX), node);
}

/* The firmware's figures for a NULL @speed. The CPUs' DRAM is slow only from another socket. */
static struct latencies latencies_of(const struct recording *recording,
				     const struct memory_speed *speed, int slow_node)
{
	double sum = 0, nodes = 0, slow = 0, factor;

	vec_foreach(node, &recording->machine.nodes) {
		struct node_latency latency =
			speed ? memory_speed_of_node(speed, node->id)
			      : (struct node_latency){ 0, node->read_latency_ns };
		bool is_dram = machine_node_has_cpus(node) &&
			       tier_of_node(recording, node->id) == TIER_DRAM;

		sum += is_dram ? (double)latency.ns : 0;
		nodes += is_dram && latency.ns;
		if (node->id == slow_node)
			slow = (double)(is_dram ? latency.remote_ns : latency.ns);
	}
	/* A kernel without NUMA has no nodes, and only DRAM. */
	if (!recording->machine.nodes.count && speed)
		sum = (double)memory_speed_of_node(speed, 0).ns / ++nodes;
	factor = slow > 0 ? slow * nodes / sum : NAN;
	if (!(sum / nodes >= DRAM_NS_MIN && sum / nodes <= DRAM_NS_MAX))
		return (struct latencies){ NAN, NAN, factor };
	return (struct latencies){ sum / nodes, factor, factor };
}

/* Public tables give a node without CPUs 100 ns against DRAM's 91, and it then counts as DRAM. */
static void warn_of_slow_dram(const struct recording *recording, const struct memory_speed *speed,
			      struct notes *notes)
{
	vec_foreach(node, &recording->machine.nodes) {
		double factor = latencies_of(recording, speed, node->id).factor;

		if (!machine_node_has_cpus(node) && factor >= CLEARLY_SLOW &&
		    tier_of_node(recording, node->id) == TIER_DRAM)
			notes_add(
				notes, NOTE_WARNING, "slow_node_counts_as_dram",
				"Node %d counts as DRAM, but was measured to take %.2f times as long. If it is a slow tier, add --override node%d=slow.",
				node->id, factor, node->id);
	}
}

/* A factor never mixes two sources. A cache in front of a slow node can hide it from the chase. */
static void find_latencies(struct slow_tier *tier, const struct recording *recording,
			   const struct memory_speed *speed, struct notes *notes)
{
	const struct latencies sources[] = {
		[FIGURE_HMAT] = latencies_of(recording, NULL, tier->node),
		[FIGURE_MEASURED] = latencies_of(recording, speed, tier->node),
	};
	double ratio = sources[FIGURE_MEASURED].factor / sources[FIGURE_HMAT].unchecked_factor;

	for (enum figure_source from = FIGURE_HMAT; from <= FIGURE_MEASURED; from++) {
		if (sources[from].dram_ns > 0) {
			tier->dram_ns = sources[from].dram_ns;
			tier->dram_from = from;
		}
		if (sources[from].factor >= FACTOR_MIN &&
		    sources[from].factor <= LATENCY_FACTOR_MAX) {
			tier->factor = sources[from].factor;
			tier->latency_from = from;
		}
	}
	if (notes && fmax(ratio, 1 / ratio) > DISAGREEMENT)
		notes_add(
			notes, NOTE_WARNING, "latencies_disagree",
			"Node %d was measured to take %.2f times as long as DRAM, but the firmware (HMAT) says %.2f. The plan takes %.2f; --slow-latency sets another.",
			tier->node, sources[FIGURE_MEASURED].factor,
			sources[FIGURE_HMAT].unchecked_factor, tier->factor);
}

/* The first slow node, or the last node of DRAM if there are several; -1 if there is none. */
static int own_node(const struct recording *recording, enum memory_tier wanted)
{
	int found = -1, count = 0;

	vec_foreach(node, &recording->machine.nodes)
		if (tier_of_node(recording, node->id) == wanted &&
		    (!count++ || wanted == TIER_DRAM))
			found = node->id;
	return wanted == TIER_DRAM && count < 2 ? -1 : found;
}

static int name_tier(struct slow_tier *tier, const char *name, const struct recording *recording,
		     struct error *err)
{
	int node = name ? name_number(name, "node") : own_node(recording, TIER_SLOW);
	const struct machine_node *facts = machine_node(&recording->machine, node);
	bool is_dram = facts && tier_of_node(recording, node) == TIER_DRAM;
	const struct known_tier *known = find_known(is_dram	     ? "socket"
						    : !name || facts ? "cxl"
								     : name);

	if (!known || (is_dram && own_node(recording, TIER_DRAM) < 0))
		return error_set(
			err, ENODEV,
			"the recorded machine has no %s beside its own DRAM: 'memtype map' lists the nodes, and --slow-tier cxl plans for memory that is not there yet",
			name);
	*tier = (struct slow_tier){ "",
				    facts && !is_dram ? "this machine's slow memory" : known->title,
				    known->source,
				    node,
				    known->fault_ns > 0,
				    ASSUMED_DRAM_NS,
				    known->factor,
				    known->gigabytes * 1e9,
				    QUEUEING,
				    .anonymous_seconds = known->fault_ns / NS_PER_SEC,
				    .compression = known->compression };
	string_copy(tier->name, sizeof(tier->name), known->name);
	if (facts)
		snprintf(tier->name, sizeof(tier->name), "node%d", node);
	if (string_equal(tier->name, "socket"))
		tier->node = own_node(recording, TIER_DRAM);
	if (facts && !is_dram && facts->read_bandwidth_mbs)
		tier->bandwidth = (double)facts->read_bandwidth_mbs * 1e6;
	return 0;
}

/* Under zswap too, files go back to their disk. */
static void price_faults(struct slow_tier *tier, const struct memory_speed *speed, double given_ns)
{
	double disk_ns =
		speed->disk_read_ns ? (double)speed->disk_read_ns : find_known("disk")->fault_ns;
	bool is_zswap = tier->compression > 0;
	double ns = given_ns > 0 ? given_ns
		    : is_zswap	 ? tier->anonymous_seconds * NS_PER_SEC
				 : disk_ns;

	tier->factor = ns / tier->dram_ns;
	tier->latency_from = speed->disk_read_ns && !is_zswap ? FIGURE_MEASURED : FIGURE_ASSUMED;
	tier->file_seconds = (is_zswap ? disk_ns : ns) / NS_PER_SEC;
	tier->anonymous_seconds = is_zswap || speed->swap_bytes ? ns / NS_PER_SEC : INFINITY;
	tier->bandwidth = (double)speed->disk_bytes_per_second;
	if (!is_zswap && !(given_ns > 0) && speed->disk_busy_read_ns)
		tier->busy_saving = fdim(1, (double)speed->disk_busy_read_ns / disk_ns);
	if (is_zswap && speed->zswap_bytes >= ZSWAP_BYTES_MIN)
		tier->compression =
			fmax((double)speed->zswapped_bytes / (double)speed->zswap_bytes, 1);
}

int slow_tier_choose(struct slow_tier *tier, const struct tier_request *request,
		     const struct recording *recording, const struct memory_speed *speed,
		     struct notes *notes, struct error *err)
{
	const struct latency *given = &request->latency;
	int ret = name_tier(tier, request->name, recording, err);
	double given_ns;

	if (ret)
		return ret;
	if (notes)
		warn_of_slow_dram(recording, speed, notes);
	tier->title = request->title ? request->title : tier->title;
	find_latencies(tier, recording, speed, latency_is_given(*given) ? NULL : notes);
	given_ns = given->ns ? (double)given->ns : given->factor * tier->dram_ns;
	if (tier->faults)
		price_faults(tier, speed, given_ns);
	if (given_ns > 0) {
		tier->factor = given->ns ? given_ns / tier->dram_ns : given->factor;
		tier->latency_from = FIGURE_GIVEN;
	}
	if (request->bandwidth)
		tier->bandwidth = (double)request->bandwidth;
	if (tier->factor > 1)
		return 0;
	return error_set(
		err, EINVAL,
		"a slow tier must be slower than DRAM, and %.0f ns is not more than the %.0f ns of the recorded machine's. To use latencies that were measured elsewhere, give their factor, such as 2x",
		given_ns, tier->dram_ns);
}
