/* The tables of kernel allocations: a few columns that name a row, and then its account. */
#include "features/kmem/view_kmem_parts.h"

#include "base/units.h"

static const char *const migrate_names[MIGRATE_TYPES] = { "unmovable", "movable", "reclaimable",
							  "other" };

/*
 * One function states both the columns and the cells of a table, so that they cannot differ. It
 * runs on a zeroed row for the heading, and then on each row.
 */
struct table {
	struct doc_node *node;
	const struct kmem *kmem;
	bool is_slab;
	bool is_heading;
};

typedef void put_row(const struct table *table, const struct kmem_row *row);

static void put(const struct table *table, const char *key, const char *title, unsigned int flags,
		struct value value)
{
	if (table->is_heading)
		doc_columns(table->node, { key, title, flags });
	else
		doc_row(table->node, value);
}

static struct table begin_table(const struct kmem_view *view, const char *key, const char *title)
{
	return (struct table){ doc_table_of(view->section, key, title, NULL, 0), view->kmem,
			       view->allocator == KMEM_SLAB, .is_heading = true };
}

static const char *title_by(const struct kmem_view *view, const char *by)
{
	return doc_format(view->section, "%s%s by %s", kmem_allocator_title(view->allocator),
			  view->kmem->options.live ? " still live," : "", by);
}

/* People do not see it if @by is NULL. */
static void add_table(const struct kmem_view *view, const char *key, const char *by,
		      const struct kmem_rows *rows, put_row *put_cells)
{
	struct table table = begin_table(view, key, by ? title_by(view, by) : NULL);

	put_cells(&table, &(struct kmem_row){ 0 });
	table.is_heading = false;
	vec_foreach(row, rows)
		put_cells(&table, row);
}

/* @in_full adds what perf kmem shows of slab. */
static void put_account(const struct table *table, const struct kmem_account *account, bool in_full)
{
	bool live = table->kmem->options.live, is_detailed = in_full && table->is_slab;
	struct kmem_figures figures = kmem_figures(account, live);

	put(table, "allocations", title_if(!live, "Hits"), 0, value_count(account->allocations));
	put(table, "live_allocations", title_if(live, "Hits"), 0,
	    value_count(account->live_allocations));
	put(table, "requested", title_if(!live && is_detailed, "Requested"), DOC_SPARE,
	    value_bytes(account->requested));
	put(table, "live_requested", title_if(live && is_detailed, "Requested"), DOC_SPARE,
	    value_bytes(account->live_requested));
	put(table, "allocated", title_if(!live, "Allocated"), 0, value_bytes(account->allocated));
	put(table, "freed", title_if(!live, "Freed"), DOC_SPARE, value_bytes(account->freed));
	put(table, "net", NULL, 0, value_bytes(account->allocated - account->freed));
	put(table, "implied_freed", title_if(!live && !in_full, "Implied"), DOC_SPARE,
	    value_bytes(account->implied_freed));
	put(table, "live", "Live", 0, value_bytes(kmem_live(account)));
	put(table, NULL, title_if(is_detailed, "Each"), DOC_SPARE,
	    value_bytes(figures.bytes / MAX_OF(figures.hits, 1)));
	put(table, "fragmentation", title_if(is_detailed, "Waste"), 0,
	    value_if(table->is_slab, value_share(figures.fragmentation)));
	put(table, "ping_pongs", title_if(!live && is_detailed, "Ping-pong"), DOC_SPARE,
	    value_if(table->is_slab, value_count(account->ping_pongs)));
}

