#include "features/usage/residency_rows.h"

struct resident_type *resident_types_add(struct resident_types *types, uint32_t type)
{
	size_t at = types->count;

	while (at && memory_type_compare(types->items[at - 1].type, type) >= 0)
		at--;
	if (at < types->count && types->items[at].type == type)
		return &types->items[at];
	return vec_insert(types, at, &(struct resident_type){ .type = type }, 1)
		       ? NULL
		       : &types->items[at];
}

static int add_resident(struct resident_types *types, uint32_t type, uint64_t bytes)
{
	struct resident_type *line;

	if (!bytes)
		return 0;
	line = resident_types_add(types, type);
	if (!line)
		return -ENOMEM;
	line->bytes = add_saturating(line->bytes, bytes);
	return 0;
}

static int add_resident_types(struct resident_types *types, const struct residency *residency)
{
	vec_foreach(range, &residency->ranges)
		if (add_resident(types, range->type, range->bytes))
			return -ENOMEM;
	vec_foreach(charge, &residency->charges)
		if (add_resident(types, charge->type, residency_charge_unmapped(charge)))
			return -ENOMEM;
	return 0;
}

int resident_types_list(struct resident_types *types, const struct memory_map *map,
			const struct residency *residency)
{
	vec_foreach(segment, &map->segments)
		if (segment->class.is_memory && !resident_types_add(types, segment->class.type))
			return -ENOMEM;
	vec_foreach(line, types)
		line->installed_bytes = memory_map_capacity(map, line->type);
	return add_resident_types(types, residency);
}

static bool is_same_kind(const struct residency_range *a, const struct residency_range *b)
{
	return a->type == b->type && a->mode == b->mode && a->node == b->node;
}

static int add_mapping(struct residency_rows *rows, const struct residency_process *process,
		       const struct residency_mapping *mapping)
{
	size_t first = rows->mappings.count;

	residency_foreach_amount(amount, rows->residency, mapping) {
		const struct residency_range *range = residency_range(rows->residency, amount);
		struct resident_mapping *row;
		size_t at = first;

		while (at < rows->mappings.count &&
		       !is_same_kind(rows->mappings.items[at].range, range))
			at++;
		if (vec_extend(&rows->mappings, at + 1))
			return -ENOMEM;
		row = &rows->mappings.items[at];
		*row = (struct resident_mapping){
			process, mapping, range, add_saturating(row->bytes, amount->bytes),
			add_saturating(row->counted_bytes, amount->total_bytes)
		};
	}
	return 0;
}

static int add_process(struct residency_rows *rows, const struct residency_process *process)
{
	struct resident_process row = { process, residency_process_bytes(rows->residency, process,
									 RESIDENCY_ANY_TYPE) };

	residency_foreach_mapping(mapping, rows->residency, process) {
		row.swapped_bytes = add_saturating(row.swapped_bytes, mapping->swapped_bytes);
		if (add_mapping(rows, process, mapping))
			return -ENOMEM;
	}
	return vec_append(&rows->processes, row);
}

static int compare_processes(const void *first, const void *second)
{
	const struct resident_process *a = first, *b = second;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->process, b->process);
}

static int compare_mappings(const void *first, const void *second)
{
	const struct resident_mapping *a = first, *b = second;

	if (a->bytes != b->bytes)
		return COMPARE(b->bytes, a->bytes);
	return a->mapping != b->mapping ? COMPARE(a->mapping, b->mapping)
					: COMPARE(a->range, b->range);
}

int residency_rows_build(struct residency_rows *rows, const struct residency *residency)
{
	int ret;

	*rows = (struct residency_rows){ .residency = residency };
	ret = add_resident_types(&rows->types, residency);
	vec_foreach(process, &residency->processes)
		if (!ret)
			ret = add_process(rows, process);
	vec_sort(&rows->processes, compare_processes);
	vec_sort(&rows->mappings, compare_mappings);
	return ret;
}

void residency_rows_free(struct residency_rows *rows)
{
	vec_free(&rows->types);
	vec_free(&rows->processes);
	vec_free(&rows->mappings);
}
