#include "features/plan/buying/purchase.h"

#include <math.h>

#define SLOW_DEVICE_BYTES (64 * GIB) /* the smallest CXL expanders */
/* A smaller saving is not worth a slower machine that is harder to run. */
#define SAVING_MIN 0.05

/* The least that equal modules give, and of equal totals the one that fills the most channels. */
static struct module_order order_dram(uint64_t bytes, unsigned int sockets)
{
	static const uint64_t module_gib[] = { 8, 16, 32, 48, 64, 96, 128, 256 };
	static const unsigned int counts[] = { 1, 2, 4, 6, 8, 12, 16, 24 };
	uint64_t largest = module_gib[ARRAY_SIZE(module_gib) - 1] * GIB;
	struct module_order best = { 0 };

	for (size_t size = 0; size < ARRAY_SIZE(module_gib); size++) {
		for (size_t count = 0; count < ARRAY_SIZE(counts); count++) {
			struct module_order order = { counts[count] * sockets,
						      module_gib[size] * GIB };

			order.dram_bytes = order.modules * order.module_bytes;
			/* Small modules are not put in great numbers. */
			if (order.dram_bytes >= bytes && counts[count] <= module_gib[size] / 2 &&
			    (!best.modules || order.dram_bytes < best.dram_bytes))
				best = order;
		}
	}
	if (best.modules)
		return best;
	best = (struct module_order){ (unsigned int)(bytes / largest + 1), largest };
	best.dram_bytes = add_saturating(bytes / largest * largest, largest);
	return best;
}

static struct module_order order_of(uint64_t dram, uint64_t slow, unsigned int sockets,
				    struct prices prices)
{
	struct module_order order = order_dram(dram, MAX_OF(sockets, 1));

	order.slow_bytes =
		round_saturating(ceil((double)slow / SLOW_DEVICE_BYTES) * SLOW_DEVICE_BYTES);
	order.cost =
		((double)order.dram_bytes * prices.dram + (double)order.slow_bytes * prices.slow) /
		GIB;
	return order;
}

struct purchase purchase_decide(const struct memory_needs *needs, struct prices prices)
{
	struct purchase purchase = {
		.tiered = order_of(needs->dram_bytes, needs->slow_bytes, needs->sockets, prices),
		.dram_alone = order_of(needs->dram_alone_bytes, 0, needs->sockets, prices),
		.prices = prices,
	};
	uint64_t spare = needs->dram_installed - MIN_OF(needs->dram_installed, needs->dram_bytes);

	purchase.tier_pays = needs->slow_bytes &&
			     purchase.tiered.cost < (1 - SAVING_MIN) * purchase.dram_alone.cost;
	purchase.saving = purchase.tier_pays ? purchase.dram_alone.cost - purchase.tiered.cost : 0;
	if (needs->dram_installed >= needs->dram_alone_bytes ||
	    (needs->dram_installed >= needs->dram_bytes &&
	     add_saturating(needs->slow_installed, spare) >= needs->slow_bytes))
		purchase.verdict = BUY_NOTHING;
	else
		purchase.verdict = purchase.tier_pays ? BUY_TIERED : BUY_DRAM_ONLY;
	return purchase;
}
