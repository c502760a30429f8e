/* A sample with the answers to: which memory did it touch, in which process and mapping? */
#pragma once

#include "model/processes.h"
#include "recording/format/sample_run.h"

struct resolved_sample {
	const struct sample *raw; /* for its other fields, such as the CPU */
	const struct measurement *measurement;
	size_t measurement_index;
	uint64_t time, period;
	uint64_t physical; /* 0 if the kernel could not translate it */
	size_t map_index, segment_index;
	const struct memory_segment *segment; /* its type, tier and node at the sample's time */

	struct process *process; /* set with NEEDS_PROCESS */

	/* Set with NEEDS_MAPPING. The kernel's addresses and unknown ones have a range too. */
	uint64_t address; /* virtual; 0 if the sample has none */
	struct mapped_range range;
};

/*
 * Fills in all that needs no process table. Returns false for a sample that belongs to no
 * measurement, or that is not of the measured kind of access.
 */
static ALWAYS_INLINE bool sample_resolve_memory(struct resolved_sample *resolved,
						const struct recording *recording,
						const struct sample *sample)
{
	const struct memory_map *map;

	resolved->raw = sample;
	resolved->measurement = recording_measurement(recording, sample);
	if (!resolved->measurement ||
	    !measurement_address(resolved->measurement, sample, &resolved->physical))
		return false;
	resolved->measurement_index = (size_t)sample->event->measurement;
	resolved->time = sample_time(sample);
	resolved->period = sample_period(sample);
	resolved->map_index = recording_map_index(recording, resolved->time);
	map = &recording->maps.items[resolved->map_index]->map;
	resolved->segment_index = memory_map_index(map, resolved->physical);
	resolved->segment = &map->segments.items[resolved->segment_index];
	return true;
}

/*
 * The range of the iomem tree that names what @sample touched in @segment: the innermost one, but
 * never a section of the kernel's image for a process's data. With no virtual address, the CPU's
 * mode has to tell whose data it is.
 */
static inline int sample_iomem_range(const struct measurement *measurement,
				     const struct sample *sample, const struct memory_map *map,
				     const struct memory_segment *segment)
{
	uint64_t address;

	if (likely(!segment->class.is_kernel_image))
		return segment->range;
	address = sample_data_address(measurement, sample);
	return (address ? address > INT64_MAX : sample_in_kernel(sample))
		       ? segment->range
		       : memory_map_user_range(map, segment->range);
}

/* Whether the samples of @run can be read as columns: one map, and addresses in a plain field. */
static inline bool sample_run_is_plain(const struct sample_run *run,
				       const struct recording *recording)
{
	return !measurement_has(recording_measurement(recording, &run->first), TRAIT_EVERY_OP) &&
	       recording->maps.count == 1;
}

/* The sampled byte's offset in its file or anonymous mapping. */
static inline uint64_t sample_mapping_offset(const struct resolved_sample *sample)
{
	return sample->range.offset + (sample->address - sample->range.start);
}
