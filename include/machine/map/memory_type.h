/* The kinds of memory that figures are binned by. */
#pragma once

#include "base/names.h"
#include "base/vec.h"

/* Types are numbered from 0. Those that a map or the user names come after these. */
enum {
	MEMORY_RAM,
	MEMORY_PERSISTENT,
	MEMORY_CXL,
	MEMORY_SOFT_RESERVED,
	MEMORY_UNKNOWN, /* "N/A" */
	MEMORY_FIXED_TYPES,
};

/* How a device's memory is used. */
enum memory_mode {
	MEMORY_MODE_NONE,
	MEMORY_MODE_KMEM, /* handed out by the kernel like any RAM */
	MEMORY_MODE_FSDAX,
	MEMORY_MODE_DEVDAX,
	MEMORY_MODE_SECTOR,
	MEMORY_MODE_RAW,
	MEMORY_MODE_METADATA, /* the start of a devdax namespace: its label and struct pages */
};

/* All maps of one recording share this, so a type keeps its number. It may start zeroed. */
struct memory_types {
	VEC(const char *) added;
	struct names names;
	struct hash numbers;
};

/* The number for @name, new if need be, or -ENOMEM. The fixed names match in any case. */
int memory_type_add(struct memory_types *types, const char *name);
const char *memory_type_name(const struct memory_types *types, uint32_t type);
void memory_types_free(struct memory_types *types);

static inline size_t memory_type_count(const struct memory_types *types)
{
	return MEMORY_FIXED_TYPES + types->added.count;
}

/* The order of rows in a table: by number, with N/A last. */
static inline int memory_type_compare(uint32_t a, uint32_t b)
{
	return COMPARE(a == MEMORY_UNKNOWN ? UINT32_MAX : a, b == MEMORY_UNKNOWN ? UINT32_MAX : b);
}

/* NULL for MEMORY_MODE_NONE. */
const char *memory_mode_name(enum memory_mode mode);
