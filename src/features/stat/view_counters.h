/* Counter values: as a document, and as lines that can be written while the counting goes on. */
#pragma once

#include "features/stat/run_series.h"
#include "output/doc.h"

/* A document is held in memory whole, so it lists no more rows of intervals than this. */
#define VIEW_INTERVAL_ROWS_MAX 500000

struct counter_style {
	const char *separator; /* -x */
	bool json_lines;       /* -j */
	bool plain_numbers;    /* no commas between thousands */
	bool lists_runs;
	bool repeats_header; /* above every interval, and not just the first */
	const char *cgroup;  /* for -j; may be NULL */
};

/* What the rows of -x or -j cover. */
enum line_span {
	LINES_WHOLE_RUN,
	LINES_INTERVAL,
	LINES_SUMMARY, /* the whole run, after its intervals: -x says so in place of a time */
};

/* Adds the table of intervals, which is for programs alone, and then fills it. */
struct doc_node *view_counters_intervals(struct doc_node *root);
void view_counters_add_interval(struct doc_node *intervals, const struct counter_values *values);

/* Adds all else, after counter_values_finish(). @target says what was counted. */
void view_counters(struct doc_node *root, const struct counter_values *values,
		   const struct run_series *series, const struct counter_style *style,
		   const char *target);

/* The interval that has just ended, in columns for people. */
void view_counters_interval_text(const struct counter_values *values,
				 const struct counter_style *style, struct buffer *out);

/* @rows in the columns of perf stat -x, and as the objects of perf stat -j. */
void view_counters_separated(const struct counter_values *values, const struct count_rows *rows,
			     enum line_span span, const char *separator, struct buffer *out);
void view_counters_json_lines(const struct counter_values *values, const struct count_rows *rows,
			      enum line_span span, const char *cgroup, struct buffer *out);

/* For view_perf_lines.c. The first is as people see it. */
struct value view_count_amount(const struct count_row *row, bool plain_numbers);
/* Of a clock, in seconds a second. NAN if it was not counted. */
double view_count_rate(const struct count_row *row, uint64_t ns);

struct group_label {
	char text[48];
};

/* As perf names the CPUs or the thread of a row: "CPU3", "S0-D0-C1", "N1" or "mysqld-812". */
struct group_label view_count_group_label(const struct count_row *row, enum grouping grouping);
