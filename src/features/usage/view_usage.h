/* The result of "usage": a machine's memory by type, a target's share of it, and kernel growth. */
#pragma once

#include "features/usage/kernel_trend.h"
#include "features/usage/view_residency.h"
#include "features/usage/tiering_activity.h"

/* What was not asked for stays zeroed. */
struct usage {
	const struct memory_map *map;
	struct capacity capacity;
	struct resident_types types;
	struct tiering_activity tiering;
	const char *target_kind;
	struct buffer target; /* the pids or the cgroup */
	struct residency residency;
	struct residency_rows rows;
	size_t limit;
	struct kernel_history history;
};

void view_usage(struct doc_node *root, const struct usage *usage);

/* Adds a column, for programs, for each of the kernel's counters; and then their cells. */
void view_counter_columns(struct doc_node *table);
void view_counter_cells(struct doc_node *table, const struct memory_counters *counters, bool known);

/* Adds "growth". @history may be empty. */
void view_kernel_trend(struct doc_node *root, const struct kernel_history *history,
		       const struct memory_types *types);

/* A line of text for the newest reading, under a heading if it is the first. */
void view_kernel_trend_line(const struct kernel_history *history, struct buffer *out);
