/* The tables of kernel allocations: a few columns that name a row, and then its account. */
#include <inttypes.h>

#include "base/units.h"
#include "features/kmem/view_kmem_tables.h"

static const char *const migrate_names[MIGRATE_TYPES] = { "unmovable", "movable", "reclaimable",
							  "other" };

static const char *title_if(bool is_shown, const char *title)
{
	return is_shown ? title : NULL;
}

static bool is_slab(const struct kmem_view *view)
{
	return view->allocator == KMEM_SLAB;
}

static struct doc_node *begin_table(const struct kmem_view *view, const char *key, const char *by)
{
	const char *title =
		doc_format(view->section, "%s%s by %s", kmem_allocator_title(view->allocator),
			   view->kmem->options.live ? " still live," : "", by ? by : "");

	return doc_table_of(view->section, key, by ? title : NULL, NULL, 0);
}

/* @in_full adds what perf kmem shows of slab. */
static void add_account_columns(const struct kmem_view *view, struct doc_node *table, bool in_full)
{
	bool live = view->kmem->options.live, is_detailed = in_full && is_slab(view);

	doc_columns(table, { "allocations", title_if(!live, "Hits") },
		    { "live_allocations", title_if(live, "Hits") },
		    { "requested", title_if(!live && is_detailed, "Requested"), DOC_SPARE },
		    { "live_requested", title_if(live && is_detailed, "Requested"), DOC_SPARE },
		    { "allocated", title_if(!live, "Allocated") },
		    { "freed", title_if(!live, "Freed"), DOC_SPARE }, { "net" },
		    { "implied_freed", title_if(!live && !in_full, "Implied"), DOC_SPARE },
		    { "live", "Live" }, { NULL, title_if(is_detailed, "Each"), DOC_SPARE },
		    { "fragmentation", title_if(is_detailed, "Waste") },
		    { "ping_pongs", title_if(!live && is_detailed, "Ping-pong"), DOC_SPARE });
}

static void add_account(const struct kmem_view *view, struct doc_node *table,
			const struct kmem_account *account)
{
	struct kmem_figures figures = kmem_figures(account, view->kmem->options.live);

	doc_row(table, value_count(account->allocations), value_count(account->live_allocations),
		value_bytes(account->requested), value_bytes(account->live_requested),
		value_bytes(account->allocated), value_bytes(account->freed),
		value_bytes(account->allocated - account->freed),
		value_bytes(account->implied_freed), value_bytes(kmem_live(account)),
		value_bytes(figures.bytes / MAX_OF(figures.hits, 1)),
		value_if(is_slab(view), value_share(figures.fragmentation)),
		value_if(is_slab(view), value_count(account->ping_pongs)));
}

static void add_site_columns(const struct kmem_view *view, struct doc_node *table)
{
	doc_columns(table, { NULL, "Call site", DOC_SHRINKS },
		    { "call_site", title_if(view->kmem->options.verbose, "Address") }, { "symbol" },
		    { "offset" }, { "module" });
}

static void add_site(const struct kmem_view *view, struct doc_node *table, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(&view->kmem->symbols.table, address);

	doc_row(table, value_text(view_kmem_site_label(table, view->kmem, address)),
		value_if(address, value_address(address)), value_text(symbol ? symbol->name : NULL),
		symbol ? value_count(address - symbol->address) : value_null(),
		value_text(symbol ? symbol->module : NULL));
}

static struct value owner_value(unsigned int owner)
{
	static const char *const names[KMEM_OWNERS] = {
		"anonymous", "page_cache",	 "other_user",
		"recorder",  "slab_reclaimable", "slab_unreclaimable",
		"slab",	     "page_tables",	 "other_kernel",
	};

	return value_text(owner < KMEM_OWNERS ? names[owner] : NULL);
}

static struct value reclaimable_value(unsigned int owner)
{
	return value_if(owner == OWNER_SLAB_RECLAIMABLE || owner == OWNER_SLAB_UNRECLAIMABLE,
			value_bool(owner == OWNER_SLAB_RECLAIMABLE));
}

static void add_nature_columns(const struct kmem_view *view, struct doc_node *table)
{
	doc_columns(
		table, { "cache", "Cache", DOC_OPTIONAL | DOC_SHRINKS | DOC_SPARE },
		{ "reclaimable", title_if(is_slab(view), "Reclaimable"), DOC_OPTIONAL | DOC_SPARE },
		{ "owner", title_if(!is_slab(view), "Owner"), DOC_SPARE });
}

static void add_nature(struct doc_node *table, const struct kmem_kind *kind)
{
	doc_row(table, value_text(kind->cache), reclaimable_value(kind->owner),
		owner_value(kind->owner));
}

