/* The evidence of a recording with readings. Each round of readings is a stretch. */
#include <math.h>

#include "features/plan/evidence/collector.h"

/* Derived: another process's CPU clock moves at scheduler ticks, usually 250 a second. */
#define CLOCK_LAG_SECONDS 0.004
/* Measured: between runs, the cost of setting an accessed bit differs by up to this share. */
#define BIT_SETTING_DOUBT 0.2
/* Setting bits is taken to leave at least this share of a time, or of the waits in it. */
#define WORK_SHARE_MIN 0.1
/* With less, a service has no plan of its own. */
#define CPU_SECONDS_MIN 0.2
#define READINGS_MIN 3

struct builder {
	struct evidence *evidence;
	const struct collector *collector;
	const struct page_table *pages;

	/* For a wait that was recorded in DRAM; 0 if waits were not measured. */
	double seconds_per_weight[EDGES];
	double slow_factor, slow_weight; /* of a wait on the slow tier, against one in DRAM */
	double bit_setting_seconds;
	double blind_seconds, unread_seconds; /* of the whole recording */
	double read_seconds, unread_weight;

	const struct service_history *history;
	struct pool_samples samples[POOLS];
	double likeness;
	double evenness;     /* near 1 if work comes evenly, and only its CPU time varies */
	struct hash sampled; /* by the services so far */
};

/* How far each round's visits lie from those of the round before, at equal times on one clock. */
static double disagreement(const struct service_history *history, bool on_wall_clock)
{
	struct line before = { 0 };
	double sum = 0;

	vec_foreach(round, &history->rounds) {
		struct line now = { 0 };

		vec_foreach(point, &round->points) {
			double seconds = on_wall_clock ? point->seconds : point->cpu_seconds;
			double visits = 1; /* so that the ratio is finite */

			for (size_t pool = 0; pool < POOLS; pool++)
				visits += point->pools[pool].visits;
			if (seconds < line_end(&before) && seconds > before.items[0].bytes &&
			    point->cpu_seconds > 2 * CLOCK_LAG_SECONDS)
				sum += fabs(log(visits / line_at(&before, seconds)));
			line_add(&now, seconds, visits);
		}
		vec_free(&before);
		before = now;
	}
	vec_free(&before);
	return sum;
}

/* The wall clock is the better measure of work where CPU time lags, or where the load is even. */
static double steady_cpu_seconds(const struct round *round, const struct round_point *point,
				 double evenness)
{
	double cpus = vec_last(&round->points)->cpu_seconds / vec_last(&round->points)->seconds;
	double lead = point->seconds * cpus - point->cpu_seconds;
	double lag = cpus > 0.5 ? CLOCK_LAG_SECONDS * sqrt(cpus) : 0;

	return point->cpu_seconds + copysign(fmin(lag + evenness * fabs(lead), fabs(lead)), lead);
}

/*
 * P processes that use shared memory alike each touch in their own CPU time what all touch in as
 * much of theirs. With a likeness L they act as P / (1 + L (P - 1)) groups that have none in
 * common.
 */
static struct touch_point join_processes(const struct round_point *point, enum pool_kind pool,
					 double seconds, double held_bytes, double likeness)
{
	const struct pool_reading *reading = &point->pools[pool];
	double processes = reading->if_apart / fmax(reading->if_alike, 1);
	double part = fmin(1 / (1 + likeness * fmax(processes - 1, 0)),
			   held_bytes / fmax(reading->if_apart, 1));

	return (struct touch_point){ part * seconds, part * reading->if_apart,
				     part * reading->visits, part * point->seconds };
}

static int touch_series_make(struct touch_series *series, const struct builder *builder,
			     const struct round *round, enum pool_kind pool)
{
	double held_bytes = round->held_bytes[pool] > 0 ? round->held_bytes[pool] : INFINITY;
	double work = 0, cpu_before = 0, bits_before = 0;
	struct touch_point last = { 0 };

	vec_foreach(reading, &round->points) {
		double cpu = steady_cpu_seconds(round, reading, builder->evenness), bits = 0;
		struct touch_point point;

		if (cpu < cpu_before + 2 * CLOCK_LAG_SECONDS)
			continue;
		for (size_t each = 0; each < POOLS; each++)
			bits += each == POOL_CACHE ? 0 : reading->pools[each].visits;
		work += fmax(cpu - cpu_before - (bits - bits_before) * builder->bit_setting_seconds,
			     WORK_SHARE_MIN * (cpu - cpu_before));
		cpu_before = cpu;
		bits_before = bits;
		point = join_processes(reading, pool, work, held_bytes, builder->likeness);
		if (point.seconds <= last.seconds)
			continue;
		last = (struct touch_point){ point.seconds, fmax(point.bytes, last.bytes),
					     fmax(point.visits, last.visits), point.span_seconds,
					     pool == POOL_PRIVATE ? reading->waits_left : NAN };
		if (vec_append(series, last))
			return -ENOMEM;
	}
	return 0;
}

