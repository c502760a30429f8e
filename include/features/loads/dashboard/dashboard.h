/*
 * What the HTML pages of "report" and "plan" both show of a recording: bytes installed, resident
 * and accessed by type, shares over time, heat maps, top processes and mappings, and how kernel
 * memory grew. Once finished, an overview no longer needs its recording.
 */
#pragma once

#include "model/processes.h"
#include "machine/meminfo/memory_stats.h"

/*
 * Figures are kept by slot, one for each colour of a chart: the four fixed types, three for the
 * others, and N/A. Should there be more types, the last of those three has all the rest.
 */
#define OVERVIEW_SLOTS 8
#define OVERVIEW_SLOT_UNKNOWN (OVERVIEW_SLOTS - 1)
#define OVERVIEW_COLUMNS 128
#define OVERVIEW_TOP 8

struct overview_slot {
	const char *name; /* NULL if nothing is in it */
	uint32_t type;
	uint64_t installed, resident;
};

/* All processes of one name, or one mapping. */
struct overview_user {
	const void *identity;
	const char *name;
	const char *process; /* the name of all who used it; NULL if there were several */
	const struct mapping *mapping;
	double weights[OVERVIEW_SLOTS];
	double weight;
};

struct overview_top {
	struct overview_user users[OVERVIEW_TOP]; /* by falling weight */
	size_t count;
	struct overview_user rest;
	size_t rest_count;
};

struct heat_point {
	uint64_t time;
	uint64_t physical;
	uint64_t offset; /* in the mapping */
	const struct mapping *mapping;
	float weight;
	uint32_t slot;
};

/* The addresses of one type, or the offsets of one mapping, by column of time. */
struct overview_band {
	const char *name;
	unsigned int slot; /* that most of it is in */
	uint64_t low, row_bytes;
	size_t rows;
	double *shares; /* of the whole measurement: [row * columns + column] */
};

struct overview_bands {
	struct overview_band *items;
	size_t count;
	size_t capacity;
};

/* Of one measurement. */
struct overview_activity {
	struct measurement measurement;
	uint64_t samples;
	double weights[OVERVIEW_SLOTS];
	double weight;

	uint64_t first_time; /* where the first column begins */
	unsigned int shift;  /* a column is 1 << shift nanoseconds */
	size_t columns;
	double over_time[OVERVIEW_COLUMNS][OVERVIEW_SLOTS];

	struct overview_top processes, mappings;
	struct overview_bands by_type, by_mapping;

	uint64_t draws, last_time;
	struct hash process_weights, mapping_weights;
	VEC(struct heat_point) points; /* a random part of the samples: one in 1 << thinning */
	unsigned int thinning;
};

struct overview_reading {
	uint64_t time;
	struct memory_counters counters;
};

struct overview {
	/* The caller may set these two before the replay. */
	struct time_span span;
	bool uses_last_snapshot; /* else the largest */

	const struct recording *recording; /* NULL once finished */
	uint64_t start;			   /* of the recording, on the samples' clock */
	struct overview_slot slots[OVERVIEW_SLOTS];
	bool has_resident;
	uint64_t resident_time;
	VEC(struct overview_activity *) activities; /* NULL for a measurement with no samples */
	VEC(struct overview_reading) readings;	    /* of the whole machine, by rising time */

	struct processes processes;
	struct names names;
	uint64_t resident_bytes, random;
};

/* Makes *@overview, which the caller frees even on failure, and fills @consumer. */
int overview_begin(struct overview **overview, const struct recording *recording,
		   struct consumer *consumer);
/* After the replay. */
int overview_finish(struct overview *overview);
void overview_free(struct overview *overview);

/* For the functions above. The first keeps a bounded number of points, and the second bins them. */
int overview_heat_add(struct overview *overview, struct overview_activity *activity,
		      const struct heat_point *point);
int overview_heat_finish(const struct overview *overview, struct overview_activity *activity);
int overview_user_add(struct hash *weights, const struct overview_user *user, unsigned int slot);
int overview_top_finish(struct overview_top *top, const struct hash *weights, struct names *names);
