/* After the last recording: each host's answer and purchase, the fleet's sums, and the advice. */
#include <math.h>

#include "features/plan/steps.h"

#define SIZES_A_DOUBLING 8
#define CURVE_START 64 /* times less than the answer */
#define WEIGHT_MAX 255 /* of a node in the kernel's weighted interleave */

/* The most anonymous memory that the target of @peak had while @own was recorded. */
static double held_beside(const struct plan *plan, const struct plan_window *peak,
			  const struct plan_window *own)
{
	double bytes = 0;

	vec_foreach(window, &plan->windows)
		if (window->host == own->host && window->target == peak->target &&
		    window->boot_id == own->boot_id && window->started < own->end &&
		    own->start < window->end)
			bytes = fmax(bytes, window->anonymous_bytes);
	return bytes;
}

/*
 * Recordings of one target take turns, and those of different targets add up. The ledger has those
 * others among its other processes, where they must not count a second time.
 */
static void join_targets(const struct plan *plan, struct plan_host *host, double apart_bytes)
{
	const struct plan_window *own = &plan->windows.items[host->window];
	double dram = 0, movable = 0;

	vec_foreach(peak, &plan->windows) {
		if (!peak->is_peak || peak->host != own->host)
			continue;
		dram += peak->answer.bytes;
		movable += peak->movable_bytes;
		if (peak->target != own->target)
			ledger_remove_others(&host->ledger, held_beside(plan, peak, own));
	}
	/* Services need more together than apart if they crowd the slow tier. */
	dram *= fmax(host->total.answer.bytes / apart_bytes, 1);
	if (host->total.services > 1)
		total_limit(&host->total, plan->request->fast_bytes ? INFINITY : dram, movable);
}

static void finish_host(struct plan *plan, struct plan_host *host)
{
	const struct plan_request *request = plan->request;
	const struct placement *placement = &plan->detail.placement;
	bool has_peak = host == &plan->hosts.items[plan_peak(plan)->host];
	const struct slow_tier *tier = &host->tiers[WHAT_IF_SLOW];
	struct workload_parts parts;
	struct purchase purchase;
	struct plan_dram grown;
	double apart_bytes = 0;

	foreach_service(service, host->services)
		apart_bytes += service->answer.bytes;
	host->total = services_answer(host->services, request, tier, plan->fallback);
	join_targets(plan, host, apart_bytes);
	if (has_peak) {
		host->total.hot_files = placement->hot_file_bytes;
		ledger_remove_cache(&host->ledger, placement->hot_cache_bytes);
	}
	parts = total_parts(&host->total, tier);
	parts.by_socket = has_peak ? placement->dram_by_socket : NULL;
	host->dram = ledger_add_up(&host->ledger, parts, 1, request->headroom);
	grown = ledger_add_up(&host->ledger, parts, plan->growth, request->headroom);
	purchase = purchase_decide(&grown, host->sockets, request->prices);
	total_add(&plan->total, &host->total);
	plan_dram_add(&plan->dram, &host->dram);
	plan_dram_add(&plan->grown, &grown);
	purchase_add(&plan->purchase, &purchase);
}

static int compare_services(const void *left, const void *right)
{
	const struct plan_service *a = left, *b = right;

	return a->host != b->host ? COMPARE(a->host, b->host) : strcmp(a->name, b->name);
}

/* The answer is one of its points. Samples alone are drawn only as far as they reach. */
static int trace_curve(struct plan *plan)
{
	double answer = plan->total.answer.bytes, end = total_movable(&plan->total), last = 0;
	double bytes = ceil(answer / CURVE_START / SMALL_PAGE_BYTES) * SMALL_PAGE_BYTES;

	if (plan->untimed)
		end = fmax(line_end(&plan->detail.in_sample), answer);
	for (bytes = fmax(bytes, plan->total.least_bytes); last < end;
	     bytes = line_next_size(bytes, SIZES_A_DOUBLING)) {
		if (last < answer && answer < bytes)
			bytes = answer;
		last = fmin(bytes, end);
		if (vec_append(&plan->curve,
			       last == answer ? plan->total.answer : plan_forecast(plan, last)))
			return -ENOMEM;
	}
	return 0;
}

