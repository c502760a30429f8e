#include "features/loads/attribution/view_attribution.h"

static void add_type(struct doc_node *table, const struct locality *locality, size_t measurement,
		     uint32_t type)
{
	const struct locality_table *types = &locality->tables.items[measurement];
	const struct amount *amounts;
	struct amount all = { 0 };
	bool is_known;

	if (type >= types->types.count)
		return;
	amounts = types->types.items[type].amounts;
	for (size_t kind = 0; kind < LOCALITY_KINDS; kind++)
		amount_add(&all, amounts[kind]);
	if (!all.samples)
		return;
	is_known = all.samples > amounts[LOCALITY_UNKNOWN].samples;
	doc_row(table, value_text(memory_type_name(&locality->recording->types, type)));
	for (size_t kind = 0; kind < LOCALITY_KINDS; kind++)
		doc_row(table,
			value_if(is_known || kind == LOCALITY_UNKNOWN,
				 value_count(amounts[kind].samples)),
			value_if(is_known || kind == LOCALITY_UNKNOWN,
				 value_share(amounts[kind].weight / all.weight)));
}

void view_locality(struct doc_node *section, const struct locality *locality, size_t measurement,
		   bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "type", "Memory type", DOC_SHRINKS },
		{ "local_samples" },
		{ "local_share", "local" },
		{ "remote_samples" },
		{ "remote_share", "remote" },
		{ "unknown_samples" },
		{ "unknown_share", "unknown" },
	};
	struct doc_node *table = doc_table(section, "locality",
					   is_shown ? "Local or remote to the sampling CPU" : NULL,
					   columns, ARRAY_SIZE(columns));

	for (uint32_t type = 0; type < memory_type_count(&locality->recording->types); type++)
		if (type != MEMORY_UNKNOWN)
			add_type(table, locality, measurement, type);
	add_type(table, locality, measurement, MEMORY_UNKNOWN);
}
