/* The what-if: fills each candidate's tiers with the hottest data first, and chooses among them. */
#include <math.h>

#include "features/plan/steps.h"

static int compare_latencies(const void *left, const void *right, void *host)
{
	const struct slow_tier *tiers = ((const struct plan_host *)host)->tiers;

	return COMPARE(tiers[*(const size_t *)left].factor, tiers[*(const size_t *)right].factor);
}

static double share_served(const struct plan_host *host, double bytes)
{
	return services_forecast(host->services, &host->total, NULL, bytes).shares[NEED_ESTIMATE];
}

/*
 * The slowest tier gets what no faster one is known to serve. Returns false if a disk gets that
 * instead: as the plan's tier, or for sampled files that lie outside what is held and do not fit.
 */
static bool fill_tiers(double *shares, const struct plan *plan, const struct plan_host *host,
		       const struct what_if_candidate *candidate, double filled)
{
	const struct curve *curve = &host->services.first->curve;
	size_t count = plan->request->what_if->tier_count, last = WHAT_IF_DRAM;
	double served = shares[WHAT_IF_DRAM] = share_served(host, filled);
	size_t order[WHAT_IF_TIERS];

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order + 1, count - 1, sizeof(*order), compare_latencies, (void *)host);
	for (size_t i = 1; i < count; i++) {
		if (!candidate->bytes[order[i]])
			continue;
		last = order[i];
		filled += (double)candidate->bytes[last] / plan->growth;
		shares[last] = fmax(share_served(host, filled) - served, 0);
		served += shares[last];
	}
	if (filled < curve_all_bytes(curve) && host->ledger.knows_workload && curve->is_open)
		return false;
	if (served < 1 && host->tiers[WHAT_IF_SLOW].faults)
		return false;
	shares[last] += 1 - served;
	return true;
}

/* The slow tiers as one: with their mean latency, and full as soon as one of them is. */
static struct slow_tier mix_tiers(const struct plan_host *host, const double *shares)
{
	struct slow_tier mix = host->tiers[WHAT_IF_SLOW];
	double all = 0, factors = 0, bandwidth = INFINITY;

	for (size_t i = WHAT_IF_SLOW; i < WHAT_IF_TIERS; i++) {
		all += shares[i];
		factors += shares[i] * host->tiers[i].factor;
		if (shares[i] > 0 && host->tiers[i].bandwidth > 0)
			bandwidth = fmin(bandwidth, host->tiers[i].bandwidth / shares[i]);
	}
	if (all > 0) {
		mix.factor = factors / all;
		mix.bandwidth = isfinite(bandwidth) ? bandwidth * all : 0;
	}
	return mix;
}

static struct candidate_outcome judge(const struct plan *plan, const struct plan_host *host,
				      const struct what_if_candidate *candidate)
{
	const struct what_if *what_if = plan->request->what_if;
	const struct plan_total *total = &host->total;
	double held = plan->growth * total_movable(total), slow = 0;
	struct workload_parts parts = total_parts(total, &host->tiers[WHAT_IF_SLOW]);
	double on_top = round(parts.hot + parts.code + parts.locked - total->answer.bytes);
	double room = (double)candidate->bytes[WHAT_IF_DRAM], bytes;
	struct candidate_outcome outcome = { .cost = room / GIB * plan->request->prices.dram };
	struct slow_tier mix;
	bool serves_all;

	for (size_t i = WHAT_IF_SLOW; i < what_if->tier_count; i++) {
		slow += (double)candidate->bytes[i];
		if (candidate->bytes[i])
			outcome.cost += (double)candidate->bytes[i] / GIB * what_if->tiers[i].price;
	}
	if (host->ledger.is_known)
		room = ledger_room(&host->ledger, plan->growth, plan->request->headroom, room,
				   slow);
	/* With faults, what does not fit goes to a disk. */
	if (!host->tiers[WHAT_IF_SLOW].faults)
		outcome.shortfall = held + host->ledger.others_on_slow - room - slow;
	bytes = room / plan->growth - on_top;
	outcome.shortfall = fmax(outcome.shortfall, plan->growth * (total->least_bytes - bytes));
	outcome.shortfall = fmax(round(outcome.shortfall), 0);
	outcome.knows_fit = held > 0 || outcome.shortfall > 0;

	serves_all = fill_tiers(outcome.shares, plan, host, candidate, bytes);
	mix = mix_tiers(host, outcome.shares);
	outcome.forecast = services_forecast(host->services, total, &mix, bytes);
	outcome.forecast.bytes = fmin(bytes, total_movable(total));
	outcome.is_within_limit = bytes >= services_need(host->services, total, &mix);
	outcome.latency_factor = 1 + (1 - outcome.shares[WHAT_IF_DRAM]) * (mix.factor - 1);
	/* Shares of time cannot be weighted by latency: the time already includes it. */
	if (!serves_all || plan->detail.measurement.weight != WEIGHT_EVENTS)
		outcome.latency_factor = NAN;
	if (outcome.shortfall > 0) { /* it would swap, which this does not model */
		for (size_t i = 0; i < WHAT_IF_TIERS; i++)
			outcome.shares[i] = outcome.latency_factor = NAN;
		outcome.forecast.slowdown = (struct slowdown){ NAN, NAN, NAN };
		outcome.is_within_limit = false;
	}
	return outcome;
}

static bool is_worse(const struct candidate_outcome *a, const struct candidate_outcome *b)
{
	if (a->shortfall != b->shortfall)
		return a->shortfall > b->shortfall;
	if (a->is_within_limit != b->is_within_limit)
		return b->is_within_limit;
	return forecast_is_worse(&a->forecast, &b->forecast);
}

/* Unless all have prices, the cheapest is the one with the least DRAM. */
void candidates_judge(struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;
	double least = INFINITY;
	bool has_costs = true;

	for (size_t i = 0; i < what_if->candidate_count; i++) {
		vec_foreach(host, &plan->hosts) {
			struct candidate_outcome outcome =
				judge(plan, host, &what_if->candidates[i]);

			if (host == plan->hosts.items || is_worse(&outcome, &plan->outcomes[i]))
				plan->outcomes[i] = outcome;
		}
		has_costs &= !isnan(plan->outcomes[i].cost);
	}
	for (size_t i = 0; !plan->is_lower_bound && i < what_if->candidate_count; i++) {
		const struct what_if_candidate *candidate = &what_if->candidates[i];
		double cost =
			has_costs ? plan->outcomes[i].cost : (double)candidate->bytes[WHAT_IF_DRAM];

		if (plan->outcomes[i].is_within_limit && cost < least) {
			plan->chosen = candidate;
			least = cost;
		}
	}
}
