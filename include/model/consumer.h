/* What an analysis gives to a replay: the functions that take its samples, records and payloads. */
#pragma once

#include "recording/format/payload.h"
#include "recording/format/sample_run.h"

#define CONSUMERS_MAX 24 /* in one replay */

struct condenser;
struct resolved_sample;

/* What an analysis wants the model to keep for it. It pays for nothing else. */
enum model_needs {
	NEEDS_PROCESS = 1 << 0,			/* the process table, which takes time order */
	NEEDS_MAPPING = 1 << 1 | NEEDS_PROCESS, /* and the mapping that each sample touched */
	NEEDS_RESIDENCY = 1 << 2,		/* the last and the largest residency snapshot */
};

/*
 * Callbacks may be NULL, and their arguments last only for the call. They return 0 or a negative
 * errno, which ends the replay. For any errno but -ENOMEM they first set the replay's error.
 */
struct consumer {
	void *state;
	/* Sorting costs time and memory. Records with no time come first. */
	bool in_time_order;
	/* Takes every sample in the replayed span of time, undecoded, in runs of one event. */
	int (*run)(void *state, const struct sample_run *run);
	/* Takes all other records, the kernel's and perf's, whatever their time. */
	int (*record)(void *state, const struct record *record, const struct origin *origin);
	int (*payload)(void *state, const struct payload *payload);
	/* Samples must be in order with the other records, but not among themselves. */
	bool samples_commute;

	/*
	 * Optional beside run(), for an ordered analysis whose samples do not commute. If no
	 * other takes samples in order, short items of @item_size bytes are sorted in their place:
	 * condense() makes them in the file's order (see condenser.h), and items() takes them by
	 * time.
	 */
	size_t item_size;
	int (*condense)(void *state, struct condenser *condenser);
	int (*items)(void *state, const void *items, size_t count);

	/* The last two work only through model_add(). This takes the samples of measurements. */
	int (*resolved)(void *state, const struct resolved_sample *sample);
	unsigned int needs; /* enum model_needs */
};
