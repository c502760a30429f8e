/* All that top shows of one window of sampling. It outlives the recording that it was made from. */
#pragma once

#include "features/loads/attribution/attribution.h"
#include "machine/meminfo/capacity.h"
#include "machine/meminfo/tiering.h"
#include "recording/payloads/residency.h"

#define TOP_TYPES 8 /* the last one stands for any beyond */

/* Arrays by type are indexed like the frame's types. */
struct top_row {
	int pid; /* of a process, or of a mapping's; -1 for a cgroup */
	const char *name;
	const char *cgroup; /* of a process; NULL if unknown */
	uint64_t start;	    /* of an anonymous mapping, else 0 */
	uint64_t processes; /* in a cgroup */

	bool is_scanned; /* else its bytes are unknown */
	uint64_t bytes, type_bytes[TOP_TYPES];
	uint64_t samples;
	double weight, type_weights[TOP_TYPES];
	double slow_weight;

	/* Set when the frame is finished. NAN without samples. */
	double share;		       /* of all samples */
	double type_shares[TOP_TYPES]; /* of its own */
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
	double promoted_per_second,
		demoted_per_second; /* in bytes; NAN if the kernel does not say */

	struct top_type types[TOP_TYPES];
	size_t type_count;
	struct top_row all;
	struct top_rows processes, cgroups, mappings;
	struct notes notes;
	struct names names;
};

/* What a frame is made from. */
struct top_sources {
	const struct sysroot *root;
	const struct model *model;
	const struct attribution *attribution; /* finished, of top_frame_query() */
	const struct capacity *capacity;
	const struct residency *residency; /* classified by the recording's last map */
	const struct tiering *before, *after;
	uint64_t tiering_ns; /* between those two */
};

struct attribution_query top_frame_query(void);

/* @frame starts zeroed. The caller calls top_frame_free() even if this returns -ENOMEM. */
int top_frame_build(struct top_frame *frame, const struct top_sources *sources);
void top_frame_free(struct top_frame *frame);
