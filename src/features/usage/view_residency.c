#include "features/usage/view_residency.h"

#include "base/units.h"

#define TYPE_COLUMNS_MAX 8
#define BRIEF_FILE_ROWS 2

static struct value type_value(const struct residency_view *view, uint32_t type)
{
	return value_text(memory_type_name(view->types, type));
}

static struct value tier_value(const struct residency_view *view, uint32_t type)
{
	return value_text(memory_type_tier_name(view->types, type));
}

static void say_what_is_cut(struct doc_node *parent, const struct residency_view *view,
			    size_t count, const char *rows)
{
	if (count > view->limit)
		doc_paragraph(parent, "These are the largest of %s %s; --limit shows more.",
			      format_count(count).text, rows);
}

static void add_totals(struct doc_node *parent, const struct residency_view *view)
{
	const struct residency *residency = view->rows->residency;
	bool known = residency->has_target;

	doc_field(parent, "resident_bytes", NULL,
		  value_if(known, value_bytes(residency_bytes(residency, RESIDENCY_ANY_TYPE))));
	doc_field(parent, "unscanned_bytes", NULL,
		  value_if(known, value_bytes(residency->unscanned_bytes)));
	doc_field(parent, "sampling_error_bytes", NULL,
		  value_if(known, value_bytes(residency->sampling_error_bytes)));
	doc_field(parent, "scanned_processes", NULL,
		  value_if(known, value_count(residency->processes.count)));
	doc_field(parent, "ended_processes", NULL,
		  value_if(known, value_count(residency->ended_processes)));
	doc_field(parent, "denied_processes", NULL,
		  value_if(known, value_count(residency->denied_processes)));
	doc_field(parent, "scan_seconds", NULL, value_if(known, value_seconds(residency->scan_ns)));
}

static void add_processes(struct doc_node *parent, const struct residency_view *view)
{
	static const struct doc_column columns[] = {
		{ "pid", "PID" },
		{ "process", "Process", DOC_SHRINKS },
		{ "resident_bytes", "Resident" },
		{ "swapped_bytes" },
		{ "page_table_bytes" },
		{ "locked_bytes" },
	};
	const struct residency_rows *rows = view->rows;
	struct doc_node *table = doc_table(parent, "processes", "By process", columns);
	size_t types = rows->types.count > 1 ? MIN_OF(rows->types.count, TYPE_COLUMNS_MAX) : 0;

	for (size_t i = 0; i < types; i++)
		doc_columns(table,
			    { NULL, memory_type_name(view->types, rows->types.items[i].type) });
	doc_columns(table, { NULL, "Swapped", DOC_OPTIONAL | DOC_SPARE });
	for (size_t at = 0; at < MIN_OF(rows->processes.count, view->limit); at++) {
		const struct resident_process *row = &rows->processes.items[at];
		const struct residency_process *process = row->process;

		doc_row(table, value_id(process->pid), value_text(process->name),
			value_bytes(row->bytes), value_bytes(row->swapped_bytes),
			value_bytes(process->page_table_bytes), value_bytes(process->locked_bytes));
		for (size_t i = 0; i < types; i++)
			doc_row(table,
				value_bytes(residency_process_bytes(rows->residency, process,
								    rows->types.items[i].type)));
		doc_row(table, value_if(row->swapped_bytes, value_bytes(row->swapped_bytes)));
	}
	say_what_is_cut(parent, view, rows->processes.count, "processes");
}

static void add_process_types(struct doc_node *parent, const struct residency_view *view)
{
	static const struct doc_column columns[] = { { "pid" },
						     { "process" },
						     { "type" },
						     { "tier", NULL, DOC_CSV_LAST },
						     { "resident_bytes" } };
	const struct residency_rows *rows = view->rows;
	struct doc_node *table = doc_table(parent, "process_types", NULL, columns);

	for (size_t at = 0; at < MIN_OF(rows->processes.count, view->limit); at++) {
		const struct residency_process *process = rows->processes.items[at].process;

		vec_foreach(type, &rows->types) {
			uint64_t bytes =
				residency_process_bytes(rows->residency, process, type->type);

			if (bytes)
				doc_row(table, value_id(process->pid), value_text(process->name),
					type_value(view, type->type), tier_value(view, type->type),
					value_bytes(bytes));
		}
	}
}

