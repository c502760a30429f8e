#pragma once

#include "features/move/move_result.h"
#include "output/doc.h"

/* The tables that CSV can hold, for cli_check_table(). */
#define MOVE_TABLES "moves, ranges, failures, held, next_start"

/* With @for_people, only the largest moves are listed, and no ranges. */
void view_move(struct doc_node *root, const struct move_result *result, bool for_people);
