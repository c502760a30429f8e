/* What a plan keeps of its peak recording: the working set, the need over time, the placement. */
#include <math.h>

#include "features/plan/placement/placer.h"
#include "features/plan/steps.h"

#define FIRST_SPAN (1.0 / 64)
#define SIZES_A_DOUBLING 8

/* The shortest and the longest span that any reading has, in seconds. */
struct spans {
	double shortest, longest;
};

/* It is level beyond the series' longest span. Widens @spans by those of the series. */
static double touched_within(const struct touch_series *series, double seconds, struct spans *spans)
{
	struct touch_point before = { 0 };

	if (!series->count || !(vec_last(series)->bytes > 0))
		return 0;
	spans->shortest = fmin(spans->shortest, series->items[0].span_seconds);
	spans->longest = fmax(spans->longest, vec_last(series)->span_seconds);
	vec_foreach(point, series) {
		double part = (seconds - before.span_seconds) /
			      (point->span_seconds - before.span_seconds);

		if (point->span_seconds >= seconds)
			return before.bytes + fmin(part, 1) * (point->bytes - before.bytes);
		before = *point;
	}
	return before.bytes;
}

/* Each pool counts with the stretch in which it touched most. */
static double working_set_within(const struct sizing *sizing, double seconds, struct spans *spans)
{
	double bytes = 0;

	vec_foreach(service, &sizing->evidence.services) {
		for (size_t pool = 0; pool < POOLS; pool++) {
			double most = touched_within(&service->longest[pool], seconds, spans);

			vec_foreach(stretch, &service->stretches)
				most = fmax(most, touched_within(&stretch->pools[pool].touched,
								 seconds, spans));
			bytes += most;
		}
	}
	return fmin(bytes, total_movable(&sizing->total));
}

/* The spans double, and the last is the longest that was read. */
static int list_working_set(struct plan_detail *detail, const struct sizing *sizing)
{
	struct spans spans = { INFINITY, 0 };
	struct working_set_point point = { 0 };

	working_set_within(sizing, 0, &spans);
	for (double span = FIRST_SPAN; point.seconds < spans.longest; span *= 2) {
		point.seconds = span * 1.25 < spans.longest ? span : spans.longest;
		point.bytes = working_set_within(sizing, point.seconds, &spans);
		if (point.seconds >= spans.shortest && vec_append(&detail->working_set, point))
			return -ENOMEM;
	}
	return 0;
}

static void take_need(struct plan_detail *detail, struct sizing *sizing)
{
	detail->need = sizing->need;
	sizing->need = (struct need_points){ 0 };
	detail->worst = detail->need.items;
	vec_foreach(point, &detail->need)
		if (point->dram_bytes > detail->worst->dram_bytes ||
		    (point->dram_bytes == detail->worst->dram_bytes &&
		     point->cost > detail->worst->cost))
			detail->worst = point;
}

static int describe_samples(struct plan_detail *detail, const struct sizing *sizing)
{
	const struct hot_set *set = &sizing->samples;
	const struct page_table *table = &sizing->pages->table;
	const struct curve *curve = &sizing->services.items[0].curve;
	double reach = fmin(curve->reach_bytes, curve_all_bytes(curve));

	detail->sampled = hot_set_at(set, round_saturating(sizing->total.answer.bytes));
	detail->drift = hot_set_drift(set, detail->sampled);
	memcpy(detail->blocks, table->blocks, sizeof(detail->blocks));
	detail->block_count = table->block_count;
	if (sizing->evidence.is_timed)
		return 0;
	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		uint64_t bytes = hot_set_size(set, plan_target_share(i), false);

		detail->target_granules[i] = bytes ? hot_set_at(set, bytes).granule : 0;
		detail->in_sample_bytes[i] = hot_set_size(set, plan_target_share(i), true);
	}
	for (double bytes = 0; line_end(&detail->in_sample) < reach && !detail->in_sample.failed;
	     bytes = fmin(line_next_size(bytes, SIZES_A_DOUBLING), reach))
		line_add(&detail->in_sample, bytes,
			 hot_set_at(set, round_saturating(bytes)).in_sample);
	return line_status(&detail->in_sample);
}

static int describe_stores(struct plan_detail *detail, const struct sizing *sizing,
			   const struct plan_request *request)
{
	double share = request->capture > 0 ? request->capture : PLAN_CAPTURE_DEFAULT;
	struct hot_set set;
	int ret = hot_set_make(&set, page_table_groups(sizing->stores, 0, GROUP_STAYS + 1),
			       request->granule ? request->granule : SMALL_PAGE_BYTES,
			       request->granule);

	detail->has_stores = true;
	detail->store_samples = sizing->stores->samples;
	if (!ret && hot_set_can_tell(&set, request->fast_bytes, share, &(struct error){ 0 }))
		detail->stores =
			hot_set_at(&set, request->fast_bytes ? request->fast_bytes
							     : hot_set_size(&set, share, false));
	hot_set_free(&set);
	return ret;
}

static int place(struct plan_detail *detail, const struct sizing *sizing,
		 const struct plan_request *request)
{
	const struct history *history = &sizing->collector.history;
	const struct plan_service *service = sizing->services.items;
	struct placer placer = {
		.placement = &detail->placement,
		.collector = &sizing->collector,
		.pages = &sizing->pages->table,
		.stores = sizing->stores,
		.granule_is_given = request->granule,
		.knows_cold = sizing->evidence.is_timed,
		.has_slow_tier = detail->has_slow_memory && !sizing->tiers[WHAT_IF_SLOW].faults,
		.moves_max = request->moves_max,
	};

	if (vec_extend(&placer.budgets, MAX_OF(history->services.count, 1)))
		return -ENOMEM;
	for (size_t i = 0; i < placer.budgets.count; i++)
		if (!history->services.count || history->services.items[i].rounds.count)
			placer.budgets.items[i].bytes = service++->answer.bytes;
	detail->placement.granule = detail->sampled.granule;
	return placement_make(&placer);
}

int detail_make(struct plan_detail *detail, struct sizing *sizing,
		const struct plan_request *request)
{
	const struct collector *collector = &sizing->collector;
	const struct recording *recording = collector->recording;
	const struct memory_map *map = recording_map(recording, UINT64_MAX);
	int ret;

	*detail = (struct plan_detail){
		.measurement = recording->measurements.items[sizing->measurement],
		.cpu_time_covered = cpu_coverage_share(&collector->model->coverage),
		.method = collector->history.method,
		.stream_share = sizing->evidence.services.items[0].stream_share,
		.has_one_kernel_tier = memory_map_has_one_kernel_tier(map),
		.numa_balancing = recording->is_ours ? recording->machine.numa_balancing : -1,
		.demotion_enabled = recording->is_ours ? recording->machine.demotion_enabled : -1,
	};
	vec_foreach(segment, &map->segments)
		detail->has_slow_memory |= role_of(&segment->class) == ROLE_SLOW;
	take_need(detail, sizing);
	ret = list_working_set(detail, sizing);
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
