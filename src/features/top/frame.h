/* All that top shows of one window of sampling. It outlives the recording that it was made from. */
#pragma once

#include "capture/recorder/watch.h"
#include "features/loads/attribution/attribution.h"

#define TOP_TYPES 8 /* the last one stands for any beyond */

/* Arrays by type are indexed like the frame's types. */
struct top_row {
	int pid; /* of a process, or of a mapping's; -1 for a cgroup */
	const char *name;
	const char *cgroup;			 /* of a process; NULL if unknown */
	uint64_t start;				 /* of an anonymous mapping, else 0 */
	uint64_t processes;			 /* in a cgroup */
	const struct residency_process *scanned; /* or NULL; valid only while the frame is made */

	bool is_scanned; /* else its bytes are unknown */
	uint64_t bytes, type_bytes[TOP_TYPES];
	uint64_t samples;
	double weight, type_weights[TOP_TYPES];
	double slow_weight;
};

struct top_rows {
	VEC(struct top_row);
};

struct top_type {
	const char *name;
	enum memory_tier tier;
	uint64_t installed_bytes;
	bool knows_use;
	uint64_t used_bytes; /* of its online memory, by anything on the machine */
};

struct top_frame {
	uint64_t wall_time, window_ns;
	const char *target; /* NULL for the whole machine */
	struct measurement measurement;
	uint64_t lost;
	uint64_t resident_age_ns;
	double promoted_per_second, demoted_per_second; /* in bytes; NAN if unknown */

	struct top_type types[TOP_TYPES];
	size_t type_count;
	struct top_row all;
	struct top_rows processes, cgroups, mappings;
	struct notes notes;
	struct names names;
};

/*
 * Samples for @window_ns, and fills the zeroed @frame, which the caller frees even on failure.
 * Returns like watch_open_window().
 */
int top_frame_take(struct top_frame *frame, struct watch *watch, uint64_t window_ns,
		   struct error *err);
void top_frame_free(struct top_frame *frame);