static void put_site(const struct table *table, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(&table->kmem->symbols.table, address);

	put(table, NULL, "Call site", DOC_SHRINKS,
	    value_text(view_kmem_site_label(table->node, table->kmem, address)));
	put(table, "call_site", title_if(table->kmem->options.verbose, "Address"), 0,
	    value_if(address, value_address(address)));
	put(table, "symbol", NULL, 0, value_text(symbol ? symbol->name : NULL));
	put(table, "offset", NULL, 0,
	    symbol ? value_count(address - symbol->address) : value_null());
	put(table, "module", NULL, 0, value_text(symbol ? symbol->module : NULL));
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

static void put_cache_and_owner(const struct table *table, const struct kmem_kind *kind)
{
	put(table, "cache", "Cache", DOC_OPTIONAL | DOC_SHRINKS | DOC_SPARE,
	    value_text(kind->cache));
	put(table, "reclaimable", title_if(table->is_slab, "Reclaimable"), DOC_OPTIONAL | DOC_SPARE,
	    reclaimable_value(kind->owner));
	put(table, "owner", title_if(!table->is_slab, "Owner"), DOC_SPARE,
	    owner_value(kind->owner));
}

static void put_type(const struct table *table, const struct kmem_row *row)
{
	const struct memory_types *types = &table->kmem->recording->types;
	const struct kmem_options *options = &table->kmem->options;

	put(table, "type", "Memory type", DOC_SHRINKS,
	    value_text(memory_type_name(types, row->type)));
	put_account(table, &row->account, false);
	put(table, "older_freed", title_if(!options->live, "Older freed"), DOC_OPTIONAL | DOC_SPARE,
	    value_if(!table->is_slab && !options->filters, value_bytes(row->older_freed)));
	put(table, "kernel_live", NULL, DOC_CSV_LAST, value_bytes(row->kernel_live));
	put(table, "tier", NULL, DOC_CSV_LAST, value_text(memory_type_tier_name(types, row->type)));
}

static void put_node(const struct table *table, const struct kmem_row *row)
{
	put(table, "node", "Node", 0, value_id(row->node));
	put_type(table, row);
}

static void put_owner(const struct table *table, const struct kmem_row *row)
{
	put(table, "owner", "Owner", 0, owner_value(row->kind.owner));
	put(table, "kernel", "Kernel's", 0, value_bool(kmem_owner_is_kernel(row->kind.owner)));
	put_account(table, &row->account, false);
}

static void put_order(const struct table *table, const struct kmem_row *row)
{
	put(table, "order", NULL, 0, value_id(row->kind.order));
	put(table, "migrate_type", NULL, 0, value_text(migrate_names[row->kind.migrate_type]));
	put_account(table, &row->account, false);
}

static void put_caller(const struct table *table, const struct kmem_row *row)
{
	const struct kmem_kind *kind = &row->kind;
	bool is_pages = !table->is_slab;
	struct buffer flags = { 0 };

	put_site(table, kind->call_site);
	put_account(table, &row->account, true);
	put_cache_and_owner(table, kind);
	if (is_pages)
		flag_names_format(&table->kmem->reader.decoder.gfp_names, kind->gfp_flags, &flags);
	put(table, "order", "Order", DOC_OPTIONAL, value_if(is_pages, value_id(kind->order)));
	put(table, "migrate_type", "Migrate type", DOC_OPTIONAL | DOC_SPARE,
	    value_if(is_pages, value_text(migrate_names[kind->migrate_type])));
	put(table, "gfp", "GFP flags", DOC_OPTIONAL | DOC_SHRINKS | DOC_SPARE,
	    value_if(is_pages, value_text(doc_take_text(table->node, &flags))));
}

static void put_address(const struct table *table, const struct kmem_row *row)
{
	struct value address = value_address(row->address);

	put(table, "pointer", "Pointer", DOC_OPTIONAL, value_if(table->is_slab, address));
	put(table, "frame", "Frame", DOC_OPTIONAL, value_if(!table->is_slab, address));
	put_caller(table, row);
}

static void put_cache(const struct table *table, const struct kmem_row *row)
{
	put(table, "cache", "Cache", DOC_SHRINKS,
	    row->kind.cache ? value_text(row->kind.cache) : value_missing("[unnamed]"));
	put(table, "object_bytes", NULL, 0, value_bytes(row->kind.object_bytes));
	put_account(table, &row->account, true);
	put(table, "reclaimable", "Reclaimable", DOC_OPTIONAL, reclaimable_value(row->kind.owner));
}

static void put_process(const struct table *table, const struct kmem_row *row)
{
	put(table, "pid", "PID", 0, value_id(row->pid));
	put(table, "process", "Process", DOC_SHRINKS, value_text(row->name));
	put_account(table, &row->account, false);
}

static void put_stack(const struct table *table, const struct kmem_row *row)
{
	struct buffer stack = { 0 };

	view_kmem_fold_stack(&stack, table->kmem, row->stack);
	put(table, "stack", NULL, 0, value_text(doc_take_text(table->node, &stack)));
	put_account(table, &row->account, false);
	put_cache_and_owner(table, &row->kind);
}

/* The table of orders, for people. */
static void add_grid(const struct kmem_view *view)
{
	static const struct doc_column columns[] = {
		{ NULL, "Order" },	 { NULL, "Unmovable" },		  { NULL, "Movable" },
		{ NULL, "Reclaimable" }, { NULL, "Other", DOC_OPTIONAL },
	};
	struct doc_node *grid =
		doc_table(view->section, NULL,
			  title_by(view, "order and migrate type (allocations)"), columns);
	uint64_t hits[KMEM_ORDER_MAX + 1][MIGRATE_TYPES] = { 0 };

	vec_foreach(row, &view->result->grid)
		hits[row->kind.order][row->kind.migrate_type] =
			kmem_figures(&row->account, view->kmem->options.live).hits;
	for (int order = 0; order <= KMEM_ORDER_MAX; order++) {
		const uint64_t *row = hits[order];

		if (row[0] || row[1] || row[2] || row[3])
			doc_row(grid, value_id(order), value_count(row[0]), value_count(row[1]),
				value_count(row[2]), value_if(row[3], value_count(row[3])));
	}
}

const char *view_kmem_table_key(enum kmem_table table)
{
	static const char *const keys[KMEM_TABLES] = { "addresses", "callers", "caches",
						       "processes", "stacks" };

	return keys[table];
}

/* It says what -l has cut, which keeps the table in agreement with the summary. */
static void add_optional(const struct kmem_view *view, enum kmem_table which, const char *by,
			 put_row *put_cells)
{
	const struct kmem_rows *rows = &view->result->tables[which];
	const char *key = view_kmem_table_key(which);

	add_table(view, key, by, rows, put_cells);
	doc_field(view->section, doc_format(view->section, "%s_omitted", key), NULL,
		  value_if(view->result->is_measured && view->kmem->options.wants[which],
			   value_count(rows->omitted)));
	if (rows->omitted && by)
		doc_paragraph(view->section, "Rows left out: %s, with %s live.",
			      format_count(rows->omitted).text,
			      format_size(rows->omitted_live).text);
}

void view_kmem_types(const struct kmem_view *view)
{
	add_table(view, "types", "memory type", &view->result->types, put_type);
}

void view_kmem_tables(const struct kmem_view *view)
{
	const struct kmem_result *result = view->result;

	add_table(view, "nodes", title_if(result->nodes.count > 1, "node"), &result->nodes,
		  put_node);
	add_table(view, "owners", "owner", &result->owners, put_owner);
	add_table(view, "orders", NULL, &result->grid, put_order);
	add_grid(view);
	add_optional(view, KMEM_BY_CALLER, "call site", put_caller);
	add_optional(view, KMEM_BY_ADDRESS, view->allocator == KMEM_SLAB ? "pointer" : "frame",
		     put_address);
	add_optional(view, KMEM_BY_CACHE, "cache", put_cache);
	add_optional(view, KMEM_BY_PROCESS, "process", put_process);
	/* People get a list, since a stack is too long for a cell. */
	add_optional(view, KMEM_BY_STACK, NULL, put_stack);
	view_kmem_stack_list(view->section, view->kmem, view->allocator);
}

static void put_growth(const struct table *table, const struct kmem_growth_row *site)
{
	const struct growth *growth = &site->growth;

	put_site(table, site->row.kind.call_site);
	put(table, "trend", "Trend", 0, value_text(trend_name(growth->trend)));
	put(table, "halfway", "Halfway", DOC_SPARE, value_bytes(growth->halfway));
	put(table, "live", "Live", 0, value_bytes(kmem_live(&site->row.account)));
	put(table, "live_allocations", "Objects", DOC_SPARE,
	    value_count(site->row.account.live_allocations));
	put(table, "bytes_per_second", "A second", DOC_OPTIONAL,
	    value_if(growth->trend <= TREND_UNCLEAR, value_size(growth->per_second)));
	put_cache_and_owner(table, &site->row.kind);
}

void view_kmem_growth(const struct kmem_view *view)
{
	const struct kmem_result *result = view->result;
	struct table table;

	doc_field(view->section, "growing_sites", "Call sites that keep growing",
		  value_if(result->is_measured, value_count(result->growing_sites)));
	table = begin_table(view, "growth", "");
	put_growth(&table, &(struct kmem_growth_row){ 0 });
	table.is_heading = false;
	vec_foreach(site, &result->growth)
		put_growth(&table, site);
}
