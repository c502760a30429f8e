/* Where what does not fit in DRAM goes, and what it costs there. */
#pragma once

#include "base/units.h"
#include "recording/payloads/memory_speed.h"
#include "recording/recording.h"

enum figure_source {
	FIGURE_ASSUMED, /* from data/slow_tiers.def */
	FIGURE_GIVEN,
	FIGURE_HMAT,
	FIGURE_MEASURED,
};

/* What the user asked for. Starts zeroed. */
struct tier_request {
	const char *name;
	struct latency latency;
	uint64_t bandwidth;
	const char *title; /* the user's own name for it; may be NULL */
};

struct slow_tier {
	char name[16];
	const char *title;  /* for a sentence */
	const char *source; /* of its assumed figures */
	int node;	    /* if it is a node of the recorded machine; else -1 */
	bool faults;	    /* else the CPU addresses it */

	double dram_ns;
	double factor;	  /* its latency over DRAM's */
	double bandwidth; /* bytes a second; 0 if unknown */
	double queueing;  /* at a load r of that, its latency is 1 + queueing r / (1 - r) times as
			     long */
	enum figure_source dram_from, latency_from;

	/* With faults: the seconds for a page of anonymous memory, or INFINITY, and of a file. */
	double anonymous_seconds, file_seconds;
	double busy_saving; /* the share of those that a disk saves when it is kept busy */
	double compression; /* by which anonymous memory shrinks and stays in DRAM; else 0 */
};

/* Of a name for --slow-tier. */
int slow_tier_check_name(const char *name, struct error *err);
bool slow_tier_has_faults(const char *name);

/*
 * Fails, with the remedy, for a node that the recorded machine lacks and for a tier that is no
 * slower than DRAM. @notes may be NULL.
 */
int slow_tier_choose(struct slow_tier *tier, const struct tier_request *request,
		     const struct recording *recording, const struct memory_speed *speed,
		     struct notes *notes, struct error *err);

const char *figure_source_name(enum figure_source source);