static void add_block_columns(struct doc_node *table)
{
	doc_columns(table, { "order", "Order", DOC_OPTIONAL },
		    { "migrate_type", "Migrate type", DOC_OPTIONAL | DOC_SPARE },
		    { "gfp", "GFP flags", DOC_OPTIONAL | DOC_SHRINKS | DOC_SPARE });
}

static void add_block(const struct kmem_view *view, struct doc_node *table,
		      const struct kmem_kind *kind)
{
	struct buffer flags = { 0 };

	if (is_slab(view)) {
		doc_row(table, value_null(), value_null(), value_null());
		return;
	}
	flag_names_format(&view->kmem->reader.decoder.gfp_names, kind->gfp_flags, &flags);
	doc_row(table, value_id(kind->order), value_text(migrate_names[kind->migrate_type]),
		value_text(doc_take_text(table, &flags)));
}

static void add_locations(const struct kmem_view *view, const struct kmem_rows *rows, bool by_node)
{
	const char *by = by_node ? title_if(rows->count > 1, "node") : "memory type";
	struct doc_node *table = begin_table(view, by_node ? "nodes" : "types", by);

	if (by_node)
		doc_columns(table, { "node", "Node" });
	doc_columns(table, { "type", "Memory type", DOC_SHRINKS });
	add_account_columns(view, table, false);
	doc_columns(table,
		    { "older_freed", title_if(!view->kmem->options.live, "Older freed"),
		      DOC_OPTIONAL | DOC_SPARE },
		    { "kernel_live", NULL, DOC_CSV_LAST }, { "tier", NULL, DOC_CSV_LAST });
	vec_foreach(row, rows) {
		if (by_node)
			doc_row(table, value_id(row->node));
		doc_row(table,
			value_text(memory_type_name(&view->kmem->recording->types, row->type)));
		add_account(view, table, &row->account);
		doc_row(table,
			value_if(!is_slab(view) && !view->kmem->options.filters,
				 value_bytes(row->older_freed)),
			value_bytes(row->kernel_live),
			value_text(
				memory_type_tier_name(&view->kmem->recording->types, row->type)));
	}
}

void view_kmem_types(const struct kmem_view *view)
{
	add_locations(view, &view->result->types, false);
}

static void add_owners(const struct kmem_view *view)
{
	struct doc_node *table = begin_table(view, "owners", "owner");

	doc_columns(table, { "owner", "Owner" }, { "kernel", "Kernel's" });
	add_account_columns(view, table, false);
	vec_foreach(row, &view->result->owners) {
		doc_row(table, owner_value(row->kind.owner),
			value_bool(kmem_owner_is_kernel(row->kind.owner)));
		add_account(view, table, &row->account);
	}
}

/* JSON and CSV get a row for each cell; text gets the grid. */
static void add_grid(const struct kmem_view *view)
{
	struct doc_node *cells = begin_table(view, "orders", NULL);
	struct doc_node *grid = begin_table(view, NULL, "order and migrate type (allocations)");
	uint64_t hits[KMEM_ORDER_MAX + 1][MIGRATE_TYPES] = { 0 };

	doc_columns(cells, { "order" }, { "migrate_type" });
	add_account_columns(view, cells, false);
	vec_foreach(row, &view->result->grid) {
		doc_row(cells, value_id(row->kind.order),
			value_text(migrate_names[row->kind.migrate_type]));
		add_account(view, cells, &row->account);
		hits[row->kind.order][row->kind.migrate_type] =
			kmem_figures(&row->account, view->kmem->options.live).hits;
	}
	doc_columns(grid, { NULL, "Order" }, { NULL, "Unmovable" }, { NULL, "Movable" },
		    { NULL, "Reclaimable" }, { NULL, "Other", DOC_OPTIONAL });
	for (int order = 0; order <= KMEM_ORDER_MAX; order++) {
		const uint64_t *row = hits[order];

		if (row[0] || row[1] || row[2] || row[3])
			doc_row(grid, value_id(order), value_count(row[0]), value_count(row[1]),
				value_count(row[2]), value_if(row[3], value_count(row[3])));
	}
}

static void add_allocations(const struct kmem_view *view, enum kmem_table which)
{
	bool by_address = which == KMEM_BY_ADDRESS;
	const char *by = !by_address ? "call site" : is_slab(view) ? "pointer" : "frame";
	struct doc_node *table = begin_table(view, by_address ? "addresses" : "callers", by);

	if (by_address)
		doc_columns(table, { "pointer", "Pointer", DOC_OPTIONAL },
			    { "frame", "Frame", DOC_OPTIONAL });
	add_site_columns(view, table);
	add_account_columns(view, table, true);
	add_nature_columns(view, table);
	add_block_columns(table);
	vec_foreach(row, &view->result->tables[which]) {
		if (by_address)
			doc_row(table, value_if(is_slab(view), value_address(row->address)),
				value_if(!is_slab(view), value_address(row->address)));
		add_site(view, table, row->kind.call_site);
		add_account(view, table, &row->account);
		add_nature(table, &row->kind);
		add_block(view, table, &row->kind);
	}
}

