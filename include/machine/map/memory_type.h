/* The kinds of memory that figures are binned by. */
#pragma once

#include "base/names.h"
#include "base/vec.h"
#include "machine/memory_tier.h"

/*
 * Types are numbered from 0. Those that a map or the user names come after these. A type has one
 * tier, so a name that covers memory of two tiers is two types.
 */
enum {
	MEMORY_RAM,
	MEMORY_PERSISTENT,
	MEMORY_CXL,
	MEMORY_SOFT_RESERVED, /* of which nothing else is known */
	MEMORY_UNKNOWN,	      /* "N/A" */
	MEMORY_RAM_SLOW,
	MEMORY_RAM_FAST,
	MEMORY_KMEM, /* from the kmem driver, of an unknown medium */
	MEMORY_GPU,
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

struct memory_type {
	const char *name;
	enum memory_tier tier;
};

/* All maps of one recording share this, so a type keeps its number. It may start zeroed. */
struct memory_types {
	VEC(struct memory_type) added;
	struct names names;
	struct hash numbers;
};

/* The type's number, new if need be, or -ENOMEM. The fixed names match in any case. */
int memory_type_add(struct memory_types *types, const char *name, enum memory_tier tier);
enum memory_tier memory_type_tier(const struct memory_types *types, uint32_t type);
const char *memory_type_name(const struct memory_types *types, uint32_t type);
void memory_types_free(struct memory_types *types);

/* The tier of a fixed type's name or a well-known one, such as "DDR5"; else TIER_UNKNOWN. */
enum memory_tier memory_type_implied_tier(const char *name);

/* NULL for a type with no tier. */
static inline const char *memory_type_tier_name(const struct memory_types *types, uint32_t type)
{
	return memory_tier_name(memory_type_tier(types, type));
}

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

/* memory_type_compare() for qsort(): of types, or of structs that begin with one. */
int compare_memory_types(const void *a, const void *b);
