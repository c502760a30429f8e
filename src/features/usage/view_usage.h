/* The result of "usage": a machine's memory by type, a target's share of it, and kernel growth. */
#pragma once

#include "features/usage/kernel_trend.h"
#include "features/usage/view_residency.h"
#include "features/usage/tiering_activity.h"

struct usage {
	const struct memory_map *map;
	const struct capacity *capacity;
	const struct resident_types *types;
	const char *target_kind; /* NULL for the machine alone, like the next two */
	const char *target;	 /* the pids or the cgroup */
	const struct residency_rows *rows;
	size_t limit;
	const struct tiering_activity *tiering;
	const struct kernel_history *history; /* NULL unless it was watched */
};

void view_usage(struct doc_node *root, const struct usage *usage);

/* Adds the column NAME_bytes, for programs. */
void view_bytes_column(struct doc_node *table, const char *name);
/* Adds a column, for programs, for each of the kernel's counters; and then their cells. */
void view_counter_columns(struct doc_node *table);
void view_counter_cells(struct doc_node *table, const struct memory_counters *counters, bool known);

/* Adds "growth". @history may be NULL. */
void view_kernel_trend(struct doc_node *root, const struct kernel_history *history,
		       const struct memory_types *types);

/* A line of text for the newest reading, under a heading if it is the first. */
void view_kernel_trend_line(const struct kernel_history *history, struct buffer *out);
