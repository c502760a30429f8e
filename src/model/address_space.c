/* A treap, in which a node that several trees use is copied before it is changed. */
#include "model/address_space.h"

#include "base/hash.h"
#include "base/units.h"

#define BLOCK_NODES 1024

struct halves {
	struct range_node *low, *high;
};

static struct range_node *take_node(struct range_pool *pool)
{
	struct range_node *node = pool->unused;

	if (node) {
		pool->unused = node->child[0];
		return node;
	}
	node = malloc(BLOCK_NODES * sizeof(*node));
	if (!node || vec_append(&pool->blocks, node)) {
		free(node);
		pool->failed = true;
		return NULL;
	}
	for (size_t i = BLOCK_NODES - 1; i; i--) {
		node[i].child[0] = pool->unused;
		pool->unused = &node[i];
	}
	return node;
}

static struct range_node *new_node(struct range_pool *pool, struct mapped_range range)
{
	struct range_node *node = take_node(pool);

	/* Priorities are random, so that no crafted file can turn the tree into a list. */
	if (!pool->random)
		pool->random = monotonic_ns();
	if (node)
		*node = (struct range_node){ .range = range,
					     .priority = (uint32_t)hash_mix(pool->random++),
					     .users = 1 };
	return node;
}

struct range_node *address_space_share(struct range_node *tree)
{
	if (tree)
		tree->users++;
	return tree;
}

void address_space_release(struct range_pool *pool, struct range_node *tree)
{
	while (tree && !--tree->users) {
		struct range_node *higher = tree->child[1];

		address_space_release(pool, tree->child[0]);
		tree->child[0] = pool->unused;
		pool->unused = tree;
		tree = higher;
	}
}

/* Returns a copy of @node if it is shared, else @node itself; NULL when out of memory. */
static struct range_node *unshare_node(struct range_pool *pool, struct range_node *node)
{
	struct range_node *copy;

	if (!node || node->users == 1)
		return node;
	copy = take_node(pool);
	if (!copy)
		return NULL;
	*copy = *node;
	copy->users = 1;
	node->users--;
	address_space_share(copy->child[0]);
	address_space_share(copy->child[1]);
	return copy;
}

static struct range_node *join(struct range_pool *pool, struct range_node *low,
			       struct range_node *high)
{
	bool low_leads;
	struct range_node *root;

	if (!low || !high)
		return low ? low : high;
	low_leads = low->priority > high->priority;
	root = unshare_node(pool, low_leads ? low : high);
	if (root && low_leads)
		root->child[1] = join(pool, root->child[1], high);
	else if (root)
		root->child[0] = join(pool, low, root->child[0]);
	return root;
}

/* A range that straddles @address stays in the low half, cut short. @rest gets the remainder. */
static struct halves split_nodes(struct range_pool *pool, struct range_node *tree, uint64_t address,
				 struct mapped_range *rest)
{
	struct range_node *root = unshare_node(pool, tree);
	struct halves halves = { 0 };

	if (!root)
		return halves;
	if (root->range.start >= address) {
		halves = split_nodes(pool, root->child[0], address, rest);
		root->child[0] = halves.high;
		return (struct halves){ halves.low, root };
	}
	if (root->range.end > address) {
		*rest = root->range;
		rest->offset += address - rest->start;
		rest->start = root->range.end = address;
	}
	halves = split_nodes(pool, root->child[1], address, rest);
	root->child[1] = halves.low;
	return (struct halves){ root, halves.high };
}

static struct halves split(struct range_pool *pool, struct range_node *tree, uint64_t address)
{
	struct mapped_range rest = { 0 };
	struct halves halves = split_nodes(pool, tree, address, &rest);

	if (rest.end)
		halves.high = join(pool, new_node(pool, rest), halves.high);
	return halves;
}

static int replace(struct range_pool *pool, struct range_node **tree, uint64_t start, uint64_t end,
		   struct range_node *node)
{
	struct halves at_start = split(pool, *tree, start);
	struct halves at_end = split(pool, at_start.high, end);

	address_space_release(pool, at_end.low);
	*tree = join(pool, join(pool, at_start.low, node), at_end.high);
	return pool->failed ? -ENOMEM : 0;
}

int address_space_put(struct range_pool *pool, struct range_node **tree, struct mapped_range range)
{
	return range.start < range.end
		       ? replace(pool, tree, range.start, range.end, new_node(pool, range))
		       : 0;
}

int address_space_remove(struct range_pool *pool, struct range_node **tree, uint64_t start,
			 uint64_t end)
{
	const struct mapped_range *first = address_space_next(*tree, start);

	return start < end && first && first->start < end ? replace(pool, tree, start, end, NULL)
							  : 0;
}

const struct mapped_range *address_space_next(const struct range_node *tree, uint64_t address)
{
	const struct mapped_range *found = NULL;

	while (tree) {
		bool is_below = tree->range.end <= address;

		found = is_below ? found : &tree->range;
		tree = tree->child[is_below];
	}
	return found;
}

void range_pool_free(struct range_pool *pool)
{
	vec_foreach(block, &pool->blocks)
		free(*block);
	vec_free(&pool->blocks);
	pool->unused = NULL;
}
