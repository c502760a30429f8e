/* A residency snapshot as the rows of tables: by type, by process and by mapping. */
#pragma once

#include "recording/payloads/residency.h"

/* One type's line in a table that sets a machine beside a target. */
struct resident_type {
	uint32_t type;
	uint64_t installed_bytes;
	uint64_t bytes;
};

struct resident_types {
	struct resident_type *items;
	size_t count;
	size_t capacity;
};

struct resident_process {
	const struct residency_process *process;
	uint64_t bytes;
	uint64_t swapped_bytes;
};

/* The part of a mapping that is of one type and mode, on one node. */
struct resident_mapping {
	const struct residency_process *process;
	const struct residency_mapping *mapping;
	const struct residency_range *range; /* one of those that it is in */
	uint64_t bytes;
	uint64_t counted_bytes; /* less frames that another row has: adds up to the target's */
};

/* They point into the snapshot. */
struct residency_rows {
	const struct residency *residency;
	struct resident_types types;		/* with anything resident; no installed bytes */
	VEC(struct resident_process) processes; /* by falling size, like the next */
	VEC(struct resident_mapping) mappings;
};

/* The caller calls residency_rows_free() even on failure. */
int residency_rows_build(struct residency_rows *rows, const struct residency *residency);
void residency_rows_free(struct residency_rows *rows);

/* The types that are installed or resident, in the order of a table. */
int resident_types_list(struct resident_types *types, const struct memory_map *map,
			const struct residency *residency);
/* The line for @type, which is made, in its place, if need be; NULL if out of memory. */
struct resident_type *resident_types_add(struct resident_types *types, uint32_t type);
