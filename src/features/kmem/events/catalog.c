#include "features/kmem/events/catalog.h"

/* In these, @number is an index plus 1, so that a new entry has none. */
struct numbered_kind {
	struct kmem_kind kind;
	size_t number; /* of its origin with no stack */
};

struct numbered_pair {
	uint64_t first, second;
	size_t number;
};

void kmem_catalog_init(struct kmem_catalog *catalog)
{
	*catalog = (struct kmem_catalog){
		.kind_numbers = HASH_INIT(struct numbered_kind, sizeof(struct kmem_kind)),
		.stack_numbers = HASH_INIT(struct numbered_pair, 2 * sizeof(uint64_t)),
		.origin_numbers = HASH_INIT(struct numbered_pair, 2 * sizeof(uint64_t)),
	};
}

void kmem_catalog_free(struct kmem_catalog *catalog)
{
	vec_free(&catalog->kinds);
	vec_free(&catalog->stacks);
	vec_free(&catalog->origins);
	hash_free(&catalog->kind_numbers);
	hash_free(&catalog->stack_numbers);
	hash_free(&catalog->origin_numbers);
}

int kmem_catalog_stack(struct kmem_catalog *catalog, uint32_t inner, uint64_t function)
{
	struct numbered_pair key = { function, inner };
	struct numbered_pair *known = hash_insert(&catalog->stack_numbers, &key);

	if (likely(known && known->number))
		return (int)known->number;
	if (catalog->stacks.count == KMEM_STACK_FRAMES_MAX)
		return -E2BIG;
	if (!known || vec_append(&catalog->stacks, (struct kmem_stack){ function, inner }))
		return -ENOMEM;
	known->number = catalog->stacks.count;
	return (int)known->number;
}

int kmem_catalog_find_origin(struct kmem_catalog *catalog, struct kmem_kind kind)
{
	struct numbered_kind *known = hash_insert(&catalog->kind_numbers, &kind);
	struct kmem_origin origin = { kind.call_site, (uint32_t)catalog->kinds.count, 0,
				      kind.object_bytes, kmem_owner_is_kernel(kind.owner) };

	if (!known)
		return -ENOMEM;
	if (!known->number) {
		if (catalog->kinds.count == KMEM_KINDS_MAX)
			return -E2BIG;
		if (vec_append(&catalog->kinds, kind) || vec_append(&catalog->origins, origin))
			return -ENOMEM;
		known->number = catalog->origins.count;
	}
	return (int)known->number - 1;
}

int kmem_catalog_origin_with_stack(struct kmem_catalog *catalog, uint32_t origin, uint32_t stack)
{
	struct numbered_pair key = { origin, stack };
	struct numbered_pair *known = hash_insert(&catalog->origin_numbers, &key);
	struct kmem_origin added = catalog->origins.items[origin];

	if (likely(known && known->number))
		return (int)known->number - 1;
	if (catalog->origin_numbers.count > KMEM_STACK_FRAMES_MAX)
		return -E2BIG;
	added.stack = stack;
	if (!known || vec_append(&catalog->origins, added))
		return -ENOMEM;
	known->number = catalog->origins.count;
	return (int)known->number - 1;
}
