#include "features/usage/view_usage.h"

#include "base/units.h"

#define BRIEF_NODE_ROWS 6

static const char *const use_titles[CAPACITY_USES] = {
	[CAPACITY_ONLINE] = "Online as RAM",
	[CAPACITY_OFFLINE] = "Offline",
	[CAPACITY_FSDAX] = "fsdax",
	[CAPACITY_DEVDAX] = "devdax",
	[CAPACITY_BLOCK] = "Sector or raw",
	[CAPACITY_METADATA] = "Lost to metadata",
	[CAPACITY_ALIGNMENT] = "Lost to alignment",
	[CAPACITY_UNASSIGNED] = "Unassigned",
};

/* For programs. */
static void add_bytes_column(struct doc_node *table, const char *name)
{
	doc_columns(table, { doc_format(table, "%s_bytes", name) });
}

void view_counter_columns(struct doc_node *table)
{
	for (enum memory_stat stat = MEMSTAT_ANONYMOUS; stat <= MEMSTAT_UNEVICTABLE; stat++)
		add_bytes_column(table, memory_stat_name(stat));
	add_bytes_column(table, "kernel");
	add_bytes_column(table, "other");
}

void view_counter_cells(struct doc_node *table, const struct memory_counters *counters, bool known)
{
	for (enum memory_stat stat = MEMSTAT_ANONYMOUS; stat <= MEMSTAT_UNEVICTABLE; stat++)
		doc_row(table, value_if(known, value_bytes(counters->bytes[stat])));
	doc_row(table, value_if(known, value_bytes(memory_counters_kernel(counters))),
		value_if(known, value_bytes(memory_counters_other(counters))));
}

static const char *type_name(const struct usage *usage, uint32_t type)
{
	return memory_type_name(usage->map->types, type);
}

static struct value tier_of(const struct usage *usage, uint32_t type)
{
	return value_text(memory_type_tier_name(usage->map->types, type));
}

static struct type_capacity capacity_of(const struct usage *usage, uint32_t type)
{
	vec_foreach(known, &usage->capacity.types)
		if (known->type == type)
			return *known;
	return (struct type_capacity){ .type = type };
}

/* Online, but never given to the page allocator: struct pages, the kernel's image, kdump. */
static uint64_t reserved_bytes(const struct type_capacity *type)
{
	uint64_t online = type->uses[CAPACITY_ONLINE];

	return excess_over(online, type->counters.bytes[MEMSTAT_TOTAL]);
}

static void add_type_row(struct doc_node *table, const struct usage *usage,
			 const struct resident_type *line)
{
	const struct residency *residency = &usage->residency;
	const struct type_capacity type = capacity_of(usage, line->type);
	uint64_t all = residency_bytes(residency, RESIDENCY_ANY_TYPE);
	bool counted = type.has_counters, installed = type.installed;

	doc_row(table, value_text(type_name(usage, line->type)), tier_of(usage, line->type),
		value_if(installed, value_bytes(type.installed)),
		value_if(installed, value_bytes(type.uses[CAPACITY_ONLINE])),
		value_if(counted, value_bytes(memory_counters_used(&type.counters))),
		value_if(counted, value_bytes(type.counters.bytes[MEMSTAT_FREE])),
		value_if(usage->target_kind, value_bytes(line->bytes)),
		value_share((double)line->bytes / (double)all),
		value_if(usage->target_kind,
			 value_bytes(residency_mapped_bytes(residency, line->type))),
		value_if(residency->charges.count,
			 value_bytes(residency_unmapped_bytes(residency, line->type))),
		value_if(counted, value_bytes(reserved_bytes(&type))));
	view_counter_cells(table, &type.counters, counted);
	for (enum capacity_use use = CAPACITY_OFFLINE; use < CAPACITY_USES; use++)
		doc_row(table, value_if(installed, value_bytes(type.uses[use])));
}

static void add_types(struct doc_node *root, const struct usage *usage)
{
	static const struct doc_column columns[] = {
		{ "type", "Type", DOC_SHRINKS },
		{ "tier", "Tier", DOC_CSV_LAST },
		{ "installed_bytes", "Installed" },
		{ "online_bytes", "Online", DOC_SPARE },
		{ "used_bytes", "Used" },
		{ "free_bytes", "Free" },
		{ "resident_bytes", "Resident", DOC_OPTIONAL },
		{ "resident_share", "Share", DOC_OPTIONAL | DOC_SPARE },
		{ "mapped_bytes" },
		{ "unmapped_cache_bytes" },
		{ "reserved_bytes" },
	};
	struct doc_node *table =
		doc_table(root, "types", usage->history.taken ? NULL : "Memory by type", columns);

	view_counter_columns(table);
	for (enum capacity_use use = CAPACITY_OFFLINE; use < CAPACITY_USES; use++)
		add_bytes_column(table, capacity_use_name(use));
	vec_foreach(line, &usage->types)
		add_type_row(table, usage, line);
}

