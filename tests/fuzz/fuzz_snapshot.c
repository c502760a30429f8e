/* The machine's snapshot, from its JSON to the map. */
#include "features/inspect/view_map.h"
#include "machine/map/memory_map.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory_types types = { 0 };
	struct memory_map map = { 0 };
	struct error err = { 0 };
	struct machine machine;
	struct doc doc;

	if (!machine_decode(&machine, data, size) &&
	    !memory_map_build(&map, &types, &machine, NULL, &err)) {
		view_map(doc_init(&doc, "", "regions"), &map, &(uint64_t){ 4096 }, 1, false);
		doc_free(&doc);
	}
	memory_map_free(&map);
	memory_types_free(&types);
	machine_free(&machine);
	return 0;
}
