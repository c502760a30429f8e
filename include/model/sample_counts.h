/* One measurement's samples, counted by segment of the memory map, block of time and CPU. */
#pragma once

#include "model/block_sums.h"
#include "recording/format/sample_run.h"
#include "recording/recording.h"

/* A segment that had samples. One in the kernel's image has a second bin, for processes' pages. */
struct sample_bin {
	uint32_t map;
	uint32_t segment;
	int range;	     /* as sample_iomem_range() gives it */
	uint64_t page_bytes; /* of the pages that faults landed on */
};

/* Starts zeroed, but for @measurement. */
struct sample_counts {
	const struct measurement *measurement;
	VEC(struct sample_bin) bins;
	struct block_table by_block; /* a row for each bin */
	VEC(uint64_t) by_cpu;	     /* samples; empty if they do not state their CPU */
	bool has_several_threads;
	uint64_t other_ops; /* IBS samples of other accesses, which are in no figure */

	/* Set by sample_counts_finish(). */
	struct block_sums all;
	double draws;  /* how many independent samples they are worth, at most */
	bool is_exact; /* every event was sampled, and none was lost */
	bool has_page_bytes;
	uint64_t untranslated; /* samples with physical address 0 */
	uint64_t unlisted;     /* samples whose address is in no range of the map */
	uint64_t not_memory;   /* samples in a range that is no memory, such as a device's */
	/* How many events there were in all, or NAN. Counter readings may improve on it. */
	double total;
	bool total_is_counted;

	VEC(uint32_t *) bin_numbers; /* for each map: see bin_numbers_of() */
	double squared_weights;
	uint64_t first_thread;
	uint64_t ticks, last_tick_time;
};

/* Returns 0 or -ENOMEM. */
int sample_counts_add(struct sample_counts *counts, const struct recording *recording,
		      const struct sample_run *run);
void sample_counts_finish(struct sample_counts *counts, const struct recording *recording);

/* The length of the shortest run of time blocks that holds @share of the weight, once finished. */
uint64_t sample_counts_shortest_stretch(const struct sample_counts *counts, double share);

void sample_counts_free(struct sample_counts *counts);

static inline const struct memory_segment *sample_bin_segment(const struct sample_bin *bin,
							      const struct recording *recording)
{
	return &recording->maps.items[bin->map]->map.segments.items[bin->segment];
}
