/* Trees that share their nodes, against plain arrays with an entry for each address. */
#include "model/processes.h"
#include "support/synth.h"
#include "support/unit.h"

#define ADDRESSES 96
#define SPACES 4

struct space {
	struct range_node *tree;
	const struct mapping *mappings[ADDRESSES];
	uint64_t offsets[ADDRESSES];
};

static void assert_same(const struct space *space)
{
	uint64_t next_mapped = ADDRESSES;

	for (uint64_t address = ADDRESSES; address--;) {
		const struct mapped_range *range = address_space_find(space->tree, address);
		const struct mapped_range *next = address_space_next(space->tree, address);

		assert_ptr_equal(range ? range->mapping : NULL, space->mappings[address]);
		if (range)
			assert_int_equal(range->offset + address - range->start,
					 space->offsets[address]);
		next_mapped = range ? address : next_mapped;
		assert_int_equal(next ? MAX_OF(next->start, address) : ADDRESSES, next_mapped);
	}
}

static void change(struct range_pool *pool, struct space *space, const struct mapping *mapping,
		   uint64_t *random)
{
	uint64_t start = synth_random(random) % ADDRESSES, offset = synth_random(random) % 1000;
	uint64_t length = synth_random(random) % 12, end = MIN_OF(start + length, ADDRESSES);

	assert_int_equal(
		mapping ? address_space_put(pool, &space->tree,
					    (struct mapped_range){ start, end, offset, mapping })
			: address_space_remove(pool, &space->tree, start, end),
		0);
	for (uint64_t address = start; address < end; address++) {
		space->mappings[address] = mapping;
		space->offsets[address] = offset + address - start;
	}
}

static void changes_reach_only_their_own_tree(void **state)
{
	static const struct mapping mappings[8];
	struct space spaces[SPACES] = { 0 };
	struct range_pool pool = { 0 };
	uint64_t random = 1;

	for (int step = 0; step < 5000; step++) {
		struct space *space = &spaces[synth_random(&random) % SPACES];
		uint64_t choice = synth_random(&random) % 12;

		if (choice == 11) {
			struct space copy = spaces[synth_random(&random) % SPACES];

			address_space_share(copy.tree);
			address_space_release(&pool, space->tree);
			*space = copy;
		} else {
			change(&pool, space, choice < 8 ? &mappings[choice] : NULL, &random);
		}
		for (size_t i = 0; i < SPACES; i++)
			assert_same(&spaces[i]);
	}
	assert_int_equal(pool.blocks.count, 1); /* or nodes were not given back */
	range_pool_free(&pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(changes_reach_only_their_own_tree) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
