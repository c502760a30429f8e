#include "features/loads/attribution/view_attribution.h"

static struct doc_node *begin_table(struct doc_node *section, const char *key, const char *title,
				    struct doc_column first)
{
	const struct doc_column columns[] = {
		first,
		{ "local_samples" },
		{ "local_share", "local" },
		{ "remote_samples" },
		{ "remote_share", "remote" },
		{ "unknown_samples" },
		{ "unknown_share", "unknown" },
	};

	return doc_table(section, key, title, columns);
}

/* Where no sample's locality is known, local and remote are null and not 0. */
static void begin_row(struct doc_node *table, struct value first, const struct locality_row *row,
		      double whole)
{
	const struct amount *amounts = row->by_kind;
	bool is_known = amounts[LOCALITY_LOCAL].samples || amounts[LOCALITY_REMOTE].samples;

	doc_row(table, first);
	for (size_t kind = 0; kind < LOCALITY_KINDS; kind++) {
		bool has_value = is_known || kind == LOCALITY_UNKNOWN;

		doc_row(table, value_if(has_value, value_count(amounts[kind].samples)),
			value_if(has_value, value_share(amounts[kind].weight / whole)));
	}
}

static void add_type(struct doc_node *table, const struct locality_table *sums,
		     const struct memory_types *types, uint32_t type)
{
	const struct locality_row *row =
		type < sums->types.count ? &sums->types.items[type].by_node : NULL;

	if (!row || !row->all.samples)
		return;
	begin_row(table, value_text(memory_type_name(types, type)), row, row->all.weight);
	doc_row(table, value_text(memory_type_tier_name(types, type)));
}

static void add_tier(struct doc_node *table, const struct locality_table *sums,
		     enum memory_tier tier, struct value name)
{
	const struct locality_row *row = &sums->tiers[tier];

	if (!row->all.samples)
		return;
	begin_row(table, name, row, sums->all.weight);
	doc_row(table, value_count(row->all.samples),
		value_share(row->all.weight / sums->all.weight));
}

void view_locality(struct doc_node *section, const struct locality *locality, size_t measurement,
		   bool is_shown)
{
	const struct locality_table *sums = &locality->tables.items[measurement];
	const struct memory_types *types = &locality->recording->types;
	bool shows_types = is_shown && locality->has_remote_in_socket;
	bool shows_tiers = is_shown && locality->needs_samples;
	struct doc_node *table;

	table = begin_table(section, "locality",
			    shows_types ? "Local or remote to the sampling CPU's node" : NULL,
			    (struct doc_column){ "type", "Memory type", DOC_SHRINKS });
	doc_columns(table, { "tier", NULL, DOC_CSV_LAST });
	for (uint32_t type = 0; type < sums->types.count; type++)
		if (type != MEMORY_UNKNOWN)
			add_type(table, sums, types, type);
	add_type(table, sums, types, MEMORY_UNKNOWN);

	table = begin_table(section, "tiers",
			    shows_tiers ? "By tier, on the sampling CPU's socket or another" : NULL,
			    (struct doc_column){ "tier", "Tier" });
	doc_columns(table, { "samples" }, { "share", "all" });
	for (enum memory_tier tier = TIER_FAST; tier < MEMORY_TIERS; tier++)
		add_tier(table, sums, tier, value_text(memory_tier_name(tier)));
	add_tier(table, sums, TIER_UNKNOWN, value_missing("unknown"));
}
