/* What to buy: the DRAM total in real modules, with a slow tier or without. */
#include "features/plan/buying/purchase.h"

#include <math.h>

#define SLOW_DEVICE_GIB 64 /* the smallest CXL expanders */
#define MODULE_GIB_MAX 256
/* A smaller saving is not worth a slower machine that is harder to run. */
#define SAVING_MIN 0.05

/* The least that equal modules give, and of equal totals the one that fills the most channels. */
static struct module_order order_of(double dram_bytes, double slow_bytes, unsigned int sockets,
				    struct prices prices)
{
	static const double sizes[] = { MODULE_GIB_MAX, 128, 96, 64, 48, 32, 16, 8 };
	static const double counts[] = { 1, 2, 4, 6, 8, 12, 16, 24 };
	struct module_order order = { sockets * ceil(dram_bytes / GIB / MODULE_GIB_MAX / sockets),
				      MODULE_GIB_MAX };

	for (size_t size = 0; size < ARRAY_SIZE(sizes); size++) {
		/* Small modules are not put in great numbers. */
		for (size_t i = 0; i < ARRAY_SIZE(counts) && counts[i] <= sizes[size] / 2; i++) {
			double gib = counts[i] * sockets * sizes[size];

			if (gib * GIB >= dram_bytes && gib <= order.modules * order.module_gib)
				order = (struct module_order){ counts[i] * sockets, sizes[size] };
		}
	}
	order.dram_gib = order.modules * order.module_gib;
	order.slow_gib = ceil(slow_bytes / GIB / SLOW_DEVICE_GIB) * SLOW_DEVICE_GIB;
	order.cost = order.dram_gib * prices.dram;
	order.cost += slow_bytes > 0 ? order.slow_gib * prices.slow : 0;
	return order;
}

/* Without prices, a slow tier is advised if it saves DRAM and would be at least half full. */
struct purchase purchase_decide(const struct plan_dram *dram, unsigned int sockets,
				struct prices prices)
{
	struct module_order tiered = order_of(dram->total, dram->slow_needed, sockets, prices);
	struct module_order alone = order_of(dram->no_slow_total, 0, sockets, prices);
	struct purchase purchase = { .tiered = tiered, .dram_alone = alone };
	bool fits_tiered =
		dram->installed >= dram->total &&
		dram->installed - dram->total + dram->slow_installed >= dram->slow_needed;

	if (isnan(tiered.cost))
		purchase.tier_pays = tiered.dram_gib < alone.dram_gib &&
				     dram->slow_needed >= tiered.slow_gib * GIB / 2;
	else
		purchase.tier_pays = tiered.cost < (1 - SAVING_MIN) * alone.cost;
	purchase.order = purchase.tier_pays ? tiered : alone;
	purchase.modules_a_socket = purchase.order.modules / sockets;
	if (dram->installed < dram->no_slow_total && !fits_tiered) {
		purchase.verdict = purchase.tier_pays ? BUY_TIERED : BUY_DRAM_ONLY;
		purchase.short_hosts = 1;
	}
	return purchase;
}

static void add_order(struct module_order *sum, const struct module_order *more)
{
	bool differs = sum->modules > 0 && sum->module_gib != more->module_gib;

	sum->module_gib = differs ? 0 : more->module_gib;
	sum->modules += more->modules;
	sum->dram_gib += more->dram_gib;
	sum->slow_gib += more->slow_gib;
	sum->cost += more->cost;
}

void purchase_add(struct purchase *sum, const struct purchase *more)
{
	if (!(sum->order.modules > 0) || more->modules_a_socket < sum->modules_a_socket)
		sum->modules_a_socket = more->modules_a_socket;
	sum->verdict = MAX_OF(sum->verdict, more->verdict);
	sum->short_hosts += more->short_hosts;
	sum->tier_pays |= more->tier_pays;
	add_order(&sum->order, &more->order);
	add_order(&sum->tiered, &more->tiered);
	add_order(&sum->dram_alone, &more->dram_alone);
}

double purchase_break_even(const struct purchase *purchase)
{
	const struct module_order *order =
		purchase->tier_pays ? &purchase->order : &purchase->tiered;
	double saved = purchase->dram_alone.dram_gib - order->dram_gib;

	return saved > 0 && order->slow_gib > 0 ? saved / order->slow_gib : NAN;
}