/* Ticks that could not be examined are taken to be like the others in user space. */
static void scale_by_ticks(struct builder *builder)
{
	const struct model *model = builder->collector->model;
	struct timer_coverage all = timer_stats_coverage(&model->ticks);
	double examined = (double)all.user_with_loads + (double)model->ticks.outcomes[TICK_NO_WAIT];
	double covered = fmin(cpu_coverage_share(&model->coverage), 1);

	if (!(examined >= fmax((double)all.user_ticks / 2, 1)) || !(covered > 0))
		return;
	for (enum edge edge = 0; edge < EDGES; edge++)
		builder->seconds_per_weight[edge] =
			(double)all.user_ticks / examined / covered / NS_PER_SEC;
	builder->slow_weight = 1 / builder->slow_factor;
	builder->blind_seconds = builder->read_seconds *
				 (double)model->ticks.outcomes[TICK_KERNEL_UNREADABLE] /
				 (double)all.ticks;
	builder->evidence->waits_include_walks = true;
}

/* A miss is counted alike on either tier, so the counters' time is shared out by latency. */
static void scale_by_counters(struct builder *builder)
{
	const struct collector *collector = builder->collector;
	struct latency_share share = stall_latency_share(&collector->stalls.sum);
	const double shares[EDGES] = { share.low, share.estimate, share.high };
	double weight =
		collector->wait_weight + collector->slow_wait_weight * (builder->slow_factor - 1);
	double seconds = fmax((double)collector->model->coverage.target_ns / NS_PER_SEC,
			      builder->read_seconds);

	for (enum edge edge = 0; weight > 0 && share.estimate >= 0 && edge < EDGES; edge++)
		builder->seconds_per_weight[edge] = shares[edge] * seconds / weight;
	builder->slow_weight = 1;
}

/* The CPU time that readings miss is that of short-lived processes, if it is one service's. */
static void measure_time(struct builder *builder)
{
	const struct collector *collector = builder->collector;
	const struct model *model = collector->model;
	double read_span = 0;

	vec_foreach(service, &collector->history.services) {
		vec_foreach(round, &service->rounds) {
			builder->read_seconds += round->cpu_seconds;
			builder->unread_weight += stats_sum(round->waits.unread, POOLS + 1);
			read_span += (double)(round->end - round->start);
		}
	}
	if (collector->history.services.count == 1 &&
	    collector->recording->session.target != TARGET_MACHINE)
		builder->unread_seconds =
			fdim((double)model->coverage.target_ns / NS_PER_SEC *
				     fmin(read_span / (double)model_duration(model), 1),
			     builder->read_seconds);
	if (collector->waits && collector->waits->weight == WEIGHT_TIME)
		scale_by_ticks(builder);
	else if (collector->waits)
		scale_by_counters(builder);
}

/*
 * Waits of unknown address are spread like the known ones, and a tenth of them like the memory, in
 * case few are known. Returns their sum.
 */
static double weigh_pools(const struct builder *builder, const struct round *round,
			  double weights[POOLS + 1])
{
	const struct wait_sums *waits = &round->waits;
	double parts[POOLS + 1], held = 1, known = 0, all_parts = 0;

	for (size_t pool = 0; pool < POOLS; pool++)
		held += round->held_bytes[pool];
	for (size_t pool = 0; pool <= POOLS; pool++) {
		weights[pool] = waits->on_dram[pool] + waits->on_slow[pool] * builder->slow_weight;
		parts[pool] =
			weights[pool] +
			(pool < POOLS ? waits->unplaced / 10 * round->held_bytes[pool] / held : 0);
		known += weights[pool];
		all_parts += parts[pool];
	}
	for (size_t pool = 0; all_parts > 0 && pool <= POOLS; pool++)
		weights[pool] += waits->unplaced * parts[pool] / all_parts;
	return known + waits->unplaced;
}

/*
 * wait = (sampled waits - setting bits) / (CPU time - setting bits - the slow tier's extra latency)
 *
 * Returns the estimate for all memory, without the cache hits.
 */
static double measure_waits(const struct builder *builder, const struct round *round,
			    struct stretch *stretch)
{
	const struct wait_sums *waits = &round->waits;
	double weights[POOLS + 1], weight = weigh_pools(builder, round, weights), on_slow = 0, all;
	double seconds = round->cpu_seconds - round->cpu_seconds_before +
			 builder->unread_seconds * stats_sum(round->waits.unread, POOLS + 1) /
				 fmax(builder->unread_weight, 1);
	double per_weight[EDGES];

