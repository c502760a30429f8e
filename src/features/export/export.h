/* What the options of "export" ask for, and the steps that carry it out. */
#pragma once

#include "capture/recorder/recorder.h"
#include "features/export/metrics.h"
#include "options/input.h"

struct export_options {
	const char *input;  /* a recording to use in place of sampling */
	const char *output; /* a path, or "-" */
	struct record_options record;
	struct map_options map;
	uint64_t interval_ns;
	bool once;
	struct metrics_options metrics;
};

/* Samples a window in every interval until a signal comes, or the target's processes have ended. */
int export_live(struct cli *cli, struct export_options *options);

/* Exports the recording that -i names. Returns like a command's run(). */
int export_file(struct cli *cli, struct export_options *options);
