/* Counter values: as a document, and as lines that can be written while the counting goes on. */
#pragma once

#include "features/stat/counter_values.h"
#include "output/doc.h"

/* A document is held in memory whole, so it lists no more rows of intervals than this. */
#define VIEW_INTERVAL_ROWS_MAX 500000

/* Adds the table of intervals, which is for programs alone, and then fills it. */
struct doc_node *view_counters_intervals(struct doc_node *root);
void view_counters_add_interval(struct doc_node *intervals, const struct counter_values *values);

/* Adds all else, after counter_values_finish(). @target says what was counted. */
void view_counters(struct doc_node *root, const struct counter_values *values, const char *target);

/* The interval that has just ended, in columns for people. The first comes with a header. */
void view_counters_interval_text(const struct counter_values *values, struct buffer *out);

/* @rows in the columns of perf stat -x. */
void view_counters_separated(const struct counter_values *values, const struct count_rows *rows,
			     bool is_interval, const char *separator, struct buffer *out);

/* For the two files of the view. The first two are for people; a row covers @ns. */
struct value view_count_amount(const struct count_row *row);
void view_count_remark(const struct count_row *row, uint64_t ns, char *text, size_t size);
/* Of a clock, in seconds a second. NAN if it was not counted. */
double view_count_rate(const struct count_row *row, uint64_t ns);
/* "CPU", "Socket", "Node" or "Thread"; NULL for totals. */
const char *view_count_group_title(enum grouping grouping);
