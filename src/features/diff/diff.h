/*
 * What changed between two recordings, by memory type, process and mapping. Rows are matched by
 * name, and only like measurements are compared.
 */
#pragma once

#include "features/diff/change.h"
#include "features/loads/attribution/attribution.h"
#include "features/loads/loads.h"

#define DIFF_FALSE_ALARMS 0.05 /* the chance that any row is called changed by mistake */

struct diff_options {
	double min_effect;	      /* as a difference of shares, like the next */
	double fail_above;	      /* negative for no gate */
	VEC(const char *) slow_types; /* none for those of the slow tier */
};

enum diff_level {
	DIFF_TYPES,
	DIFF_PROCESSES,
	DIFF_MAPPINGS,
	DIFF_LEVELS,
};

struct diff_row {
	const char *type;
	enum memory_tier tier; /* unknown if the name has several in the two recordings */
	const char *process;   /* NULL in a table of types */
	const char *mapping;   /* NULL but in a table of mappings */
	uint64_t samples[SIDES];
	struct change change;
	bool is_significant;
};

struct diff_rows {
	VEC(struct diff_row);
};

/* One measurement that both recordings have. */
struct diff_pair {
	size_t indexes[SIDES];
	const struct loads_table *tables[SIDES];
	struct diff_rows levels[DIFF_LEVELS]; /* significant rows first, then by size of change */

	/*
	 * The share on slow memory, of the samples whose tier, or with --slow whose type, is known.
	 */
	bool has_slow;
	bool has_unknown_type;
	struct diff_row slow;
	bool is_regression;
};

/* The analyses of one recording. */
struct diff_input {
	struct recording *recording;
	struct model model;
	struct loads loads;
	struct attribution attribution;
};

/* It must not move. */
struct diff {
	const struct diff_options *options;
	struct attribution_query query;
	struct diff_input inputs[SIDES];
	VEC(struct diff_pair) pairs;
	size_t significant; /* rows, of all tables */
	bool is_regression;
	struct notes notes;
};

/* Fails if they have no like measurement. The caller calls diff_free() even on failure. */
int diff_init(struct diff *diff, const struct diff_options *options,
	      struct recording recordings[SIDES], struct error *err);
/* Prepares the side's model, which the caller then replays. */
int diff_begin(struct diff *diff, enum side side);
/* After both replays. Fails if there are no samples to compare, or none for the gate to judge. */
int diff_finish(struct diff *diff, struct error *err);
void diff_free(struct diff *diff);

/* For diff_finish(): fills the rows of @pair, with p-values that are not yet adjusted. */
int diff_fill_pair(const struct diff *diff, struct diff_pair *pair);
