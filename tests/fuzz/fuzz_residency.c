/* Decodes a RESIDENCY payload, draws it, and checks that saving it again keeps its total. */
#include <stdlib.h>

#include "features/usage/view_residency.h"
#include "output/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void draw(const struct residency *residency, const struct memory_types *types)
{
	struct residency_rows rows;
	struct buffer out = { 0 };
	struct doc doc;

	if (residency_rows_build(&rows, residency))
		abort();
	view_residency(doc_init(&doc, "", ""), &(struct residency_view){ &rows, types, 20 });
	residency_caveats(residency, &doc.notes);
	render_json(&doc, &out);
	buffer_free(&out);
	doc_free(&doc);
	residency_rows_free(&rows);
}

static void save_again(const struct residency *residency, const struct memory_map *map)
{
	struct residency again = { 0 };
	struct buffer data = { 0 };

	residency_encode(residency, SIZE_MAX, &data);
	if (residency_decode(&again, data.data, data.size, 0, map) ||
	    residency_bytes(&again, RESIDENCY_ANY_TYPE) !=
		    residency_bytes(residency, RESIDENCY_ANY_TYPE))
		abort();
	residency_free(&again);
	buffer_free(&data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct residency residency = { 0 };
	struct memory_types types = { 0 };
	struct machine machine;
	struct memory_map map;

	machine_init(&machine);
	buffer_add_string(&machine.iomem, "00001000-3fffffff : System RAM\n"
					  "100000000-15fffffff : Persistent Memory\n");
	if (memory_map_build(&map, &types, &machine, NULL, &(struct error){ 0 }))
		abort();
	if (!residency_decode(&residency, data, size, 0, &map)) {
		draw(&residency, &types);
		save_again(&residency, &map);
	}
	residency_free(&residency);
	memory_map_free(&map);
	memory_types_free(&types);
	machine_free(&machine);
	return 0;
}
