/* A saved memory map, and a file of overrides: the text is tried as both. */
#include "base/text.h"
#include "machine/map/memory_map.h"
#include "support/fuzz.h"

static void check_segments(const struct memory_map *map)
{
	vec_foreach(segment, &map->segments)
		if (memory_map_find(map, segment->start) != segment ||
		    memory_map_find(map, segment->end) != segment)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory_types types = { 0 };
	struct error err = { 0 };
	struct memory_map map;
	struct machine machine;

	machine_init(&machine);
	if (text_normalize(&machine.iomem, data, strnlen((const char *)data, size)))
		abort();
	if (!memory_map_build(&map, &types, &machine, NULL, &err))
		check_segments(&map);
	overrides_add_text(&machine.overrides, machine.iomem.data, &err);
	memory_map_free(&map);
	memory_types_free(&types);
	machine_free(&machine);
	return 0;
}
