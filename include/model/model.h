/*
 * What a recording says, worked out once for all analyses: its processes, the memory behind each
 * sample, and what qualifies any figure drawn from it.
 *
 * Call model_init(), let each analysis call model_add(), and then call model_replay() once.
 */
#pragma once

#include "model/event_totals.h"
#include "model/replay.h"
#include "model/residency_history.h"
#include "model/resolved_sample.h"
#include "model/sample_counts.h"
#include "recording/payloads/cpu_coverage.h"
#include "recording/payloads/timer_stats.h"

/* The analyses that take resolved samples in one order: the file's, or by time. */
struct resolver {
	struct model *model;
	struct consumer consumers[CONSUMERS_MAX];
	size_t count;
	unsigned int needs;
};

/* It must not move. */
struct model {
	struct recording *recording;
	struct time_span span;
	/* As of the record at hand. Without NEEDS_PROCESS it has only the cgroups. */
	struct processes processes;

	/* These are complete after the replay. */
	VEC(struct sample_counts) counts; /* one for each measurement */
	struct event_totals totals;
	struct timer_stats ticks;
	struct cpu_coverage coverage;
	struct residency_history residency; /* empty without NEEDS_RESIDENCY */
	struct notes notes;		    /* every reading command shows them */

	VEC(struct consumer) consumers;
	unsigned int needs;
	struct resolver unordered, ordered;
};

/* The caller calls model_free() even on failure. @recording is open, and outlives the model. */
int model_init(struct model *model, struct recording *recording, struct time_span span);
void model_free(struct model *model);

/* Returns 0 or -ENOMEM. */
int model_add(struct model *model, struct consumer consumer);

/* Damage is noted in the recording and is no error: consumers get all that is intact. */
int model_replay(struct model *model, struct progress progress, struct error *err);

/* How long the replayed part of the recording lasted; 0 if unknown. */
uint64_t model_duration(const struct model *model);

/* For model_replay(): judges losses, bias, coverage and thin samples, and fills @model->notes. */
void quality_judge(struct model *model);

/* For a result that sizes nothing: the recorder's warnings about a plan's evidence become notes. */
void quality_ignore_sizing(struct notes *notes);

/* For quality_judge(), last of all: it also picks the notes that come before a result. */
void coverage_judge(struct model *model);
/* Whether the samples stand for clearly less than the target's CPU time. */
bool coverage_is_low(const struct cpu_coverage *coverage);
/* The text of a recorder's note that tells why the target may have given no samples, or NULL. */
const char *coverage_explain_silence(const struct notes *notes);

/* The work that gave no usable sample. */
struct unseen_work {
	bool is_known;	   /* else @share may be too low */
	double share;	   /* of all the work */
	const char *cause; /* the largest, for a sentence; NULL if nothing went unseen */
};

/* @unusable is the share of the measurement's weight that the caller found no address for. */
struct unseen_work quality_unseen(const struct model *model, size_t measurement, double unusable);
