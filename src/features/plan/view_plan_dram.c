/* The DRAM to install, and the what-if model of other machines. */
#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"
#include "output/chart.h"

static const struct {
	const char *key, *title;
} items[DRAM_ITEMS] = {
	[DRAM_HOT_SET] = { "hot_set", "Hot set" },
	[DRAM_CODE] = { "code", "Programs and libraries" },
	[DRAM_KERNEL] = { "kernel", "Kernel: slab, stacks, drivers" },
	[DRAM_BOOT] = { "boot_reserved", "Kernel: reserved at boot" },
	[DRAM_PAGE_TABLES] = { "page_tables", "Page tables" },
	[DRAM_SLOW_STRUCT_PAGES] = { "slow_struct_pages", "struct page for the slow tier" },
	[DRAM_OWN_STRUCT_PAGES] = { "dram_struct_pages", "struct page for the DRAM" },
	[DRAM_HUGETLB] = { "hugetlb", "hugetlb pools, less what is hot" },
	[DRAM_LOCKED] = { "locked", "Locked memory, less what is hot" },
	[DRAM_OTHER_PROCESSES] = { "other_processes", "Processes not profiled" },
	[DRAM_HEADROOM] = { "headroom", "Headroom" },
};

static uint64_t socket_total(const struct plan_dram *dram, size_t socket)
{
	uint64_t total = 0;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		total = add_saturating(total, dram->by_socket[socket][item]);
	return total;
}

static void list_for_programs(struct doc_node *section, const struct plan_dram *dram)
{
	static const struct doc_column of_items[] = { { "name" }, { "bytes" } };
	struct doc_node *table = doc_table(section, "items", NULL, of_items, ARRAY_SIZE(of_items));
	struct doc_node *sockets = doc_table(section, "sockets", NULL, NULL, 0);

	doc_column(sockets, (struct doc_column){ "socket" });
	doc_column(sockets, (struct doc_column){ "total_bytes" });
	for (size_t item = 0; item < DRAM_ITEMS; item++) {
		doc_row(table, value_text(items[item].key), value_bytes(dram->items[item]));
		doc_column(sockets,
			   (struct doc_column){ doc_format(section, "%s_bytes", items[item].key) });
	}
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		if (!socket_total(dram, socket))
			continue;
		doc_row(sockets, value_id(socket == PLAN_UNKNOWN_SOCKET ? -1 : (int64_t)socket),
			value_bytes(socket_total(dram, socket)));
		for (size_t item = 0; item < DRAM_ITEMS; item++)
			doc_row(sockets, value_bytes(dram->by_socket[socket][item]));
	}
}

static void list_for_people(struct doc_node *section, const struct plan_dram *dram)
{
	static const struct doc_column columns[] = { { NULL, "For" }, { NULL, "DRAM" } };
	struct doc_node *table = doc_table(section, NULL, "", columns, ARRAY_SIZE(columns));
	size_t sockets[PLAN_SOCKETS + 1], count = 0;

	/* The column of a lone socket would repeat the total. */
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		if (!socket_total(dram, socket) || socket_total(dram, socket) == dram->total)
			continue;
		sockets[count++] = socket;
		doc_column(table,
			   (struct doc_column){
				   NULL, socket == PLAN_UNKNOWN_SOCKET
						 ? "Any socket"
						 : doc_format(section, "Socket %zu", socket) });
	}
	for (size_t item = 0; item < DRAM_ITEMS; item++) {
		doc_row(table, value_text(items[item].title), value_bytes(dram->items[item]));
		for (size_t i = 0; i < count; i++)
			doc_row(table, value_bytes(dram->by_socket[sockets[i]][item]));
	}
	doc_row(table, value_text("Total"), value_bytes(dram->total));
	for (size_t i = 0; i < count; i++)
		doc_row(table, value_bytes(socket_total(dram, sockets[i])));
}

