/* What the parts of a survey share. */
#pragma once

#include "features/move/live_process.h"
#include "features/move/survey.h"
#include "machine/pages/frame_set.h"
#include "machine/pages/page_walk.h"

/* A recorded mapping, or the part of it that is one mapping now. */
struct surveyed_mapping {
	const struct placement_mapping *planned;
	struct proc_map live; /* cut to the recorded addresses */
	struct idlist bound;  /* the nodes of its own memory policy, if it has one */
	bool may_reach[MEMORY_TIERS];
	enum hold obstacle[MEMORY_TIERS]; /* where it may not */
};

/* The bytes that were found in one range of the placement. */
struct surveyed_range {
	double resident, on_slow;
};

struct surveyor {
	struct survey *survey;
	const struct survey_request *request;
	struct error *err;
	/* These two run parallel to the processes and the mappings of the survey's set. */
	VEC(struct idlist) allowed_nodes;
	VEC(struct surveyed_mapping) mappings;
	VEC(struct surveyed_range) ranges; /* parallel to those of the placement */
	bool has_tier[MEMORY_TIERS];	   /* as a node with RAM */

	struct page_walk walk;
	struct frame_set frames; /* that have been decided on */
	int page_flags_fd;
	uint64_t seen_bytes;
};

/* Finds the recorded processes and mappings that are still there, and what limits their nodes. */
int survey_match(struct surveyor *surveyor);
/* Adds the runs that belong in DRAM and are not there, or the reverse. They have no target yet. */
int survey_pages(struct surveyor *surveyor, bool for_dram);
/* After both of those: sets the shares of the runs, and of what is on the slow tier. */
void survey_weigh(struct surveyor *surveyor);
/* Gives each run a node with room, splitting it if need be, and puts the demotions first. */
int survey_choose_targets(struct surveyor *surveyor);
