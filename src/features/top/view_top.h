/* A frame as a document. The screen and batch mode show the same tables. */
#pragma once

#include "features/top/selection.h"
#include "output/doc.h"

/* The tables that CSV can hold, for cli_check_table(). */
#define TOP_TABLES "process_types, cgroup_types, types"

/* What was measured, the memory types, and the kernel's moves between them. */
void view_top_summary(struct doc_node *root, const struct top_frame *frame);

/* For people: a table of @count @rows of @list. */
void view_top_rows(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		   const struct top_row *const *rows, size_t count);

/* For programs: the same for processes or cgroups, nested for JSON or flat for CSV. */
void view_top_nested(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		     const struct top_selection *rows);
void view_top_flat(struct doc_node *root, const struct top_frame *frame, enum top_list list,
		   const struct top_selection *rows);
