#include "features/kmem/events/catalog.h"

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
	const uint64_t key[] = { function, inner };
	struct kmem_stack *stack = vec_find_or_add(&catalog->stacks, &catalog->stack_numbers, &key,
						   (struct kmem_stack){ function, inner });

	if (catalog->stacks.count > KMEM_STACK_FRAMES_MAX)
		return -E2BIG;
	return stack ? (int)(stack - catalog->stacks.items) + 1 : -ENOMEM;
}

int kmem_catalog_find_origin(struct kmem_catalog *catalog, struct kmem_kind kind)
{
	/* The number is that of its origin with no stack. */
	size_t *number = hash_number(&catalog->kind_numbers, &kind, sizeof(kind));
	struct kmem_origin origin = { kind.call_site, (uint32_t)catalog->kinds.count, 0,
				      kind.object_bytes, kmem_owner_is_kernel(kind.owner) };

	if (!number)
		return -ENOMEM;
	if (!*number) {
		if (catalog->kinds.count == KMEM_KINDS_MAX)
			return -E2BIG;
		if (vec_append(&catalog->kinds, kind) || vec_append(&catalog->origins, origin))
			return -ENOMEM;
		*number = catalog->origins.count;
	}
	return (int)*number - 1;
}

int kmem_catalog_origin_with_stack(struct kmem_catalog *catalog, uint32_t origin, uint32_t stack)
{
	const uint64_t key[] = { origin, stack };
	struct kmem_origin added = catalog->origins.items[origin], *found;

	added.stack = stack;
	found = vec_find_or_add(&catalog->origins, &catalog->origin_numbers, &key, added);
	if (catalog->origin_numbers.count > KMEM_STACK_FRAMES_MAX)
		return -E2BIG;
	return found ? (int)(found - catalog->origins.items) : -ENOMEM;
}
