/* The document of "memtype plan". */
#pragma once

#include "base/units.h"
#include "features/loads/dashboard/dashboard.h"
#include "features/plan/plan.h"
#include "output/doc.h"

/* Initializes and fills @doc. @dashboard is of the peak window, and may be NULL. */
void view_plan(struct doc *doc, const struct plan *plan, const struct dashboard *dashboard);

/* Its parts. */
void view_plan_summary(struct doc_node *root, const struct plan *plan);
void view_plan_answer(struct doc_node *root, const struct plan *plan);
void view_plan_working_set(struct doc_node *root, const struct plan *plan);
void view_plan_dram(struct doc_node *root, const struct plan *plan);
void view_plan_moves(struct doc_node *root, const struct plan *plan);
void view_plan_drift(struct doc_node *root, const struct plan *plan);
void view_plan_model(struct doc_node *root, const struct plan *plan);

/* These four are for a plan with a sizing. */
void view_plan_forecast(struct doc_node *root, const struct plan *plan);
void view_plan_limits(struct doc_node *root, const struct plan *plan);
void view_say_forecast(struct buffer *out, const struct plan *plan);
void view_say_purchase(struct buffer *out, const struct plan *plan);

struct short_text view_slowdown(double slowdown);
const char *view_latency_source(enum latency_source source);

/* "1.00 MiB of [heap] in postgres", for a sentence. It lasts as long as the document. */
const char *view_move_subject(struct doc_node *node, const struct plan_move *move);

static inline const struct plan_window *plan_peak(const struct plan *plan)
{
	return &plan->windows.items[plan->peak];
}

/* Null for 0, which in a plan is a size that is not known. */
static inline struct value value_known_bytes(uint64_t bytes)
{
	return value_if(bytes, value_bytes(bytes));
}
