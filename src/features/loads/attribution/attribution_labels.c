/* Turns the words of a cell, as attribution.c wrote them, into labels. */
#include "features/loads/attribution/attribution_cells.h"

#include "model/locality.h"

static uint64_t number_or_none(uint64_t word)
{
	return (uint32_t)word == UINT32_MAX ? NO_NUMBER : (uint32_t)word;
}

static struct label named(struct attribution *attribution, const char *name)
{
	return (struct label){ names_add(&attribution->names, name ? name : UNKNOWN_NAME),
			       NO_NUMBER };
}

static struct label label_region(struct attribution *attribution, uint64_t word)
{
	const struct memory_map *map = &attribution->recording->maps.items[word >> 32]->map;
	int range = map->segments.items[(uint32_t)word].range;
	struct label label = { .number = NO_NUMBER };
	struct buffer path = { 0 };

	if (range == IOMEM_NONE)
		return named(attribution, memory_type_name(map->types, MEMORY_UNKNOWN));
	memory_map_path(map, range, &path);
	if (!path.failed)
		label = named(attribution, buffer_string(&path));
	label.number = map->iomem.ranges.items[range].start;
	buffer_free(&path);
	return label;
}

static struct label label_task(struct attribution *attribution, const uint64_t *words)
{
	struct label label = named(attribution, (const char *)(uintptr_t)words[1]);

	label.number = number_or_none(words[0]);
	label.extra = words[0] >> 32;
	return label;
}

static struct label label_mapping(struct attribution *attribution, uint64_t index, bool with_range)
{
	const struct mapping *mapping = attribution->cells->processes->mappings.items[index];
	struct label label = named(attribution, mapping->name);

	if (with_range && (mapping->kind == MAPPING_ANONYMOUS || mapping->is_shared_memory)) {
		label.number = mapping->start;
		label.extra = mapping->bytes;
	}
	return label;
}

static struct label label_with_name(struct attribution *attribution, enum attribution_key key,
				    uint32_t type, const uint64_t *words)
{
	static const char *const localities[LOCALITY_KINDS] = { "local", "remote" };
	struct attribution_cells *cells = attribution->cells;
	struct code_location location;

	switch (key) {
	case KEY_REGION:
		return label_region(attribution, *words);
	case KEY_LOCALITY:
		return named(attribution, localities[*words]);
	case KEY_PROCESS:
	case KEY_THREAD:
		return label_task(attribution, words);
	case KEY_CGROUP:
		return named(attribution,
			     *words ? processes_cgroup(cells->processes, *words) : NULL);
	case KEY_MAPPING:
	case KEY_DSO:
		return label_mapping(attribution, *words, key == KEY_MAPPING);
	case KEY_SYMBOL:
		location = (struct code_location){ (const struct code *)(uintptr_t)words[0],
						   words[1] };
		return (struct label){ symbolizer_name(&cells->symbolizer, location,
						       &attribution->names),
				       NO_NUMBER };
	default:
		return (struct label){ names_add(&attribution->names,
						 memory_type_name(&attribution->recording->types,
								  type)),
				       type };
	}
}

static int label_key(struct attribution *attribution, enum attribution_key key, uint32_t type,
		     const uint64_t *words, struct label *label)
{
	switch (key) {
	case KEY_NODE:
	case KEY_CPU:
		*label = (struct label){ .number = number_or_none(*words) };
		return 0;
	case KEY_PAGE:
		*label = (struct label){ .number = *words, .extra = attribution->cells->page_size };
		return 0;
	case KEY_TIME:
		*label = (struct label){ .number = *words };
		if (*words != NO_NUMBER)
			label->number += attribution->time_origin - *words % attribution->time_step;
		return 0;
	default:
		*label = label_with_name(attribution, key, type, words);
		return label->name ? 0 : -ENOMEM;
	}
}

int attribution_label_cell(struct attribution *attribution, const uint64_t *words,
			   struct label *labels)
{
	const struct attribution_cells *cells = attribution->cells;
	uint32_t type = (uint32_t)*words++;
	int ret = 0;

	for (size_t i = 0; !ret && i < cells->key_count; words += key_words(cells->keys[i++]))
		ret = label_key(attribution, cells->keys[i], type, words, &labels[i]);
	return ret;
}
