/* What an analysis gives to a replay: the functions that take its samples, records and payloads. */
#pragma once

#include "recording/format/payload.h"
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
