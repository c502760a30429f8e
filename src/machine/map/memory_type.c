#include "machine/map/memory_type.h"

#include <strings.h>

static const char *const fixed_names[MEMORY_FIXED_TYPES] = {
	[MEMORY_RAM] = "System RAM", [MEMORY_PERSISTENT] = "Persistent Memory",
	[MEMORY_CXL] = "CXL",	     [MEMORY_SOFT_RESERVED] = "Soft Reserved",
	[MEMORY_UNKNOWN] = "N/A",
};

struct numbered_name {
	uint64_t name; /* its address in the pool */
	int number;
};

int memory_type_add(struct memory_types *types, const char *name)
{
	struct numbered_name *entry;

	for (int type = 0; type < MEMORY_FIXED_TYPES; type++)
		if (strcasecmp(name, fixed_names[type]) == 0)
			return type;
	if (!types->numbers.entry_size)
		types->numbers = HASH_INIT(struct numbered_name, sizeof(uint64_t));
	name = names_add(&types->names, name);
	entry = name ? hash_insert(&types->numbers, &(uint64_t){ (uintptr_t)name }) : NULL;
	if (!entry)
		return -ENOMEM;
	if (!entry->number) {
		if (vec_append(&types->added, name))
			return -ENOMEM;
		entry->number = (int)memory_type_count(types) - 1;
	}
	return entry->number;
}

const char *memory_type_name(const struct memory_types *types, uint32_t type)
{
	return type < MEMORY_FIXED_TYPES ? fixed_names[type]
					 : types->added.items[type - MEMORY_FIXED_TYPES];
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
