#include "features/usage/kernel_trend.h"

#include <math.h>

#define CHANGE_MIN MIB
#define LEVEL_FRACTION 100 /* a floor that stays within one part in this many is level */
#define STEP_FRACTION 20   /* a step of less than this part of the whole change is none */
/* Without /proc/zoneinfo, the free pages that CPUs keep pass for used, and they swing widely. */
#define BLIND_FRACTION 256 /* of all memory */
#define BLIND_CHANGE_MIN (16 * MIB)
#define NS_PER_HOUR (3600.0 * NS_PER_SEC)

const struct kernel_trend_spec kernel_trend_specs[KERNEL_TREND_COUNTERS] = {
#define TREND(counter, ...) [counter] = { __VA_ARGS__ },
#include "kernel_trends.def"
};

static int find_types(struct kernel_history *history, const struct memory_stats *stats,
		      const struct memory_map *map)
{
	vec_foreach(node, &stats->nodes) {
		uint32_t type = capacity_node_type(map, node->node);
		struct memory_counters sum;
		bool is_listed = false;

		vec_foreach(listed, &history->types)
			is_listed |= *listed == type;
		if (!is_listed && type != MEMORY_UNKNOWN && node->bytes[MEMSTAT_TOTAL] &&
		    capacity_type_counters(map, stats, type, &sum) &&
		    vec_append(&history->types, type))
			return -ENOMEM;
	}
	return 0;
}

/* The kept readings stay evenly spaced; the newest is kept beside them until the next comes. */
static void make_room(struct kernel_history *history)
{
	struct kernel_reading *readings = history->readings.items;

	if (history->taken && (history->taken - 1) % (UINT64_C(1) << history->thinned))
		free(readings[--history->readings.count].types);
	if (history->readings.count < KERNEL_TREND_READINGS_MAX)
		return;
	for (size_t i = 0; i < KERNEL_TREND_READINGS_MAX / 2; i++) {
		free(readings[2 * i + 1].types);
		readings[i] = readings[2 * i];
	}
	history->readings.count /= 2;
	history->thinned++;
}

int kernel_history_add(struct kernel_history *history, uint64_t time,
		       const struct memory_stats *stats, const struct memory_map *map)
{
	struct kernel_reading reading = { .machine = stats->machine,
					  .dying_cgroups = stats->dying_cgroups };

	if (!history->taken) {
		history->started = time;
		if (find_types(history, stats, map))
			return -ENOMEM;
	}
	reading.time = time - history->started;
	reading.types = calloc(history->types.count + 1, sizeof(*reading.types));
	if (!reading.types)
		return -ENOMEM;
	for (size_t i = 0; i < history->types.count; i++)
		capacity_type_counters(map, stats, history->types.items[i], &reading.types[i]);
	make_room(history);
	if (vec_append(&history->readings, reading)) {
		free(reading.types);
		return -ENOMEM;
	}
	history->taken++;
	return 0;
}

void kernel_history_free(struct kernel_history *history)
{
	vec_foreach(reading, &history->readings)
		free(reading->types);
	vec_free(&history->readings);
	vec_free(&history->types);
}

struct series {
	const struct kernel_history *history;
	enum kernel_trend_counter counter;
	size_t type;
};

uint64_t kernel_trend_value(const struct memory_counters *values, enum kernel_trend_counter counter)
{
	switch (counter) {
	case KERNEL_TREND_KERNEL:
		return memory_counters_kernel(values);
	case KERNEL_TREND_OTHER:
		return memory_counters_unnamed(values);
	case KERNEL_TREND_ALL:
		return memory_counters_kernel(values) + memory_counters_unnamed(values);
	default:
		return values->bytes[kernel_trend_specs[counter].stat];
	}
}

static uint64_t value_at(const struct series *series, size_t index)
{
	const struct kernel_reading *reading = &series->history->readings.items[index];
	const struct memory_counters *values = series->type == KERNEL_TREND_MACHINE
						       ? &reading->machine
						       : &reading->types[series->type];

	return kernel_trend_value(values, series->counter);
}

struct floor_point {
	double bytes;
	uint64_t time;
};

static struct floor_point floor_of(const struct series *series, size_t stretch)
{
	size_t count = series->history->readings.count;
	size_t lowest = count * stretch / KERNEL_TREND_STRETCHES;

	for (size_t i = lowest; i < count * (stretch + 1) / KERNEL_TREND_STRETCHES; i++)
		if (value_at(series, i) < value_at(series, lowest))
			lowest = i;
	return (struct floor_point){ (double)value_at(series, lowest),
				     series->history->readings.items[lowest].time };
}

/* One step, however high, is no trend: all but one must go the way of @change, and none back. */
static bool is_steady(const struct floor_point *floors, double change)
{
	size_t pauses = 0;

	for (size_t i = 1; i < KERNEL_TREND_STRETCHES; i++) {
		double part = (floors[i].bytes - floors[i - 1].bytes) / change;

		if (part < -1.0 / STEP_FRACTION)
			return false;
		pauses += part < 1.0 / STEP_FRACTION;
	}
	return pauses <= 1;
}

static uint64_t least_change(const struct series *series)
{
	const struct memory_counters *machine = &series->history->readings.items[0].machine;

	if (series->counter != KERNEL_TREND_OTHER && series->counter != KERNEL_TREND_ALL)
		return CHANGE_MIN;
	if (machine->zone_free)
		return MAX_OF(CHANGE_MIN, machine->zone_error);
	return MAX_OF(BLIND_CHANGE_MIN, machine->bytes[MEMSTAT_TOTAL] / BLIND_FRACTION);
}

