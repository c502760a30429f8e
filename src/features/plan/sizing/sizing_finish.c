/* Turns the evidence into the share of time spent waiting, the working set and the curve. */
#include <math.h>

#include "base/units.h"
#include "features/plan/sizing/evidence.h"
#include "features/plan/sizing/tier_latencies.h"

#define ASSUMED_CACHE_BYTES (32 * MIB)
/* A workload can count on one part in so many of the largest cache, which others use too. */
#define CACHE_PARTS 4
/* With fewer samples of the CPU time, a share of it is not known within five points. */
#define DRAWS_MIN 400
#define READINGS_MIN 3
#define CPU_SECONDS_MIN 0.5
#define STEPS_MIN 100
/* With more of its waits in streams, a workload that waits this much is bound by bandwidth. */
#define STREAMS_MAX 0.5
#define STREAM_WAITS_MIN 0.2
/* Of the time in a kernel that could not be read, this much is taken to be waits for page cache. */
#define UNREAD_KERNEL_WAITS 0.5
/* The misses in a walk of the page tables. A virtual machine walks its host's tables too. */
#define WALK_MISSES 1
#define VIRTUAL_WALK_MISSES 3
/* Shares of the waits that the forecast alone would let the slow tier have. */
#define GUARD_FULL_BELOW 0.65
#define GUARD_NONE_ABOVE 1.0
#define SPAN_OCTAVES 64
#define OCTAVES_BELOW_A_SECOND 16

/* How sampled weights turn into shares of the CPU time. */
struct time_scale {
	double share_per_weight;
	double draws;
	double unread_kernel_share;
};

/* Ticks that could not be examined are taken to be like the others in user space. */
static struct time_scale scale_by_ticks(struct sizing *sizing,
					const struct sizing_evidence *evidence)
{
	const uint64_t *outcomes = evidence->model->ticks.outcomes;
	struct timer_coverage all = timer_stats_coverage(&evidence->model->ticks);
	double examined = (double)all.user_with_loads + (double)outcomes[TICK_NO_WAIT];
	double ticks = (double)all.ticks, user = (double)all.user_ticks;

	if (!all.ticks || examined < user / 2)
		return (struct time_scale){ 0 };
	sizing->wait_source = WAITS_FROM_TICKS;
	sizing->kernel_share = 1 - user / ticks;
	return (struct time_scale){ evidence->weight > 0
					    ? (double)all.with_loads / ticks / evidence->weight *
						      (examined > 0 ? user / examined : 1)
					    : 0,
				    ticks, (double)outcomes[TICK_KERNEL_UNREADABLE] / ticks };
}

static struct time_scale scale_of(struct sizing *sizing, const struct sizing_evidence *evidence)
{
	if (evidence->measurement && evidence->measurement->source == SOURCE_TIMER)
		return scale_by_ticks(sizing, evidence);
	if (!(evidence->cycle_samples > 0) || !(evidence->weight > 0))
		return (struct time_scale){ 0 };
	sizing->wait_source = WAITS_FROM_STALLS;
	return (struct time_scale){ fmin(evidence->stall_samples / evidence->cycle_samples, 1) /
					    evidence->weight,
				    evidence->cycle_samples };
}

/* Waits of unknown address are spread like the known ones; with few of those, like the memory. */
static void spread_unknown(struct wait_pages *waits, const struct touch_history *history)
{
	double parts[POOLS_MAX], total = 0;

	for (size_t i = 0; i < history->pool_count; i++) {
		parts[i] = waits->by_pool[i].all;
		if (i != POOL_CODE)
			parts[i] += waits->unknown.all / 10 * history->pools[i].resident_bytes /
				    fmax(history->resident_bytes, 1);
		total += parts[i];
	}
	for (size_t i = 0; i < history->pool_count; i++)
		waits->by_pool[i].all +=
			waits->unknown.all * (total > 0 ? parts[i] / total : i == POOL_SMALL_PAGES);
}

/*
 * A wait for memory that was on the slow tier took longer than it would in DRAM, and the curve is
 * for a workload that starts with all in DRAM. Returns the waits of all pools.
 */
static double share_out_waits(struct sizing *sizing, struct sizing_evidence *evidence,
			      struct time_scale scale)
{
	struct touch_history *history = &evidence->history;
	struct wait_pages *waits = &evidence->waits;
	double factor = sizing->latencies.factor_source ? sizing->latencies.factor : 1;
	double weight = 0, on_slow = 0, saved, all = 0;
	bool by_time = sizing->wait_source == WAITS_FROM_TICKS;

