/* A treap, in which a node that several trees use is copied before it is changed. */
#include "model/address_space.h"

#include "base/hash.h"
#include "base/units.h"

#define BLOCK_NODES 1024

struct halves {
	struct span_node *low, *high;
};

static struct span_node *take_node(struct span_pool *pool)
{
	struct span_node *node = pool->unused;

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

static struct span_node *new_node(struct span_pool *pool, struct span span)
{
	struct span_node *node = take_node(pool);

	/* A file that could foresee the priorities could make the tree as deep as it is large. */
	if (!pool->random)
		pool->random = monotonic_ns();
	if (node)
		*node = (struct span_node){ .span = span,
					    .priority = (uint32_t)hash_mix(pool->random++),
					    .users = 1 };
	return node;
}

struct span_node *address_space_share(struct span_node *tree)
{
	if (tree)
		tree->users++;
	return tree;
}

void address_space_release(struct span_pool *pool, struct span_node *tree)
{
	while (tree && !--tree->users) {
		struct span_node *higher = tree->child[1];

		address_space_release(pool, tree->child[0]);
		tree->child[0] = pool->unused;
		pool->unused = tree;
		tree = higher;
	}
}

/* Trades a use of @node for a node that may be changed; NULL when out of memory. */
static struct span_node *unshare_node(struct span_pool *pool, struct span_node *node)
{
	struct span_node *copy;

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

static struct span_node *join(struct span_pool *pool, struct span_node *low, struct span_node *high)
{
	bool low_leads;
	struct span_node *root;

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

/* A span that straddles @address stays in the low half, cut short, and @rest gets the remainder. */
static struct halves split_nodes(struct span_pool *pool, struct span_node *tree, uint64_t address,
				 struct span *rest)
{
	struct span_node *root = unshare_node(pool, tree);
	struct halves halves = { 0 };

	if (!root)
		return halves;
	if (root->span.start >= address) {
		halves = split_nodes(pool, root->child[0], address, rest);
		root->child[0] = halves.high;
		return (struct halves){ halves.low, root };
	}
	if (root->span.end > address) {
		*rest = root->span;
		rest->offset += address - rest->start;
		rest->start = root->span.end = address;
	}
	halves = split_nodes(pool, root->child[1], address, rest);
	root->child[1] = halves.low;
	return (struct halves){ root, halves.high };
}

static struct halves split(struct span_pool *pool, struct span_node *tree, uint64_t address)
{
	struct span rest = { 0 };
	struct halves halves = split_nodes(pool, tree, address, &rest);

	if (rest.end)
		halves.high = join(pool, new_node(pool, rest), halves.high);
	return halves;
}

static int replace(struct span_pool *pool, struct span_node **tree, uint64_t start, uint64_t end,
		   struct span_node *node)
{
	struct halves at_start = split(pool, *tree, start);
	struct halves at_end = split(pool, at_start.high, end);

	address_space_release(pool, at_end.low);
	*tree = join(pool, join(pool, at_start.low, node), at_end.high);
	return pool->failed ? -ENOMEM : 0;
}

int address_space_put(struct span_pool *pool, struct span_node **tree, struct span span)
{
	return span.start < span.end
		       ? replace(pool, tree, span.start, span.end, new_node(pool, span))
		       : 0;
}

int address_space_remove(struct span_pool *pool, struct span_node **tree, uint64_t start,
			 uint64_t end)
{
	const struct span *first = address_space_next(*tree, start);

	return start < end && first && first->start < end ? replace(pool, tree, start, end, NULL)
							  : 0;
}

const struct span *address_space_next(const struct span_node *tree, uint64_t address)
{
	const struct span *found = NULL;

	while (tree) {
		bool is_below = tree->span.end <= address;

		found = is_below ? found : &tree->span;
		tree = tree->child[is_below];
	}
	return found;
}

void span_pool_free(struct span_pool *pool)
{
	vec_foreach(block, &pool->blocks)
		free(*block);
	vec_free(&pool->blocks);
	pool->unused = NULL;
}
