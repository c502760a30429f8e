/*
 * What is mapped where in one address space: a search tree of ranges that do not overlap. Trees
 * share their nodes until they change, so a fork costs nothing however many mappings it copies.
 */
#pragma once

#include "base/vec.h"

struct mapping;

struct mapped_range {
	uint64_t start;
	uint64_t end;	 /* exclusive */
	uint64_t offset; /* of @start, in the file or in the anonymous range */
	const struct mapping *mapping;
};

/* A tree is a pointer to its root, and NULL is an empty one. */
struct range_node {
	struct mapped_range range;
	struct range_node *child[2]; /* lower and higher addresses */
	uint32_t priority;
	uint32_t users;
};

/* Owns the nodes of any number of trees. Starts zeroed. */
struct range_pool {
	VEC(struct range_node *) blocks;
	struct range_node *unused;
	uint64_t random;
	bool failed;
};

/* Both cut whatever overlaps the range. After -ENOMEM the trees are only fit to be freed. */
int address_space_put(struct range_pool *pool, struct range_node **tree, struct mapped_range range);
int address_space_remove(struct range_pool *pool, struct range_node **tree, uint64_t start,
			 uint64_t end);

/* A copy of @tree, to be released apart from it. */
struct range_node *address_space_share(struct range_node *tree);
void address_space_release(struct range_pool *pool, struct range_node *tree);
/* Ends all trees at once. */
void range_pool_free(struct range_pool *pool);

/* The first range that ends after @address, or NULL. It lasts until any tree changes. */
const struct mapped_range *address_space_next(const struct range_node *tree, uint64_t address);

/* The same if it holds @address. */
static inline const struct mapped_range *address_space_find(const struct range_node *tree,
							    uint64_t address)
{
	while (tree && address - tree->range.start >= tree->range.end - tree->range.start)
		tree = tree->child[address > tree->range.start];
	return tree ? &tree->range : NULL;
}
