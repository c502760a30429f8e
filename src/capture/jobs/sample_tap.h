/* Reads samples in end_batch(), the one place where those of all jobs have arrived. */
#pragma once

#include "capture/recorder/job.h"

/* A sample of a measurement, with a physical address. */
struct tapped_sample {
	const struct measurement *measurement;
	uint64_t address, frame;
	int pid;
};

int sample_tap_read(const struct recorder *recorder, const struct buffer *batch, bool kernel_only,
		    int (*take)(void *state, const struct tapped_sample *sample), void *state);
