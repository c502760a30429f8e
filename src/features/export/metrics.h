/*
 * What "export" publishes of one window of sampling. Its size has a bound whatever the machine
 * runs: types and cgroups past a limit are counted together as METRICS_OTHER.
 *
 * Call metrics_replay(), add what is known of the machine's memory, and call metrics_finish().
 * Running out of memory in between is remembered, and metrics_finish() returns it.
 */
#pragma once

#include "features/plan/plan.h"
#include "machine/meminfo/capacity.h"
#include "model/model.h"
#include "recording/payloads/residency.h"

#define METRICS_OTHER "[other]"
#define METRICS_TYPES 16
#define METRICS_CGROUPS_MAX 4096 /* that are ranked */
#define METRICS_TOP_MAX 100
#define METRICS_LABEL_MAX 200 /* bytes */
/* A service's label must match cAdvisor's, and Kubernetes has long paths. */
#define METRICS_SERVICE_LABEL_MAX 512
/* In all hot sets together. Samples after that are left out of them. */
#define METRICS_PAGES_MAX (UINT32_C(1) << 21)

#define METRICS_CAPTURES 3
extern const struct metrics_capture {
	double share;
	const char *label;
} metrics_captures[METRICS_CAPTURES];

/* Arrays by type are indexed like metrics->types. */
struct metrics_hot_set {
	bool is_known;
	bool drifting;
	double bytes[METRICS_TYPES]; /* by where the pages are now */
};

/* The whole target, or one cgroup. */
struct metrics_group {
	const char *name;
	double samples[METRICS_TYPES];
	double weights[METRICS_TYPES];
	double charged[METRICS_TYPES]; /* bytes */
	bool has_charges;
	struct metrics_hot_set hot[METRICS_CAPTURES];

	struct page_table pages;
	double size; /* by which it is being ranked */
	bool is_top;
};

struct metrics_type {
	const char *name;
	unsigned int tiers; /* a bit for the tier of each type that has this name */
	uint64_t installed;
	uint64_t uses[CAPACITY_USES];
	struct memory_counters counters; /* all 0 if no node is of this type */
	uint64_t resident;
};

enum need_figure {
	FIGURE_NEEDED,
	FIGURE_LOW,
	FIGURE_HIGH,
	FIGURE_UNSEEN,
	FIGURE_HELD,
	NEED_FIGURES
};

/* The answer for the whole target, or for one service. */
struct metrics_need {
	const char *cgroup;
	double bytes[NEED_FIGURES];
	bool is_idle; /* it hardly ran, so all that it holds is unseen */
};

struct metrics_options {
	uint64_t top;	/* cgroups by samples, and as many by bytes */
	uint64_t depth; /* of a cgroup's path; those below count towards it */
	bool with_plan;
	struct plan_request request;
};

/* Every name is a label: valid, inert UTF-8 of bounded length, and unlike the others. */
struct metrics {
	struct metrics_options options;
	const char *target;
	struct measurement measurement;
	const char *event; /* what tells it from others of its access and weight, or NULL */
	double observed;   /* the part of the accesses that samples stand for; NAN if unknown */

	struct metrics_type types[METRICS_TYPES];
	size_t type_count;
	bool has_uses, has_resident;
	uint64_t resident_age_ns;

	struct plan plan;
	bool is_planned;   /* the recorder watched for working sets */
	bool has_readings; /* and read some */
	bool has_plan;
	struct metrics_need need;
	VEC(struct metrics_need) services; /* the largest, and the rest together */
	struct notes notes;		   /* once finished */

	struct metrics_group all;
	VEC(struct metrics_group) cgroups; /* once finished: the top ones by name, and the rest */

	const struct model *model;
	const struct recording *recording;
	struct names names;
	struct hash cgroups_by_id, cgroups_by_name;
	VEC(uint8_t) type_indexes; /* for each of the recording's types: its index plus 1, or 0 */
	size_t pages;
	double unplaced_weight; /* of samples with no address */
	bool failed;
};

/*
 * Only the first measurement of the recording is used. The caller calls metrics_free() even on
 * failure. @metrics must not move.
 */
int metrics_replay(struct metrics *metrics, struct cli *cli, struct model *model,
		   const struct metrics_options *options);

/* After the replay. Types are those of the recording's last map; @stats may be NULL. */
void metrics_add_memory(struct metrics *metrics, const struct memory_stats *stats);
void metrics_add_uses(struct metrics *metrics, const struct capacity *capacity);
void metrics_add_resident(struct metrics *metrics, const struct residency *residency);
/* For cgroup_charges_walk(): what @cgroup alone is charged for on @node. Returns 0 or -ENOMEM. */
int metrics_add_charge(void *state, const char *cgroup, int node, uint64_t bytes);

int metrics_finish(struct metrics *metrics);
void metrics_free(struct metrics *metrics);

/* The file that "export" writes. memtype-export(1) lists its metrics. */
void view_metrics(const struct metrics *metrics, struct buffer *out);

/* For the functions above. */
double metrics_sum(const double by_type[METRICS_TYPES]);
const char *metrics_label(struct metrics *metrics, const char *text, size_t limit);
size_t metrics_type_index(struct metrics *metrics, uint32_t type);
/* It lasts until the next call. NULL if out of memory. */
struct metrics_group *metrics_cgroup(struct metrics *metrics, const char *path);
int metrics_keep_top_cgroups(struct metrics *metrics);
