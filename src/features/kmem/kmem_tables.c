/* Adds an allocator's groups up into the rows of each table. */
#include "features/kmem/kmem_parts.h"

#define GROWTH_LEAST_ALLOCATIONS 8 /* a smaller rise is none */

/* The parts of a group that tell a table's rows apart. */
enum grouping {
	BY_CALL_SITE = 1 << 0,
	BY_CACHE = 1 << 1,
	BY_BLOCK = 1 << 2, /* order and migrate type */
	BY_GFP = 1 << 3,
	BY_OWNER = 1 << 4,
	BY_STACK = 1 << 5,
	BY_TYPE = 1 << 6,
	BY_NODE = 1 << 7,
	KERNEL_ONLY = 1 << 8,
};

/* The row of one group, with only the keys of @grouping. */
static struct kmem_row row_of(const struct kmem_kind *kind, const struct kmem_group *group,
			      unsigned int grouping)
{
	return (struct kmem_row){
		.kind.call_site = grouping & BY_CALL_SITE ? kind->call_site : 0,
		.kind.gfp_flags = grouping & BY_GFP ? kind->gfp_flags : 0,
		.kind.object_bytes = grouping & BY_CACHE ? kind->object_bytes : 0,
		.kind.order = grouping & BY_BLOCK ? kind->order : 0,
		.kind.migrate_type = grouping & BY_BLOCK ? kind->migrate_type : 0,
		.kind.cache = kind->cache,
		.kind.owner = kind->owner,
		.stack = grouping & BY_STACK ? group->stack : 0,
		.site = grouping & BY_CALL_SITE ? group->site : NULL,
		.type = grouping & BY_TYPE ? group->location.type : 0,
		.node = grouping & BY_NODE ? group->location.node : 0,
		.account = group->account,
		.kernel_live = group->site ? kmem_live(&group->account) : 0,
	};
}

/* Every row has a cache and an owner, but few tables are keyed by them. */
static int compare_grouped(const void *first, const void *second, void *context)
{
	struct kmem_row a = *(const struct kmem_row *)first, b = *(const struct kmem_row *)second;
	const unsigned int *grouping = context;

	if (!(*grouping & BY_CACHE))
		a.kind.cache = b.kind.cache = NULL;
	if (!(*grouping & BY_OWNER))
		a.kind.owner = b.kind.owner = 0;
	return kmem_compare_keys(&a, &b);
}

/* The row keeps a cache or an owner only if both agree on it. The recorder as owner is ignored. */
static void merge_row(struct kmem_row *into, const struct kmem_row *from)
{
	if (into->kind.cache != from->kind.cache)
		into->kind.cache = NULL;
	if (into->kind.owner == OWNER_RECORDER)
		into->kind.owner = from->kind.owner;
	else if (from->kind.owner != OWNER_RECORDER && from->kind.owner != into->kind.owner)
		into->kind.owner =
			kmem_owner_is_slab(into->kind.owner) && kmem_owner_is_slab(from->kind.owner)
				? OWNER_SLAB_UNKNOWN
				: KMEM_OWNERS;
	kmem_account_add(&into->account, &from->account);
	into->kernel_live += from->kernel_live;
	into->older_freed += from->older_freed;
}

static void merge_equal_rows(struct kmem_rows *rows, unsigned int grouping)
{
	size_t kept = 0;

	vec_sort_with(rows, compare_grouped, &grouping);
	vec_foreach(row, rows) {
		if (kept && !compare_grouped(&rows->items[kept - 1], row, &grouping))
			merge_row(&rows->items[kept - 1], row);
		else
			rows->items[kept++] = *row;
	}
	rows->count = kept;
}

static int sum_groups(struct kmem_rows *rows, const struct kmem *kmem,
		      enum kmem_allocator allocator, unsigned int grouping)
{
	vec_foreach(group, &kmem->tracker.accounts[allocator].groups) {
		struct kmem_row row =
			row_of(&kmem->reader.catalog.kinds.items[group->kind], group, grouping);

		row.allocator = allocator;
		if ((group->site || !(grouping & KERNEL_ONLY)) && vec_append(rows, row))
			return -ENOMEM;
	}
	merge_equal_rows(rows, grouping);
	return 0;
}

/* Frees of older memory are in no group, but their place is known. */
static int sum_locations(struct kmem_rows *rows, const struct kmem *kmem,
			 enum kmem_allocator allocator, unsigned int grouping)
{
	hash_foreach(struct kmem_older, older, &kmem->tracker.accounts[allocator].older) {
		struct kmem_row row = { .type = older->location.type,
					.node = grouping & BY_NODE ? older->location.node : 0,
					.older_freed = older->bytes };

		if (vec_append(rows, row))
			return -ENOMEM;
	}
	return sum_groups(rows, kmem, allocator, grouping);
}

