#include "capture/timer/x86/pick.h"

#include <stdlib.h>

#define PAGE_SHIFT 12
#define DRAWS (X86_MAX_PICKS / 2)

struct candidate {
	uint64_t page;
	uint32_t part;
	uint32_t index;
};

/* Candidates in the order of their pages. */
struct stratum {
	struct candidate items[X86_MAX_LOADS];
	unsigned int count;
	uint64_t total;
};

/* A squared parabola, much like a Hann window. */
static uint32_t part_of(unsigned int index, unsigned int count)
{
	uint32_t parabola = (index + 1) * (count - index);

	return parabola * parabola;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->page != b->page)
		return a->page < b->page ? -1 : 1;
	return (int)a->index - (int)b->index;
}

static void add(struct stratum *stratum, struct candidate candidate)
{
	stratum->items[stratum->count++] = candidate;
	stratum->total += candidate.part;
}

static uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint64_t)((__uint128_t)*seed * limit >> 64);
}

/*
 * Draws one load from each equal slice of the weight, so any range of addresses gets its share to
 * within two draws.
 */
static unsigned int draw(const struct stratum *stratum, uint64_t weight, uint64_t *seed,
			 struct x86_pick *picks)
{
	const struct candidate *at = stratum->items;
	unsigned int picked = 0;
	uint64_t passed = 0;

	for (unsigned int slice = 0; stratum->count && slice < DRAWS; slice++) {
		uint64_t point =
			(slice * stratum->total + random_below(seed, stratum->total)) / DRAWS;
		uint64_t share = weight / DRAWS + (slice < weight % DRAWS);

		for (; passed + at->part <= point; at++)
			passed += at->part;
		if (picked && picks[picked - 1].index == at->index)
			picks[picked - 1].weight += share;
		else if (share)
			picks[picked++] = (struct x86_pick){ at->index, share };
	}
	return picked;
}

/*
 * Most loads are often to the stack and a few other busy pages, which would take nearly every draw.
 * So those pages and the rest are drawn from apart, each for exactly its own part of the weight.
 */
unsigned int x86_pick(const struct x86_load *loads, unsigned int count, uint64_t weight,
		      uint64_t *seed, struct x86_pick picks[X86_MAX_PICKS])
{
	struct stratum all, busy, quiet;
	uint64_t busy_weight;
	unsigned int picked;

	all.count = busy.count = quiet.count = 0;
	all.total = busy.total = quiet.total = 0;
	for (unsigned int i = 0; i < count; i++)
		add(&all,
		    (struct candidate){ loads[i].address >> PAGE_SHIFT, part_of(i, count), i });
	if (!all.total)
		return 0;
	qsort(all.items, count, sizeof(*all.items), compare_candidates);
	for (unsigned int start = 0, end = 0; start < count;) {
		uint64_t page_total = 0;

		while (end < count && all.items[end].page == all.items[start].page)
			page_total += all.items[end++].part;
		while (start < end)
			add(page_total * (DRAWS / 2) >= all.total ? &busy : &quiet,
			    all.items[start++]);
	}
	busy_weight = (uint64_t)((__uint128_t)weight * busy.total / all.total);
	picked = draw(&busy, busy_weight, seed, picks);
	return picked + draw(&quiet, weight - busy_weight, seed, picks + picked);
}
