/* Counts samples by segment of the memory map; loads_rows.c then rolls the segments up. */
#include "features/loads/loads.h"

#include <math.h>

#include "base/units.h"

#define RUN_PART 256
#define FEW_DRAWS 100
#define NOTABLE_SHARE 0.01 /* of untranslated samples */
#define LARGE_SHARE 0.10

/* For each segment of a map, its bin's number plus 1, or 0. NULL if out of memory. */
static uint32_t *bin_numbers_of(struct loads_bins *bins, const struct memory_map *map,
				size_t map_index)
{
	uint32_t **numbers;

	if (vec_extend(&bins->bin_numbers, map_index + 1))
		return NULL;
	numbers = &bins->bin_numbers.items[map_index];
	if (!*numbers)
		*numbers = calloc(map->segments.count, sizeof(**numbers));
	return *numbers;
}

static __attribute__((noinline)) uint32_t add_bin(struct loads_bins *bins, size_t map_index,
						  size_t segment)
{
	struct loads_bin bin = { (uint32_t)map_index, (uint32_t)segment, 0 };

	if (vec_append(&bins->bins, bin) || block_table_add_row(&bins->by_block))
		return 0;
	return (uint32_t)bins->bins.count;
}

/* All of @run is under one map, has these physical addresses, and is at most RUN_PART long. */
static int count_run(struct loads_bins *bins, const struct recording *recording,
		     const struct sample_run *run, struct sample_column addresses)
{
	struct sample_column times = sample_run_times(run), periods = sample_run_periods(run);
	struct sample_column page_sizes = sample_run_page_sizes(run);
	size_t map_index = recording_map_index(recording, column_at(times, 0)), count = run->count;
	const struct memory_map *map = &recording->maps.items[map_index]->map;
	uint32_t *numbers = bin_numbers_of(bins, map, map_index), rows[RUN_PART];
	uint64_t ticks = 0, last_time = bins->last_tick_time;
	double squares = 0;

	if (!numbers)
		return -ENOMEM;
	/* Before the sums: on many servers, no load may pass a store whose address is pending. */
	for (size_t i = 0; i < count; i++) {
		size_t segment = memory_map_index(map, column_at(addresses, i));

		if (unlikely(!numbers[segment]) &&
		    !(numbers[segment] = add_bin(bins, map_index, segment)))
			return -ENOMEM;
		rows[i] = numbers[segment] - 1;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t time = column_at(times, i), period = column_at(periods, i);
		double weight = (double)(int64_t)(period & INT64_MAX); /* signed converts faster */

		block_table_add(&bins->by_block, rows[i], time, weight);
		if (page_sizes.stride)
			bins->bins.items[rows[i]].page_bytes += period * column_at(page_sizes, i);
		squares += weight * weight;
		ticks += time != last_time;
		last_time = time;
	}
	bins->squared_weights += squares;
	bins->ticks += ticks;
	bins->last_tick_time = last_time;
	return 0;
}

static int add_run(void *state, const struct sample_run *run)
{
	struct loads *loads = state;
	const struct recording *recording = loads->recording;
	struct loads_bins *bins;
	int ret = 0;

	if (run->first.event->measurement == NO_MEASUREMENT)
		return 0;
	bins = &loads->bins.items[run->first.event->measurement];
	if (bins->measurement->source != SOURCE_IBS && recording->maps.count == 1) {
		for (size_t i = 0; !ret && i < run->count; i += RUN_PART) {
			struct sample_run part = { sample_run_at(run, i),
						   MIN_OF(run->count - i, RUN_PART) };

			ret = count_run(bins, recording, &part, sample_run_phys_addrs(&part));
		}
		return ret;
	}
	for (size_t i = 0; !ret && i < run->count; i++) {
		struct sample_run one = { sample_run_at(run, i), 1 };
		uint64_t physical;

		if (measurement_address(bins->measurement, &one.first, &physical))
			ret = count_run(bins, recording, &one,
					(struct sample_column){ (const uint8_t *)&physical, 0 });
		else
			bins->other_ops++;
	}
	return ret;
}

int loads_begin(struct loads *loads, const struct recording *recording, struct consumer *consumer)
{
	size_t count = recording->measurements.count;

	*loads = (struct loads){ .recording = recording };
	if (vec_extend(&loads->tables, count) || vec_extend(&loads->bins, count))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		loads->bins.items[i].measurement = &recording->measurements.items[i];
		loads->tables.items[i].measurement = &recording->measurements.items[i];
	}
	*consumer = (struct consumer){ .state = loads, .run = add_run };
	return 0;
}