	for (size_t pool = 0; pool <= POOLS; pool++)
		on_slow += waits->on_slow[pool] * builder->slow_weight;
	for (enum edge edge = 0; edge < EDGES; edge++) {
		double scale = builder->seconds_per_weight[edge], sampled = weight * scale;
		double setting =
			fmin(round->bits_set * builder->bit_setting_seconds *
				     (1 + BIT_SETTING_DOUBT * (NEED_ESTIMATE - (double)edge)),
			     (1 - WORK_SHARE_MIN) * sampled);
		double work = seconds - setting - on_slow * scale * (builder->slow_factor - 1);

		per_weight[edge] = (sampled - setting) / fmax(work, sampled - setting) / weight;
	}
	all = weight > 0 ? weights[NO_POOL] * per_weight[NEED_ESTIMATE] : 0;
	for (size_t pool = 0; weight > 0 && pool < POOLS; pool++) {
		struct pool_use *use = &stretch->pools[pool];

		for (enum edge edge = 0; edge < EDGES; edge++)
			use->wait[edge] = weights[pool] * per_weight[edge];
		/* A frame's bit shows the touches of all processes. */
		if (builder->collector->history.method == TOUCH_CLEAR_REFS && weights[pool] > 0)
			use->unread_share = fmin(waits->unread[pool] / weights[pool], 1);
		all += use->wait[NEED_ESTIMATE] *
		       (use->held_bytes > 0 ? line_at(&use->sampled[NEED_ESTIMATE], 0) : 1);
	}
	stretch->cpu_seconds = fmax(seconds, round->cpu_seconds);
	stretch->draws =
		seconds / (builder->seconds_per_weight[NEED_ESTIMATE] *
			   builder->collector->wait_weight / builder->collector->wait_samples);
	stretch->blind_share = fmin(builder->blind_seconds / builder->read_seconds, 1);
	stretch->pools[POOL_CACHE].wait[NEED_ESTIMATE] += stretch->blind_share / 2;
	stretch->pools[POOL_CACHE].wait[NEED_HIGH] += stretch->blind_share;
	return all;
}

/* Among n random steps the lead has a variance of 5n/3. Three deviations of it count as chance. */
static void measure_streams(const struct wait_sums *waits, struct stretch *stretch)
{
	double steps = fmax(waits->steps, 1), by_chance = 3 * sqrt(steps * 5 / 3);
	double seconds = (double)(stretch->end - stretch->start) / NS_PER_SEC;

	stretch->stream_share = fdim(fabs(waits->lead), by_chance) / fmax(steps - by_chance, 1);
	stretch->laps = waits->lap_rates / steps * seconds;
}

static int add_stretch(struct builder *builder, struct service_evidence *service,
		       const struct round *round)
{
	struct stretch *stretch = vec_push(&service->stretches);
	bool has_waits =
		builder->seconds_per_weight[NEED_ESTIMATE] > 0 && !builder->history->has_guests;
	int ret = 0;

	if (!stretch)
		return -ENOMEM;
	*stretch = (struct stretch){ round->number, round->start, round->end, round->cpu_seconds,
				     INFINITY };
	memcpy(stretch->pinned_bytes, round->pinned_bytes, sizeof(round->pinned_bytes));
	for (enum pool_kind pool = 0; !ret && pool < POOLS; pool++) {
		struct pool_use *use = &stretch->pools[pool];

		/* Waits that were not measured may take any share of the time. */
		*use = (struct pool_use){ round->held_bytes[pool],
					  { 0, has_waits ? 0 : 0.5, has_waits ? 0 : 1 } };
		if (service->is_thin) {
			stretch->pinned_bytes[PINNED_UNSEEN] += use->held_bytes;
			use->held_bytes = 0;
		}
		if (!(use->held_bytes > 0))
			continue;
		ret = pool_samples_draw(use, &builder->samples[pool], round->start, round->end);
		if (!ret && pool != POOL_UNTRACKED)
			ret = touch_series_make(&use->touched, builder, round, pool);
	}
	service->wait_share +=
		has_waits ? measure_waits(builder, round, stretch) * round->cpu_seconds : NAN;
	measure_streams(&round->waits, stretch);
	service->stream_share +=
		stretch->stream_share * round->cpu_seconds / fmax(service->cpu_seconds, 1e-9);
	return ret;
}

