/*
 * What changed between two recordings, by memory type, process and mapping. Rows are matched by
 * name, and only like measurements are compared.
 */
#pragma once

#include "features/diff/change.h"
#include "features/loads/attribution/attribution.h"
#include "output/doc.h"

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
	const struct sample_counts *counts[SIDES];
	struct diff_rows levels[DIFF_LEVELS]; /* significant rows first, then by size of change */
	size_t significant;		      /* rows, of all levels */

	/* The share on slow memory, of the samples whose tier (with --slow, type) is known. */
	bool has_slow;
	bool has_unknown_type;
	struct diff_row slow;
	bool is_regression;
};

/* One recording, and its analyses. */
struct diff_input {
	struct recording recording;
	struct model model;
	struct attribution attribution;
};

/* Starts zeroed, but for @options. It must not move. */
struct diff {
	const struct diff_options *options;
	struct diff_input inputs[SIDES];
	VEC(struct diff_pair) pairs;
	size_t significant; /* rows, of all tables */
	bool is_regression;
	struct notes notes;
};

/*
 * Replays both recordings, which the caller has opened. Fails if they have no like measurement, no
 * samples to compare, or none for the gate to judge.
 */
int diff_compare(struct diff *diff, struct progress progress, struct error *err);
/* Closes the recordings too. */
void diff_free(struct diff *diff);

/* Tables of processes and mappings end after @limit rows, unless it is 0. */
void view_diff(struct doc_node *root, const struct diff *diff, size_t limit);

/* For diff_compare(): fills the rows of @pair, with p-values that are not yet adjusted. */
int diff_fill_pair(const struct diff *diff, struct diff_pair *pair);
