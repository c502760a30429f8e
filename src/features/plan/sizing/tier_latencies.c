#include "features/plan/sizing/tier_latencies.h"

#include <math.h>

#define ASSUMED_DRAM_NS 110
/* A smaller difference is that of an emulated tier, or of noise. */
#define FACTOR_MIN 1.1
#define FACTOR_MAX 1000

/* The mean over the tier's nodes, or NAN. A NULL @speed asks for the firmware's figures. */
static double mean_latency(const struct recording *recording, const struct memory_speed *speed,
			   enum memory_tier tier)
{
	const struct memory_map *map = recording_map(recording, UINT64_MAX);
	double sum = 0, nodes = 0;

	vec_foreach(node, &recording->machine.nodes) {
		uint64_t ns = speed ? memory_speed_latency(speed, node->id) : node->read_latency_ns;

		if (ns && memory_map_node_tier(map, node->id) == tier) {
			sum += (double)ns;
			nodes++;
		}
	}
	/* A kernel without NUMA has no nodes, and only DRAM. */
	if (!recording->machine.nodes.count && speed && tier == TIER_DRAM &&
	    memory_speed_latency(speed, 0))
		return (double)memory_speed_latency(speed, 0);
	return nodes > 0 ? sum / nodes : NAN;
}

struct tier_latencies tier_latencies_of(const struct recording *recording,
					const struct memory_speed *speed)
{
	struct tier_latencies latencies = { ASSUMED_DRAM_NS, SIZING_FACTOR_DEFAULT };

	/* The later source overrules the earlier, and a factor never mixes the two. */
	for (int by_firmware = 0; by_firmware <= 1; by_firmware++) {
		enum latency_source source = by_firmware ? LATENCY_HMAT : LATENCY_MEASURED;
		double dram = mean_latency(recording, by_firmware ? NULL : speed, TIER_DRAM);
		double factor =
			mean_latency(recording, by_firmware ? NULL : speed, TIER_SLOW) / dram;

		if (dram > 0) {
			latencies.dram_ns = dram;
			latencies.dram_source = source;
		}
		if (factor >= FACTOR_MIN && factor <= FACTOR_MAX) {
			latencies.factor = factor;
			latencies.factor_source = source;
		}
	}
	return latencies;
}
