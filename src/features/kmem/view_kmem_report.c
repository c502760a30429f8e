/* The kernel's allocations as a part of the report. */
#include "features/inspect/view_recording.h"
#include "features/kmem/view_kmem_parts.h"

static const struct kmem_row *find_type(const struct kmem_result *result, uint32_t type)
{
	vec_foreach(row, &result->types)
		if (row->type == type)
			return row;
	return NULL;
}

static double share_of(const struct loads_table *table, uint32_t type)
{
	vec_foreach(row, &table->types)
		if (row->type == type)
			return row->figures.share;
	return table->counts->all.samples ? 0 : NAN;
}

static bool is_in_use(const struct kmem *kmem, const struct loads *loads, uint32_t type)
{
	vec_foreach(table, &loads->tables)
		if (share_of(table, type) > 0)
			return true;
	return find_type(&kmem->results[KMEM_SLAB], type) ||
	       find_type(&kmem->results[KMEM_PAGES], type);
}

/* Slab that could not be placed may be in any type, so none of them can be said to have none. */
static void add_allocator_row(struct doc_node *table, const struct kmem *kmem,
			      enum kmem_allocator allocator, uint32_t type)
{
	const struct kmem_row *row = find_type(&kmem->results[allocator], type);
	struct kmem_account account = row ? row->account : (struct kmem_account){ 0 };
	bool is_known = row || !find_type(&kmem->results[allocator], MEMORY_UNKNOWN);

	doc_row(table, value_text(kmem_allocator_title(allocator)),
		value_if(is_known, value_bytes(account.allocated)),
		value_if(is_known, value_bytes(account.freed)),
		value_if(is_known, value_bytes(account.allocated - account.freed)),
		value_if(is_known, value_bytes(account.implied_freed)),
		value_if(is_known, value_bytes(kmem_live(&account))));
}

static void add_type(struct doc_node *table, const struct kmem *kmem, const struct loads *loads,
		     uint32_t type)
{
	bool is_first = true;

	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++) {
		if (!kmem->results[allocator].is_measured)
			continue;
		doc_row(table, value_text(is_first ? memory_type_name(&kmem->recording->types, type)
						   : ""));
		vec_foreach(measured, &loads->tables)
			doc_row(table, is_first ? value_share(share_of(measured, type))
						: value_missing(""));
		add_allocator_row(table, kmem, allocator, type);
		is_first = false;
	}
}

static void add_comparison(struct doc_node *section, const struct kmem *kmem,
			   const struct loads *loads)
{
	struct doc_node *table = doc_table_of(
		section, NULL, "", &(struct doc_column){ NULL, "Memory type", DOC_SHRINKS }, 1);

	vec_foreach(measured, &loads->tables)
		doc_columns(table, { NULL, doc_format(table, "Of %s",
						      view_share_noun(measured->measurement)) });
	doc_columns(table, { NULL, "Allocator" }, { NULL, "Allocated" }, { NULL, "Freed" },
		    { NULL, "Net" }, { NULL, "Implied" }, { NULL, "Live" });
	for (uint32_t type = 0; type < memory_type_count(&kmem->recording->types); type++)
		if (type != MEMORY_UNKNOWN && is_in_use(kmem, loads, type))
			add_type(table, kmem, loads, type);
	if (is_in_use(kmem, loads, MEMORY_UNKNOWN))
		add_type(table, kmem, loads, MEMORY_UNKNOWN);
}

static struct chart_line line_of(const struct kmem *kmem, enum kmem_allocator allocator,
				 struct chart_point points[GROWTH_SLOTS + 1])
{
	const struct kmem_accounts *accounts = &kmem->tracker.accounts[allocator];

	points[0] = (struct chart_point){ 0 };
	for (size_t i = 0; i <= accounts->clock.slot; i++)
		points[i + 1] =
			(struct chart_point){ fmin(ldexp((double)i + 1, (int)accounts->clock.shift),
						   (double)(kmem->end - kmem->start)),
					      (double)accounts->kernel_live.slots[i].last };
	return (struct chart_line){ kmem_allocator_title(allocator), points,
				    accounts->clock.slot + 2, allocator };
}

static void add_chart(struct doc_node *section, const struct kmem *kmem)
{
	struct chart_point points[KMEM_ALLOCATORS][GROWTH_SLOTS + 1];
	struct chart_line lines[KMEM_ALLOCATORS];
	struct line_chart chart = {
		.description = "The kernel's own live slab and page bytes over time",
		.x = { "Time", CHART_NANOSECONDS },
		.y = { "Allocated since the start, and still live", CHART_BYTES },
		.lines = lines,
	};

	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
		if (kmem->results[allocator].is_measured)
			lines[chart.line_count++] = line_of(kmem, allocator, points[allocator]);
	doc_line_chart(section, "The kernel's own live memory", &chart);
}

void view_kmem_beside_loads(struct doc_node *root, const struct kmem *kmem,
			    const struct loads *loads)
{
	bool is_measured = kmem_is_measured(kmem);
	struct doc_node *section =
		doc_section(root, "kmem", title_if(is_measured, "Kernel allocations"));

	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++) {
		struct kmem_view view = view_kmem_begin(section, kmem, allocator, false);

		view_kmem_types(&view);
	}
	if (!is_measured || !section)
		return;
	add_comparison(section, kmem, loads);
	doc_paragraph(
		section,
		"Pages include those of processes and files. 'memtype kmem stat' shows owners, call sites and growth.");
	add_chart(section, kmem);
	notes_add_all(&section->doc->notes, &kmem->notes);
}