/* NAN for a share that samples alone do not reach. */
static double size_for_share(const struct plan_service *service, enum edge edge, double share)
{
	const struct curve *curve = &service->curve;

	if (!curve->is_timed && curve_share(curve, edge, curve->reach_bytes) < share - SHARE_SLACK)
		return NAN;
	return curve_least_size(curve, &service->tier, edge, (struct limits){ INFINITY, share });
}

/*
 * The answer of samples alone is in whole granules, and so lies a little off the curve. The target
 * of its share is that answer, and no higher share takes less.
 */
static void match_answer(struct plan *plan, size_t index)
{
	double above = plan_target_share(index) - plan->services.items[0].limits.share;
	double *edges = plan->targets[index].edges, answer = plan->total.answer.bytes;

	if (plan->untimed < plan->answered || plan->request->fast_bytes)
		return;
	if (fabs(above) < SHARE_SLACK || (above > 0 && edges[NEED_ESTIMATE] < answer))
		edges[NEED_ESTIMATE] = answer;
	if (edges[NEED_LOW] > edges[NEED_ESTIMATE])
		edges[NEED_LOW] = edges[NEED_ESTIMATE];
	if (edges[NEED_HIGH] < edges[NEED_ESTIMATE])
		edges[NEED_HIGH] = edges[NEED_ESTIMATE];
}

/* A stream that uses all of its memory alike has no cold pages for tiering to find. */
static void consider_interleave(struct plan *plan)
{
	double dram = plan->total.answer.bytes, slow = total_movable(&plan->total) - dram;
	double left = 1 - plan->total.answer.shares[NEED_ESTIMATE];

	if (plan_tier(plan)->faults || plan->detail.stream_share <= 0.5 ||
	    plan->services.count > 1 || fmin(dram, slow) * WEIGHT_MAX < fmax(dram, slow) ||
	    left < slow / (dram + slow) / 2)
		return;
	plan->interleave[0] = (unsigned int)ceil(dram / slow);
	plan->interleave[1] = (unsigned int)fmax(floor(slow / dram), 1);
}

/* A slow tier is advised if it costs nothing, or pays. With --fast the user has decided. */
static void decide(struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;
	bool is_there = plan_tier(plan)->faults ||
			(plan->dram.slow_installed > 0 && plan->purchase.verdict == BUY_NOTHING);

	plan->is_tiered = is_there || plan->purchase.tier_pays || plan->request->fast_bytes ||
			  !plan->has_purchase;
	plan->decision = plan->is_tiered ? plan->total.answer
					 : plan_forecast(plan, total_movable(&plan->total));
	if (!what_if || !what_if->candidate_count)
		return;
	candidates_judge(plan);
	if (plan->chosen)
		plan->decision = plan->outcomes[plan->chosen - what_if->candidates].forecast;
	else if (!plan->is_lower_bound)
		plan->decision.bytes = NAN;
}

int plan_finish(struct plan *plan, struct error *err)
{
	const struct what_if *what_if = plan->request->what_if;

	if (!plan->answered) {
		*err = plan->refusal;
		if (plan->is_damaged)
			error_prefix(err, "the recording is incomplete");
		return -ENODATA;
	}
	plan->is_lower_bound |= plan->untimed > 0;
	plan->growth = what_if ? what_if->data_growth * what_if->process_growth : 1;
	vec_sort(&plan->services, compare_services);
	vec_foreach(service, &plan->services) {
		struct service_set *set = &plan->hosts.items[service->host].services;

		*set = (struct service_set){ set->first ? set->first : service, service + 1 };
	}
	vec_foreach(host, &plan->hosts)
		finish_host(plan, host);
	/* Nobody should buy by a lower bound. */
	plan->has_purchase =
		!plan->is_lower_bound && !plan->dram.lacks_counters && !plan->dram.lacks_workload;
	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		for (enum edge edge = 0; edge < EDGES; edge++)
			vec_foreach(service, &plan->services)
				plan->targets[i].edges[edge] +=
					size_for_share(service, edge, plan_target_share(i));
		match_answer(plan, i);
	}
	consider_interleave(plan);
	decide(plan);
	plan_add_caveats(plan);
	return trace_curve(plan);
}
