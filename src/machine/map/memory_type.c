#include "machine/map/memory_type.h"

#include <strings.h>

static const struct memory_type fixed_types[MEMORY_FIXED_TYPES] = {
	[MEMORY_RAM] = { "System RAM", TIER_DRAM },
	[MEMORY_PERSISTENT] = { "Persistent Memory", TIER_SLOW },
	[MEMORY_CXL] = { "CXL", TIER_SLOW },
	[MEMORY_SOFT_RESERVED] = { "Soft Reserved", TIER_UNKNOWN },
	[MEMORY_UNKNOWN] = { "N/A", TIER_UNKNOWN },
	[MEMORY_RAM_SLOW] = { "System RAM (slow)", TIER_SLOW },
	[MEMORY_RAM_FAST] = { "System RAM (fast)", TIER_FAST },
	[MEMORY_KMEM] = { "System RAM (kmem)", TIER_UNKNOWN },
	[MEMORY_GPU] = { "GPU Memory", TIER_DEVICE },
};

/* -1 if there is none. */
static int find_fixed(const char *name)
{
	for (int type = 0; type < MEMORY_FIXED_TYPES; type++)
		if (strcasecmp(name, fixed_types[type].name) == 0)
			return type;
	return -1;
}

int memory_type_add(struct memory_types *types, const char *name, enum memory_tier tier)
{
	int fixed = find_fixed(name);
	const struct memory_type *type;
	uint64_t key[2] = { tier };

	if (fixed == MEMORY_UNKNOWN || (fixed >= 0 && fixed_types[fixed].tier == tier))
		return fixed;
	name = names_add(&types->names, fixed < 0 ? name : fixed_types[fixed].name);
	if (!name)
		return -ENOMEM;
	key[1] = (uintptr_t)name;
	type = vec_find_or_add(&types->added, &types->numbers, &key,
			       (struct memory_type){ name, tier });
	return type ? MEMORY_FIXED_TYPES + (int)(type - types->added.items) : -ENOMEM;
}

static const struct memory_type *type_at(const struct memory_types *types, uint32_t type)
{
	return type < MEMORY_FIXED_TYPES ? &fixed_types[type]
					 : &types->added.items[type - MEMORY_FIXED_TYPES];
}

const char *memory_type_name(const struct memory_types *types, uint32_t type)
{
	return type_at(types, type)->name;
}

enum memory_tier memory_type_tier(const struct memory_types *types, uint32_t type)
{
	return type_at(types, type)->tier;
}

enum memory_tier memory_type_implied_tier(const char *name)
{
	int fixed = find_fixed(name);

	return fixed < 0 ? memory_tier_of_name(name) : fixed_types[fixed].tier;
}

void memory_types_free(struct memory_types *types)
{
	vec_free(&types->added);
	names_free(&types->names);
	hash_free(&types->numbers);
}

const char *memory_mode_name(enum memory_mode mode)
{
	static const char *const names[] = {
		[MEMORY_MODE_KMEM] = "kmem",	 [MEMORY_MODE_FSDAX] = "fsdax",
		[MEMORY_MODE_DEVDAX] = "devdax", [MEMORY_MODE_SECTOR] = "sector",
		[MEMORY_MODE_RAW] = "raw",	 [MEMORY_MODE_METADATA] = "metadata",
	};

	return names[mode];
}

int compare_memory_types(const void *a, const void *b)
{
	return memory_type_compare(load_u32(a), load_u32(b));
}
