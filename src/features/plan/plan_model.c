/* The what-if: fills each candidate's tiers with the hottest data first. */
#include <math.h>
#include <strings.h>

#include "features/plan/plan_steps.h"
#include "machine/meminfo/capacity.h"

/* A smaller share on files that do not fit is given to the slowest tier. */
#define UNCACHED_MIN 0.001

/* What all candidates are judged against, in bytes after growth. */
struct demand {
	const struct what_if *what_if;
	const struct hot_curve *curve;
	const struct sizing *sizing; /* NULL if the curve is that of the samples */
	const struct plan_dram *dram;
	double growth;
	double hot;
	double cold_files;	     /* need not fit */
	double fixed;		     /* must be in DRAM, however hot or cold */
	double movable;		     /* the target's, hot set included */
	size_t order[WHAT_IF_TIERS]; /* of filling */
};

static bool tier_is_type(const struct what_if *what_if, size_t tier, uint32_t type,
			 const struct memory_types *types)
{
	const char *name = what_if->tiers[tier].name;

	if (tier == WHAT_IF_DRAM)
		return memory_type_tier(types, type) == TIER_DRAM;
	return strcasecmp(name, memory_type_name(types, type)) == 0 ||
	       (type == MEMORY_PERSISTENT && strcasecmp(name, "PMEM") == 0) ||
	       (type == MEMORY_RAM_SLOW && strcasecmp(name, "CXL") == 0);
}

/* HMAT gives each node's latency from the CPUs nearest to it. Nodes of a type are averaged. */
static double firmware_latency(const struct recording *recording, const struct what_if *what_if,
			       size_t tier)
{
	const struct memory_map *map = recording_map(recording, UINT64_MAX);
	double sum = 0, nodes = 0;

	vec_foreach(node, &recording->machine.nodes) {
		if (!node->read_latency_ns ||
		    !tier_is_type(what_if, tier, capacity_node_type(map, node->id),
				  &recording->types))
			continue;
		sum += (double)node->read_latency_ns;
		nodes++;
	}
	return nodes > 0 ? sum / nodes : NAN;
}

/* DRAM comes first. Each other tier goes before the first that is known to be slower, or last. */
static void order_tiers(struct demand *demand, const double *latencies)
{
	size_t *order = demand->order;

	order[0] = WHAT_IF_DRAM;
	for (size_t tier = 1; tier < demand->what_if->tier_count; tier++) {
		size_t at = 1;

		while (at < tier && !(latencies[order[at]] > latencies[tier]))
			at++;
		memmove(&order[at + 1], &order[at], (tier - at) * sizeof(*order));
		order[at] = tier;
	}
}

static double curve_share(const struct demand *demand, double bytes)
{
	uint64_t today = round_saturating(bytes / demand->growth);

	return demand->sizing ? need_curve_share(&demand->sizing->curve, today, NULL)
			      : hot_curve_at(demand->curve, today).share;
}

static double share_within(const struct demand *demand, double bytes)
{
	if (!demand->dram->knows_resident || bytes < demand->movable)
		return curve_share(demand, bytes);
	if (bytes >= demand->movable + demand->cold_files)
		return 1;
	return fmax(curve_share(demand, bytes), 1 - demand->dram->cold_files_share);
}

/* Files beyond the hot set get only the @spare bytes that all else leaves in the tiers. */
static double uncached_share(const struct demand *demand, double spare)
{
	double share;

	if (!demand->dram->knows_resident || spare >= demand->cold_files)
		return 0;
	share = fmin(demand->dram->cold_files_share, 1 - curve_share(demand, demand->hot + spare));
	return share >= UNCACHED_MIN ? share : 0;
}

