#include "features/loads/attribution/locality.h"

int locality_begin(struct locality *locality, const struct recording *recording)
{
	int node = -1;

	*locality = (struct locality){ .recording = recording };
	vec_foreach(cpu, &recording->machine.cpus) {
		locality->needs_samples |= node >= 0 && cpu->node >= 0 && cpu->node != node;
		node = cpu->node >= 0 ? cpu->node : node;
	}
	locality->only_node = locality->needs_samples ? -1 : node;
	return vec_extend(&locality->tables, recording->measurements.count);
}

static inline int add(struct locality_table *table, uint32_t type, enum locality_kind kind,
		      struct amount amount)
{
	if (unlikely(type >= table->types.count) && vec_extend(&table->types, (size_t)type + 1))
		return -ENOMEM;
	amount_add(&table->types.items[type].amounts[kind], amount);
	return 0;
}

int locality_add(struct locality *locality, const struct sample *sample)
{
	const struct recording *recording = locality->recording;
	const struct measurement *measurement = recording_measurement(recording, sample);
	const struct memory_segment *segment;
	uint64_t physical;

	if (!measurement || !measurement_address(measurement, sample, &physical))
		return 0;
	segment = memory_map_find(recording_map(recording, sample_time(sample)), physical);
	return add(&locality->tables.items[sample->event->measurement], segment->class.type,
		   locality_of(&recording->machine, sample_cpu(sample), segment),
		   (struct amount){ 1, (double)sample_period(sample) });
}

static int add_columns(const struct locality *locality, struct locality_table *table,
		       const struct sample_run *run)
{
	const struct recording *recording = locality->recording;
	const struct memory_map *map = &recording->maps.items[0]->map;
	struct sample_column addresses = sample_run_phys_addrs(run), cpus = sample_run_cpus(run);
	struct sample_column periods = sample_run_periods(run);

	if (vec_extend(&table->types, memory_type_count(&recording->types)))
		return -ENOMEM;
	for (size_t i = 0, count = run->count; i < count; i++) {
		const struct memory_segment *segment =
			memory_map_find(map, column_at(addresses, i));
		enum locality_kind kind =
			locality_of(&recording->machine, (uint32_t)column_at(cpus, i), segment);
		struct amount *amount = &table->types.items[segment->class.type].amounts[kind];

		amount->samples++;
		amount->weight += (double)column_at(periods, i);
	}
	return 0;
}

int locality_add_run(struct locality *locality, const struct sample_run *run)
{
	const struct measurement *measurement =
		recording_measurement(locality->recording, &run->first);
	int ret = 0;

	if (!measurement)
		return 0;
	if (measurement->source != SOURCE_IBS && locality->recording->maps.count == 1)
		return add_columns(locality, &locality->tables.items[run->first.event->measurement],
				   run);
	for (size_t i = 0; !ret && i < run->count; i++) {
		struct sample sample = sample_run_at(run, i);

		ret = locality_add(locality, &sample);
	}
	return ret;
}

static int add_bins(const struct locality *locality, struct locality_table *table,
		    const struct loads_bins *bins)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < bins->bins.count; i++) {
		const struct loads_bin *bin = &bins->bins.items[i];
		struct block_sums sums = block_table_row(&bins->by_block, i);
		const struct memory_segment *segment = &locality->recording->maps.items[bin->map]
								->map.segments.items[bin->segment];
		bool is_known = locality->only_node >= 0 && segment->home >= 0;

		ret = add(table, segment->class.type, is_known ? LOCALITY_LOCAL : LOCALITY_UNKNOWN,
			  (struct amount){ sums.samples, block_sums_weight(&sums) });
	}
	return ret;
}

int locality_finish(struct locality *locality, const struct loads *loads)
{
	int ret = 0;

	for (size_t i = 0; !ret && !locality->needs_samples && i < loads->bins.count; i++)
		ret = add_bins(locality, &locality->tables.items[i], &loads->bins.items[i]);
	vec_foreach(table, &locality->tables)
		vec_foreach(type, &table->types)
			locality->has_remote |= type->amounts[LOCALITY_REMOTE].samples > 0;
	return ret;
}

void locality_free(struct locality *locality)
{
	vec_foreach(table, &locality->tables)
		vec_free(&table->types);
	vec_free(&locality->tables);
}
