/* After the last recording: each host's answer and purchase, and the fleet's sums. */
#include <math.h>

#include "features/plan/steps.h"

#define CURVE_STEPS 32	/* of equal size, up to all that is held */
#define CURVE_OCTAVES 6 /* below the first of them */
/* Several services are drawn from so many halvings of their limits, to so many doublings. */
#define STRAIN_OCTAVES 10
#define WEIGHT_MAX 255 /* of a node in the kernel's weighted interleave */

/* With samples alone, code and locked memory come on top of the hot set. */
struct workload_parts workload_parts_of(const struct plan_total *total,
					const struct slow_tier *tier, const struct ledger *ledger)
{
	double dram = total->answer.bytes, movable = total_movable(total);
	struct workload_parts parts = { dram, total->holds.code, total->holds.locked,
					.cold_takes_memory = !tier->faults };

	if (isnan(total->answer.slowdown.estimate)) {
		parts.code = fmin(parts.code, fmax(movable - dram + total->hot_files, 0));
		parts.locked = fmin(ledger->workload_locked,
				    fmax(movable - dram + total->hot_files - parts.code, 0));
	} else {
		parts.hot = fmax(dram - parts.code - parts.locked, 0);
	}
	parts.cold = fmax(movable + total->hot_files - parts.hot - parts.code - parts.locked, 0);
	return parts;
}

static bool is_first_of_target(const struct plan *plan, const size_t *order, size_t at)
{
	const struct plan_window *windows = plan->windows.items;

	return !at || windows[order[at]].target != windows[order[at - 1]].target ||
	       windows[order[at]].host != windows[order[at - 1]].host;
}

/*
 * Recordings of one target take turns, and those of different targets add up. What the others hold
 * at the time of the ledger's recording is among its other processes, and must not count twice.
 */
static void join_targets(const struct plan *plan, struct plan_host *host, const size_t *order,
			 size_t count)
{
	const struct plan_window *own = &plan->windows.items[host->ledger_window];
	double sums[3] = { 0 }, peaks[3] = { 0 };

	for (size_t at = 0; at <= count; at++) {
		const struct plan_window *window =
			&plan->windows.items[order[MIN_OF(at, count - 1)]];

		for (size_t i = 0; i < 3 && (at == count || is_first_of_target(plan, order, at));
		     i++) {
			sums[i] += peaks[i];
			peaks[i] = 0;
		}
		peaks[0] = fmax(peaks[0], window->answer.bytes);
		peaks[1] = fmax(peaks[1], window->movable_bytes);
		if (window->target != own->target && window->boot_id == own->boot_id &&
		    window->started < own->end && own->start < window->end)
			peaks[2] = fmax(peaks[2], window->anonymous_bytes);
	}
	if (host->total.services > 1)
		total_limit(&host->total, plan->request->fast_bytes ? INFINITY : sums[0], sums[1]);
	ledger_remove_others(&host->ledger, sums[2]);
}

static void finish_host(struct plan *plan, struct plan_host *host, struct service_set set,
			const size_t *order, size_t count)
{
	const struct plan_request *request = plan->request;
	struct workload_parts parts;

	host->total = services_answer(set, request, &host->tier, plan->fallback);
	join_targets(plan, host, order, count);
	if (host == &plan->hosts.items[plan_peak(plan)->host])
		host->total.hot_files = plan->detail.placement.hot_file_bytes;
	parts = workload_parts_of(&host->total, &host->tier, &host->ledger);
	if (host == &plan->hosts.items[plan_peak(plan)->host])
		parts.by_socket = plan->detail.placement.dram_by_socket;
	host->ledger.spare[SPARE_PAGE_CACHE] =
		fmax(host->ledger.spare[SPARE_PAGE_CACHE] -
			     (parts.by_socket ? plan->detail.placement.hot_cache_bytes : 0),
		     0);
	host->dram = ledger_add_up(&host->ledger, parts, 1, request->headroom);
	host->grown = ledger_add_up(&host->ledger, parts, plan->growth, request->headroom);
	host->purchase = purchase_decide(&host->grown, host->sockets, request->prices);
	total_add(&plan->total, &host->total);
	plan_dram_add(&plan->dram, &host->dram);
	plan_dram_add(&plan->grown, &host->grown);
	purchase_add(&plan->purchase, &host->purchase);
	if (request->what_if)
		what_if_judge(plan, host, set);
}