/* The slowest tier gets all that no faster one is known to capture. */
static void fill_tiers(struct plan_outcome *outcome, const struct demand *demand,
		       const struct what_if_candidate *candidate, double room)
{
	size_t last = WHAT_IF_DRAM;
	double filled = 0, captured = 0, served = 1 - outcome->uncached;

	for (size_t i = 0; i < demand->what_if->tier_count; i++) {
		size_t tier = demand->order[i];

		if (!candidate->bytes[tier])
			continue;
		filled += tier == WHAT_IF_DRAM ? room : (double)candidate->bytes[tier];
		outcome->shares[tier] =
			fmax(fmin(share_within(demand, filled), served) - captured, 0);
		captured += outcome->shares[tier];
		last = tier;
	}
	outcome->shares[last] += served - captured;
}

/*
 * Each slower tier adds its extra latency to the waits that the faster ones do not hold.
 */
static struct slowdown forecast(const struct demand *demand,
				const struct what_if_candidate *candidate, const double *latencies,
				double room)
{
	struct slowdown sum = { 0 };
	double filled = room, faster = 1;

	for (size_t i = 1; i < demand->what_if->tier_count && filled < demand->movable; i++) {
		size_t tier = demand->order[i];
		double factor = fmax(latencies[tier] / latencies[WHAT_IF_DRAM], faster);
		struct slowdown more;

		if (!candidate->bytes[tier])
			continue;
		more = need_curve_slowdown(&demand->sizing->curve,
					   round_saturating(filled / demand->growth),
					   1 + factor - faster);
		sum = (struct slowdown){ sum.estimate + more.estimate, sum.low + more.low,
					 sum.high + more.high };
		filled += (double)candidate->bytes[tier];
		faster = factor;
	}
	return sum;
}

static struct plan_outcome judge(const struct demand *demand,
				 const struct what_if_candidate *candidate, const double *latencies)
{
	const struct what_if *what_if = demand->what_if;
	double room = (double)candidate->bytes[WHAT_IF_DRAM], slow = 0, lacking;
	struct plan_outcome outcome = { 0 };

	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		double bytes = (double)candidate->bytes[tier];

		slow += tier == WHAT_IF_DRAM ? 0 : bytes;
		outcome.cost += bytes > 0 ? bytes / GIB * what_if->tiers[tier].price : 0;
	}
	if (demand->dram->is_known)
		room = dram_room(demand->dram->overhead, room, slow) - demand->fixed;
	/* Without a snapshot, the workload is at least as large as what was sampled. */
	lacking = demand->dram->knows_resident || demand->sizing
			  ? demand->movable + demand->dram->others_on_slow - room - slow
			  : (double)demand->curve->set->pages.count * (1 << HOT_PAGE_SHIFT) *
					    demand->growth -
				    room - slow;
	outcome.shortfall = round_saturating(fmax(lacking, -room));
	outcome.knows_fit = demand->dram->knows_resident || outcome.shortfall;
	outcome.uncached = outcome.shortfall ? 0 : uncached_share(demand, fmax(-lacking, 0));
	outcome.latency_ns = outcome.uncached > 0 ? NAN : 0;
	fill_tiers(&outcome, demand, candidate, room);
	outcome.slowdown = demand->sizing && !outcome.shortfall
				   ? forecast(demand, candidate, latencies, room)
				   : (struct slowdown){ NAN, NAN, NAN };
	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		if (outcome.shortfall) /* it would swap, which this does not model */
			outcome.shares[tier] = outcome.latency_ns = NAN;
		else if (outcome.shares[tier] > 0)
			outcome.latency_ns += outcome.shares[tier] * latencies[tier];
	}
	return outcome;
}

static void size_dram(struct plan_model *model, const struct plan_dram *dram)
{
	double total = dram_to_install(dram->overhead, model->contents, model->slow_tier);

	model->dram_total = dram->is_known ? round_saturating(total) : 0;
}

static void size_after_growth(struct plan_model *model, const struct demand *demand)
{
	const struct plan_dram *dram = demand->dram;
	double slow = demand->growth * dram->cold + dram->others_on_slow;

	model->hot_bytes = round_saturating(demand->hot);
	model->contents = demand->fixed + demand->hot;
	model->slow_tier = fmax(slow, (double)dram->slow_installed);
	size_dram(model, dram);
	if (!dram->knows_resident)
		return;
	model->slow_needed = round_saturating(slow);
	model->no_slow_total =
		round_saturating(dram_to_install(dram->overhead, model->contents + slow, 0));
}

