/* What a plan keeps of its peak recording: the working set, the need over time, the placement. */
#include <math.h>

#include "features/plan/placement/placer.h"
#include "features/plan/steps.h"

#define FIRST_SPAN (1.0 / 64)

/* NAN outside the spans that it has read. */
static double touched_within(const struct touch_series *series, double seconds)
{
	struct touch_point before = { 0 };

	vec_foreach(point, series) {
		if (point->span_seconds >= seconds * 0.999)
			return fmin(before.bytes +
					    (point->bytes - before.bytes) *
						    (seconds - before.span_seconds) /
						    (point->span_seconds - before.span_seconds),
				    point->bytes);
		before = *point;
	}
	return before.bytes;
}

/* Each pool counts with the stretch in which it touched most. */
static double working_set_within(const struct evidence *evidence, double seconds)
{
	double bytes = 0;

	vec_foreach(service, &evidence->services) {
		for (size_t pool = 0; pool < POOLS; pool++) {
			double most = touched_within(&service->longest[pool], seconds);

			vec_foreach(stretch, &service->stretches)
				most = fmax(most,
					    touched_within(&stretch->pools[pool].touched, seconds));
			bytes += most;
		}
	}
	return bytes;
}

static void widen_spans(const struct touch_series *series, double *shortest, double *longest)
{
	if (!series->count || !(vec_last(series)->bytes > 0))
		return;
	*shortest = fmin(*shortest, series->items[0].span_seconds);
	*longest = fmax(*longest, vec_last(series)->span_seconds);
}

static int list_working_set(struct plan_detail *detail, const struct sizing *sizing)
{
	double shortest = INFINITY, longest = 0, span = FIRST_SPAN;
	int ret = 0;

	vec_foreach(service, &sizing->evidence.services) {
		for (size_t pool = 0; pool < POOLS; pool++) {
			widen_spans(&service->longest[pool], &shortest, &longest);
			vec_foreach(stretch, &service->stretches)
				widen_spans(&stretch->pools[pool].touched, &shortest, &longest);
		}
	}
	for (; !ret && span / 2 < longest; span *= 2) {
		double seconds = span * 1.25 < longest ? span : longest;

		if (seconds >= shortest)
			ret = vec_append(&detail->working_set,
					 (struct working_set_point){
						 seconds, fmin(working_set_within(&sizing->evidence,
										  seconds),
							       total_movable(&sizing->total)) });
		if (seconds >= longest)
			break;
	}
	return ret;
}

static int list_need(struct plan_detail *detail, const struct sizing *sizing)
{
	double waits = 0;
	int ret = 0;

	vec_foreach(point, &sizing->need) {
		const struct need_point *worst = &sizing->need.items[detail->worst_stretch];

		if (point->dram_bytes != worst->dram_bytes ? point->dram_bytes > worst->dram_bytes
							   : point->cost > worst->cost)
			detail->worst_stretch = detail->need.count;
		ret = ret ? ret : vec_append(&detail->need, *point);
	}
	vec_foreach(service, &sizing->evidence.services) {
		vec_foreach(stretch, &service->stretches) {
			double weight = stretch->cpu_seconds * fmax(service->wait_share, 0);

			detail->stream_share += weight * stretch->stream_share;
			waits += weight;
		}
	}
	detail->stream_share = waits > 0 ? detail->stream_share / waits : 0;
	return ret;
}

static int describe_samples(struct plan_detail *detail, const struct sizing *sizing)
{
	const struct hot_set *set = &sizing->samples;
	const struct page_table *table = &sizing->pages->table;
	uint64_t reach = hot_set_sampled_bytes(set, set->granules - 1);

	detail->sampled = hot_set_at(set, round_saturating(sizing->total.answer.bytes));
	detail->drift = hot_set_drift(set, detail->sampled);
	memcpy(detail->blocks, table->blocks, sizeof(detail->blocks));
	detail->block_count = table->block_count;
	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		uint64_t bytes = sizing->evidence.is_timed
					 ? 0
					 : hot_set_size(set, plan_target_share(i), false);

		detail->target_granules[i] =
			bytes ? hot_set_at(set, bytes).granule : detail->sampled.granule;
		if (!sizing->evidence.is_timed)
			detail->in_sample_bytes[i] = hot_set_size(set, plan_target_share(i), true);
	}
	if (total_movable(&sizing->total) > 0 && !sizing->services.items[0].curve.is_open)
		reach = MIN_OF(reach, round_saturating(total_movable(&sizing->total)));
	reach = MIN_OF(reach, hot_set_at(set, reach).sampled_bytes);
	for (uint64_t bytes = SMALL_PAGE_BYTES, step = bytes; !sizing->evidence.is_timed;
	     bytes += step) {
		if (vec_append(&detail->in_sample, hot_set_at(set, MIN_OF(bytes, reach))))
			return -ENOMEM;
		if (bytes >= reach)
			break;
		step *= bytes == 8 * step ? 2 : 1;
	}
	return 0;
}