static void draw_choices(struct doc_node *section, const struct plan_dram *dram)
{
	const struct chart_part parts[] = { { "DRAM", view_type_colour(MEMORY_RAM) },
					    { "Slower memory",
					      view_type_colour(MEMORY_PERSISTENT) } };
	const double values[][2] = {
		{ (double)dram->total, (double)dram->slow_needed },
		{ (double)dram->no_slow_total, 0 },
		{ (double)dram->installed, (double)dram->slow_installed },
	};
	struct chart_bar bars[] = { { "With a slow tier" }, { "DRAM alone" }, { "Installed now" } };
	struct buffer markup = { 0 };
	double full = 1;

	for (size_t i = 0; i < ARRAY_SIZE(bars); i++) {
		struct short_text fast = format_size(round_saturating(values[i][0]));

		bars[i].values = values[i];
		bars[i].total =
			values[i][1] > 0
				? doc_format(section, "%s + %s", fast.text,
					     format_size(round_saturating(values[i][1])).text)
				: doc_format(section, "%s", fast.text);
		if (!bars[i].total)
			return;
		full = fmax(full, values[i][0] + values[i][1]);
	}
	chart_bars(&markup,
		   &(struct bar_chart){ "Memory to install, beside what is installed", parts,
					ARRAY_SIZE(parts), bars, ARRAY_SIZE(bars), full });
	doc_figure(section, "", &markup);
	buffer_free(&markup);
}

void view_plan_dram(struct doc_node *root, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->dram;
	uint64_t lacking = dram->slow_needed - MIN_OF(dram->slow_needed, dram->slow_installed);
	struct doc_node *section;

	if (!dram->is_known) {
		doc_field(root, "dram", NULL, value_null());
		return;
	}
	section = doc_section(root, "dram",
			      plan->unsized ? "DRAM to install, at least"
					    : "DRAM to install, item by item");
	doc_field(section, "total_bytes", NULL, value_bytes(dram->total));
	if (dram->knows_resident)
		draw_choices(section, dram);
	list_for_programs(section, dram);
	list_for_people(section, dram);
	doc_field(section, "installed_bytes", "DRAM installed now", value_bytes(dram->installed));
	doc_field(section, "slow_installed_bytes", "Slow tier installed now",
		  value_bytes(dram->slow_installed));
	doc_field(section, "slow_needed_bytes", "Slow tier needed beside the total",
		  value_if(dram->knows_resident, value_bytes(dram->slow_needed)));
	doc_field(section, "fits",
		  plan->has_purchase ? NULL : "All fits in the total and today's slow tier",
		  value_if(dram->knows_resident, value_bool(!lacking)));
	doc_field(section, "shortfall_bytes",
		  lacking && !plan->has_purchase ? "Still to add, in either tier" : NULL,
		  value_if(dram->knows_resident, value_bytes(lacking)));
	doc_field(section, "no_slow_tier_bytes", "DRAM to install with no slow tier",
		  value_if(dram->knows_resident, value_bytes(dram->no_slow_total)));
	doc_field(section, "page_cache_bytes", "Other page cache, in no total",
		  value_bytes(dram->page_cache));
	doc_field(section, "headroom", NULL, value_share(plan->options.headroom));
}

static void list_candidates(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "name", "Candidate", DOC_SHRINKS },
		{ "dram_bytes", "DRAM" },
		{ "slow_bytes", "Slower" },
		{ "cost", "Cost", DOC_OPTIONAL },
		{ "fits", "Fits" },
		{ "shortfall_bytes" },
		{ NULL, "Short by", DOC_OPTIONAL },
		{ "dram_share", "DRAM serves" },
		{ "mean_latency_ns", "Mean latency (ns)", DOC_OPTIONAL | DOC_SPARE },
		{ "slowdown", "Slower by", DOC_OPTIONAL | DOC_CSV_LAST },
		{ "slowdown_low", "At least", DOC_OPTIONAL | DOC_SPARE | DOC_CSV_LAST },
		{ "slowdown_high", "At most", DOC_OPTIONAL | DOC_SPARE | DOC_CSV_LAST },
	};
	static const struct doc_column of_tiers[] = {
		{ "candidate" }, { "tier" }, { "bytes" }, { "share" }
	};
	const struct what_if *what_if = plan->options.what_if;
	struct doc_node *table = doc_table(section, "candidates", "", columns, ARRAY_SIZE(columns));
	struct doc_node *tiers = doc_table(section, "shares", NULL, of_tiers, ARRAY_SIZE(of_tiers));

	for (size_t i = 0; i < what_if->candidate_count; i++) {
		const struct what_if_candidate *candidate = &what_if->candidates[i];
		const struct plan_outcome *outcome = &plan->model.outcomes[i];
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
			value_known_bytes(outcome->shortfall),
			value_share(outcome->shares[WHAT_IF_DRAM]), value_real(outcome->latency_ns),
			value_share(outcome->slowdown.estimate), value_share(outcome->slowdown.low),
			value_share(outcome->slowdown.high));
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
	const struct what_if *what_if = plan->options.what_if;
	struct doc_node *table = doc_table(section, "tiers", "", columns, ARRAY_SIZE(columns));

	for (size_t tier = 0; tier < what_if->tier_count; tier++) {
		double latency = plan->model.latencies[tier];

		doc_row(table, value_text(what_if->tiers[tier].name),
			value_real(what_if->tiers[tier].price), value_real(latency),
			value_if(isfinite(latency),
				 value_text(plan->model.sources[tier] == LATENCY_GIVEN
						    ? "file"
						    : view_latency_source(
							      plan->model.sources[tier]))));
		if (!isfinite(latency) && plan->detail.measurement.weight == WEIGHT_EVENTS)
			notes_add(
				&section->doc->notes, NOTE_INFO, "latency_unknown",
				"The firmware (HMAT) gives no latency for %s. For mean latencies, set one under [tier %s].",
				what_if->tiers[tier].name, what_if->tiers[tier].name);
	}
}