static void add_caches(const struct kmem_view *view)
{
	struct doc_node *table = begin_table(view, "caches", "cache");

	doc_columns(table, { "cache", "Cache", DOC_SHRINKS }, { "object_bytes" });
	add_account_columns(view, table, true);
	doc_columns(table, { "reclaimable", "Reclaimable", DOC_OPTIONAL });
	vec_foreach(row, &view->result->tables[KMEM_BY_CACHE]) {
		doc_row(table,
			row->kind.cache ? value_text(row->kind.cache) : value_missing("[unnamed]"),
			value_bytes(row->kind.object_bytes));
		add_account(view, table, &row->account);
		doc_row(table, reclaimable_value(row->kind.owner));
	}
}

static void add_processes(const struct kmem_view *view)
{
	struct doc_node *table = begin_table(view, "processes", "process");

	doc_columns(table, { "pid", "PID" }, { "process", "Process", DOC_SHRINKS });
	add_account_columns(view, table, false);
	vec_foreach(row, &view->result->tables[KMEM_BY_PROCESS]) {
		doc_row(table, value_id(row->pid), value_text(row->name));
		add_account(view, table, &row->account);
	}
}

/* JSON and CSV get a table; text gets a list, since a stack is too long for a cell. */
static void add_stacks(const struct kmem_view *view)
{
	struct doc_node *table = begin_table(view, "stacks", NULL);

	doc_columns(table, { "stack" });
	add_account_columns(view, table, false);
	add_nature_columns(view, table);
	vec_foreach(row, &view->result->tables[KMEM_BY_STACK]) {
		struct buffer stack = { 0 };

		view_kmem_fold_stack(&stack, view->kmem, row->stack);
		doc_row(table, value_text(doc_take_text(table, &stack)));
		add_account(view, table, &row->account);
		add_nature(table, &row->kind);
	}
	view_kmem_stack_list(view->section, view->kmem, view->allocator);
}

/* Keeps a table that -l has cut in agreement with the summary. */
static void add_omitted(const struct kmem_view *view, enum kmem_table which, const char *key)
{
	const struct kmem_rows *rows = &view->result->tables[which];

	doc_field(view->section, key, NULL,
		  value_if(view->result->is_measured && view->kmem->options.wants[which],
			   value_count(rows->omitted)));
	if (rows->omitted && which != KMEM_BY_STACK)
		doc_paragraph(view->section, "Rows left out: %s, with %s live.",
			      format_count(rows->omitted).text,
			      format_size(rows->omitted_live).text);
}

void view_kmem_tables(const struct kmem_view *view)
{
	add_locations(view, &view->result->nodes, true);
	add_owners(view);
	add_grid(view);
	add_allocations(view, KMEM_BY_CALLER);
	add_omitted(view, KMEM_BY_CALLER, "callers_omitted");
	add_allocations(view, KMEM_BY_ADDRESS);
	add_omitted(view, KMEM_BY_ADDRESS, "addresses_omitted");
	add_caches(view);
	add_omitted(view, KMEM_BY_CACHE, "caches_omitted");
	add_processes(view);
	add_omitted(view, KMEM_BY_PROCESS, "processes_omitted");
	add_stacks(view);
	add_omitted(view, KMEM_BY_STACK, "stacks_omitted");
}

void view_kmem_growth(const struct kmem_view *view)
{
	const struct kmem_result *result = view->result;
	struct doc_node *table;

	doc_field(view->section, "growing_sites", "Call sites that keep growing",
		  value_if(result->is_measured, value_count(result->growing_sites)));
	table = doc_table_of(view->section, "growth", "", NULL, 0);
	add_site_columns(view, table);
	doc_columns(table, { "trend", "Trend" }, { "halfway", "Halfway", DOC_SPARE },
		    { "live", "Live" }, { "live_allocations", "Objects", DOC_SPARE },
		    { "bytes_per_second", "A second", DOC_OPTIONAL });
	add_nature_columns(view, table);
	vec_foreach(site, &result->growth) {
		const struct growth *growth = &site->growth;

		add_site(view, table, site->row.kind.call_site);
		doc_row(table, value_text(trend_name(growth->trend)), value_bytes(growth->halfway),
			value_bytes(kmem_live(&site->row.account)),
			value_count(site->row.account.live_allocations),
			value_if(growth->trend <= TREND_UNCLEAR, value_size(growth->per_second)));
		add_nature(table, &site->row.kind);
	}
}
