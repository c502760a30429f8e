/* The document of "memtype plan". */
#pragma once

#include "features/plan/plan.h"
#include "output/doc.h"

/* Initializes and fills @doc. */
void view_plan(struct doc *doc, const struct plan *plan);

/* Its parts. */
void view_opening(struct doc_node *root, const struct plan *plan);
void view_closing(struct doc_node *root, const struct plan *plan);
void view_curve(struct doc_node *root, const struct plan *plan);
void view_need(struct doc_node *root, const struct plan *plan);
void view_dram(struct doc_node *root, const struct plan *plan);
void view_what_if(struct doc_node *root, const struct plan *plan);
void view_placement(struct doc_node *root, const struct plan *plan);

#define SIZE(bytes) format_size(round_saturating(bytes)).text
#define PERCENT(share) format_percent(share).text

/* A field for programs alone. */
static inline void put(struct doc_node *parent, const char *key, struct value value)
{
	doc_field(parent, key, NULL, value);
}

/* NULL if there are several services. */
static inline const char *plan_name(const struct plan *plan)
{
	return plan->services.count == 1 ? plan->services.items[0].name : NULL;
}

/* The heading of a table of slowdowns, which says what they assume. */
static inline const char *slowdown_title(struct doc_node *node, const struct plan *plan)
{
	const struct slow_tier *tier = plan_tier(plan);
	uint64_t ns = round_saturating(tier->factor * tier->dram_ns);

	if (tier->faults)
		return doc_format(node, "With the rest on %s, at %s a fault", tier->title,
				  format_duration(ns).text);
	return doc_format(node, "With the rest on %s, at %.3g times DRAM's latency", tier->title,
			  tier->factor);
}
