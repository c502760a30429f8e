#include "model/sample_counts.h"

#include <math.h>

#include "model/resolved_sample.h"

/*
 * Three arrays by segment, each of a bin's index plus 1, or 0 for none yet. The kernel's image has
 * its two bins in the second and third, so that its samples always go to find_bin(). NULL if out of
 * memory.
 */
static uint32_t *bin_numbers_of(struct sample_counts *counts, const struct memory_map *map,
				size_t map_index)
{
	uint32_t **numbers;

	if (vec_extend(&counts->bin_numbers, map_index + 1))
		return NULL;
	numbers = &counts->bin_numbers.items[map_index];
	if (!*numbers)
		*numbers = calloc(3 * map->segments.count, sizeof(**numbers));
	return *numbers;
}

/* The number, plus 1, of the bin for the sample @at in @run. 0 if out of memory. */
static __attribute__((noinline)) uint32_t find_bin(struct sample_counts *counts,
						   const struct memory_map *map, size_t map_index,
						   size_t index, const struct sample_run *run,
						   size_t at)
{
	const struct memory_segment *segment = &map->segments.items[index];
	struct sample sample = sample_run_at(run, at);
	struct sample_bin bin = { (uint32_t)map_index, (uint32_t)index,
				  sample_iomem_range(counts->measurement, &sample, map, segment) };
	uint32_t *number = &counts->bin_numbers.items[map_index][index];

	if (segment->class.is_kernel_image)
		number += map->segments.count * (bin.range == segment->range ? 1 : 2);
	if (!*number && !vec_append(&counts->bins, bin) &&
	    !vec_extend(&counts->by_block.rows, counts->bins.count))
		*number = (uint32_t)counts->bins.count;
	return *number;
}

/* A run nearly always comes from one CPU's buffer, so it is counted by stretches of one CPU. */
static int count_origins(struct sample_counts *counts, const struct sample_run *run)
{
	struct sample_column cpus = sample_run_cpus(run), threads = sample_run_threads(run);

	if (!counts->first_thread)
		counts->first_thread = column_at(threads, 0);
	/* The two ends of each run are enough to tell whether there is more than one thread. */
	counts->has_several_threads |= column_at(threads, 0) != counts->first_thread ||
				       column_at(threads, run->count - 1) != counts->first_thread;
	for (size_t first = 0, end; first < run->count; first = end) {
		uint32_t cpu = (uint32_t)column_at(cpus, first);

		for (end = first + 1; end < run->count && (uint32_t)column_at(cpus, end) == cpu;)
			end++;
		if (cpu >= MACHINE_CPUS_MAX)
			continue;
		if (vec_extend(&counts->by_cpu, cpu + 1))
			return -ENOMEM;
		counts->by_cpu.items[cpu] += end - first;
	}
	return 0;
}

/* All of @run is under one map, and has these physical addresses. */
static int count_run(struct sample_counts *counts, const struct recording *recording,
		     const struct sample_run *run, struct sample_column addresses)
{
	struct sample_column times = sample_run_times(run), periods = sample_run_periods(run);
	struct sample_column page_sizes = sample_run_page_sizes(run);
	size_t map_index = recording_map_index(recording, column_at(times, 0)), count = run->count;
	const struct memory_map *map = &recording->maps.items[map_index]->map;
	uint32_t *numbers = bin_numbers_of(counts, map, map_index);
	uint64_t ticks = 0, last_time = counts->last_tick_time;
	double squares = 0;

	if (!numbers)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		size_t segment = memory_map_index(map, column_at(addresses, i));
		uint32_t number = numbers[segment];
		uint64_t time = column_at(times, i), period = column_at(periods, i);
		double weight = (double)(int64_t)(period & INT64_MAX); /* signed converts faster */

		if (unlikely(!number) &&
		    !(number = find_bin(counts, map, map_index, segment, run, i)))
			return -ENOMEM;
		block_table_add(&counts->by_block, number - 1, time, weight);
		if (page_sizes.stride)
			counts->bins.items[number - 1].page_bytes +=
				period * column_at(page_sizes, i);
		squares += weight * weight;
		ticks += time != last_time;
		last_time = time;
	}
	counts->squared_weights += squares;
	counts->ticks += ticks;
	counts->last_tick_time = last_time;
	return count_origins(counts, run);
}

int sample_counts_add(struct sample_counts *counts, const struct recording *recording,
		      const struct sample_run *run)
{
	int ret = 0;

	if (sample_run_is_plain(run, recording))
		return count_run(counts, recording, run, sample_run_phys_addrs(run));
	for (size_t i = 0; !ret && i < run->count; i++) {
		struct sample_run one = { sample_run_at(run, i), 1 };
		struct resolved_sample sample;

		if (sample_resolve_memory(&sample, recording, &one.first))
			ret = count_run(
				counts, recording, &one,
				(struct sample_column){ (const uint8_t *)&sample.physical, 0 });
		else
			counts->other_ops++;
	}
	return ret;
}

static void sum_bin(struct sample_counts *counts, const struct recording *recording, size_t index)
{
	const struct sample_bin *bin = &counts->bins.items[index];
	const struct memory_segment *segment = sample_bin_segment(bin, recording);
	uint64_t samples = counts->by_block.rows.items[index].samples;

	block_sums_merge(&counts->all, &counts->by_block.rows.items[index]);
	counts->has_page_bytes |= bin->page_bytes && counts->measurement->access == ACCESS_FAULTS;
	if (bin->segment == SEGMENT_UNTRANSLATED)
		counts->untranslated += samples;
	else if (segment->class.type == MEMORY_UNKNOWN)
		counts->unlisted += samples;
	if (segment->range != IOMEM_NONE &&
	    !recording->maps.items[bin->map]->map.classes[segment->range].is_memory)
		counts->not_memory += samples;
}

void sample_counts_finish(struct sample_counts *counts, const struct recording *recording)
{
	const struct measurement *measurement = counts->measurement;
	double weight;

	for (size_t i = 0; i < counts->bins.count; i++)
		sum_bin(counts, recording, i);
	weight = block_sums_weight(&counts->all);
	counts->total = measurement->periods_count ? weight : NAN;
	counts->is_exact = measurement->periods_count && weight == (double)counts->all.samples &&
			   !losses_total(&recording->losses) && !recording->losses.throttles;
	/*
	 * The effective sample size: unequal weights lower it, and the loads of one tick count
	 * once.
	 */
	counts->draws = weight > 0 ? weight * weight / counts->squared_weights : 0;
	if (measurement_has(measurement, TRAIT_FROM_TICKS))
		counts->draws = fmin(counts->draws, (double)counts->ticks);
}

uint64_t sample_counts_shortest_stretch(const struct sample_counts *counts, double share)
{
	const struct block_table *table = &counts->by_block;
	double wanted = share * block_sums_weight(&counts->all);
	uint64_t shortest = table->blocks;

	for (uint64_t first = 0; first < table->blocks; first++) {
		uint64_t end = first;
		double weight = 0;

		while (end < table->blocks && weight < wanted)
			weight += counts->all.weights[(table->first + end++) % TIME_BLOCKS];
		if (weight >= wanted)
			shortest = MIN_OF(shortest, end - first);
	}
	return shortest > UINT64_MAX >> table->shift ? UINT64_MAX : shortest << table->shift;
}

void sample_counts_free(struct sample_counts *counts)
{
	vec_foreach(numbers, &counts->bin_numbers)
		free(*numbers);
	vec_free(&counts->bin_numbers);
	vec_free(&counts->bins);
	vec_free(&counts->by_cpu);
	vec_free(&counts->by_block.rows);
}
