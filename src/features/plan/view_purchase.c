/* The DRAM to install item by item, the order for it, and the candidates of a what-if file. */
#include "features/plan/view_plan.h"

#define CANDIDATES_FOR_PEOPLE 12

#define ITEM(item, key, title) { key, title },
static const struct {
	const char *key, *title;
} items[] = {
#include "dram_items.def"
}, spare_items[] = {
#include "spare_items.def"
};
#undef ITEM

static double socket_total(const struct plan_dram *dram, size_t socket)
{
	double total = 0;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		total += dram->items[item][socket];
	return total;
}

static struct doc_node *item_table(struct doc_node *section, const char *key, const char *title)
{
	const struct doc_column columns[] = { { "name" }, { NULL, title }, { "bytes", "Size" } };

	return doc_table(section, key, "", columns);
}

static void list_sockets(struct doc_node *section, const struct plan_dram *dram)
{
	static const struct doc_column columns[] = { { "socket", "Socket" },
						     { "total_bytes", "DRAM" } };
	struct doc_node *table = doc_table(
		section, "sockets", socket_total(dram, 0) == dram->total ? NULL : "", columns);

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		doc_columns(table, { doc_format(section, "%s_bytes", items[item].key) });
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		if (socket_total(dram, socket) == 0)
			continue;
		doc_row(table,
			socket == PLAN_UNKNOWN_SOCKET ? value_missing("any")
						      : value_id((int64_t)socket),
			value_size(socket_total(dram, socket)));
		for (size_t item = 0; item < DRAM_ITEMS; item++)
			doc_row(table, value_size(dram->items[item][socket]));
	}
}

static void show_purchase(struct doc_node *root, const struct plan *plan)
{
	static const char *const verdicts[] = { "buy_nothing", "dram_only", "tiered" };
	const struct purchase *purchase = &plan->purchase;
	const struct prices *prices = &plan->request->prices;
	const struct module_order *order = &purchase->order, *alone = &purchase->dram_alone;
	struct doc_node *section = doc_section(root, "purchase", NULL);

	put(section, "verdict", value_text(verdicts[purchase->verdict]));
	put(section, "dram_bytes", value_size(order->dram_gib * GIB));
	put(section, "modules", value_count(round_saturating(order->modules)));
	put(section, "module_bytes", value_known_size(order->module_gib * GIB));
	put(section, "slow_bytes", value_size(order->slow_gib * GIB));
	put(section, "cost", value_real(order->cost));
	put(section, "all_dram_bytes", value_size(alone->dram_gib * GIB));
	put(section, "all_dram_cost", value_real(alone->cost));
	put(section, "saving", value_real(alone->cost - order->cost));
	put(section, "saving_bytes", value_size((alone->dram_gib - order->dram_gib) * GIB));
	put(section, "break_even_price_share", value_share(purchase_break_even(purchase)));
	put(section, "dram_price", value_real(prices->dram));
	put(section, "slow_price", value_real(prices->slow));
	put(section, "currency", value_if(*prices->currency, value_text(prices->currency)));
}

static void show_totals(struct doc_node *section, const struct plan *plan,
			const struct plan_dram *dram, const char *key)
{
	doc_field(section, key, plan->is_lower_bound ? "DRAM in all, at least" : "DRAM in all",
		  value_known_size(dram->total));
	doc_field(section, "slow_needed_bytes", "Slow tier beside it",
		  value_if(!dram->lacks_workload, value_size(dram->slow_needed)));
	doc_field(section, "no_slow_tier_bytes", "DRAM with no slow tier",
		  value_if(!dram->lacks_workload, value_size(dram->no_slow_total)));
}

void view_dram(struct doc_node *root, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->dram;
	double lacking = fmax(dram->slow_needed - dram->slow_installed, 0);
	struct doc_node *section, *table;

	if (plan->has_purchase)
		show_purchase(root, plan);
	else
		put(root, "purchase", value_null());
	if (dram->lacks_counters) {
		put(root, "dram", value_null());
		return;
	}
	section = doc_verbose(doc_section(root, "dram", "Today's need for DRAM, item by item"));
	table = item_table(section, "items", "For");
	for (size_t i = 0; i < DRAM_ITEMS; i++)
		doc_row(table, value_text(items[i].key), value_text(items[i].title),
			value_size(sum_of_sockets(dram->items[i])));
	show_totals(section, plan, dram, "total_bytes");
	doc_field(section, "installed_bytes", "DRAM installed", value_size(dram->installed));
	doc_field(section, "slow_installed_bytes", "Slow tier installed",
		  value_size(dram->slow_installed));
	put(section, "fits", value_if(!dram->lacks_workload, value_bool(lacking == 0)));
	put(section, "shortfall_bytes", value_if(!dram->lacks_workload, value_size(lacking)));
	put(section, "page_cache_bytes", value_size(dram->spare[SPARE_PAGE_CACHE]));
	put(section, "headroom", value_share(plan->request->headroom));
	list_sockets(section, dram);
	table = item_table(section, "outside_need", "In use, and outside the need");
	for (size_t i = 0; i < SPARE_ITEMS; i++)
		doc_row(table, value_text(spare_items[i].key), value_text(spare_items[i].title),
			value_size(dram->spare[i]));
}

static const char *verdict_of(const struct plan *plan, const struct what_if_candidate *candidate,
			      const struct candidate_outcome *outcome)
{
	if (outcome->shortfall > 0)
		return "too small";
	if (plan->is_lower_bound)
		return NULL;
	if (candidate == plan->chosen)
		return "chosen";
	return outcome->is_within_limit ? "within the limit" : "over the limit";
}