static int list_addresses(struct kmem_rows *rows, const struct kmem_catalog *catalog,
			  struct kmem_accounts *accounts)
{
	if (vec_reserve(rows, accounts->addresses.count))
		return -ENOMEM;
	hash_foreach(struct kmem_address, address, &accounts->addresses)
		rows->items[rows->count++] =
			(struct kmem_row){ .kind = catalog->kinds.items[address->kind],
					   .address = address->address,
					   .account = address->account };
	hash_free(&accounts->addresses);
	return 0;
}

static int list_processes(struct kmem_rows *rows, const struct kmem *kmem,
			  enum kmem_allocator allocator)
{
	const struct kmem_accounts *accounts = &kmem->tracker.accounts[allocator];

	for (size_t i = 0; i < accounts->processes.count; i++) {
		const struct kmem_process *process = &kmem->tasks.processes.items[i];
		struct kmem_row row = { .pid = process->pid,
					.name = process->names[allocator],
					.account = accounts->processes.items[i] };

		if (row.account.allocations && vec_append(rows, row))
			return -ENOMEM;
	}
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

static int fill_table(struct kmem *kmem, enum kmem_allocator allocator, enum kmem_table table)
{
	struct kmem_rows *rows = &kmem->results[allocator].tables[table];

	switch (table) {
	case KMEM_BY_ADDRESS:
		return list_addresses(rows, &kmem->reader.catalog,
				      &kmem->tracker.accounts[allocator]);
	case KMEM_BY_CALLER:
		return sum_groups(rows, kmem, allocator, BY_CALL_SITE | BY_BLOCK | BY_GFP);
	case KMEM_BY_CACHE:
		return allocator == KMEM_SLAB ? sum_groups(rows, kmem, allocator, BY_CACHE) : 0;
	case KMEM_BY_STACK:
		/* Slab's pages keep rows of their own, to be left out beside the slab tables. */
		return sum_groups(rows, kmem, allocator,
				  BY_STACK | KERNEL_ONLY |
					  (allocator == KMEM_PAGES ? BY_OWNER : 0));
	default:
		return list_processes(rows, kmem, allocator);
	}
}

int kmem_compare_growth(const void *first, const void *second)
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

static int judge_site(struct kmem *kmem, const struct kmem_row *row)
{
	const struct kmem_account *account = &row->account;
	struct kmem_result *result = &kmem->results[row->allocator];
	uint64_t typical = account->allocated / account->allocations;
	struct growth growth =
		growth_judge(row->site, &kmem->tracker.accounts[row->allocator].clock,
			     GROWTH_LEAST_ALLOCATIONS * typical);

	if (growth.trend == TREND_GROWING && kmem->end - kmem->start < KMEM_GROWING_MIN_NS)
		growth.trend = TREND_TOO_BRIEF;
	/* An object whose free went unrecorded counts as live until its address is reused. */
	if (growth.trend == TREND_GROWING && account->implied_freed >= growth.rise)
		growth.trend = TREND_UNCLEAR;
	result->growing_sites += growth.trend == TREND_GROWING;
	if (growth.trend == TREND_STEADY || !account->live_allocations)
		return 0;
	return vec_append(&result->growth, (struct kmem_growth_row){ *row, growth });
}

static int rank_growth(struct kmem *kmem, enum kmem_allocator allocator)
{
	struct kmem_result *result = &kmem->results[allocator];
	struct kmem_rows rows = { 0 };
	int ret = sum_groups(&rows, kmem, allocator, BY_CALL_SITE | KERNEL_ONLY);

	vec_foreach(row, &rows)
		ret = ret ? ret : judge_site(kmem, row);
	vec_free(&rows);
	vec_sort(&result->growth, kmem_compare_growth);
	while (result->growth.count > KMEM_TOP_SITES &&
	       vec_last(&result->growth)->growth.trend >= TREND_STEP)
		result->growth.count--;
	return ret;
}

int kmem_make_tables(struct kmem *kmem, enum kmem_allocator allocator)
{
	const struct kmem_options *options = &kmem->options;
	struct kmem_result *result = &kmem->results[allocator];
	struct kmem_rows *fixed[] = { &result->types, &result->nodes, &result->owners,
				      &result->grid };
	int ret = sum_locations(&result->types, kmem, allocator, BY_TYPE);

	vec_foreach(row, &result->types)
		kmem_account_add(&result->total, &row->account);
	ret = ret ? ret : sum_locations(&result->nodes, kmem, allocator, BY_TYPE | BY_NODE);
	ret = ret ? ret : sum_groups(&result->owners, kmem, allocator, BY_OWNER);
	if (!ret && allocator == KMEM_PAGES)
		ret = sum_groups(&result->grid, kmem, allocator, BY_BLOCK);
	for (size_t i = 0; options->live && i < ARRAY_SIZE(fixed); i++)
		keep_live(fixed[i]);
	for (enum kmem_table table = 0; !ret && table < KMEM_TABLES; table++) {
		if (!options->wants[table])
			continue;
		ret = fill_table(kmem, allocator, table);
		if (options->live)
			keep_live(&result->tables[table]);
		kmem_sort_rows(&result->tables[table], options, allocator, table);
	}
	return ret ? ret : rank_growth(kmem, allocator);
}
