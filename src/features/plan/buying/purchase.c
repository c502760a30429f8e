/* What to buy: the DRAM total in real modules, with a slow tier or without. */
#include <math.h>

#include "features/plan/buying/purchase.h"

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
	struct module_order order = order_dram(dram, sockets);

	order.slow_bytes =
		round_saturating(ceil((double)slow / SLOW_DEVICE_BYTES) * SLOW_DEVICE_BYTES);
	order.cost = ((double)order.dram_bytes * prices.dram +
		      (slow ? (double)order.slow_bytes * prices.slow : 0)) /
		     GIB;
	return order;
}

static void find_break_even(struct purchase *purchase)
{
	const struct module_order *order = &purchase->tiered;
	double saved = (double)purchase->dram_alone.dram_bytes - (double)order->dram_bytes;

	purchase->break_even =
		order->slow_bytes && saved > 0 ? saved / (double)order->slow_bytes : NAN;
}

/* Without prices, a slow tier is advised if it saves DRAM and would be at least half full. */
struct purchase purchase_decide(const struct plan_dram *dram, unsigned int sockets,
				struct prices prices)
{
	struct purchase purchase = {
		.tiered = order_of(dram->total, dram->slow_needed, sockets, prices),
		.dram_alone = order_of(dram->no_slow_total, 0, sockets, prices),
	};
	uint64_t spare = dram->installed - MIN_OF(dram->installed, dram->total);

	find_break_even(&purchase);
	if (isnan(purchase.tiered.cost))
		purchase.tier_pays = purchase.tiered.dram_bytes < purchase.dram_alone.dram_bytes &&
				     dram->slow_needed >= purchase.tiered.slow_bytes / 2;
	else
		purchase.tier_pays =
			purchase.tiered.cost < (1 - SAVING_MIN) * purchase.dram_alone.cost;
	purchase.order = purchase.tier_pays ? purchase.tiered : purchase.dram_alone;
	purchase.modules_a_socket = purchase.order.modules / sockets;
	if (dram->installed >= dram->no_slow_total ||
	    (dram->installed >= dram->total &&
	     add_saturating(dram->slow_installed, spare) >= dram->slow_needed))
		purchase.verdict = BUY_NOTHING;
	else
		purchase.verdict = purchase.tier_pays ? BUY_TIERED : BUY_DRAM_ONLY;
	return purchase;
}

static void add_order(struct module_order *sum, const struct module_order *more)
{
	sum->module_bytes =
		!sum->modules || sum->module_bytes == more->module_bytes ? more->module_bytes : 0;
	sum->modules += more->modules;
	sum->dram_bytes = add_saturating(sum->dram_bytes, more->dram_bytes);
	sum->slow_bytes = add_saturating(sum->slow_bytes, more->slow_bytes);
	sum->cost += more->cost;
}

void purchase_add(struct purchase *sum, const struct purchase *more)
{
	sum->modules_a_socket = sum->order.modules
					? MIN_OF(sum->modules_a_socket, more->modules_a_socket)
					: more->modules_a_socket;
	sum->verdict = MAX_OF(sum->verdict, more->verdict);
	sum->tier_pays |= more->tier_pays;
	add_order(&sum->order, &more->order);
	add_order(&sum->dram_alone, &more->dram_alone);
	if (sum->tier_pays)
		sum->tiered = sum->order;
	else
		add_order(&sum->tiered, &more->tiered);
	find_break_even(sum);
}
