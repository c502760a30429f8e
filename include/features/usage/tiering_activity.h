/* What the kernel's own tiering did over a span of time, live or in a recording. */
#pragma once

#include "machine/meminfo/tiering.h"
#include "model/model.h"
#include "output/doc.h"

struct tiering_activity {
	struct tiering first, last;
	uint64_t first_time, last_time;
	size_t readings;
	struct time_span span; /* zeroed for all */

	/* Set by tiering_activity_finish(). Figures that are not known are TIERING_UNKNOWN. */
	int64_t increases[TIERING_COUNTERS];
	int64_t promoted_bytes, demoted_bytes;
	bool is_relevant; /* the machine has RAM of several tiers, or pages have moved */
	bool has_one_kernel_tier;

	struct recording *recording;
};

/* A live machine: starts zeroed, and takes a reading at each end. Returns 0 or -ENOMEM. */
int tiering_activity_read(struct tiering_activity *activity, const struct sysroot *root);

/* A recording: takes the readings next to the ends of the model's span. Returns 0 or -ENOMEM. */
int tiering_activity_begin(struct tiering_activity *activity, struct model *model);

void tiering_activity_finish(struct tiering_activity *activity, const struct memory_map *map,
			     uint32_t page_size);

/* Adds "tiering", and a note if pages moved. */
void view_tiering(struct doc_node *root, const struct tiering_activity *activity);