static void state_assumptions(struct doc_node *section, const struct plan *plan)
{
	const struct what_if *what_if = plan->options.what_if;
	struct buffer text = { 0 };

	buffer_printf(
		&text,
		"This is a model: %sbandwidth, prefetching and the cost of moving pages are left out. It assumes that the hottest data is kept in the fastest tier, and that data grows by a factor of %.3g and processes by %.3g, with nothing shared and the curve keeping its shape. Page tables grow with them; code, the kernel and other processes do not.",
		plan->detail.sizing.has_curve ? "" : "a share of loads is not a slowdown, and ",
		what_if->data_growth, what_if->process_growth);
	if (plan->dram.is_known)
		buffer_printf(
			&text,
			" Each candidate's DRAM first holds what must be there, and %.3g%% headroom.",
			100 * plan->options.headroom);
	else
		buffer_add_string(
			&text,
			" The recording does not tell what else is in DRAM, so all of each candidate's DRAM is given to the workload.");
	if (plan->detail.share_by_role[ROLE_STORAGE] > 0)
		buffer_add_string(&text,
				  " Data on fsdax or devdax is taken to be cached in the tiers.");
	if (plan->detail.sizing.has_curve)
		buffer_add_string(&text, " Each slowdown is against having all in DRAM.");
	else if (plan->detail.measurement.weight != WEIGHT_EVENTS)
		buffer_add_string(&text, " Shares of time give no mean latency.");
	else if (plan->detail.measurement.access != ACCESS_MISSES)
		buffer_printf(
			&text,
			" Mean latency is that of an access which reaches memory, as if those were spread like %s.",
			view_share_noun(&plan->detail.measurement));
	doc_field(section, "assumptions", NULL, value_text(buffer_string(&text)));
	doc_paragraph(section, "%s", buffer_string(&text));
	section->doc->failed |= text.failed;
	buffer_free(&text);
}

void view_plan_model(struct doc_node *root, const struct plan *plan)
{
	const struct plan_model *model = &plan->model;
	struct doc_node *section;

	if (!plan->options.what_if) {
		doc_field(root, "what_if", NULL, value_null());
		return;
	}
	section = doc_section(root, "what_if", "What if (a model)");
	if (!section)
		return;
	list_candidates(section, plan);
	list_tiers(section, plan);
	doc_field(section, "data_growth", NULL, value_real(plan->options.what_if->data_growth));
	doc_field(section, "process_growth", NULL,
		  value_real(plan->options.what_if->process_growth));
	doc_field(section, "fast_bytes", "After growth, the hot set",
		  value_bytes(model->hot_bytes));
	doc_field(section, "dram_bytes", "DRAM to install", value_known_bytes(model->dram_total));
	doc_field(section, "slow_needed_bytes", "Slow tier beside it",
		  value_if(model->no_slow_total, value_bytes(model->slow_needed)));
	doc_field(section, "no_slow_tier_bytes", "DRAM with no slow tier",
		  value_known_bytes(model->no_slow_total));
	state_assumptions(section, plan);
}
