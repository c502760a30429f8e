/* The files of one run of the recorder: just one, unless --switch-output asks for more. */
#pragma once

#include "capture/recorder/recorder.h"

/* Starts zeroed. */
struct series {
	uint64_t bytes;	      /* of the files that are finished */
	uint64_t spare_bytes; /* to leave free on the file system; 0 before the first look */
	VEC(char *) names;    /* of those that are kept, oldest first */
};

/* Makes SIGUSR2 wait for series_take_signal(). Call it before starting threads. */
void series_catch_signal(void);
bool series_take_signal(void);

/* Gives the finished output its date, as perf does, and deletes the oldest beyond the limit. */
int series_keep_file(struct series *series, const struct record_options *options,
		     struct error *err);
void series_free(struct series *series);
