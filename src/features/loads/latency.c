#include "features/loads/latency.h"

#include <math.h>

static bool has_data_source(const struct event *event, const struct recording *recording)
{
	return event->measurement != NO_MEASUREMENT &&
	       measurement_has_latencies(&recording->measurements.items[event->measurement], event);
}

static size_t bucket_of(uint32_t cycles)
{
	size_t doublings = 0;

	while (cycles >> doublings >= 2 * LATENCY_STEPS)
		doublings++;
	return MIN_OF(doublings * LATENCY_STEPS + (cycles >> doublings), LATENCY_BUCKETS - 1);
}

static double lowest_in_bucket(size_t bucket)
{
	size_t doublings = MAX_OF(bucket / LATENCY_STEPS, 1) - 1;

	return (double)((bucket - doublings * LATENCY_STEPS) << doublings);
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct latencies *latencies = state;
	struct latency_table *table = &latencies->tables.items[sample->measurement_index];
	/* By the address, never by the data source: Intel calls CXL memory PMEM. */
	uint32_t type = sample->segment->class.type;
	double period = (double)sample->period;
	struct data_source source;
	struct latency_row *row;

	if (!has_data_source(sample->raw->event, latencies->recording))
		return 0;
	source = data_source_of(sample->raw, measurement_has(sample->measurement, TRAIT_EVERY_OP));
	table->levels[source.served_by].samples++;
	table->levels[source.served_by].cycles += source.latency;
	table->levels[source.served_by].periods += period;
	if (source.served_by == SERVED_UNKNOWN && !source.latency)
		return 0;
	if (vec_extend(&table->types, (size_t)type + 1))
		return -ENOMEM;
	row = &table->types.items[type];
	if (!row->buckets && !(row->buckets = calloc(LATENCY_BUCKETS, sizeof(*row->buckets))))
		return -ENOMEM;
	row->samples++;
	row->with_source += source.served_by != SERVED_UNKNOWN ? period : 0;
	row->from_cache += served_by_cache(source.served_by) ? period : 0;
	if (source.latency) {
		row->with_latency += period;
		row->buckets[bucket_of(source.latency)] += period;
	}
	return 0;
}

int latencies_begin(struct latencies *latencies, struct model *model)
{
	*latencies = (struct latencies){ .recording = model->recording };
	if (vec_extend(&latencies->tables, model->counts.count))
		return -ENOMEM;
	vec_foreach(event, &model->recording->events)
		if (has_data_source(*event, model->recording))
			return model_add(model,
					 (struct consumer){ latencies, .resolved = add_sample });
	return 0;
}

void latencies_free(struct latencies *latencies)
{
	vec_foreach(table, &latencies->tables) {
		vec_foreach(row, &table->types)
			free(row->buckets);
		vec_free(&table->types);
	}
	vec_free(&latencies->tables);
}

double latency_percentile(const struct latency_row *row, double fraction)
{
	double reached = 0;

	for (size_t bucket = 0; row->with_latency > 0 && bucket < LATENCY_BUCKETS; bucket++) {
		reached += row->buckets[bucket];
		if (reached >= fraction * row->with_latency)
			return lowest_in_bucket(bucket);
	}
	return NAN;
}
