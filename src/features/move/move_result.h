/* The figures of a move, of its preview or of its undoing. */
#pragma once

#include "features/move/survey.h"

struct move_amounts {
	uint64_t bytes, moved_bytes, failed_bytes;
	double gain; /* in the share that DRAM serves; negative for a demotion */
};

/* What goes from one node to another, of one mapping. */
struct move_row {
	const struct move_process *process;
	const char *mapping;
	uint64_t start, end; /* of its first and last page */
	int from, to;
	bool is_promotion;
	struct move_amounts amounts;
};

/* How to start a process so that it has this placement. */
struct next_start {
	const struct move_process *process;
	int node;      /* to prefer */
	int dram_node; /* for its hot part, if @node is slow and it has one; else -1 */
};

/* Set all above @rows; the rest starts zeroed. */
struct move_result {
	const struct move_set *set;
	const struct memory_map *map;
	const struct survey *survey; /* NULL for an undo, like the next */
	const struct plan *plan;
	const char *journal; /* NULL if none was written or read */
	bool is_applied;
	bool is_stopped;
	uint64_t duration_ns;

	VEC(struct move_row) rows; /* demotions first, and the largest first among each */
	struct move_amounts all, promotions, demotions;
	double gain; /* of what has moved, or in a preview of what would */
	/* What the move leaves, or would leave, in DRAM: of the plan's memory and samples. */
	uint64_t dram_bytes;
	double dram_share, slowdown;
	VEC(struct next_start) next_starts; /* the largest process of each name */
};

int move_result_finish(struct move_result *result);
void move_result_free(struct move_result *result);

/* The tables that CSV can hold, for cli_check_table(). */
#define MOVE_TABLES "moves, ranges, failures, held, next_start"

/* With @for_people, only the largest moves are listed, and no ranges. */
void view_move(struct doc_node *root, const struct move_result *result, bool for_people);
