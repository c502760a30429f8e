/* Adds the accounts of a ledger up into the rows of each table. */
#include "features/kmem/kmem_parts.h"

#define GROWTH_ROWS 5		   /* that sites which do not keep growing may fill the table to */
#define GROWTH_LEAST_ALLOCATIONS 8 /* a smaller rise is none */

/* The parts of a kind that tell a table's rows apart. */
enum grouping {
	BY_CALL_SITE = 1 << 0,
	BY_CACHE = 1 << 1,
	BY_BLOCK = 1 << 2, /* order and migrate type */
	BY_GFP = 1 << 3,
	BY_OWNER = 1 << 4,
	KERNEL_ONLY = 1 << 5,
};

static struct kmem_row key_of(const struct kmem_kind *kind, unsigned int grouping)
{
	return (struct kmem_row){ .kind = {
					  .call_site =
						  grouping & BY_CALL_SITE ? kind->call_site : 0,
					  .gfp_flags = grouping & BY_GFP ? kind->gfp_flags : 0,
					  .cache = grouping & BY_CACHE ? kind->cache : NULL,
					  .object_bytes =
						  grouping & BY_CACHE ? kind->object_bytes : 0,
					  .order = grouping & BY_BLOCK ? kind->order : 0,
					  .migrate_type =
						  grouping & BY_BLOCK ? kind->migrate_type : 0,
					  .owner = grouping & BY_OWNER ? kind->owner : 0,
				  } };
}

static int compare_grouped(const void *first, const void *second, void *context)
{
	const unsigned int *grouping = context;
	struct kmem_row a = key_of(&((const struct kmem_row *)first)->kind, *grouping);
	struct kmem_row b = key_of(&((const struct kmem_row *)second)->kind, *grouping);

	return kmem_compare_keys(&a, &b);
}

static bool is_slab(unsigned int owner)
{
	return owner >= OWNER_SLAB_RECLAIMABLE && owner <= OWNER_SLAB_UNKNOWN;
}

/* A row keeps the cache and the owner that all of it shares; the recorder's part has no say. */
static void merge_row(struct kmem_row *into, const struct kmem_row *from)
{
	if (into->kind.cache != from->kind.cache)
		into->kind.cache = NULL;
	if (into->kind.owner == OWNER_RECORDER)
		into->kind.owner = from->kind.owner;
	else if (from->kind.owner != OWNER_RECORDER && from->kind.owner != into->kind.owner)
		into->kind.owner = is_slab(into->kind.owner) && is_slab(from->kind.owner)
					   ? OWNER_SLAB_UNKNOWN
					   : KMEM_OWNERS;
	kmem_account_add(&into->account, &from->account);
}

static int group_kinds(struct kmem_rows *rows, const struct kmem_ledger *ledger,
		       unsigned int grouping)
{
	size_t kept = 0;

	vec_foreach(account, &ledger->kinds) {
		struct kmem_row row = key_of(&account->kind, grouping);

		row.kind.cache = account->kind.cache;
		row.kind.owner = account->kind.owner;
		row.account = account->account;
		if ((account->site || !(grouping & KERNEL_ONLY)) && vec_append(rows, row))
			return -ENOMEM;
	}
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_grouped, &grouping);
	vec_foreach(row, rows) {
		if (kept && !compare_grouped(&rows->items[kept - 1], row, &grouping))
			merge_row(&rows->items[kept - 1], row);
		else
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	return 0;
}

static int list_places(struct kmem_result *result)
{
	vec_foreach(location, &result->ledger.locations) {
		if (vec_append(&result->nodes,
			       (struct kmem_row){ .type = location->type,
						  .node = location->node,
						  .account = location->account,
						  .older_freed = location->older_freed }))
			return -ENOMEM;
		kmem_account_add(&result->total, &location->account);
	}
	vec_sort(&result->nodes, kmem_compare_keys);
	vec_foreach(row, &result->nodes) {
		if ((!result->types.count || vec_last(&result->types)->type != row->type) &&
		    vec_append(&result->types, (struct kmem_row){ .type = row->type }))
			return -ENOMEM;
		kmem_account_add(&vec_last(&result->types)->account, &row->account);
		vec_last(&result->types)->older_freed += row->older_freed;
	}
	return 0;
}

static int list_addresses(struct kmem_rows *rows, struct kmem_ledger *ledger)
{
	if (vec_reserve(rows, ledger->addresses.count))
		return -ENOMEM;
	hash_foreach(struct kmem_address, address, &ledger->addresses)
		rows->items[rows->count++] =
			(struct kmem_row){ .kind = ledger->kinds.items[address->kind].kind,
					   .address = address->address,
					   .account = address->account };
	hash_free(&ledger->addresses);
	return 0;
}

