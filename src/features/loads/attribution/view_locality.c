#include "features/loads/attribution/view_attribution.h"

/* Where no sample's locality is known, local and remote are null and not 0. */
static void add_localities(struct doc_node *table, const struct amount amounts[LOCALITY_KINDS],
			   double whole)
{
	bool is_known = amounts[LOCALITY_LOCAL].samples || amounts[LOCALITY_REMOTE].samples;

	for (size_t kind = 0; kind < LOCALITY_KINDS; kind++) {
		bool has_value = is_known || kind == LOCALITY_UNKNOWN;

		doc_row(table, value_if(has_value, value_count(amounts[kind].samples)),
			value_if(has_value, value_share(amounts[kind].weight / whole)));
	}
}

static void add_type(struct doc_node *table, const struct locality *locality, size_t measurement,
		     uint32_t type)
{
	const struct locality_table *types = &locality->tables.items[measurement];
	const struct amount *amounts;
	struct amount all = { 0 };

	if (type >= types->types.count)
		return;
	amounts = types->types.items[type].amounts;
	for (size_t kind = 0; kind < LOCALITY_KINDS; kind++)
		amount_add(&all, amounts[kind]);
	if (!all.samples)
		return;
	doc_row(table, value_text(memory_type_name(&locality->recording->types, type)));
	add_localities(table, amounts, all.weight);
	doc_row(table, value_text(memory_type_tier_name(&locality->recording->types, type)));
}

static void add_types(struct doc_node *section, const struct locality *locality, size_t measurement,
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
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *table =
		doc_table(section, "locality",
			  is_shown ? "Local or remote to the sampling CPU's node" : NULL, columns);

	for (uint32_t type = 0; type < memory_type_count(&locality->recording->types); type++)
		if (type != MEMORY_UNKNOWN)
			add_type(table, locality, measurement, type);
	add_type(table, locality, measurement, MEMORY_UNKNOWN);
}

static void add_tier(struct doc_node *table, const struct locality_table *sums,
		     enum memory_tier tier)
{
	const struct tier_locality *row = &sums->tiers[tier];

	if (!row->all.samples)
		return;
	doc_row(table, tier == TIER_UNKNOWN ? value_missing("unknown")
					    : value_text(memory_tier_name(tier)));
	add_localities(table, row->by_socket, sums->all.weight);
	doc_row(table, value_count(row->all.samples),
		value_share(row->all.weight / sums->all.weight));
}

static void add_tiers(struct doc_node *section, const struct locality_table *sums, bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "tier", "Tier" },
		{ "local_samples" },
		{ "local_share", "local" },
		{ "remote_samples" },
		{ "remote_share", "remote" },
		{ "unknown_samples" },
		{ "unknown_share", "unknown" },
		{ "samples" },
		{ "share", "all" },
	};
	struct doc_node *table = doc_table(
		section, "tiers",
		is_shown ? "By tier, on the sampling CPU's socket or another" : NULL, columns);

	for (enum memory_tier tier = TIER_FAST; tier < MEMORY_TIERS; tier++)
		add_tier(table, sums, tier);
	add_tier(table, sums, TIER_UNKNOWN);
}

void view_locality(struct doc_node *section, const struct locality *locality, size_t measurement,
		   bool is_shown)
{
	add_types(section, locality, measurement, is_shown && locality->has_remote_in_socket);
	add_tiers(section, &locality->tables.items[measurement],
		  is_shown && locality->needs_samples);
}