static int compare_services(const void *left, const void *right)
{
	const struct plan_service *a = left, *b = right;

	return a->host != b->host ? COMPARE(a->host, b->host) : strcmp(a->name, b->name);
}

static int compare_targets(const void *left, const void *right, void *plan)
{
	const struct plan_window *windows = ((const struct plan *)plan)->windows.items;
	const struct plan_window *a = &windows[*(const size_t *)left],
				 *b = &windows[*(const size_t *)right];

	return a->host != b->host ? COMPARE(a->host, b->host)
				  : COMPARE((uintptr_t)a->target, (uintptr_t)b->target);
}

static int compare_times(const void *left, const void *right, void *plan)
{
	const struct plan_window *windows = ((const struct plan *)plan)->windows.items;
	const struct plan_window *a = &windows[*(const size_t *)left],
				 *b = &windows[*(const size_t *)right];

	if (a->host != b->host)
		return COMPARE(a->host, b->host);
	return a->boot_id != b->boot_id ? strcmp(a->boot_id, b->boot_id)
					: COMPARE(a->start, b->start);
}

/* Recordings of one boot share a clock, and time that two of them cover counts once. */
static uint64_t time_covered(struct plan *plan, size_t *order, size_t count)
{
	uint64_t covered = 0, until = 0;

	qsort_r(order, count, sizeof(*order), compare_times, plan);
	for (size_t at = 0; at < count; at++) {
		const struct plan_window *window = &plan->windows.items[order[at]];

		if (!at || !*window->boot_id ||
		    window->boot_id != plan->windows.items[order[at - 1]].boot_id)
			until = 0;
		covered = add_saturating(
			covered, window->end - MIN_OF(window->end, MAX_OF(window->start, until)));
		until = MAX_OF(until, window->end);
	}
	return covered;
}

/* Windows with no answer have no host, and so come last. */
static int finish_hosts(struct plan *plan)
{
	size_t *order = calloc(plan->windows.count, sizeof(*order)), first = 0, end = 0;
	struct service_set set = { .end = plan->services.items };

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < plan->windows.count; i++)
		order[i] = i;
	qsort_r(order, plan->windows.count, sizeof(*order), compare_targets, plan);
	vec_sort(&plan->services, compare_services);
	for (size_t host = 0; host < plan->hosts.count; host++, first = end) {
		for (set.first = set.end;
		     set.end <= vec_last(&plan->services) && set.end->host == host;)
			set.end++;
		while (end < plan->windows.count && plan->windows.items[order[end]].host == host)
			end++;
		finish_host(plan, &plan->hosts.items[host], set, order + first, end - first);
		plan->observed_ns =
			MAX_OF(plan->observed_ns, time_covered(plan, order + first, end - first));
	}
	free(order);
	return 0;
}

static int compare_sizes(const void *left, const void *right)
{
	return COMPARE(((const struct forecast *)left)->bytes,
		       ((const struct forecast *)right)->bytes);
}

static int add_point(struct plan *plan, struct forecast point)
{
	vec_foreach(known, &plan->curve)
		if (known->bytes == point.bytes)
			return 0;
	return point.bytes > 0 ? vec_append(&plan->curve, point) : 0;
}

static int add_size(struct plan *plan, double bytes)
{
	double all = curve_all_bytes(&plan->services.items[0].curve);

	return add_point(
		plan,
		plan_forecast(plan, fmin(ceil(bytes / SMALL_PAGE_BYTES) * SMALL_PAGE_BYTES, all)));
}

