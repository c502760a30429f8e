/* Turns the words of a cell, as attribution.c wrote them, into labels. */
#include "features/loads/attribution/attribution_cells.h"

#include "model/locality.h"
#include "model/small_mappings.h"

/* A runtime that maps its heap in small equal pieces would fill a table with useless rows. */

static bool is_small(const struct mapping *mapping)
{
	return mapping->kind == MAPPING_ANONYMOUS &&
	       mapping_is_small(mapping->name, mapping->bytes);
}

/* A filter on the mapping asks for single ones, and by name they are one row already. */
static bool folds_small_mappings(const struct attribution_query *query)
{
	vec_foreach(filter, &query->filters)
		if (filter->key == KEY_MAPPING)
			return false;
	return !query->by_name && attribution_key_position(query, KEY_MAPPING) >= 0;
}

int attribution_count_small_mappings(struct attribution *attribution)
{
	struct attribution_cells *cells = attribution->cells;
	size_t word = 1;
	bool *is_counted;
	int ret = 0;

	if (!folds_small_mappings(attribution->query))
		return 0;
	for (size_t i = 0; cells->keys[i] != KEY_MAPPING; i++)
		word += key_words(cells->keys[i]);
	is_counted = calloc(cells->processes->mappings.count, sizeof(*is_counted));
	if (!is_counted)
		return -ENOMEM;
	for (size_t cell = 0; !ret && cell < cells->table.count; cell++) {
		uint64_t index = ((const uint64_t *)dense_hash_at(&cells->table, cell))[word];
		size_t *count;

		if (index & FRAME_WORD || is_counted[index] ||
		    !is_small(cells->processes->mappings.items[index]))
			continue;
		is_counted[index] = true;
		count = hash_number(&cells->small_sizes,
				    &cells->processes->mappings.items[index]->bytes,
				    sizeof(uint64_t));
		if (count)
			++*count;
		ret = count ? 0 : -ENOMEM;
	}
	free(is_counted);
	return ret;
}

static uint64_t number_or_none(uint64_t word)
{
	return (uint32_t)word == UINT32_MAX ? NO_NUMBER : (uint32_t)word;
}

static const char *keep(struct attribution *attribution, const char *name)
{
	const char *kept = names_add(&attribution->names, name ? name : UNKNOWN_NAME);

	attribution->cells->failed |= !kept;
	return kept;
}

static struct label named(struct attribution *attribution, const char *name)
{
	return (struct label){ keep(attribution, name), NO_NUMBER };
}

static struct label label_region(struct attribution *attribution, uint64_t word)
{
	const struct memory_map *map = &attribution->recording->maps.items[word >> 32]->map;
	int range = (int32_t)word;
	struct buffer path = { 0 };
	const char *name;

	if (range == IOMEM_NONE)
		return named(attribution, memory_type_name(map->types, MEMORY_UNKNOWN));
	memory_map_path(map, range, &path);
	name = keep(attribution, buffer_string(&path));
	attribution->cells->failed |= path.failed;
	buffer_free(&path);
	return (struct label){ name, map->iomem.ranges.items[range].start };
}

static struct label label_mapping(struct attribution *attribution, uint64_t word)
{
	const struct attribution_cells *cells = attribution->cells;
	const struct mapping *mapping = cells->processes->kernel.mapping;

	if (word & FRAME_WORD) {
		const char *path = data_names_cached_file(&cells->data, word & ~FRAME_WORD);

		return named(attribution, path ? path : mapping->name);
	}
	mapping = cells->processes->mappings.items[word];
	if (is_small(mapping) &&
	    hash_number_of(&cells->small_sizes, &mapping->bytes) >= MANY_SMALL_MAPPINGS)
		return named(attribution, RESIDENCY_OTHER_MAPPINGS);
	if (mapping->kind != MAPPING_ANONYMOUS && !mapping->is_shared_memory)
		return named(attribution, mapping->name);
	return (struct label){ keep(attribution, mapping->name), mapping->start, mapping->bytes };
}

static struct label label_data(struct attribution *attribution, enum attribution_key key,
			       const uint64_t *words)
{
	struct attribution_cells *cells = attribution->cells;
	struct data_name data = { 0 };

	if (data_names_get(&cells->data, (struct data_location){ words[0], words[1] }, &data))
		cells->failed = true;
	if (key != KEY_DATA && data.kind == DATA_MAPPING)
		return named(attribution, key == KEY_VARIABLE ? "[none]" : UNKNOWN_NAME);
	return (struct label){ keep(attribution, data.name),
			       key == KEY_DATA ? data.kind : NO_NUMBER,
			       data.file ? (uintptr_t)keep(attribution, data.file) : 0 };
}

static struct label label_symbol(struct attribution *attribution, const uint64_t *words)
{
	struct code_location location = { (const struct code *)(uintptr_t)words[0], words[1] };
	const char *name =
		symbolizer_name(&attribution->cells->symbolizer, location, &attribution->names);

	attribution->cells->failed |= !name;
	return (struct label){ name, NO_NUMBER };
}

static struct label label_key(struct attribution *attribution, enum attribution_key key,
			      uint32_t type, const uint64_t *words)
{
	static const char *const localities[LOCALITY_KINDS] = { "local", "remote" };
	const struct memory_types *types = &attribution->recording->types;
	struct attribution_cells *cells = attribution->cells;

	switch (key) {
	case KEY_REGION:
		return label_region(attribution, *words);
	case KEY_TIER:
		return named(attribution, memory_tier_name((enum memory_tier)words[0]));
	case KEY_NODE:
	case KEY_CPU:
		return (struct label){ .number = number_or_none(*words) };
	case KEY_LOCALITY:
		return named(attribution, localities[*words]);
	case KEY_PROCESS:
	case KEY_THREAD:
		return (struct label){ keep(attribution, (const char *)(uintptr_t)words[1]),
				       number_or_none(words[0]), words[0] >> 32 };
	case KEY_CGROUP:
		return named(attribution,
			     *words ? processes_cgroup(cells->processes, *words) : NULL);
	case KEY_MAPPING:
		return label_mapping(attribution, *words);
	case KEY_DSO:
		return named(attribution, cells->processes->mappings.items[*words]->name);
	case KEY_VARIABLE:
	case KEY_ALLOCATOR:
	case KEY_DATA:
		return label_data(attribution, key, words);
	case KEY_SYMBOL:
		return label_symbol(attribution, words);
	case KEY_PAGE:
		return (struct label){ .number = *words, .extra = cells->page_size };
	case KEY_TIME:
		if (*words == NO_NUMBER)
			return (struct label){ .number = NO_NUMBER };
		return (struct label){ .number = attribution->time_origin + *words -
						 *words % attribution->time_step };
	default:
		return (struct label){ keep(attribution, memory_type_name(types, type)), type };
	}
}

int attribution_label_cell(struct attribution *attribution, const uint64_t *words,
			   struct label *labels)
{
	const struct attribution_cells *cells = attribution->cells;
	uint32_t type = (uint32_t)*words++;

	for (size_t i = 0; i < cells->key_count; words += key_words(cells->keys[i++]))
		labels[i] = label_key(attribution, cells->keys[i], type, words);
	return cells->failed ? -ENOMEM : 0;
}
