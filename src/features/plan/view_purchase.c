/* The DRAM to install item by item, the order for it, and the candidates of a what-if file. */
#include "features/plan/view_plan.h"

static const struct item_name {
	const char *key, *title;
} items[DRAM_ITEMS] = {
	[DRAM_HOT_SET] = { "hot_set", "The workload's data" },
	[DRAM_CODE] = { "code", "Programs and libraries" },
	[DRAM_KERNEL] = { "kernel", "Kernel: slab, stacks, drivers" },
	[DRAM_BOOT] = { "boot_reserved", "Kernel: reserved at boot" },
	[DRAM_PAGE_TABLES] = { "page_tables", "Page tables" },
	[DRAM_SLOW_STRUCT_PAGES] = { "slow_struct_pages", "struct page for the slow tier" },
	[DRAM_OWN_STRUCT_PAGES] = { "dram_struct_pages", "struct page for the DRAM" },
	[DRAM_HUGETLB] = { "hugetlb", "Others' hugetlb pools" },
	[DRAM_LOCKED] = { "locked", "Locked memory" },
	[DRAM_OTHER_PROCESSES] = { "other_processes", "Processes not profiled" },
	[DRAM_HEADROOM] = { "headroom", "Headroom" },
};

static const struct item_name spare_items[SPARE_ITEMS] = {
	[SPARE_PAGE_CACHE] = { "page_cache", "Others' page cache" },
	[SPARE_SLAB] = { "reclaimable_slab", "Reclaimable slab" },
	[SPARE_ZFS_CACHE] = { "zfs_cache", "ZFS's cache" },
	[SPARE_BALLOON] = { "balloon", "Balloon" },
};

static uint64_t socket_total(const struct plan_dram *dram, size_t socket)
{
	uint64_t total = 0;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		total = add_saturating(total, dram->by_socket[socket][item]);
	return total;
}

static void list_items(struct doc_node *section, const char *key, const char *title,
		       const struct item_name *names, const uint64_t *bytes, size_t count)
{
	const struct doc_column columns[] = { { "name" }, { NULL, title }, { "bytes", "Size" } };
	struct doc_node *table = doc_table(section, key, "", columns, ARRAY_SIZE(columns));

	for (size_t i = 0; i < count; i++)
		doc_row(table, value_text(names[i].key), value_text(names[i].title),
			value_bytes(bytes[i]));
}

static void list_sockets(struct doc_node *section, const struct plan_dram *dram)
{
	static const struct doc_column columns[] = { { "socket", "Socket" },
						     { "total_bytes", "DRAM" } };
	struct doc_node *table =
		doc_table(section, "sockets", socket_total(dram, 0) == dram->total ? NULL : "",
			  columns, ARRAY_SIZE(columns));

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		doc_column(table,
			   (struct doc_column){ doc_format(section, "%s_bytes", items[item].key) });
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		if (!socket_total(dram, socket))
			continue;
		doc_row(table,
			socket == PLAN_UNKNOWN_SOCKET ? value_missing("any")
						      : value_id((int64_t)socket),
			value_bytes(socket_total(dram, socket)));
		for (size_t item = 0; item < DRAM_ITEMS; item++)
			doc_row(table, value_bytes(dram->by_socket[socket][item]));
	}
}

static void show_purchase(struct doc_node *root, const struct plan *plan)
{
	static const char *const verdicts[] = { "buy_nothing", "dram_only", "tiered" };
	const struct purchase *purchase = &plan->purchase;
	const struct prices *prices = &plan->request->prices;
	const struct module_order *order = &purchase->order, *alone = &purchase->dram_alone;
	struct doc_node *section = doc_section(root, "purchase", NULL);

	doc_field(section, "verdict", NULL, value_text(verdicts[purchase->verdict]));
	doc_field(section, "dram_bytes", NULL, value_bytes(order->dram_bytes));
	doc_field(section, "modules", NULL, value_count(order->modules));
	doc_field(section, "module_bytes", NULL, value_known_size((double)order->module_bytes));
	doc_field(section, "slow_bytes", NULL, value_bytes(order->slow_bytes));
	doc_field(section, "cost", NULL, value_real(order->cost));
	doc_field(section, "all_dram_bytes", NULL, value_bytes(alone->dram_bytes));
	doc_field(section, "all_dram_cost", NULL, value_real(alone->cost));
	doc_field(section, "saving", NULL, value_real(alone->cost - order->cost));
	doc_field(section, "saving_bytes", NULL,
		  value_bytes(alone->dram_bytes - MIN_OF(alone->dram_bytes, order->dram_bytes)));
	doc_field(section, "break_even_price_share", NULL, value_share(purchase->break_even));
	doc_field(section, "dram_price", NULL, value_real(prices->dram));
	doc_field(section, "slow_price", NULL, value_real(prices->slow));
	doc_field(section, "currency", NULL,
		  value_if(*prices->currency, value_text(prices->currency)));
}