static void sum_up(struct loads_table *table, const struct loads_bins *bins,
		   const struct recording *recording)
{
	const struct measurement *measurement = table->measurement;
	double weight;

	for (size_t i = 0; i < bins->bins.count; i++) {
		block_sums_merge_row(&table->all, &bins->by_block, i);
		table->has_page_bytes |=
			bins->bins.items[i].page_bytes && measurement->access == ACCESS_FAULTS;
	}
	weight = block_sums_weight(&table->all);
	table->other_ops = bins->other_ops;
	table->total = measurement->periods_count ? weight : NAN;
	table->is_exact = measurement->periods_count && weight == (double)table->all.samples &&
			  !losses_total(&recording->losses) && !recording->losses.throttles;
	/* Unequal weights are worth fewer samples; and the loads of one tick go together. */
	table->draws = weight > 0 ? weight * weight / bins->squared_weights : 0;
	if (measurement->source == SOURCE_TIMER)
		table->draws = fmin(table->draws, (double)bins->ticks);
}

static void note_unknown_addresses(struct notes *notes, const struct loads_table *table)
{
	double samples = (double)table->all.samples;
	double untranslated = (double)table->untranslated / samples;

	if (untranslated >= NOTABLE_SHARE)
		notes_add(
			notes, untranslated >= LARGE_SHARE ? NOTE_WARNING : NOTE_INFO,
			"no_physical_address",
			"%s samples of %s (%s) are N/A for lack of a physical address. The kernel gives none for the zero page, for its own vmalloc memory and stacks, or for pages that are not present.",
			format_count(table->untranslated).text, table->measurement->name,
			format_percent(untranslated).text);
	if (table->unlisted)
		notes_add(
			notes, NOTE_WARNING, "address_not_in_map",
			"%s samples of %s (%s) are N/A because their addresses are in no range of the memory map. Is it the whole map, and of the right machine?",
			format_count(table->unlisted).text, table->measurement->name,
			format_percent((double)table->unlisted / samples).text);
}

/* A map of another machine puts samples where no program's data can be. */
static void note_unlikely_types(struct notes *notes, const struct loads_table *table,
				const struct recording *recording)
{
	double outside = 0;

	vec_foreach(row, &table->regions)
		if (row->range != IOMEM_NONE && !row->map->classes[row->range].is_memory)
			outside += (double)row->own_samples;
	if (recording->map_origin != MAP_RECORDED &&
	    outside >= NOTABLE_SHARE * (double)table->all.samples)
		notes_add(
			notes, NOTE_WARNING, "addresses_not_memory",
			"%s of the samples of %s lie in ranges that are not memory, so the memory map is probably another machine's.",
			format_percent(outside / (double)table->all.samples).text,
			table->measurement->name);
}

static void add_notes(struct loads *loads)
{
	const struct recording *recording = loads->recording;

	vec_foreach(table, &loads->tables) {
		if (!table->all.samples)
			continue;
		if (!table->is_exact && table->draws < FEW_DRAWS)
			notes_add(
				&loads->notes, NOTE_WARNING, "thin_samples",
				"%s has too few samples for its shares to be trusted. Record for longer, or sample more often (-c, -F).",
				table->measurement->name);
		note_unknown_addresses(&loads->notes, table);
		note_unlikely_types(&loads->notes, table, recording);
	}
	vec_foreach(event, &recording->events)
		if ((*event)->measurement != NO_MEASUREMENT)
			measurement_caveats(&recording->measurements.items[(*event)->measurement],
					    *event, &recording->machine, &loads->notes);
}

int loads_finish(struct loads *loads, struct time_span span)
{
	const struct recording *recording = loads->recording;
	uint64_t start = MAX_OF(recording_start(recording), span.start);
	uint64_t end = MIN_OF(recording_end(recording), span.end ? span.end : UINT64_MAX);

	loads->duration_ns = end > start ? end - start : 0;
	for (size_t i = 0; i < loads->tables.count; i++) {
		sum_up(&loads->tables.items[i], &loads->bins.items[i], recording);
		if (loads_fill_rows(&loads->tables.items[i], &loads->bins.items[i], recording))
			return -ENOMEM;
	}
	add_notes(loads);
	return 0;
}

void loads_free(struct loads *loads)
{
	vec_foreach(table, &loads->tables) {
		vec_free(&table->types);
		vec_free(&table->nodes);
		vec_free(&table->regions);
	}
	vec_foreach(bins, &loads->bins) {
		vec_foreach(numbers, &bins->bin_numbers)
			free(*numbers);
		vec_free(&bins->bin_numbers);
		vec_free(&bins->bins);
		block_table_free(&bins->by_block);
	}
	vec_free(&loads->tables);
	vec_free(&loads->bins);
	notes_free(&loads->notes);
}
