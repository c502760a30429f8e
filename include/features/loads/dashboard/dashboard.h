/*
 * What the HTML page of a report shows of a recording: bytes installed, resident and accessed by
 * type, shares over time, heat maps, top processes and mappings, and how kernel memory grew.
 */
#pragma once

#include "machine/meminfo/memory_stats.h"
#include "model/model.h"

/*
 * Figures are kept by slot, one for each colour of a chart: the four fixed types, three for the
 * others, and N/A. Should there be more types, the last of those three has all the rest.
 */
#define DASHBOARD_SLOTS 8
#define DASHBOARD_SLOT_UNKNOWN (DASHBOARD_SLOTS - 1)
#define DASHBOARD_COLUMNS 128
#define DASHBOARD_TOP 8

struct dashboard_slot {
	const char *name; /* NULL if nothing is in it */
	uint32_t type;
};

/* All processes of one name, or one mapping. */
struct dashboard_user {
	const char *process;	       /* the name of all who used it; NULL if there were several */
	const struct mapping *mapping; /* NULL for processes */
	double weights[DASHBOARD_SLOTS];
	double weight;
};

struct dashboard_top {
	VEC(struct dashboard_user) users; /* once finished, DASHBOARD_TOP by falling weight */
	struct hash numbers;
	struct dashboard_user rest;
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
struct dashboard_band {
	const struct dashboard_user *user; /* the mapping; NULL for a type */
	unsigned int slot;		   /* that most of it is in */
	uint64_t low, row_bytes;
	size_t rows;
	double share;	/* of the whole measurement, from all samples */
	double *shares; /* likewise, from the points: [row * columns + column] */
};

struct dashboard_bands {
	struct dashboard_band *items;
	size_t count;
	size_t capacity;
};

/* Of one measurement. */
struct dashboard_activity {
	const struct measurement *measurement;
	uint64_t samples;
	double weights[DASHBOARD_SLOTS];
	double weight;

	uint64_t first_time; /* where the first column begins */
	unsigned int shift;  /* a column is 1 << shift nanoseconds */
	size_t columns;
	double over_time[DASHBOARD_COLUMNS][DASHBOARD_SLOTS];

	struct dashboard_top processes, mappings;
	struct dashboard_bands by_type, by_mapping;

	uint64_t draws, last_time;
	VEC(struct heat_point) points; /* a random part of the samples: one in 1 << thinning */
	unsigned int thinning;
};

struct dashboard_reading {
	uint64_t time;
	struct memory_counters counters;
};

/* A zeroed one has nothing to show. */
struct dashboard {
	const struct model *model;
	uint64_t start; /* of the recording, on the samples' clock */
	struct dashboard_slot slots[DASHBOARD_SLOTS];
	double installed[DASHBOARD_SLOTS], resident[DASHBOARD_SLOTS]; /* bytes */
	uint64_t installed_bytes, resident_bytes;
	bool has_resident;
	uint64_t resident_time; /* of the last snapshot, which the tables show too */
	VEC(struct dashboard_activity) activities; /* one for each measurement */
	VEC(struct dashboard_reading) readings;	   /* of the whole machine, by rising time */
	uint64_t random;
};

/* The caller calls dashboard_free() even on failure. @model outlives @dashboard. */
int dashboard_begin(struct dashboard *dashboard, struct model *model);
/* After the replay. */
int dashboard_finish(struct dashboard *dashboard);
void dashboard_free(struct dashboard *dashboard);

/* For the functions above. The first keeps a bounded number of points, and the second bins them. */
int dashboard_heat_add(struct dashboard *dashboard, struct dashboard_activity *activity,
		       const struct heat_point *point);
int dashboard_heat_finish(struct dashboard_activity *activity);
