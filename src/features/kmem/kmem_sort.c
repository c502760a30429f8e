/* The order of the rows in the tables of kernel allocations. */
#include <math.h>

#include "features/kmem/kmem_parts.h"

enum sort_key {
	SORT_ADDRESS,
	SORT_CALL_SITE,
	SORT_BYTES,
	SORT_HITS,
	SORT_LIVE,
	SORT_PING_PONGS,
	SORT_FRAGMENTATION,
	SORT_ORDER,
	SORT_MIGRATE_TYPE,
	SORT_GFP,
	SORT_KEYS,
};

static const char *const key_names[KMEM_ALLOCATORS][SORT_KEYS] = {
	[KMEM_SLAB] = { "ptr", "callsite", "bytes", "hit", "live", "pingpong", "frag" },
	[KMEM_PAGES] = { "page", "callsite", "bytes", "hit", "live", [SORT_ORDER] = "order",
			 "migtype", "gfp" },
};

static int find_key(enum kmem_allocator allocator, const char *word, size_t length)
{
	for (int key = 0; key < SORT_KEYS; key++) {
		const char *name = key_names[allocator][key];

		if (name && strlen(name) == length && strncasecmp(name, word, length) == 0)
			return key;
	}
	return -1;
}

int kmem_sort_parse(struct kmem_sort *sort, enum kmem_allocator allocator, const char *text,
		    struct error *err)
{
	do {
		size_t length = strcspn(text, ", ");
		int key = find_key(allocator, text, length);

		if (key < 0)
			return error_usage(
				err, "'%.*s' is no key for %s", (int)length, text,
				allocator == KMEM_SLAB
					? "slab, which has ptr, callsite, bytes, hit, live, pingpong and frag; put --page before the keys for pages"
					: "pages, which have page, callsite, bytes, hit, live, order, migtype and gfp; put --slab before the keys for slab");
		if (!memchr(sort->keys, key, sort->count))
			sort->keys[sort->count++] = (uint8_t)key;
		text += length + strspn(text + length, ", ");
	} while (*text);
	return 0;
}

struct kmem_figures kmem_figures(const struct kmem_account *account, bool live)
{
	struct kmem_figures figures = { account->allocations, account->allocated,
					account->requested, NAN };

	if (live)
		figures = (struct kmem_figures){ account->live_allocations, kmem_live(account),
						 account->live_requested, NAN };
	if (figures.bytes)
		figures.fragmentation = (double)excess_over(figures.bytes, figures.requested) /
					(double)figures.bytes;
	return figures;
}

int kmem_compare_keys(const void *first, const void *second)
{
	const struct kmem_row *a = first, *b = second;
	const uint64_t pairs[][2] = {
		{ a->type == MEMORY_UNKNOWN, b->type == MEMORY_UNKNOWN },
		{ a->type, b->type },
		{ (uint64_t)a->node, (uint64_t)b->node },
		{ (uint64_t)a->pid, (uint64_t)b->pid },
		{ a->address, b->address },
		{ a->stack, b->stack },
		{ a->kind.call_site, b->kind.call_site },
		{ a->kind.order, b->kind.order },
		{ a->kind.migrate_type, b->kind.migrate_type },
		{ a->kind.gfp_flags, b->kind.gfp_flags },
		{ a->kind.object_bytes, b->kind.object_bytes },
		{ a->kind.owner, b->kind.owner },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (pairs[i][0] != pairs[i][1])
			return COMPARE(pairs[i][0], pairs[i][1]);
	return strcmp(a->kind.cache ? a->kind.cache : "", b->kind.cache ? b->kind.cache : "");
}

static uint64_t sort_value(const struct kmem_row *row, enum sort_key key, bool live)
{
	switch (key) {
	case SORT_ADDRESS:
		return row->address;
	case SORT_CALL_SITE:
		return row->kind.call_site;
	case SORT_BYTES:
		return kmem_figures(&row->account, live).bytes;
	case SORT_HITS:
		return kmem_figures(&row->account, live).hits;
	case SORT_LIVE:
		return kmem_live(&row->account);
	case SORT_PING_PONGS:
		return row->account.ping_pongs;
	case SORT_FRAGMENTATION:
		return round_saturating(kmem_figures(&row->account, live).fragmentation * 0x1p52);
	case SORT_ORDER:
		return row->kind.order;
	case SORT_MIGRATE_TYPE:
		return row->kind.migrate_type;
	default:
		return row->kind.gfp_flags;
	}
}

struct sorting {
	struct kmem_sort sort;
	bool live;
};

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct sorting *sorting = context;

	for (size_t i = 0; i < sorting->sort.count; i++) {
		uint64_t a = sort_value(first, sorting->sort.keys[i], sorting->live);
		uint64_t b = sort_value(second, sorting->sort.keys[i], sorting->live);

		if (a != b)
			return COMPARE(b, a);
	}
	return kmem_compare_keys(first, second);
}

/* perf's own tables keep its order. */
static struct kmem_sort default_sort(enum kmem_allocator allocator, enum kmem_table table,
				     bool live)
{
	if (table != KMEM_BY_ADDRESS && table != KMEM_BY_CALLER)
		return (struct kmem_sort){ { SORT_LIVE, SORT_BYTES }, 2 };
	if (allocator == KMEM_SLAB && !live)
		return (struct kmem_sort){ { SORT_FRAGMENTATION, SORT_HITS, SORT_BYTES }, 3 };
	return (struct kmem_sort){ { SORT_BYTES, SORT_HITS }, 2 };
}

void kmem_sort_rows(struct kmem_rows *rows, const struct kmem_options *options,
		    enum kmem_allocator allocator, enum kmem_table table)
{
	struct sorting sorting = { options->sorts[allocator][table], options->live };

	if (!sorting.sort.count)
		sorting.sort = default_sort(allocator, table, options->live);
	vec_sort_with(rows, compare_rows, &sorting);
	while (options->lines[table] && rows->count > options->lines[table]) {
		rows->omitted++;
		rows->omitted_live += kmem_live(&rows->items[--rows->count].account);
	}
}