	spread_unknown(waits, history);
	for (size_t i = 0; i < history->pool_count; i++) {
		weight += waits->by_pool[i].all;
		on_slow += waits->by_pool[i].on_slow;
	}
	sizing->wait_share = fmin((evidence->weight - waits->cached) * scale.share_per_weight, 1);
	/* Misses are counted alike on either tier, and ticks by how long they took. */
	saved = by_time ? on_slow * (1 - 1 / factor)
			: weight * (1 - weight / fmax(weight + on_slow * (factor - 1), 1));
	for (size_t i = 0; i < history->pool_count; i++) {
		struct wait_sum sum = waits->by_pool[i];
		double in_dram = by_time ? sum.all - sum.on_slow * (1 - 1 / factor)
					 : sum.all * (1 - saved / fmax(weight, 1));

		history->pools[i].wait = in_dram * scale.share_per_weight /
					 fmax(1 - saved * scale.share_per_weight, 1 / factor);
		all += history->pools[i].wait;
	}
	history->pools[POOL_PAGE_CACHE].wait = evidence->kernel_weight * scale.share_per_weight +
					       UNREAD_KERNEL_WAITS * scale.unread_kernel_share;
	return all;
}

/* Readings whose spans are nearest to the same power of two are averaged. */
static int list_working_set(struct sizing *sizing, const struct touch_history *history)
{
	struct {
		double count, seconds, cpu_seconds, bytes;
	} spans[SPAN_OCTAVES] = { 0 };
	uint64_t bytes = 0;

	vec_foreach(total, &history->totals) {
		long octave = lround(log2(fmax(total->seconds, 1e-3))) + OCTAVES_BELOW_A_SECOND;

		spans[octave].count++;
		spans[octave].seconds += total->seconds;
		spans[octave].cpu_seconds += total->cpu_seconds;
		spans[octave].bytes += total->unshared_bytes;
	}
	for (size_t i = POOL_FIRST_SHARED; i < history->pool_count; i++) {
		const struct pool *pool = &history->pools[i];
		struct rate_mix mix;

		rate_mix_fit(&mix, pool->touches.items, pool->touches.count, pool->resident_bytes,
			     false);
		for (size_t at = 0; at < SPAN_OCTAVES; at++)
			if (spans[at].count > 0)
				spans[at].bytes += spans[at].count *
						   rate_mix_touched(&mix, spans[at].cpu_seconds /
										  spans[at].count);
	}
	for (size_t at = 0; at < SPAN_OCTAVES; at++) {
		if (!(spans[at].count > 0))
			continue;
		bytes = MAX_OF(bytes, round_saturating(spans[at].bytes / spans[at].count));
		if (vec_append(&sizing->working_set,
			       (struct working_set_point){
				       round_saturating(spans[at].seconds / spans[at].count *
							NS_PER_SEC),
				       MIN_OF(bytes, sizing->curve.all_bytes) }))
			return -ENOMEM;
	}
	return 0;
}

/* The CPU time of all rounds, each up to its last reading. */
static double cpu_seconds_of(const struct touch_history *history)
{
	double seconds = 0;

	vec_foreach(total, &history->totals)
		if (total == vec_last(&history->totals) || total[1].round != total->round)
			seconds += total->cpu_seconds;
	return seconds;
}

/* What the target has in DRAM or on a slow tier, at its largest. */
static uint64_t movable_bytes(const struct sizing_evidence *evidence)
{
	const struct residency *peak = residency_history_peak(&evidence->model->residency);
	const struct memory_map *map = recording_map(evidence->model->recording, UINT64_MAX);
	uint64_t bytes;

	if (!peak)
		return round_saturating(evidence->history.resident_bytes);
	bytes = residency_bytes(peak, RESIDENCY_ANY_TYPE);
	vec_foreach(range, &peak->ranges) {
		const struct memory_class *class = &memory_map_find(map, range->end)->class;

		if (class->tier == TIER_FAST || class->tier == TIER_DEVICE ||
		    (class->is_memory && !class->is_ram))
			bytes -= MIN_OF(bytes, range->bytes);
	}
	return bytes;
}

static bool is_enough(struct sizing *sizing, const struct sizing_evidence *evidence, double draws)
{
	double had = fmin(sizing->cpu_seconds / CPU_SECONDS_MIN,
			  (double)evidence->history.totals.count / READINGS_MIN);
	double duration = (double)model_duration(evidence->model);

	if (sizing->wait_source != WAITS_UNMEASURED)
		had = fmin(had, draws / DRAWS_MIN);
	if (had >= 1)
		return true;
	if (had < 0.01)
		error_format(
			&sizing->too_thin, false,
			"too little evidence for a plan: the workload hardly ran in the %s that it was watched. Record it while it is under its real load, for 30 s or more (--duration)",
			format_duration(round_saturating(duration)).text);
	else
		error_format(
			&sizing->too_thin, false,
			"too little evidence for a plan: the workload was watched for %s, and used %s of CPU time. At this load, record for %.0f s or more (--duration)",
			format_duration(round_saturating(duration)).text,
			format_duration(round_saturating(sizing->cpu_seconds * NS_PER_SEC)).text,
			fmax(ceil(2 * duration / NS_PER_SEC / had), 5));
	return false;
}