static void add_mappings(struct doc_node *parent, const struct residency_view *view)
{
	static const struct doc_column columns[] = {
		{ "resident_bytes", "Resident" },
		{ "type", "Type" },
		{ "tier", NULL, DOC_CSV_LAST },
		{ "mode", "Mode", DOC_OPTIONAL },
		{ "node", "Node", DOC_OPTIONAL | DOC_SPARE },
		{ "pid", "PID" },
		{ "process" },
		{ "start", "Address", DOC_SPARE },
		{ "end" },
		{ "mapping", "Mapping", DOC_SHRINKS },
		{ "shared" },
		{ "hugetlb" },
		{ "counted_bytes" },
	};
	const struct residency_rows *rows = view->rows;
	struct doc_node *table = doc_table(parent, "mappings", "By mapping", columns);

	for (size_t at = 0; at < MIN_OF(rows->mappings.count, view->limit); at++) {
		const struct resident_mapping *row = &rows->mappings.items[at];
		const struct residency_mapping *mapping = row->mapping;

		doc_row(table, value_bytes(row->bytes), type_value(view, row->range->type),
			tier_value(view, row->range->type),
			value_text(memory_mode_name(row->range->mode)), value_id(row->range->node),
			value_id(row->process->pid), value_text(row->process->name),
			value_if(mapping->end, value_address(mapping->start)),
			value_if(mapping->end, value_address(mapping->end)),
			value_text(mapping->name),
			value_if(mapping->end, value_bool(mapping->is_shared)),
			value_if(mapping->end, value_bool(mapping->is_hugetlb)),
			value_bytes(row->counted_bytes));
	}
	say_what_is_cut(parent, view, rows->mappings.count, "rows");
}

static void add_files(struct doc_node *parent, const struct residency_view *view)
{
	static const struct doc_column columns[] = {
		{ "bytes", "Size" }, { "type", "Type" }, { "tier", NULL, DOC_CSV_LAST },
		{ "mode", "Mode" },  { "pid", "PID" },	 { "path", "File", DOC_SHRINKS },
	};
	const struct residency *residency = view->rows->residency;
	struct doc_node *table = doc_table(
		parent, "open_files", "Open on DAX but not mapped (not in the totals)", columns);

	doc_brief_rows(table, BRIEF_FILE_ROWS);
	vec_foreach(file, &residency->files) {
		const struct residency_range nowhere = { .type = MEMORY_UNKNOWN };
		const struct residency_range *range =
			file->range == RESIDENCY_NO_RANGE ? &nowhere
							  : &residency->ranges.items[file->range];

		doc_row(table, value_bytes(file->bytes), type_value(view, range->type),
			tier_value(view, range->type), value_text(memory_mode_name(range->mode)),
			value_id(file->pid), value_text(file->name));
	}
}

static void add_charge_row(struct doc_node *table, const struct residency_view *view,
			   const struct residency_charge *charge, const char *kind,
			   uint64_t charged, uint64_t found)
{
	doc_row(table, value_id(charge->node), type_value(view, charge->type),
		tier_value(view, charge->type), value_text(kind), value_bytes(charged),
		value_bytes(found), value_signed_bytes((int64_t)(found - charged)));
}

static void add_charges(struct doc_node *parent, const struct residency_view *view)
{
	static const struct doc_column columns[] = {
		{ "node", "Node" },
		{ "type", "Type", DOC_SPARE },
		{ "tier", NULL, DOC_CSV_LAST },
		{ "kind", "Kind" },
		{ "charged_bytes", "Charged" },
		{ "resident_bytes", "Resident" },
		{ "difference_bytes", "Difference" },
	};
	const struct residency *residency = view->rows->residency;
	struct doc_node *table =
		doc_verbose(doc_table(parent, "cgroup_nodes", "Beside memory.numa_stat", columns));

	if (!residency->charges.count)
		return;
	vec_foreach(charge, &residency->charges) {
		add_charge_row(table, view, charge, "anonymous", charge->anonymous,
			       charge->found_anonymous);
		add_charge_row(
			table, view, charge, "file", charge->file,
			add_saturating(charge->found_file, residency_charge_unmapped(charge)));
	}
	doc_verbose_paragraph(
		parent,
		"The kernel charges a page to the cgroup that first touched it, so libraries and memory from before a move are resident here but charged elsewhere. DAX and hugetlb pages are in neither column.");
}

void view_residency(struct doc_node *parent, const struct residency_view *view)
{
	const struct residency_rows none = { &(struct residency){ 0 } };
	struct residency_view whole = *view;

	if (!whole.rows || !whole.rows->residency)
		whole.rows = &none;
	add_totals(parent, &whole);
	add_processes(parent, &whole);
	add_process_types(parent, &whole);
	add_mappings(parent, &whole);
	add_files(parent, &whole);
	add_charges(parent, &whole);
}