/* DRAM's latency in nanoseconds. */
static double dram_latency(const struct plan *plan)
{
	uint64_t given = plan->request->what_if->tiers[WHAT_IF_DRAM].latency.ns;

	return given ? (double)given : plan_tier(plan)->dram_ns;
}

static void list_candidates(struct doc_node *section, const struct plan *plan)
{
	const char *currency = plan->request->prices.currency;
	const struct doc_column columns[] = {
		{ "name", "Candidate", DOC_SHRINKS },
		{ "dram_bytes", "DRAM" },
		{ "slow_bytes", "Slow tier" },
		{ "cost", *currency ? doc_format(section, "Cost in %s", currency) : "Cost",
		  DOC_OPTIONAL },
		{ "fits" },
		{ "shortfall_bytes" },
		{ NULL, "Short by", DOC_OPTIONAL | DOC_SPARE },
		{ "dram_share", plan->untimed ? "DRAM serves" : NULL },
		{ "mean_latency_ns", plan->untimed ? "Mean latency (ns)" : NULL, DOC_OPTIONAL },
		{ "slowdown", "Slower by", DOC_OPTIONAL | DOC_CSV_LAST },
		{ "slowdown_low", NULL, DOC_CSV_LAST },
		{ "slowdown_high", "At most", DOC_OPTIONAL | DOC_SPARE | DOC_CSV_LAST },
		{ "within_limit", NULL, DOC_CSV_LAST },
		{ NULL, "Verdict", DOC_OPTIONAL },
	};
	static const struct doc_column of_tiers[] = {
		{ "candidate" }, { "tier" }, { "bytes" }, { "share" }
	};
	const struct what_if *what_if = plan->request->what_if;
	struct doc_node *table = doc_table(section, "candidates", "", columns);
	struct doc_node *tiers = doc_table(section, "shares", NULL, of_tiers);

	for (size_t i = 0; i < what_if->candidate_count; i++) {
		const struct what_if_candidate *candidate = &what_if->candidates[i];
		const struct candidate_outcome *outcome = &plan->outcomes[i];
		const struct slowdown *slowdown = &outcome->forecast.slowdown;
		uint64_t all = 0;

		for (size_t tier = 0; tier < what_if->tier_count; tier++) {
			all += candidate->bytes[tier];
			doc_row(tiers, value_text(candidate->name),
				value_text(what_if->tiers[tier].name),
				value_bytes(candidate->bytes[tier]),
				value_share(outcome->shares[tier]));
		}
		doc_row(table, value_text(candidate->name),
			value_bytes(candidate->bytes[WHAT_IF_DRAM]),
			value_bytes(all - candidate->bytes[WHAT_IF_DRAM]),
			value_real(outcome->cost),
			value_if(outcome->knows_fit, value_bool(outcome->shortfall == 0)),
			value_if(outcome->knows_fit, value_size(outcome->shortfall)),
			value_known_size(outcome->shortfall),
			value_share(outcome->shares[WHAT_IF_DRAM]),
			value_real(outcome->latency_factor * dram_latency(plan)),
			value_share(slowdown->estimate), value_share(slowdown->low),
			value_share(slowdown->high),
			value_if(!plan->is_lower_bound, value_bool(outcome->is_within_limit)),
			value_text(verdict_of(plan, candidate, outcome)));
	}
	doc_brief_rows(table, CANDIDATES_FOR_PEOPLE);
}

static void list_tiers(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "name", "Tier" },
		{ "price", "Price of a GiB" },
		{ "latency_ns", "Latency (ns)" },
		{ "latency_from", "From" },
	};
	const struct what_if *what_if = plan->request->what_if;
	const struct slow_tier *tiers = plan->hosts.items[plan_peak(plan)->host].tiers;
	struct doc_node *table =
		doc_verbose(doc_table(section, "tiers", "The what-if's tiers", columns));

	for (size_t i = 0; i < what_if->tier_count; i++) {
		enum figure_source from = i ? tiers[i].latency_from : plan_tier(plan)->dram_from;
		bool is_in_file =
			latency_is_given(what_if->tiers[i].latency) &&
			(i != WHAT_IF_SLOW || !latency_is_given(plan->request->tier.latency));

		doc_row(table, value_text(what_if->tiers[i].name),
			value_real(what_if->tiers[i].price),
			value_real(dram_latency(plan) * (i ? tiers[i].factor : 1)),
			value_text(is_in_file ? "file" : figure_source_name(from)));
	}
}

void view_what_if(struct doc_node *root, const struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;
	struct doc_node *section, *details;
	const char *assumptions;

	if (!what_if) {
		put(root, "what_if", value_null());
		return;
	}
	section = doc_section(root, "what_if", "");
	list_candidates(section, plan);
	put(section, "chosen", value_text(plan->chosen ? plan->chosen->name : NULL));
	put(section, "data_growth", value_real(what_if->data_growth));
	put(section, "process_growth", value_real(what_if->process_growth));
	put(section, "fast_bytes", value_size(plan->growth * plan->total.answer.bytes));
	list_tiers(section, plan);
	details = doc_verbose(doc_section(section, NULL, "The need after the growth"));
	show_totals(details, plan, &plan->grown, "dram_bytes");
	assumptions = doc_format(
		root,
		"This is a model, in which the hottest data is in the fastest tier. The workload and its page tables grow by a factor of %.3g, with the same curve and the same traffic. Code, the kernel and other processes do not grow. %s%s",
		plan->growth,
		plan->dram.lacks_counters
			? "What else is in DRAM is unknown, so the workload gets all of a candidate's."
			: "Each candidate's DRAM first holds those, and the headroom.",
		plan->untimed ? " A mean latency is not a slowdown." : "");
	put(section, "assumptions", value_text(assumptions));
	doc_paragraph(details, "%s", assumptions);
}