static uint64_t own_cache(const struct sizing_evidence *evidence)
{
	uint64_t bytes = evidence->speed.cache_bytes;

	return (bytes >= MIB ? bytes : ASSUMED_CACHE_BYTES) / CACHE_PARTS;
}

static int draw_curve(struct sizing *sizing, struct sizing_evidence *evidence, double all_waits)
{
	const struct machine *machine = &evidence->model->recording->machine;
	const struct residency *peak = residency_history_peak(&evidence->model->residency);
	struct touch_history *history = &evidence->history;
	/* An emulator measures a latency that no memory has. */
	double latency = fmax(sizing->latencies.dram_ns, 60) / NS_PER_SEC;
	struct pool_conditions conditions = { latency, 0, (double)own_cache(evidence),
					      sizing->cpu_seconds, all_waits };
	uint64_t code_bytes = round_saturating(history->code_bytes);

	if (sizing->wait_source != WAITS_FROM_STALLS)
		conditions.walk_latency =
			latency * (machine->is_virtual ? VIRTUAL_WALK_MISSES : WALK_MISSES);
	for (size_t i = 0; sizing->wait_source == WAITS_UNMEASURED && i < history->pool_count; i++)
		history->pools[i].wait = NAN;
	sizing->page_cache_bytes = peak ? residency_unmapped_bytes(peak, RESIDENCY_ANY_TYPE) : 0;
	history->pools[POOL_PAGE_CACHE].resident_bytes = (double)sizing->page_cache_bytes;
	history->pools[POOL_CODE].resident_bytes = 0;
	sizing->curve.least_bytes = add_saturating(code_bytes, evidence->waits.cached_bytes);
	sizing->has_curve = true;
	return pools_join(&sizing->curve, history->pools, history->pool_count, &conditions,
			  code_bytes, sizing->curve.all_bytes);
}

int sizing_finish(struct sizing *sizing, struct sizing_evidence *evidence)
{
	double steps = evidence->steps_up + evidence->steps_down, all_waits = 0;
	double read_seconds = cpu_seconds_of(&evidence->history);
	struct time_scale scale;

	*sizing = (struct sizing){
		.has_evidence = evidence->history.totals.count,
		.method = evidence->history.method,
		.wait_share = NAN,
		.kernel_share = NAN,
		.stream_share = steps >= STEPS_MIN
					? fabs(evidence->steps_up - evidence->steps_down) / steps
					: NAN,
		.cpu_seconds = fmax(read_seconds,
				    (double)evidence->model->coverage.target_ns / NS_PER_SEC),
		.latencies = tier_latencies_of(evidence->model->recording, &evidence->speed),
	};
	sizing->unread_share = 1 - read_seconds / sizing->cpu_seconds;
	scale = scale_of(sizing, evidence);
	if (wait_pages_pool(&evidence->waits, &evidence->history,
			    sizing->wait_source == WAITS_FROM_TICKS ? own_cache(evidence) : 0))
		return -ENOMEM;
	if (sizing->wait_source != WAITS_UNMEASURED)
		all_waits = share_out_waits(sizing, evidence, scale);
	sizing->is_bandwidth_bound =
		sizing->stream_share > STREAMS_MAX && sizing->wait_share >= STREAM_WAITS_MIN;
	sizing->curve.all_bytes = movable_bytes(evidence);
	sizing->curve.draws = scale.draws > 0 ? scale.draws : DRAWS_MIN;
	if (list_working_set(sizing, &evidence->history))
		return -ENOMEM;
	if (!sizing->has_evidence || !is_enough(sizing, evidence, scale.draws))
		return 0;
	return draw_curve(sizing, evidence, all_waits);
}

uint64_t sizing_least_dram(const struct sizing *sizing, enum need_edge edge, double slowdown)
{
	double extra = sizing->latencies.factor - 1;

	return need_curve_size(&sizing->curve, edge, extra > 0 ? slowdown / extra : INFINITY);
}

/*
 * The forecast is a mean over all the CPU time. Where waits are a small part of it, as in a
 * database that spends most on each query's overhead, it would let data that is in constant use go
 * slow, and the queries that do wait would suffer far more than the mean. So the slow tier gets no
 * larger a share of the waits than @slowdown. The rule fades out for a workload that hardly waits
 * at all.
 */
uint64_t sizing_dram_for(const struct sizing *sizing, enum need_edge edge, double slowdown)
{
	double all = need_line_at(&sizing->curve.lines[NEED_ESTIMATE], 0);
	double allowed = slowdown / (all * (sizing->latencies.factor - 1));
	double fade = (allowed - GUARD_FULL_BELOW) / (GUARD_NONE_ABOVE - GUARD_FULL_BELOW);

	if (!(allowed > slowdown && fade < 1))
		return sizing_least_dram(sizing, edge, slowdown);
	return need_curve_size(&sizing->curve, edge,
			       all * (slowdown + fmax(fade, 0) * (allowed - slowdown)));
}

void sizing_free(struct sizing *sizing)
{
	need_curve_free(&sizing->curve);
	vec_free(&sizing->working_set);
}
