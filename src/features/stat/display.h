/* How "stat" shows counts, whether they are live or come from a file. */
#pragma once

#include "features/stat/counter_values.h"
#include "options/command.h"
#include "recording/recording.h"

struct stat_display_options {
	enum grouping grouping;
	const char *separator; /* -x */
	const char *log;       /* NULL or "-" for standard output */
};

/* It must not move. */
struct stat_display {
	struct cli *cli;
	const struct stat_display_options *options;
	const struct session *session;
	int fd;
	struct counter_values values; /* the caller feeds it */
	struct doc doc;
	struct doc_node *intervals;
	bool has_intervals;
};

/* The caller calls stat_display_free() even on failure. */
int stat_display_begin(struct stat_display *display, struct cli *cli,
		       const struct stat_display_options *options, const struct session *session,
		       const struct events *events, const struct machine *machine);
/* Prints what was not printed with each interval. @recording is NULL for live counts. */
int stat_display_end(struct stat_display *display, struct recording *recording);
void stat_display_free(struct stat_display *display);