static int describe_stores(struct plan_detail *detail, const struct sizing *sizing,
			   const struct plan_request *request)
{
	double share = request->capture > 0 ? request->capture : PLAN_CAPTURE_DEFAULT;
	struct error ignored;
	struct hot_set set;
	int ret = hot_set_make(&set, page_table_groups(sizing->stores, 0, GROUP_STAYS + 1),
			       request->granule ? request->granule : SMALL_PAGE_BYTES,
			       request->granule);

	detail->has_stores = true;
	detail->store_samples = sizing->stores->samples;
	if (!ret && hot_set_can_tell(&set, request->fast_bytes, share, &ignored))
		detail->stores =
			hot_set_at(&set, request->fast_bytes ? request->fast_bytes
							     : hot_set_size(&set, share, false));
	hot_set_free(&set);
	return ret;
}

/* The first slow node, and the DRAM that is nearest to it. */
static void find_nodes(struct plan_detail *detail, const struct recording *recording)
{
	detail->dram_node = detail->slow_node = -1;
	vec_foreach(segment, &recording_map(recording, UINT64_MAX)->segments) {
		enum memory_role role = role_of(&segment->class);

		detail->has_slow_memory |= role == ROLE_SLOW;
		if (role == ROLE_DRAM && detail->dram_node < 0)
			detail->dram_node = segment->node;
		if (role == ROLE_SLOW && detail->slow_node < 0 && segment->node >= 0) {
			detail->slow_node = segment->node;
			if (segment->home >= 0 && segment->home != segment->node)
				detail->dram_node = segment->home;
		}
	}
	detail->has_one_kernel_tier =
		memory_map_has_one_kernel_tier(recording_map(recording, UINT64_MAX));
	detail->numa_balancing = recording->is_ours ? recording->machine.numa_balancing : -1;
	detail->demotion_enabled = recording->is_ours ? recording->machine.demotion_enabled : -1;
}

static int place(struct plan_detail *detail, const struct sizing *sizing,
		 const struct plan_request *request)
{
	const struct history *history = &sizing->collector.history;
	size_t count = MAX_OF(history->services.count, 1), at = 0;
	double *bytes = calloc(count, sizeof(*bytes));
	struct placement_goal goal = { &sizing->pages->table, sizing->stores, bytes, count,
				       detail->sampled.granule, request->granule,
				       sizing->evidence.is_timed,
				       /* Nothing advises moves to a tier that the machine lacks. */
				       sizing->evidence.is_timed && detail->has_slow_memory &&
					       !sizing->tier.faults,
				       request->moves_max };
	int ret;

	if (!bytes)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (!history->services.count || history->services.items[i].rounds.count)
			bytes[i] = sizing->services.items[at++].answer.bytes;
	ret = placement_make(&detail->placement, &sizing->collector, &goal);
	free(bytes);
	return ret;
}

int detail_make(struct plan_detail *detail, struct sizing *sizing,
		const struct plan_request *request)
{
	const struct collector *collector = &sizing->collector;
	int ret;

	*detail = (struct plan_detail){
		.measurement = collector->recording->measurements.items[sizing->measurement],
		.cpu_time_covered = cpu_coverage_share(&collector->model->coverage),
		.method = collector->history.method,
	};
	find_nodes(detail, collector->recording);
	ret = list_working_set(detail, sizing);
	ret = ret ? ret : list_need(detail, sizing);
	if (ret || !request->wants_placement)
		return ret;
	ret = sizing_rank_samples(sizing, request);
	ret = ret ? ret : describe_samples(detail, sizing);
	ret = ret || !sizing->stores ? ret : describe_stores(detail, sizing, request);
	return ret ? ret : place(detail, sizing, request);
}

void detail_free(struct plan_detail *detail)
{
	vec_free(&detail->working_set);
	vec_free(&detail->need);
	vec_free(&detail->in_sample);
	placement_free(&detail->placement);
}