void view_dram(struct doc_node *root, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->dram;
	uint64_t lacking = dram->slow_needed - MIN_OF(dram->slow_needed, dram->slow_installed);
	bool is_whole = dram->knows_workload;
	struct doc_node *section;

	if (plan->has_purchase)
		show_purchase(root, plan);
	else
		doc_field(root, "purchase", NULL, value_null());
	if (!dram->is_known) {
		doc_field(root, "dram", NULL, value_null());
		return;
	}
	section = doc_verbose(doc_section(root, "dram", "DRAM beside a slow tier, item by item"));
	list_items(section, "items", "For", items, dram->items, DRAM_ITEMS);
	doc_field(section, "total_bytes", plan->is_lower_bound ? "In all, at least" : "In all",
		  value_bytes(dram->total));
	doc_field(section, "slow_needed_bytes", "Slow tier beside it",
		  value_if(is_whole, value_bytes(dram->slow_needed)));
	doc_field(section, "no_slow_tier_bytes", "DRAM with no slow tier",
		  value_if(is_whole, value_bytes(dram->no_slow_total)));
	doc_field(section, "installed_bytes", "DRAM installed now", value_bytes(dram->installed));
	doc_field(section, "slow_installed_bytes", "Slow tier installed now",
		  value_bytes(dram->slow_installed));
	doc_field(section, "fits", NULL, value_if(is_whole, value_bool(!lacking)));
	doc_field(section, "shortfall_bytes", NULL, value_if(is_whole, value_bytes(lacking)));
	doc_field(section, "page_cache_bytes", NULL, value_bytes(dram->spare[SPARE_PAGE_CACHE]));
	doc_field(section, "headroom", NULL, value_share(plan->request->headroom));
	list_sockets(section, dram);
	list_items(section, "outside_need", "In use, and in no total", spare_items, dram->spare,
		   SPARE_ITEMS);
}

static const char *verdict_of(const struct plan *plan, size_t candidate)
{
	const struct candidate_outcome *outcome = &plan->what_if.outcomes[candidate];

	if (outcome->shortfall)
		return "too small";
	if (plan->is_lower_bound)
		return NULL;
	if ((int)candidate == plan->what_if.chosen)
		return "chosen";
	return outcome->is_within_limit ? "within the limit" : "over the limit";
}

static void list_candidates(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "name", "Candidate", DOC_SHRINKS },
		{ "dram_bytes", "DRAM" },
		{ "slow_bytes", "Slow tier" },
		{ "cost", "Cost", DOC_OPTIONAL },
		{ "fits" },
		{ "shortfall_bytes" },
		{ NULL, "Short by", DOC_OPTIONAL | DOC_SPARE },
		{ "dram_share", "DRAM serves", DOC_SPARE },
		{ "mean_latency_ns", "Mean latency (ns)", DOC_OPTIONAL | DOC_SPARE },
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
	struct doc_node *table = doc_table(section, "candidates", "", columns, ARRAY_SIZE(columns));
	struct doc_node *tiers = doc_table(section, "shares", NULL, of_tiers, ARRAY_SIZE(of_tiers));

	for (size_t i = 0; i < what_if->candidate_count; i++) {
		const struct what_if_candidate *candidate = &what_if->candidates[i];
		const struct candidate_outcome *outcome = &plan->what_if.outcomes[i];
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
			value_if(outcome->knows_fit, value_bool(!outcome->shortfall)),
			value_if(outcome->knows_fit, value_bytes(outcome->shortfall)),
			value_known_size((double)outcome->shortfall),
			value_share(outcome->shares[WHAT_IF_DRAM]), value_real(outcome->latency_ns),
			value_share(outcome->slowdown.estimate), value_share(outcome->slowdown.low),
			value_share(outcome->slowdown.high),
			value_if(!plan->is_lower_bound, value_bool(outcome->is_within_limit)),
			value_text(verdict_of(plan, i)));
	}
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
	struct doc_node *table =
		doc_verbose(doc_table(section, "tiers", "", columns, ARRAY_SIZE(columns)));

	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		enum figure_source from = plan->what_if.sources[tier];

		doc_row(table, value_text(what_if->tiers[tier].name),
			value_real(what_if->tiers[tier].price),
			value_real(plan->what_if.latencies[tier]),
			value_text(from == FIGURE_GIVEN ? "file" : figure_source_name(from)));
	}
}

void view_what_if(struct doc_node *root, const struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;
	const struct plan_dram *grown = &plan->grown;
	struct doc_node *section;
	const char *assumptions;

	if (!what_if) {
		doc_field(root, "what_if", NULL, value_null());
		return;
	}
	section = doc_section(root, "what_if", "");
	assumptions = doc_format(
		root,
		"This is a model, in which the hottest data is in the fastest tier. Data grows by a factor of %.3g and processes by %.3g, with the same curve and the same traffic. Page tables grow too; code, the kernel and other processes do not. %s",
		what_if->data_growth, what_if->process_growth,
		plan->dram.is_known
			? "Each candidate's DRAM first holds those, and the headroom."
			: "The recording does not tell what else is in DRAM, so the workload gets all of each candidate's.");
	list_candidates(section, plan);
	list_tiers(section, plan);
	doc_field(section, "chosen", NULL,
		  value_text(plan->what_if.chosen < 0
				     ? NULL
				     : what_if->candidates[plan->what_if.chosen].name));
	doc_field(section, "data_growth", NULL, value_real(what_if->data_growth));
	doc_field(section, "process_growth", NULL, value_real(what_if->process_growth));
	doc_field(section, "fast_bytes", NULL, value_size(plan->growth * plan->total.answer.bytes));
	doc_field(section, "dram_bytes",
		  plan->growth == 1 ? NULL : "DRAM needed in all, after the growth",
		  value_known_size((double)grown->total));
	doc_field(section, "slow_needed_bytes", plan->growth == 1 ? NULL : "Slow tier beside it",
		  value_if(grown->knows_workload, value_bytes(grown->slow_needed)));
	doc_field(section, "no_slow_tier_bytes",
		  plan->growth == 1 ? NULL : "DRAM with no slow tier",
		  value_if(grown->knows_workload, value_bytes(grown->no_slow_total)));
	doc_field(section, "assumptions", NULL, value_text(assumptions));
	doc_verbose_paragraph(section, "%s", assumptions ? assumptions : "");
}
