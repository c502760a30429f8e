/* Reads a recording through, once, and hands what is in it to any number of analyses. */
#pragma once

#include "base/progress.h"
#include "recording/recording.h"
#include "recording/format/sample_run.h"

/*
 * Callbacks may be NULL. What they are given lasts only for the call. They return 0 or a negative
 * errno, which ends the replay; for any but -ENOMEM they first set the error given to replay().
 */
struct consumer {
	void *state;
	/* Only those that ask for time order pay for it. Records with no time come first. */
	bool in_time_order;
	/* Those in the span of time asked for. */
	int (*sample)(void *state, const struct sample *sample);
	/* All other records, the kernel's and perf's, whatever their time. */
	int (*record)(void *state, const struct record *record, const struct origin *origin);
	int (*payload)(void *state, const struct payload *payload);
	/* In place of sample(), for analyses that must keep up with the disk. */
	int (*run)(void *state, const struct sample_run *run);
	/* Samples need their place among the other records, but no order among themselves. */
	bool samples_commute;
};

/* On the samples' clock, both ends included. An @end of 0 means no end. */
struct time_span {
	uint64_t start;
	uint64_t end;
};

/* "A,B" in seconds, as perf's --time; either may be left out. Returns 0 or -EINVAL. */
int time_span_parse(struct time_span *span, const char *text);

static inline bool time_span_is_all(struct time_span span)
{
	return !span.start && !span.end;
}

struct replay_options {
	struct time_span span;
	struct progress progress;
};

/* Damage is no failure: it is noted in @recording, and all that was intact has been handed on. */
int replay(struct recording *recording, const struct consumer *consumers, size_t count,
	   const struct replay_options *options, struct error *err);