struct kernel_trend kernel_trend(const struct kernel_history *history,
				 enum kernel_trend_counter counter, size_t type)
{
	const struct series series = { history, counter, type };
	struct kernel_trend trend = { KERNEL_TREND_TOO_BRIEF, value_at(&series, 0),
				      value_at(&series, history->readings.count - 1), NAN };
	struct floor_point floors[KERNEL_TREND_STRETCHES],
		*end = &floors[KERNEL_TREND_STRETCHES - 1];
	double low = INFINITY, high = 0, change;

	trend.tolerance = MAX_OF(least_change(&series), trend.first / LEVEL_FRACTION);
	if (history->readings.count < KERNEL_TREND_STRETCHES ||
	    kernel_history_duration(history) < KERNEL_TREND_TREND_MIN_NS)
		return trend;
	for (size_t i = 0; i < KERNEL_TREND_STRETCHES; i++) {
		floors[i] = floor_of(&series, i);
		low = fmin(low, floors[i].bytes);
		high = fmax(high, floors[i].bytes);
	}
	change = end->bytes - floors[0].bytes;
	if (fabs(change) >= (double)least_change(&series) && is_steady(floors, change)) {
		trend.verdict = change > 0 ? KERNEL_TREND_GROWING : KERNEL_TREND_SHRINKING;
		trend.per_second = change * NS_PER_SEC / (double)(end->time - floors[0].time);
	} else if (high - low <= (double)trend.tolerance &&
		   kernel_history_duration(history) >= KERNEL_TREND_LEVEL_MIN_NS) {
		trend.verdict = KERNEL_TREND_LEVEL;
	}
	return trend;
}

/* They do not overlap, and add up to all kernel memory. */
static const enum kernel_trend_counter parts[] = {
	KERNEL_TREND_SLAB_RECLAIMABLE,
	KERNEL_TREND_SLAB_UNRECLAIMABLE,
	KERNEL_TREND_PAGE_TABLES,
	KERNEL_TREND_KERNEL_STACKS,
	KERNEL_TREND_OTHER,
};

/* Bytes a second: of its floor if that moved steadily, else from its first to its last reading. */
static double rate_of(const struct kernel_trend *trend, uint64_t ns)
{
	if (!isnan(trend->per_second))
		return trend->per_second;
	return ((double)trend->last - (double)trend->first) * NS_PER_SEC / (double)MAX_OF(ns, 1);
}

static enum kernel_trend_counter find_main_part(const struct kernel_verdict *verdict, uint64_t ns)
{
	const struct kernel_trend *trends = verdict->trends;
	double sign = trends[verdict->decisive].verdict == KERNEL_TREND_SHRINKING ? -1 : 1;
	enum kernel_trend_counter best = verdict->decisive;

	/* A holder's memory may lie in several parts, so it is set against the whole change. */
	for (enum kernel_trend_counter holder = KERNEL_TREND_BALLOON;
	     holder < KERNEL_TREND_COUNTERS; holder++)
		if (sign * trends[holder].per_second > sign * trends[best].per_second / 2)
			return holder;
	for (size_t i = 0; verdict->decisive == KERNEL_TREND_ALL && i < ARRAY_SIZE(parts); i++)
		if (!i || sign * rate_of(&trends[parts[i]], ns) > sign * rate_of(&trends[best], ns))
			best = parts[i];
	/* Two counters name some of the rest, and per-CPU memory may be within vmalloc's. */
	for (size_t named = KERNEL_TREND_PER_CPU; named >= KERNEL_TREND_VMALLOC; named--)
		if (best == KERNEL_TREND_OTHER &&
		    sign * trends[named].per_second > sign * rate_of(&trends[best], ns) / 2)
			best = (enum kernel_trend_counter)named;
	return best;
}

struct kernel_verdict kernel_verdict(const struct kernel_history *history)
{
	struct kernel_verdict verdict = { .decisive = KERNEL_TREND_ALL };
	const struct kernel_trend *trends = verdict.trends, *all = &trends[KERNEL_TREND_ALL];
	uint64_t ns = kernel_history_duration(history);
	int64_t dying = history->readings.items[0].dying_cgroups;
	double fastest = 0;

	for (enum kernel_trend_counter counter = 0; counter < KERNEL_TREND_COUNTERS; counter++)
		verdict.trends[counter] = kernel_trend(history, counter, KERNEL_TREND_MACHINE);
	/* The sum hides a leak that pushes the caches out, or that is smaller than their swings. */
	for (enum kernel_trend_counter part = KERNEL_TREND_KERNEL + 1; part < KERNEL_TREND_COUNTERS;
	     part++) {
		if (all->verdict == KERNEL_TREND_GROWING ||
		    trends[part].verdict != KERNEL_TREND_GROWING ||
		    trends[part].per_second <= fastest)
			continue;
		fastest = trends[part].per_second;
		verdict.decisive = part;
	}
	verdict.main_part = find_main_part(&verdict, ns);
	/* A few die at any time, so it takes a rise of one for each stretch. */
	verdict.dying_cgroups_pile_up =
		dying >= 0 &&
		vec_last(&history->readings)->dying_cgroups - KERNEL_TREND_STRETCHES >= dying;
	verdict.hidden_per_hour =
		round_saturating((double)all->tolerance * NS_PER_HOUR / (double)MAX_OF(ns, 1));
	return verdict;
}
