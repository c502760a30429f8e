#include "features/kmem/accounts/object_table.h"

#define SLOTS_LEAST 1024
#define SPARSE_SLOTS 65536 /* up to this size it is kept sparse, so that searches end at once */

static bool has_room(size_t slots, size_t count, size_t more)
{
	return count + more <= slots / 4 * 3 && (slots > SPARSE_SLOTS || count <= slots / 8);
}

int object_table_reserve(struct object_table *table, size_t more)
{
	struct object_table grown = { .count = table->count };
	size_t slots = MAX_OF(table->mask + 1, SLOTS_LEAST);

	if (table->slots && has_room(slots, table->count, more))
		return 0;
	while (!has_room(slots, table->count, more))
		slots *= 2;
	grown.slots = calloc(slots, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	prefer_huge_pages(grown.slots, slots * sizeof(*grown.slots));
	grown.mask = slots - 1;
	grown.shift = (unsigned int)__builtin_clzll(grown.mask);
	for (size_t i = 0; table->slots && i <= table->mask; i++)
		if (table->slots[i].pointer)
			grown.slots[object_table_find(&grown, table->slots[i].pointer)] =
				table->slots[i];
	free(table->slots);
	*table = grown;
	return 0;
}