/* The bend is usually near the answer, so the points are closer there. */
static int trace_curve(struct plan *plan, struct service_set all)
{
	double step = curve_all_bytes(&all.first->curve) / CURVE_STEPS;
	int ret = 0;

	if (plan->services.count > 1) {
		for (int i = -2 * STRAIN_OCTAVES; !ret && i <= 2 * STRAIN_OCTAVES; i++)
			ret = add_point(plan, services_at_strain(all, exp2(i / 2.0)));
	} else if (plan->detail.in_sample.count) {
		vec_foreach(sampled, &plan->detail.in_sample) {
			struct forecast point = plan_forecast(plan, (double)sampled->bytes);

			point.in_sample = sampled->in_sample;
			ret = ret ? ret : add_point(plan, point);
		}
	} else {
		for (int i = -CURVE_OCTAVES; !ret && i <= CURVE_STEPS; i++)
			ret = add_size(plan, i < 0 ? ldexp(step, i) : i * step);
		for (int eighths = 4; !ret && eighths <= 12; eighths++)
			ret = add_size(plan, plan->total.answer.bytes * eighths / 8);
	}
	vec_sort(&plan->curve, compare_sizes);
	return ret;
}

/* Samples alone cannot tell a share that they do not reach. */
static void size_targets(struct plan *plan, struct service_set all)
{
	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		const struct limits limits = { INFINITY, plan_target_share(i) };

		for (enum edge edge = 0; edge < EDGES; edge++) {
			double *sum = &plan->targets[i].edges[edge];

			foreach_service(service, all) {
				const struct curve *curve = &service->curve;
				double bytes =
					curve_least_size(curve, &service->tier, edge, limits);

				*sum += curve->is_timed || curve_share(curve, edge,
								       curve->reach_bytes) >=
								   limits.share - 1e-6
						? bytes
						: NAN;
			}
		}
	}
}

/* A stream that uses all of its memory alike has no cold pages for tiering to find. */
static void consider_interleave(struct plan *plan)
{
	double dram = plan->total.answer.bytes, slow = total_movable(&plan->total) - dram;
	double left = 1 - plan->total.answer.shares[NEED_ESTIMATE];

	if (plan_tier(plan)->faults || plan->detail.stream_share <= 0.5 ||
	    fmin(dram, slow) * WEIGHT_MAX < fmax(dram, slow) || left < slow / (dram + slow) / 2)
		return;
	plan->interleave[0] = (unsigned int)ceil(dram / slow);
	plan->interleave[1] = (unsigned int)fmax(floor(slow / dram), 1);
}

static void decide(struct plan *plan)
{
	const struct plan_request *request = plan->request;
	const struct candidate_outcome *chosen =
		&plan->what_if.outcomes[MAX_OF(plan->what_if.chosen, 0)];
	const struct plan_total *total = &plan->total;

	plan->decision = total->answer;
	/* Each page that comes back from swap pushes another out. */
	plan->drive_writes =
		plan_tier(plan)->compression > 0 ? 0 : total->slow_accesses - total->file_accesses;
	plan->drive_reads = total->file_accesses + plan->drive_writes;
	if (plan->is_lower_bound)
		return;
	if (request->what_if && request->what_if->candidate_count)
		plan->decision =
			(struct forecast){ plan->what_if.chosen < 0 ? NAN : chosen->dram_bytes,
					   .slowdown = chosen->slowdown };
	else if (plan->has_purchase && !plan->purchase.tier_pays && !plan->dram.slow_installed &&
		 !plan_tier(plan)->faults && !request->fast_bytes && plan->services.count == 1)
		plan->decision = (struct forecast){ total_movable(total) };
}

int plan_finish(struct plan *plan, struct error *err)
{
	const struct what_if *what_if = plan->request->what_if;
	struct service_set all;
	int ret;

	if (!plan->answered) {
		*err = plan->refusal;
		if (plan->is_damaged)
			error_prefix(err, "the recording is incomplete");
		return -ENODATA;
	}
	plan->is_lower_bound |= plan->untimed > 0;
	plan->growth = what_if ? what_if->data_growth * what_if->process_growth : 1;
	ret = finish_hosts(plan);
	if (ret)
		return ret;
	all = (struct service_set){ plan->services.items, vec_last(&plan->services) + 1 };
	/* Nobody should buy by a lower bound. */
	plan->has_purchase =
		!plan->is_lower_bound && plan->dram.is_known && plan->dram.knows_workload;
	if (what_if && (ret = what_if_choose(plan, err)))
		return ret;
	size_targets(plan, all);
	consider_interleave(plan);
	decide(plan);
	plan_add_caveats(plan);
	return trace_curve(plan, all);
}
