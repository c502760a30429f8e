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

struct numbered_name {
	uint64_t name;		   /* its address in the pool */
	int numbers[MEMORY_TIERS]; /* 0 until it is used with that tier */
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
	struct numbered_name *entry;

	if (fixed == MEMORY_UNKNOWN || (fixed >= 0 && fixed_types[fixed].tier == tier))
		return fixed;
	if (!types->numbers.entry_size)
		types->numbers = HASH_INIT(struct numbered_name, sizeof(uint64_t));
	name = names_add(&types->names, fixed < 0 ? name : fixed_types[fixed].name);
	entry = name ? hash_insert(&types->numbers, &(uint64_t){ (uintptr_t)name }) : NULL;
	if (!entry)
		return -ENOMEM;
	if (!entry->numbers[tier]) {
		if (vec_append(&types->added, (struct memory_type){ name, tier }))
			return -ENOMEM;
		entry->numbers[tier] = (int)memory_type_count(types) - 1;
	}
	return entry->numbers[tier];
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