/* For people, the many figures of a type read better down a column. */
static struct doc_node *begin_breakdown(struct doc_node *root, const struct usage *usage,
					const char *title)
{
	struct doc_node *table =
		doc_table_of(root, NULL, "", &(struct doc_column){ NULL, title }, 1);

	vec_foreach(type, &usage->capacity.types)
		doc_columns(table, { NULL, type_name(usage, type->type), DOC_OPTIONAL });
	return table;
}

static struct value ram_value(const struct type_capacity *type, uint64_t bytes)
{
	return value_if(type->has_counters && type->uses[CAPACITY_ONLINE], value_bytes(bytes));
}

static void add_stats(struct doc_node *table, const struct capacity *capacity,
		      enum memory_stat first, enum memory_stat last, unsigned int depth)
{
	for (enum memory_stat stat = first; stat <= last; stat++) {
		doc_row(table, value_text(memory_stat_title(stat)));
		vec_foreach(type, &capacity->types)
			doc_row(table, ram_value(type, type->counters.bytes[stat]));
		doc_indent(table, depth);
	}
}

static void add_sum(struct doc_node *table, const struct capacity *capacity, const char *title,
		    uint64_t (*sum)(const struct memory_counters *counters), unsigned int depth)
{
	doc_row(table, value_text(title));
	vec_foreach(type, &capacity->types)
		doc_row(table, ram_value(type, sum(&type->counters)));
	doc_indent(table, depth);
}

static void add_online_breakdown(struct doc_node *root, const struct usage *usage)
{
	const struct capacity *capacity = &usage->capacity;
	struct doc_node *table;
	bool any = false;

	vec_foreach(type, &capacity->types)
		any |= type->has_counters && type->uses[CAPACITY_ONLINE];
	if (!any)
		return;
	table = begin_breakdown(root, usage, "Online memory");
	add_sum(table, capacity, "Used", memory_counters_used, 0);
	add_stats(table, capacity, MEMSTAT_ANONYMOUS, MEMSTAT_HUGETLB, 1);
	add_sum(table, capacity, "Kernel", memory_counters_kernel, 1);
	add_stats(table, capacity, MEMSTAT_SLAB_RECLAIMABLE, MEMSTAT_KERNEL_STACKS, 2);
	add_sum(table, capacity, "Other", memory_counters_other, 1);
	add_stats(table, capacity, MEMSTAT_FREE, MEMSTAT_FREE, 0);
	doc_row(table, value_text("Reserved by the kernel"));
	vec_foreach(type, &capacity->types)
		doc_row(table, ram_value(type, reserved_bytes(type)));
}

/* The kernel counts these for the whole machine, and not by node. */
static void add_holders(struct doc_node *root, const struct memory_stats *stats)
{
	const uint64_t *bytes = stats->machine.bytes;
	bool any = stats->dying_cgroups > 0;
	struct doc_node *section;

	for (enum memory_stat stat = MEMSTAT_FIRST_HOLDER; stat < MEMSTATS; stat++)
		any |= bytes[stat] > 0;
	section = doc_section(root, "holders", any ? "Within Kernel and Other" : NULL);
	for (enum memory_stat stat = MEMSTAT_FIRST_HOLDER; stat < MEMSTATS; stat++)
		doc_field(section, doc_format(section, "%s_bytes", memory_stat_name(stat)),
			  bytes[stat] ? memory_stat_title(stat) : NULL,
			  value_if(stats->machine.known_holders >> stat & 1,
				   value_bytes(bytes[stat])));
	doc_field(section, "dying_cgroups", stats->dying_cgroups > 0 ? "Dying cgroups" : NULL,
		  value_if(stats->dying_cgroups >= 0, value_count((uint64_t)stats->dying_cgroups)));
}

static bool is_used_by_any(const struct capacity *capacity, enum capacity_use use)
{
	vec_foreach(type, &capacity->types)
		if (type->uses[use])
			return true;
	return false;
}

static void add_installed_breakdown(struct doc_node *root, const struct usage *usage)
{
	struct doc_node *table;
	bool all_online = true;

	vec_foreach(type, &usage->capacity.types)
		all_online &= type->uses[CAPACITY_ONLINE] == type->installed;
	if (all_online)
		return;
	table = begin_breakdown(root, usage, "Installed memory");
	for (enum capacity_use use = 0; use < CAPACITY_USES; use++) {
		if (!is_used_by_any(&usage->capacity, use))
			continue;
		doc_row(table, value_text(use_titles[use]));
		vec_foreach(type, &usage->capacity.types)
			doc_row(table, value_bytes(type->uses[use]));
	}
}

static bool types_share_a_node(const struct capacity *capacity)
{
	vec_foreach(type, &capacity->types)
		if (!type->has_counters)
			return true;
	return false;
}