static int list_processes(struct kmem_rows *rows, const struct kmem_ledger *ledger)
{
	vec_foreach(process, &ledger->processes)
		if (vec_append(rows, (struct kmem_row){ .pid = process->pid,
							.name = process->name,
							.account = process->account }))
			return -ENOMEM;
	return 0;
}

static void keep_live(struct kmem_rows *rows)
{
	size_t kept = 0;

	vec_foreach(row, rows)
		if (row->account.live_allocations)
			rows->items[kept++] = *row;
	rows->count = kept;
}

static int fill_table(struct kmem_result *result, enum kmem_allocator allocator,
		      enum kmem_table table)
{
	struct kmem_rows *rows = &result->tables[table];

	switch (table) {
	case KMEM_BY_ADDRESS:
		return list_addresses(rows, &result->ledger);
	case KMEM_BY_CALLER:
		return group_kinds(rows, &result->ledger, BY_CALL_SITE | BY_BLOCK | BY_GFP);
	case KMEM_BY_CACHE:
		return allocator == KMEM_SLAB ? group_kinds(rows, &result->ledger, BY_CACHE) : 0;
	default:
		return list_processes(rows, &result->ledger);
	}
}

static int compare_growth(const void *first, const void *second)
{
	const struct kmem_growth_row *a = first, *b = second;

	if (a->growth.trend != b->growth.trend &&
	    MIN_OF(a->growth.trend, b->growth.trend) < TREND_STEP)
		return COMPARE(a->growth.trend, b->growth.trend);
	if (a->growth.trend < TREND_STEP && a->growth.rise != b->growth.rise)
		return COMPARE(b->growth.rise, a->growth.rise);
	if (kmem_live(&a->row.account) != kmem_live(&b->row.account))
		return COMPARE(kmem_live(&b->row.account), kmem_live(&a->row.account));
	return kmem_compare_keys(&a->row, &b->row);
}

static int judge_site(struct kmem_result *result, const struct kmem_site *site,
		      const struct kmem_row *row)
{
	const struct kmem_account *account = &row->account;
	uint64_t typical = account->allocated / account->allocations;
	struct growth growth = growth_judge(&site->live, &result->ledger.clock,
					    GROWTH_LEAST_ALLOCATIONS * typical);

	/* An object whose free went unrecorded counts as live until its address is reused. */
	if (growth.trend == TREND_GROWING && account->implied_freed >= growth.rise)
		growth.trend = TREND_UNCLEAR;
	result->growing_sites += growth.trend == TREND_GROWING;
	if (growth.trend == TREND_STEADY || !account->live_allocations)
		return 0;
	return vec_append(&result->growth, (struct kmem_growth_row){ *row, growth });
}

static int compare_sites(const void *first, const void *second)
{
	const struct kmem_site *const *a = first, *const *b = second;

	return COMPARE((*a)->call_site, (*b)->call_site);
}

static int rank_growth(struct kmem_result *result)
{
	struct kmem_rows rows = { 0 };
	int ret = group_kinds(&rows, &result->ledger, BY_CALL_SITE | KERNEL_ONLY);

	/* That gives a row for each site, and in this order. */
	vec_sort(&result->ledger.sites, compare_sites);
	for (size_t i = 0; !ret && i < rows.count; i++)
		ret = judge_site(result, result->ledger.sites.items[i], &rows.items[i]);
	vec_free(&rows);
	vec_sort(&result->growth, compare_growth);
	while (result->growth.count > GROWTH_ROWS &&
	       vec_last(&result->growth)->growth.trend > TREND_UNCLEAR)
		result->growth.count--;
	return ret;
}

int kmem_make_tables(struct kmem *kmem, enum kmem_allocator allocator)
{
	const struct kmem_options *options = &kmem->options;
	struct kmem_result *result = &kmem->results[allocator];
	struct kmem_rows *fixed[] = { &result->types, &result->nodes, &result->owners,
				      &result->grid };
	int ret = list_places(result);

	ret = ret ? ret : group_kinds(&result->owners, &result->ledger, BY_OWNER);
	if (!ret && allocator == KMEM_PAGES)
		ret = group_kinds(&result->grid, &result->ledger, BY_BLOCK);
	for (size_t i = 0; options->live && i < ARRAY_SIZE(fixed); i++)
		keep_live(fixed[i]);
	for (enum kmem_table table = 0; !ret && table < KMEM_TABLES; table++) {
		if (!options->wants[table])
			continue;
		ret = fill_table(result, allocator, table);
		if (options->live)
			keep_live(&result->tables[table]);
		kmem_sort_rows(&result->tables[table], options, allocator, table);
	}
	return ret ? ret : rank_growth(result);
}