/* What neither the file nor the firmware gives, a sizing has measured or assumed. */
static void find_latency(struct plan_model *model, const struct demand *demand,
			 const struct recording *recording, size_t tier)
{
	uint64_t given = demand->what_if->tiers[tier].latency_ns;
	const struct tier_latencies *own = demand->sizing ? &demand->sizing->latencies : NULL;

	model->sources[tier] = given ? LATENCY_GIVEN : LATENCY_HMAT;
	model->latencies[tier] =
		given ? (double)given : firmware_latency(recording, demand->what_if, tier);
	if (!own || isfinite(model->latencies[tier]))
		return;
	model->sources[tier] = tier == WHAT_IF_DRAM ? own->dram_source : LATENCY_ASSUMED;
	model->latencies[tier] =
		tier == WHAT_IF_DRAM ? own->dram_ns : own->factor * model->latencies[WHAT_IF_DRAM];
}

void plan_run_model(struct plan_model *model, const struct what_if *what_if,
		    const struct recording *recording, const struct plan_detail *detail,
		    const struct hot_answer *answer, const struct plan_dram *dram)
{
	double hot = (double)(dram->is_known ? dram->items[DRAM_HOT_SET] : answer->point.bytes);
	struct demand demand = { what_if, &answer->curve,
				 detail->sizing.has_curve ? &detail->sizing : NULL, dram,
				 what_if->data_growth * what_if->process_growth };

	*model = (struct plan_model){ 0 };
	if (dram->is_known)
		demand.fixed =
			dram_contents(dram) - hot +
			(demand.growth - 1) * (dram->pinned - (double)dram->items[DRAM_CODE] +
					       (double)dram->items[DRAM_PAGE_TABLES]);
	demand.hot = demand.growth * hot;
	demand.cold_files = demand.growth * dram->cold_files;
	demand.movable = demand.growth * (dram->knows_resident || !demand.sizing
						  ? dram->movable
						  : (double)demand.sizing->curve.all_bytes);
	for (size_t tier = 0; tier < what_if->tier_count; tier++)
		find_latency(model, &demand, recording, tier);
	order_tiers(&demand, model->latencies);
	size_after_growth(model, &demand);
	for (size_t i = 0; i < what_if->candidate_count; i++) {
		model->outcomes[i] = judge(&demand, &what_if->candidates[i], model->latencies);
		/* Shares of time cannot be weighted by latency: the time already includes it. */
		if (detail->measurement.weight != WEIGHT_EVENTS)
			model->outcomes[i].latency_ns = NAN;
	}
}

static bool is_worse(const struct plan_outcome *a, const struct plan_outcome *b)
{
	if (a->shortfall || b->shortfall)
		return a->shortfall > b->shortfall;
	if (!isnan(a->slowdown.estimate) && !isnan(b->slowdown.estimate))
		return a->slowdown.estimate > b->slowdown.estimate;
	return a->shares[WHAT_IF_DRAM] < b->shares[WHAT_IF_DRAM];
}

void plan_merge_models(struct plan_model *model, const struct plan_model *other,
		       const struct plan_dram *dram, size_t candidates)
{
	model->hot_bytes = MAX_OF(model->hot_bytes, other->hot_bytes);
	model->contents = fmax(model->contents, other->contents);
	model->slow_tier = fmax(model->slow_tier, other->slow_tier);
	size_dram(model, dram);
	model->slow_needed = MAX_OF(model->slow_needed, other->slow_needed);
	model->no_slow_total =
		dram->knows_resident ? MAX_OF(model->no_slow_total, other->no_slow_total) : 0;
	for (size_t i = 0; i < candidates; i++) {
		struct plan_outcome *outcome = &model->outcomes[i];
		bool both_know = outcome->knows_fit && other->outcomes[i].knows_fit;

		if (is_worse(&other->outcomes[i], outcome))
			*outcome = other->outcomes[i];
		outcome->knows_fit = both_know || outcome->shortfall;
	}
}