static void add_nodes(struct doc_node *root, const struct usage *usage)
{
	static const struct doc_column columns[] = {
		{ "node", "Node" },
		{ "type", "Type", DOC_SHRINKS },
		{ "tier", "Tier", DOC_CSV_LAST },
		{ "total_bytes", "Total" },
		{ "used_bytes", "Used" },
		{ "free_bytes", "Free" },
		{ NULL, "Kernel" },
	};
	const struct memory_stats *stats = &usage->capacity.stats;
	bool is_telling = stats->nodes.count > 1 || types_share_a_node(&usage->capacity);
	struct doc_node *table = doc_table(root, "nodes", is_telling ? "By node" : NULL, columns);

	doc_brief_rows(table, BRIEF_NODE_ROWS);
	view_counter_columns(table);
	vec_foreach(node, &stats->nodes) {
		uint32_t type = capacity_node_type(usage->map, node->node);

		if (!node->bytes[MEMSTAT_TOTAL])
			continue;
		doc_row(table, value_id(node->node),
			value_if(type != MEMORY_UNKNOWN, value_text(type_name(usage, type))),
			value_text(memory_tier_name(
				type == MEMORY_UNKNOWN
					? memory_map_node_tier(usage->map, node->node)
					: memory_type_tier(usage->map->types, type))),
			value_bytes(node->bytes[MEMSTAT_TOTAL]),
			value_bytes(memory_counters_used(node)),
			value_bytes(node->bytes[MEMSTAT_FREE]),
			value_bytes(memory_counters_kernel(node)));
		view_counter_cells(table, node, true);
	}
}

static void add_filesystems(struct doc_node *root, const struct usage *usage)
{
	static const struct doc_column columns[] = {
		{ "path", "Mounted on", DOC_SHRINKS },
		{ "device", "Device", DOC_SPARE },
		{ "type" },
		{ "tier", NULL, DOC_CSV_LAST },
		{ "dax", "DAX" },
		{ "size_bytes", "Size" },
		{ "used_bytes", "Used" },
		{ "available_bytes", "Available" },
	};
	struct doc_node *table =
		doc_table(root, "filesystems", "Filesystems on persistent memory", columns);

	vec_foreach(filesystem, &usage->capacity.filesystems)
		doc_row(table, value_text(filesystem->path), value_text(filesystem->device),
			value_text(type_name(usage, filesystem->type)),
			tier_of(usage, filesystem->type), value_bool(filesystem->is_dax),
			value_bytes(filesystem->size), value_bytes(filesystem->used),
			value_bytes(filesystem->available));
}

static void add_caveats(struct notes *notes, const struct usage *usage)
{
	vec_foreach(type, &usage->capacity.types)
		if (!type->has_counters)
			notes_add(
				notes, NOTE_WARNING, "used_bytes_unknown",
				"Used and free bytes of %s are unknown: the kernel counts by node, and it shares a node with another type.",
				type_name(usage, type->type));
	if (!usage->history.taken && (is_used_by_any(&usage->capacity, CAPACITY_FSDAX) ||
				      is_used_by_any(&usage->capacity, CAPACITY_DEVDAX)))
		notes_add(
			notes, NOTE_INFO, "online_memory_only",
			"Used and free are of online memory alone. fsdax and devdax memory is resident where a process has mapped and touched it.");
	if (usage->target_kind)
		residency_caveats(&usage->residency, notes);
	memory_map_caveats(usage->map, notes);
}

static void add_headline(struct doc_node *root, const struct residency *residency)
{
	size_t count = residency->processes.count;
	uint64_t unmapped = residency_unmapped_bytes(residency, RESIDENCY_ANY_TYPE);

	doc_paragraph(root, "%s resident in %s %s%s%s.",
		      format_size(residency_bytes(residency, RESIDENCY_ANY_TYPE)).text,
		      format_count(count).text, count == 1 ? "process" : "processes",
		      count > 1 ? ", with shared pages counted once" : "",
		      unmapped ? doc_format(root, "; %s of it is page cache that nobody maps",
					    format_size(unmapped).text)
			       : "");
}

/* Several types fill the screen. Where they share a node, only the nodes tell what is used. */
static void add_machine(struct doc_node *section, const struct usage *usage)
{
	bool has_several = usage->capacity.types.count > 1;
	bool goes_by_node = types_share_a_node(&usage->capacity);

	add_online_breakdown(doc_verbose_if(section, goes_by_node), usage);
	add_holders(doc_verbose_if(section, has_several), &usage->capacity.stats);
	add_installed_breakdown(section, usage);
	add_nodes(doc_verbose_if(section, has_several && !goes_by_node), usage);
	add_filesystems(doc_verbose_if(section, true), usage);
}

void view_usage(struct doc_node *root, const struct usage *usage)
{
	bool is_of_machine = !usage->target_kind && !usage->history.taken;
	struct doc_node *target;

	if (usage->target_kind)
		add_headline(root, &usage->residency);
	target = doc_section(root, "target", NULL);
	doc_field(target, "kind", NULL, value_text(usage->target_kind));
	doc_field(target, "name", NULL,
		  value_if(usage->target.size, value_text(usage->target.data)));
	add_types(root, usage);
	add_machine(doc_section(root, NULL, is_of_machine ? "" : NULL), usage);
	view_residency(root,
		       &(struct residency_view){ &usage->rows, usage->map->types, usage->limit });
	view_tiering(doc_verbose_if(root, usage->target_kind), &usage->tiering);
	view_kernel_trend(root, &usage->history, usage->map->types);
	add_caveats(&root->doc->notes, usage);
}
