/* Whether kernel memory grows, and the sites and the stack to look at first. */
#include "features/kmem/kmem_parts.h"

/* A rise of this much is never called level, even if no call site explains it. */
#define RISE_LEAST MIB
/* The kernel's counters are not exact, and are read just outside the traced time. */
#define UNTRACED_LEAST (4 * MIB)

/* Adds the allocator's first sites, and returns the bytes a second of all its growing ones. */
static double take_sites(struct kmem *kmem, enum kmem_allocator allocator)
{
	struct kmem_verdict *verdict = &kmem->verdict;
	size_t most = verdict->site_count + KMEM_TOP_SITES;
	double per_second = 0;

	vec_foreach(site, &kmem->results[allocator].growth) {
		bool grows = site->growth.trend == TREND_GROWING;

		/* Slab's pages are the only sign of objects that are allocated in bulk. */
		if (kmem_row_repeats_slab(kmem, allocator, &site->row) &&
		    (!grows || kmem->results[KMEM_SLAB].growing_sites))
			continue;
		if (verdict->site_count < most)
			verdict->sites[verdict->site_count++] = *site;
		per_second += grows ? site->growth.per_second : 0;
	}
	return per_second;
}

static void find_largest_stack(struct kmem *kmem, enum kmem_allocator allocator)
{
	struct kmem_verdict *verdict = &kmem->verdict;

	vec_foreach(row, &kmem->results[allocator].tables[KMEM_BY_STACK])
		if (!kmem_row_repeats_slab(kmem, allocator, row) &&
		    kmem_live(&row->account) >
			    (verdict->stack ? kmem_live(&verdict->stack->account) : 0))
			verdict->stack = row;
}

static bool rose_in_second_half(const struct kmem_accounts *accounts)
{
	const struct growth_series *series = &accounts->kernel_live;

	return growth_level(series) >= series->slots[accounts->clock.slot / 2].last + RISE_LEAST;
}

/* The rise in the kernel's own counters that the traced pages do not cover. */
static uint64_t untraced_rise(const struct kmem *kmem)
{
	uint64_t traced = growth_level(&kmem->tracker.accounts[KMEM_PAGES].kernel_live), bytes[2];

	if (!kmem->checks.count || !kmem->results[KMEM_PAGES].is_measured)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(bytes); i++)
		bytes[i] = add_saturating(memory_counters_kernel(&kmem->counters[i]),
					  memory_counters_other(&kmem->counters[i]));
	bytes[0] = add_saturating(bytes[0], traced);
	/* The cache of the recording itself takes some slab for each of its pages. */
	bytes[0] = add_saturating(bytes[0], kmem->recording->bytes / 16);
	return excess_over(bytes[1], bytes[0]);
}

static enum kmem_state state_of(const struct kmem *kmem)
{
	const struct kmem_accounts *accounts = kmem->tracker.accounts;

	if (kmem_lacks_events(kmem))
		return KMEM_EVENTS_MISSING;
	if (kmem->verdict.per_second > 0)
		return KMEM_GROWING;
	if (kmem->end - kmem->start < KMEM_LEVEL_MIN_NS)
		return KMEM_TOO_BRIEF;
	if (rose_in_second_half(&accounts[KMEM_SLAB]) || rose_in_second_half(&accounts[KMEM_PAGES]))
		return KMEM_UNSTEADY;
	return kmem->verdict.untraced >= UNTRACED_LEAST ? KMEM_UNTRACED : KMEM_LEVEL;
}

void kmem_judge(struct kmem *kmem)
{
	struct kmem_verdict *verdict = &kmem->verdict;

	for (enum kmem_allocator allocator = 0; allocator < KMEM_ALLOCATORS; allocator++) {
		double per_second = take_sites(kmem, allocator);

		find_largest_stack(kmem, allocator);
		if (per_second <= verdict->per_second)
			continue;
		verdict->per_second = per_second;
		verdict->allocator = allocator;
	}
	qsort(verdict->sites, verdict->site_count, sizeof(*verdict->sites), kmem_compare_growth);
	verdict->site_count = MIN_OF(verdict->site_count, KMEM_TOP_SITES);
	verdict->untraced = untraced_rise(kmem);
	verdict->state = state_of(kmem);
}
