/* Reads samples in end_batch(), the one place where those of all jobs have arrived. */
#pragma once

#include "capture/recorder/job.h"

/* Starts zeroed. The caller calls events_free(). */
struct sample_tap {
	const struct recorder *recorder;
	struct events events; /* as the file has them */
};

/* A sample of a measurement, with a physical address. */
struct tapped_sample {
	const struct measurement *measurement;
	uint64_t address, frame;
	int pid;
};

/* For a job's start(). */
int sample_tap_init(struct sample_tap *tap, const struct recorder *recorder);
int sample_tap_read(const struct sample_tap *tap, const struct buffer *batch, bool kernel_only,
		    int (*take)(void *state, const struct tapped_sample *sample), void *state);
