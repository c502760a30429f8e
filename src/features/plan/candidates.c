/* The what-if: fills each candidate's tiers with the hottest data first, and chooses among them. */
#include <math.h>
#include <strings.h>

#include "features/plan/steps.h"

/* What a host asks of all candidates, in bytes after growth. */
struct demand {
	const struct plan *plan;
	const struct what_if *what_if;
	const struct plan_host *host;
	struct service_set services;
	double growth;
	double beside;		     /* what is in DRAM beside the workload */
	double stays, movable;	     /* the workload's: what must be in DRAM, and all of it */
	size_t order[WHAT_IF_TIERS]; /* of filling */
};

/* A tier with no latency of its own is what its name says, or else the plan's slow tier. */
void what_if_find_latencies(struct what_if_result *result, const struct what_if *what_if,
			    const struct sizing *sizing)
{
	const struct latency *given = &what_if->tiers[WHAT_IF_DRAM].latency;
	double dram_ns = given->ns ? (double)given->ns : sizing->tier.dram_ns;

	result->latencies[WHAT_IF_DRAM] = dram_ns;
	result->sources[WHAT_IF_DRAM] = given->ns ? FIGURE_GIVEN : sizing->tier.dram_from;
	for (size_t i = 1; i < what_if->tier_count; i++) {
		struct slow_tier tier = sizing->tier;
		struct error ignored;

		if (strcasecmp(what_if->tiers[i].name, "Optane") == 0)
			slow_tier_choose(&tier, &(struct tier_request){ "optane" },
					 sizing->collector.recording, &sizing->collector.speed,
					 NULL, &ignored);
		given = &what_if->tiers[i].latency;
		result->latencies[i] =
			given->ns ? (double)given->ns
				  : dram_ns * (given->factor > 0 ? given->factor : tier.factor);
		result->sources[i] =
			given->ns || given->factor > 0 ? FIGURE_GIVEN : tier.latency_from;
		result->bandwidths[i] = what_if->tiers[i].bandwidth
						? (double)what_if->tiers[i].bandwidth
						: tier.bandwidth;
	}
}

static struct slow_tier tier_of(const struct demand *demand, size_t index)
{
	const struct what_if_result *result = &demand->plan->what_if;
	struct slow_tier tier = demand->host->tier;

	tier.factor = result->latencies[index] / result->latencies[WHAT_IF_DRAM];
	tier.bandwidth = result->bandwidths[index];
	return tier;
}

static void order_tiers(struct demand *demand)
{
	const double *latencies = demand->plan->what_if.latencies;
	size_t *order = demand->order;

	for (size_t tier = 1; tier < demand->what_if->tier_count; tier++) {
		size_t at = 1;

		while (at < tier && latencies[order[at]] <= latencies[tier])
			at++;
		memmove(&order[at + 1], &order[at], (tier - at) * sizeof(*order));
		order[at] = tier;
	}
}

/*
 * Each slower tier costs what its band of the curve does on it. Returns the share that is left for
 * files which no tier has room for.
 */
static double fill_tiers(struct candidate_outcome *outcome, const struct demand *demand,
			 const struct what_if_candidate *candidate, double room)
{
	double filled = room / demand->growth, left;
	struct forecast before = services_forecast(demand->services, filled, NULL);
	struct slowdown *sum = &outcome->slowdown;
	size_t last = WHAT_IF_DRAM;

	outcome->dram_bytes = fmin(filled, demand->movable / demand->growth);
	outcome->shares[WHAT_IF_DRAM] = before.shares[NEED_ESTIMATE];
	*sum = (struct slowdown){ 0 * before.slowdown.estimate, 0 * before.slowdown.low,
				  0 * before.slowdown.high };
	for (size_t i = 1; i < demand->what_if->tier_count; i++) {
		size_t index = demand->order[i];
		struct slow_tier tier = tier_of(demand, index);
		struct forecast after;

		if (!candidate->bytes[index])
			continue;
		if (last == WHAT_IF_DRAM)
			outcome->is_within_limit = filled >= services_need(demand->services, &tier);
		before = services_forecast(demand->services, filled, &tier);
		filled += (double)candidate->bytes[index] / demand->growth;
		after = services_forecast(demand->services, filled, &tier);
		outcome->shares[index] = after.shares[NEED_ESTIMATE] - before.shares[NEED_ESTIMATE];
		sum->estimate += before.slowdown.estimate - after.slowdown.estimate;
		sum->low += before.slowdown.low - after.slowdown.low;
		sum->high += before.slowdown.high - after.slowdown.high;
		before = after;
		last = index;
	}
	left = 1 - before.shares[NEED_ESTIMATE];
	if (demand->host->ledger.knows_workload &&
	    filled < curve_all_bytes(&demand->services.first->curve) &&
	    demand->services.first->curve.is_open)
		return left;
	outcome->shares[last] += left;
	return 0;
}

