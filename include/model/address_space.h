/*
 * What is mapped where in one address space: a search tree of spans that do not overlap. Trees
 * share their nodes until they change, so a fork costs nothing however many mappings it copies.
 */
#pragma once

#include "base/vec.h"

struct mapping;

struct span {
	uint64_t start;
	uint64_t end;	 /* exclusive */
	uint64_t offset; /* of @start, in the file or in the anonymous range */
	const struct mapping *mapping;
};

/* A tree is a pointer to its root, and NULL is an empty one. */
struct span_node {
	struct span span;
	struct span_node *child[2]; /* lower and higher addresses */
	uint32_t priority;
	uint32_t users;
};

/* Owns the nodes of any number of trees. Starts zeroed. */
struct span_pool {
	VEC(struct span_node *) blocks;
	struct span_node *unused;
	uint64_t random;
	bool failed;
};

/* Both cut whatever overlaps the range. After -ENOMEM the trees are only fit to be freed. */
int address_space_put(struct span_pool *pool, struct span_node **tree, struct span span);
int address_space_remove(struct span_pool *pool, struct span_node **tree, uint64_t start,
			 uint64_t end);

/* A copy of @tree, to be released apart from it. */
struct span_node *address_space_share(struct span_node *tree);
void address_space_release(struct span_pool *pool, struct span_node *tree);
/* Ends all trees at once. */
void span_pool_free(struct span_pool *pool);

/* The first span that ends after @address, or NULL. It lasts until any tree changes. */
const struct span *address_space_next(const struct span_node *tree, uint64_t address);

/* The same if it holds @address. */
static inline const struct span *address_space_find(const struct span_node *tree, uint64_t address)
{
	while (tree && address - tree->span.start >= tree->span.end - tree->span.start)
		tree = tree->child[address > tree->span.start];
	return tree ? &tree->span : NULL;
}