/* If something else clears bits, a round in which that was not noticed may have missed most. */
static int find_longest(const struct builder *builder, struct service_evidence *service)
{
	const struct round *spanning = &builder->history->long_round, *longest = NULL;
	int ret = 0;

	vec_foreach(round, &builder->history->rounds) {
		if (round->is_disturbed)
			return 0;
		longest = !longest || round->cpu_seconds > longest->cpu_seconds ? round : longest;
	}
	for (enum pool_kind pool = 0; !ret && longest && pool < POOL_UNTRACKED; pool++) {
		const struct round_point *last =
			spanning->points.count > 1 ? vec_last(&spanning->points) : NULL;
		bool is_longer = last && last->cpu_seconds > 2 * longest->cpu_seconds &&
				 last->pools[pool].visits > 0;

		ret = touch_series_make(&service->longest[pool], builder,
					is_longer ? spanning : longest, pool);
	}
	return ret;
}

static int add_service(struct builder *builder, uint32_t index)
{
	const struct service_history *history = builder->history;
	struct service_evidence *service = vec_push(&builder->evidence->services);
	double readings = 0, seconds = builder->unread_seconds;
	int ret = 0;

	if (!service)
		return -ENOMEM;
	vec_foreach(round, &history->rounds) {
		readings += (double)round->points.count + round->is_disturbed;
		service->cpu_seconds += round->cpu_seconds;
	}
	seconds += service->cpu_seconds;
	service->name = history->name;
	service->is_thin = seconds < CPU_SECONDS_MIN || readings < READINGS_MIN;
	service->shared_bytes = history->shared_bytes;
	service->kernel_bytes = history->kernel_bytes;
	service->files = history->files;
	builder->likeness = overlap_likeness(&history->overlap);
	builder->evenness = fmax(1 - disagreement(history, true) / disagreement(history, false), 0);
	ret = overlap_with_earlier(
		&service->common_share, &builder->sampled,
		page_table_groups(builder->pages, index * POOLS, (index + 1) * POOLS));
	for (uint32_t pool = 0; !ret && !service->is_thin && pool < POOLS; pool++)
		ret = pool_samples_make(&builder->samples[pool],
					page_table_groups(builder->pages, index * POOLS + pool,
							  index * POOLS + pool + 1),
					pool == POOL_HUGE ? HUGE_PAGE_BYTES : SMALL_PAGE_BYTES,
					builder->collector->waits);
	vec_foreach(round, &history->rounds)
		ret = ret ? ret : add_stretch(builder, service, round);
	service->wait_share /= service->cpu_seconds;
	if (builder->blind_seconds > builder->read_seconds / 2)
		service->wait_share = NAN;
	service->cpu_seconds = seconds;
	for (size_t pool = 0; pool < POOLS; pool++) {
		hot_set_free(&builder->samples[pool].set);
		vec_free(&builder->samples[pool].least);
	}
	memset(builder->samples, 0, sizeof(builder->samples));
	return ret ? ret : find_longest(builder, service);
}

int evidence_from_readings(struct evidence *evidence, const struct collector *collector,
			   const struct page_table *pages, double slow_factor)
{
	struct builder builder = { evidence, collector, pages, .slow_factor = slow_factor };
	const struct memory_speed *speed = &collector->speed;
	int ret = 0;

	evidence->is_timed = true;
	evidence->is_virtual = collector->recording->machine.is_virtual;
	evidence->cache_bytes = (double)speed->cache_bytes;
	evidence->page_read_seconds = (double)speed->page_read_ns / NS_PER_SEC;
	evidence->page_stream_seconds = (double)speed->page_stream_ns / NS_PER_SEC;
	vec_foreach(chase, &speed->chases)
		line_add(&evidence->chase, (double)chase->bytes, (double)chase->ns / NS_PER_SEC);
	if (collector->history.method == TOUCH_CLEAR_REFS)
		builder.bit_setting_seconds = (double)speed->bit_setting_ns / NS_PER_SEC;
	builder.sampled = HASH_INIT(struct page_key, sizeof(struct page_key));
	measure_time(&builder);
	for (uint32_t i = 0; !ret && i < collector->history.services.count; i++) {
		builder.history = &collector->history.services.items[i];
		ret = builder.history->rounds.count ? add_service(&builder, i) : 0;
	}
	hash_free(&builder.sampled);
	return ret ? ret : line_status(&evidence->chase);
}

void evidence_free(struct evidence *evidence)
{
	vec_foreach(service, &evidence->services) {
		vec_foreach(stretch, &service->stretches) {
			for (size_t pool = 0; pool < POOLS; pool++) {
				vec_free(&stretch->pools[pool].touched);
				for (enum edge edge = 0; edge < EDGES; edge++)
					vec_free(&stretch->pools[pool].sampled[edge]);
			}
		}
		for (size_t pool = 0; pool < POOLS; pool++)
			vec_free(&service->longest[pool]);
		vec_free(&service->stretches);
	}
	vec_free(&evidence->services);
	vec_free(&evidence->chase);
}