static struct candidate_outcome judge(const struct demand *demand,
				      const struct what_if_candidate *candidate)
{
	const struct what_if *what_if = demand->what_if;
	const struct plan *plan = demand->plan;
	const struct ledger *ledger = &demand->host->ledger;
	double room = (double)candidate->bytes[WHAT_IF_DRAM], slow = 0,
	       limit = demand->host->total.limit;
	struct candidate_outcome outcome = { .is_within_limit = true };

	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		double bytes = (double)candidate->bytes[tier];

		slow += tier == WHAT_IF_DRAM ? 0 : bytes;
		outcome.cost += bytes > 0 ? bytes / GIB * what_if->tiers[tier].price : 0;
	}
	if (ledger->is_known)
		room = ledger_room(ledger, plan->request->headroom, room, slow) - demand->beside;
	outcome.shortfall = round_saturating(
		fmax(demand->movable + ledger->others_on_slow - room - slow, demand->stays - room));
	outcome.knows_fit = demand->movable > 0 || outcome.shortfall;
	outcome.latency_ns = fill_tiers(&outcome, demand, candidate, fmax(room, 0)) > 0 ? NAN : 0;
	outcome.is_within_limit &= !outcome.shortfall && !(outcome.slowdown.estimate > limit);
	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		if (outcome.shortfall) /* it would swap, which this does not model */
			outcome.shares[tier] = NAN;
		outcome.latency_ns += outcome.shares[tier] * plan->what_if.latencies[tier];
	}
	if (outcome.shortfall)
		outcome.slowdown = (struct slowdown){ NAN, NAN, NAN };
	/* Shares of time cannot be weighted by latency: the time already includes it. */
	if (plan->detail.measurement.weight != WEIGHT_EVENTS)
		outcome.latency_ns = NAN;
	return outcome;
}

static bool is_worse(const struct candidate_outcome *a, const struct candidate_outcome *b)
{
	if (a->shortfall || b->shortfall)
		return a->shortfall > b->shortfall;
	if (a->is_within_limit != b->is_within_limit)
		return b->is_within_limit;
	if (!isnan(a->slowdown.estimate) && !isnan(b->slowdown.estimate))
		return a->slowdown.estimate > b->slowdown.estimate;
	return a->shares[WHAT_IF_DRAM] < b->shares[WHAT_IF_DRAM];
}

void what_if_judge(struct plan *plan, const struct plan_host *host, struct service_set set)
{
	const struct what_if *what_if = plan->request->what_if;
	struct demand demand = { plan, what_if, host, set, plan->growth };

	demand.beside = ledger_contents(&host->ledger, demand.growth);
	demand.movable = demand.growth * total_movable(&host->total);
	demand.stays = demand.growth * fmax(host->total.holds.locked, host->ledger.workload_locked);
	order_tiers(&demand);
	for (size_t i = 0; i < what_if->candidate_count; i++) {
		struct candidate_outcome outcome = judge(&demand, &what_if->candidates[i]);

		if (host == plan->hosts.items || is_worse(&outcome, &plan->what_if.outcomes[i]))
			plan->what_if.outcomes[i] = outcome;
	}
}

/* Without prices, the cheapest is the one with the least DRAM. */
static bool is_cheaper(const struct plan *plan, size_t a, size_t b)
{
	const struct what_if_candidate *candidates = plan->request->what_if->candidates;
	const struct candidate_outcome *outcomes = plan->what_if.outcomes;

	if (!isnan(outcomes[a].cost) && !isnan(outcomes[b].cost))
		return outcomes[a].cost < outcomes[b].cost;
	return candidates[a].bytes[WHAT_IF_DRAM] < candidates[b].bytes[WHAT_IF_DRAM];
}

int what_if_choose(struct plan *plan, struct error *err)
{
	const struct what_if *what_if = plan->request->what_if;
	struct what_if_result *result = &plan->what_if;

	for (size_t i = 1; i < what_if->tier_count; i++)
		if (result->latencies[i] <= result->latencies[WHAT_IF_DRAM])
			return error_set(
				err, EINVAL,
				"the what-if file's tier '%s' takes %.0f ns, and so is no slower than DRAM's %.0f ns. Give it a longer latency, or a factor such as 2x",
				what_if->tiers[i].name, result->latencies[i],
				result->latencies[WHAT_IF_DRAM]);
	result->chosen = -1;
	for (size_t i = 0; !plan->is_lower_bound && i < what_if->candidate_count; i++)
		if (result->outcomes[i].is_within_limit &&
		    (result->chosen < 0 || is_cheaper(plan, i, (size_t)result->chosen)))
			result->chosen = (int)i;
	return 0;
}
