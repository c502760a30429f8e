#include "x86/pick.h"

/* A squared parabola, much like a Hann window. */
static uint64_t chance(unsigned int index, unsigned int count)
{
	uint64_t parabola = (uint64_t)(index + 1) * (count - index);

	return parabola * parabola;
}

static uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint64_t)((__uint128_t)*seed * limit >> 64);
}

unsigned int x86_pick(unsigned int count, uint64_t weight, uint64_t *seed,
		      struct x86_pick picks[X86_MAX_PICKS])
{
	uint64_t total = 0, passed = 0;
	unsigned int index = 0, picked = 0;

	if (!count)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		total += chance(i, count);
	/* One draw from each equal slice of the total: even spacing could fall in step with a loop.
	 */
	for (unsigned int slice = 0; slice < X86_MAX_PICKS; slice++) {
		uint64_t draw = (slice * total + random_below(seed, total)) / X86_MAX_PICKS;
		uint64_t share = weight / X86_MAX_PICKS + (slice < weight % X86_MAX_PICKS);

		while (passed + chance(index, count) <= draw)
			passed += chance(index++, count);
		if (picked && picks[picked - 1].index == index)
			picks[picked - 1].weight += share;
		else if (share)
			picks[picked++] = (struct x86_pick){ index, share };
	}
	return picked;
}
