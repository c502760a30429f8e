/* The user's own names for memory: "node2-3=HBM", "node4=Expander:slow", "100000000-1ffffffff=CXL".
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "machine/memory_tier.h"

#define OVERRIDES_MAX 1024

struct override {
	int node;      /* -1 for a range of addresses */
	int last_node; /* of a range of nodes; else not above @node */
	uint64_t start;
	uint64_t end; /* inclusive */
	char type[64];
	enum memory_tier tier; /* TIER_UNKNOWN unless the rule ends in one */
};

static inline bool override_is_of_nodes(const struct override *override)
{
	return override->node >= 0;
}

static inline bool override_has_node(const struct override *override, int node)
{
	return override_is_of_nodes(override) && node >= override->node &&
	       node <= MAX_OF(override->node, override->last_node);
}

/* The first that fits an address wins. A zeroed list is empty; vec_free() frees it. */
struct overrides {
	struct override *items;
	size_t count;
	size_t capacity;
};

int overrides_add_rule(struct overrides *overrides, const char *rule, struct error *err);

/* One rule a line; "#" starts a comment. Cuts @text up. */
int overrides_add_text(struct overrides *overrides, char *text, struct error *err);
