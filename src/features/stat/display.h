/* How "stat" shows counts, whether they are live or come from a file. */
#pragma once

#include "features/stat/view_counters.h"
#include "options/command.h"
#include "recording/recording.h"

struct stat_display_options {
	enum grouping grouping;
	struct counter_style style;
	bool is_unscaled;
	bool is_silent;
	bool has_summary;	 /* -x and -j print totals after the intervals */
	bool omits_summary_word; /* and -x then leaves out the column of times */
	const char *log;	 /* NULL or "-" for @log_fd */
	bool appends;
	int log_fd;
};

/* It must not move. */
struct stat_display {
	struct cli *cli;
	const struct stat_display_options *options;
	int fd;
	bool owns_fd;
	struct counter_values values; /* of the run at hand; the caller feeds it */
	struct run_series series;
	const char *target;
	struct doc doc;
	struct doc_node *intervals;
	bool has_intervals;
};

/* Whether the results go to standard output. */
bool stat_display_uses_stdout(const struct stat_display_options *options);

/* The caller calls stat_display_free() afterwards. */
void stat_display_init(struct stat_display *display, struct cli *cli,
		       const struct stat_display_options *options);
/* The arguments last until the run has ended. */
int stat_display_begin_run(struct stat_display *display, const struct session *session,
			   const struct events *events, const struct machine *machine);
/* With @is_kept, the run counts towards the result. */
int stat_display_end_run(struct stat_display *display, bool is_kept, struct cpu_time cpu_time);
/*
 * Prints what was not printed with each interval, for all runs since the last call. @recording is
 * NULL for live counts.
 */
int stat_display_print(struct stat_display *display, struct recording *recording);
void stat_display_free(struct stat_display *display);
