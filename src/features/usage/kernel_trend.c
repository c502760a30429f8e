#include "features/usage/kernel_trend.h"

#include <math.h>

#define CHANGE_MIN MIB
#define LEVEL_FRACTION 100 /* a floor that stays within one part in this many is level */
#define STEP_FRACTION 20   /* a step of less than this part of the whole change is none */
/* The rest of used memory swings with the free pages that each CPU keeps at hand. */
#define OTHER_FRACTION 256 /* of all memory */
#define OTHER_CHANGE_MIN (16 * MIB)

static const struct {
	const char *name;
	enum memory_stat stat;
} counters[WATCH_COUNTERS] = {
	[WATCH_KERNEL] = { "kernel" },
	[WATCH_SLAB_RECLAIMABLE] = { .stat = MEMSTAT_SLAB_RECLAIMABLE },
	[WATCH_SLAB_UNRECLAIMABLE] = { .stat = MEMSTAT_SLAB_UNRECLAIMABLE },
	[WATCH_PAGE_TABLES] = { .stat = MEMSTAT_PAGE_TABLES },
	[WATCH_KERNEL_STACKS] = { .stat = MEMSTAT_KERNEL_STACKS },
	[WATCH_VMALLOC] = { .stat = MEMSTAT_VMALLOC },
	[WATCH_PER_CPU] = { .stat = MEMSTAT_PER_CPU },
	[WATCH_OTHER] = { "other" },
};

const char *watch_counter_name(enum watch_counter counter)
{
	return counters[counter].name ? counters[counter].name
				      : memory_stat_name(counters[counter].stat);
}

const char *watch_verdict_name(enum watch_verdict verdict)
{
	static const char *const names[] = { "too_brief", "level", "growing", "shrinking" };

	return names[verdict];
}

static int find_types(struct watch *watch, const struct memory_stats *stats,
		      const struct memory_map *map)
{
	vec_foreach(node, &stats->nodes) {
		uint32_t type = capacity_node_type(map, node->node);
		struct memory_counters sum;
		bool is_listed = false;

		vec_foreach(listed, &watch->types)
			is_listed |= *listed == type;
		if (!is_listed && type != MEMORY_UNKNOWN && node->bytes[MEMSTAT_TOTAL] &&
		    capacity_type_counters(map, stats, type, &sum) &&
		    vec_append(&watch->types, type))
			return -ENOMEM;
	}
	return 0;
}

static void drop_every_other(struct watch *watch)
{
	struct watch_reading *readings = watch->readings.items;

	for (size_t i = 0; i < watch->readings.count; i++) {
		if (i % 2)
			free(readings[i].types);
		else
			readings[i / 2] = readings[i];
	}
	watch->readings.count = (watch->readings.count + 1) / 2;
	watch->thinned++;
}

/* The kept readings stay evenly spaced; the newest is kept beside them until the next comes. */
static void make_room(struct watch *watch)
{
	if (watch->taken && (watch->taken - 1) % (UINT64_C(1) << watch->thinned))
		free(watch->readings.items[--watch->readings.count].types);
	if (watch->readings.count == WATCH_READINGS_MAX)
		drop_every_other(watch);
}

int watch_add(struct watch *watch, uint64_t time, const struct memory_stats *stats,
	      const struct memory_map *map)
{
	struct watch_reading reading = { .machine = stats->machine };

	if (!watch->taken) {
		watch->started = time;
		if (find_types(watch, stats, map))
			return -ENOMEM;
	}
	reading.time = time - watch->started;
	reading.types = calloc(watch->types.count + 1, sizeof(*reading.types));
	if (!reading.types)
		return -ENOMEM;
	for (size_t i = 0; i < watch->types.count; i++)
		capacity_type_counters(map, stats, watch->types.items[i], &reading.types[i]);
	make_room(watch);
	if (vec_append(&watch->readings, reading)) {
		free(reading.types);
		return -ENOMEM;
	}
	watch->taken++;
	return 0;
}

void watch_free(struct watch *watch)
{
	vec_foreach(reading, &watch->readings)
		free(reading->types);
	vec_free(&watch->readings);
	vec_free(&watch->types);
}

struct series {
	const struct watch *watch;
	enum watch_counter counter;
	size_t type;
};

static uint64_t value_at(const struct series *series, size_t index)
{
	const struct watch_reading *reading = &series->watch->readings.items[index];
	const struct memory_counters *values =
		series->type == WATCH_MACHINE ? &reading->machine : &reading->types[series->type];

	if (series->counter == WATCH_KERNEL)
		return memory_counters_kernel(values);
	if (series->counter == WATCH_OTHER)
		return memory_counters_other(values);
	return values->bytes[counters[series->counter].stat];
}

struct floor_point {
	double bytes;
	uint64_t time;
};

static struct floor_point floor_of(const struct series *series, size_t stretch)
{
	size_t count = series->watch->readings.count;
	size_t lowest = count * stretch / WATCH_STRETCHES;

	for (size_t i = lowest; i < count * (stretch + 1) / WATCH_STRETCHES; i++)
		if (value_at(series, i) < value_at(series, lowest))
			lowest = i;
	return (struct floor_point){ (double)value_at(series, lowest),
				     series->watch->readings.items[lowest].time };
}

/* One step, however high, is no trend: all but one must go the way of @change, and none back. */
static bool is_steady(const struct floor_point *floors, double change)
{
	size_t pauses = 0;

	for (size_t i = 1; i < WATCH_STRETCHES; i++) {
		double part = (floors[i].bytes - floors[i - 1].bytes) / change;

		if (part < -1.0 / STEP_FRACTION)
			return false;
		pauses += part < 1.0 / STEP_FRACTION;
	}
	return pauses <= 1;
}

static uint64_t least_change(const struct series *series)
{
	uint64_t total = series->watch->readings.items[0].machine.bytes[MEMSTAT_TOTAL];

	return series->counter == WATCH_OTHER ? MAX_OF(OTHER_CHANGE_MIN, total / OTHER_FRACTION)
					      : CHANGE_MIN;
}

struct watch_trend watch_trend(const struct watch *watch, enum watch_counter counter, size_t type)
{
	const struct series series = { watch, counter, type };
	struct watch_trend trend = { WATCH_TOO_BRIEF, value_at(&series, 0),
				     value_at(&series, watch->readings.count - 1), NAN };
	struct floor_point floors[WATCH_STRETCHES], *end = &floors[WATCH_STRETCHES - 1];
	double low = INFINITY, high = 0, change;

	trend.tolerance = MAX_OF(least_change(&series), trend.first / LEVEL_FRACTION);
	if (watch->readings.count < WATCH_STRETCHES || watch_duration(watch) < WATCH_TREND_MIN_NS)
		return trend;
	for (size_t i = 0; i < WATCH_STRETCHES; i++) {
		floors[i] = floor_of(&series, i);
		low = fmin(low, floors[i].bytes);
		high = fmax(high, floors[i].bytes);
	}
	change = end->bytes - floors[0].bytes;
	if (fabs(change) >= (double)least_change(&series) && is_steady(floors, change)) {
		trend.verdict = change > 0 ? WATCH_GROWING : WATCH_SHRINKING;
		trend.per_second = change * NS_PER_SEC / (double)(end->time - floors[0].time);
	} else if (high - low <= (double)trend.tolerance &&
		   watch_duration(watch) >= WATCH_LEVEL_MIN_NS) {
		trend.verdict = WATCH_LEVEL;
	}
	return trend;
}
