/* The part of a plan that a buyer reads: the answer, what to install, the curve and its limits. */
#include <stdio.h>

#include "base/units.h"
#include "features/plan/view_plan.h"
#include "output/chart.h"

/* People see the curve at these multiples of the answer, and at all that is resident. */
static const double shown_multiples[] = { 0, 0.5, 0.75, 1, 1.25 };

struct short_text view_slowdown(double slowdown)
{
	struct short_text out;

	if (slowdown > 0 && slowdown < 0.0005)
		return (struct short_text){ "<0.1%" };
	snprintf(out.text, sizeof(out.text), "%.*f%%", slowdown > 0 && slowdown < 0.1,
		 100 * slowdown);
	return out;
}

void view_say_forecast(struct buffer *out, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	size_t answered = plan->windows.count - plan->unanswered;

	buffer_printf(out, "This workload holds %s. ", format_size(detail->resident_bytes).text);
	if (detail->slow_bytes)
		buffer_printf(
			out,
			"With %s of DRAM and the rest on memory %.3g times slower, it would run about %s slower (between %s and %s).",
			format_size(detail->dram_bytes).text, detail->sizing.latencies.factor,
			view_slowdown(detail->slowdown.estimate).text,
			view_slowdown(detail->slowdown.low).text,
			view_slowdown(detail->slowdown.high).text);
	else
		buffer_printf(out,
			      "With %s of DRAM it needs no slower memory, and runs at full speed.",
			      format_size(detail->dram_bytes).text);
	buffer_printf(out, " It was watched for %s", format_duration(plan->observed_ns).text);
	if (answered > 1)
		buffer_printf(out, " in %zu recordings, and this is the peak", answered);
	buffer_add_char(out, '.');
}

static void say_order(struct buffer *out, const struct module_order *order)
{
	buffer_printf(out, "%s GiB of DRAM (%u x %s GiB)",
		      format_count(order->dram_bytes / GIB).text, order->modules,
		      format_count(order->module_bytes / GIB).text);
	if (order->slow_bytes)
		buffer_printf(out, " and %s GiB of slower memory",
			      format_count(order->slow_bytes / GIB).text);
}

static struct short_text money(double amount)
{
	return format_count(round_saturating(amount));
}

void view_say_purchase(struct buffer *out, const struct plan *plan)
{
	const struct purchase *purchase = &plan->purchase;
	const struct plan_dram *dram = &plan->dram;

	if (purchase->verdict == BUY_NOTHING) {
		buffer_printf(out, "Buy nothing: this machine's %s of DRAM",
			      format_size(dram->installed).text);
		if (dram->installed < dram->no_slow_total)
			buffer_printf(out, " and %s of slower memory",
				      format_size(dram->slow_installed).text);
		buffer_add_string(out, " will do. In a new machine, install ");
	} else {
		buffer_printf(out, "This machine's %s of DRAM is too little. Install ",
			      format_size(dram->installed).text);
	}
	say_order(out, purchase->tier_pays ? &purchase->tiered : &purchase->dram_alone);
	buffer_add_string(out, ", which includes the kernel and other processes. ");
	if (purchase->tier_pays) {
		buffer_printf(out, "That costs %s, and saves %s (%.0f%%) against ",
			      money(purchase->tiered.cost).text, money(purchase->saving).text,
			      100 * purchase->saving / purchase->dram_alone.cost);
		say_order(out, &purchase->dram_alone);
		buffer_add_string(out, " alone");
	} else if (purchase->tiered.slow_bytes) {
		buffer_printf(
			out,
			"A slow tier does not pay here: DRAM alone costs %s, against %s with the smallest one that fits",
			money(purchase->dram_alone.cost).text, money(purchase->tiered.cost).text);
	} else {
		buffer_printf(
			out,
			"A slow tier does not pay here, since nothing would go on it. The DRAM costs %s",
			money(purchase->dram_alone.cost).text);
	}
	buffer_printf(
		out,
		", at %g a GiB for DRAM and %g for slower memory (--dram-price, --slow-price).",
		purchase->prices.dram, purchase->prices.slow);
}

static void show_purchase(struct doc_node *root, const struct plan *plan)
{
	static const char *const verdicts[] = { "buy_nothing", "dram_only", "tiered" };
	const struct purchase *purchase = &plan->purchase;
	const struct module_order *order =
		purchase->tier_pays ? &purchase->tiered : &purchase->dram_alone;
	struct doc_node *section;

	if (!plan->has_purchase) {
		doc_field(root, "purchase", NULL, value_null());
		return;
	}
	section = doc_section(root, "purchase", NULL);
	doc_field(section, "verdict", NULL, value_text(verdicts[purchase->verdict]));
	doc_field(section, "dram_bytes", NULL, value_bytes(order->dram_bytes));
	doc_field(section, "modules", NULL, value_count(order->modules));
	doc_field(section, "module_bytes", NULL, value_bytes(order->module_bytes));
	doc_field(section, "slow_bytes", NULL, value_bytes(order->slow_bytes));
	doc_field(section, "cost", NULL, value_real(order->cost));
	doc_field(section, "all_dram_bytes", NULL, value_bytes(purchase->dram_alone.dram_bytes));
	doc_field(section, "all_dram_cost", NULL, value_real(purchase->dram_alone.cost));
	doc_field(section, "saving", NULL, value_real(purchase->saving));
	doc_field(section, "dram_price", NULL, value_real(purchase->prices.dram));
	doc_field(section, "slow_price", NULL, value_real(purchase->prices.slow));
}

const char *view_latency_source(enum latency_source source)
{
	static const char *const names[] = { "assumed", "given", "hmat", "measured" };

	return names[source];
}

static void show_basis(struct doc_node *root, const struct plan_detail *detail)
{
	struct doc_node *list = doc_list(root, "basis");

	doc_field(list, "", NULL, value_text(access_name(detail->measurement.access)));
	if (detail->stores.were_recorded && detail->measurement.access != ACCESS_STORES)
		doc_field(list, "", NULL, value_text("stores"));
	if (detail->sizing.has_curve)
		doc_field(list, "", NULL, value_text("working_set"));
}

void view_plan_answer(struct doc_node *root, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	const struct tier_latencies *latencies = &detail->sizing.latencies;
	struct doc_node *workload = doc_section(root, "workload", NULL);
	struct doc_node *slowdown = doc_section(root, "slowdown", NULL);
	struct doc_node *latency = doc_section(root, "latency", NULL);
	bool is_sized = detail->sizing.has_curve;

	doc_field(workload, "resident_bytes", NULL, value_known_bytes(detail->resident_bytes));
	doc_field(workload, "dram_bytes", NULL, value_bytes(detail->dram_bytes));
	doc_field(workload, "slow_bytes", NULL,
		  value_if(detail->resident_bytes, value_bytes(detail->slow_bytes)));
	doc_field(workload, "least_dram_bytes", NULL, value_known_bytes(detail->least_bytes));
	doc_field(slowdown, "estimate", NULL, value_real(detail->slowdown.estimate));
	doc_field(slowdown, "low", NULL, value_real(detail->slowdown.low));
	doc_field(slowdown, "high", NULL, value_real(detail->slowdown.high));
	doc_field(slowdown, "limit", NULL, value_real(detail->slowdown_limit));
	doc_field(latency, "dram_ns", NULL, value_if(is_sized, value_real(latencies->dram_ns)));
	doc_field(latency, "dram_from", NULL,
		  value_if(is_sized, value_text(view_latency_source(latencies->dram_source))));
	doc_field(latency, "slow_factor", NULL, value_if(is_sized, value_real(latencies->factor)));
	doc_field(latency, "slow_from", NULL,
		  value_if(is_sized, value_text(view_latency_source(latencies->factor_source))));
	doc_field(root, "memory_wait_share", NULL, value_share(detail->sizing.wait_share));
	show_basis(root, detail);
	show_purchase(root, plan);
}

static void draw_forecast(struct doc_node *section, const struct plan_detail *detail)
{
	size_t count = detail->curve.count + 1;
	struct chart_point *points = calloc(count, sizeof(*points));
	const struct chart_line line = { "Forecast", points, count, 0, "Likely range" };
	const struct chart_mark mark = {
		(double)detail->dram_bytes, 100 * detail->slowdown.estimate,
		doc_format(section, "%s: %s slower", format_size(detail->dram_bytes).text,
			   view_slowdown(detail->slowdown.estimate).text)
	};
	struct buffer markup = { .failed = !points || !mark.label };

	for (size_t i = 0; points && i < count; i++) {
		uint64_t bytes = i ? detail->curve.items[i - 1].bytes : 0;
		struct slowdown slowdown = plan_slowdown_at(detail, bytes);

		points[i] = (struct chart_point){ (double)bytes, 100 * slowdown.estimate,
						  100 * slowdown.low, 100 * slowdown.high };
	}
	if (!markup.failed)
		chart_lines(&markup,
			    &(struct line_chart){ "How much slower it runs, by the size of DRAM",
						  { "DRAM for the workload", CHART_BYTES },
						  { "Percent slower", CHART_COUNT },
						  &line,
						  1,
						  &mark,
						  1 });
	doc_figure(section, "", &markup);
	buffer_free(&markup);
	free(points);
}

static void add_choice(struct doc_node *table, const struct plan_detail *detail, uint64_t bytes)
{
	struct slowdown slowdown = plan_slowdown_at(detail, bytes);
	uint64_t all = detail->dram_bytes + detail->slow_bytes;

	doc_row(table, value_bytes(bytes), value_bytes(all - bytes), value_share(slowdown.estimate),
		value_share(slowdown.low), value_share(slowdown.high),
		value_text(bytes == detail->dram_bytes ? "this plan" : ""));
}

void view_plan_forecast(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ NULL, "DRAM" },     { NULL, "Slower memory" }, { NULL, "Runs slower by" },
		{ NULL, "At least" }, { NULL, "At most" },	 { NULL, " " },
	};
	const struct plan_detail *detail = &plan->detail;
	struct doc_node *section = doc_section(root, NULL, "Slowdown by the size of DRAM"), *table;
	uint64_t all = detail->dram_bytes + detail->slow_bytes;

	draw_forecast(section, detail);
	table = doc_table(section, NULL, "", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < ARRAY_SIZE(shown_multiples); i++)
		if (shown_multiples[i] * (double)detail->dram_bytes < (double)all)
			add_choice(
				table, detail,
				round_saturating(shown_multiples[i] * (double)detail->dram_bytes));
	if (detail->dram_bytes < all / 3)
		add_choice(table, detail, all / 2);
	add_choice(table, detail, all);
	if (detail->least_bytes && detail->least_bytes < detail->dram_bytes / 10 * 9)
		doc_paragraph(
			section,
			"%s would do for a mean slowdown of %s. The plan has more, since data in constant use would then be on slow memory: it leaves only %s of the waits there.",
			format_size(detail->least_bytes).text,
			view_slowdown(detail->slowdown_limit).text,
			format_percent(1 - plan_peak(plan)->point.share).text);
}

static void say_evidence(struct doc_node *section, const struct plan_detail *detail)
{
	static const char *const origins[] = {
		[LATENCY_ASSUMED] =
			"an assumption, since this machine has no slow tier to go by; CXL memory is about 2 to 2.5 times slower. Set it with --slow-latency",
		[LATENCY_GIVEN] = "as given with --slow-latency",
		[LATENCY_HMAT] = "the firmware's figure for this machine's slow tier",
		[LATENCY_MEASURED] = "measured on this machine's slow tier",
	};
	const struct sizing *sizing = &detail->sizing;
	const struct working_set_point *longest = vec_last(&sizing->working_set);
	const char *waits =
		"Its waits for memory could not be measured, so each visit to a page is taken for one cache miss.";

	if (sizing->wait_source != WAITS_UNMEASURED)
		waits = doc_format(
			section, "It spends %s of its CPU time waiting for memory, by %s.",
			format_percent(sizing->wait_share).text,
			sizing->wait_source == WAITS_FROM_TICKS ? "where timer ticks land"
								: "the CPU's count of stalls");
	doc_paragraph(section,
		      "The workload read or wrote %s within %s. %s The factor of %.3g is %s.",
		      format_size(longest->bytes).text, format_duration(longest->span_ns).text,
		      waits ? waits : "", sizing->latencies.factor,
		      origins[sizing->latencies.factor_source]);
}

void view_plan_limits(struct doc_node *root, const struct plan *plan)
{
	const struct sizing *sizing = &plan->detail.sizing;
	struct doc_node *section =
		doc_section(root, NULL, "What this rests on, and what could make it wrong");

	say_evidence(section, &plan->detail);
	doc_paragraph(section, "Bandwidth: the forecast is for latency. %s",
		      sizing->is_bandwidth_bound
			      ? "This workload streams through memory, so it does not hold here."
			      : "Work that streams through memory may slow down more.");
	if (isnan(sizing->kernel_share))
		doc_paragraph(section, "The kernel: its own memory is taken to stay in DRAM.");
	else
		doc_paragraph(
			section,
			"The kernel: %s of the time is spent there, and its own memory is taken to stay in DRAM.",
			format_percent(sizing->kernel_share).text);
	if (sizing->page_cache_bytes)
		doc_paragraph(
			section,
			"Page cache: %s of files that nothing maps is included, as if all of it were used evenly.",
			format_size(sizing->page_cache_bytes).text);
	else
		doc_paragraph(
			section,
			"Page cache: files that are read without being mapped are not included. Plan the cgroup (-G) to include them.");
	doc_paragraph(
		section, "Drift: %s",
		plan->drifting
			? "what is in use changed meanwhile, so the forecast needs tiering that keeps moving pages. The cost of moving them is left out."
			: "none was found. The forecast takes DRAM to hold what was used most recently.");
	doc_paragraph(
		section,
		"Time: whatever runs outside these %s, such as a nightly batch, is not in the plan. Record that too, and give plan all the files.",
		format_duration(plan->observed_ns).text);
}

void view_plan_working_set(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = { { "seconds", "Within" },
						     { "bytes", "Read or written" } };
	const struct sizing *sizing = &plan->detail.sizing;
	struct doc_node *section =
				doc_section(root, NULL, sizing->has_curve ? "Working set" : NULL),
			*table;

	doc_field(section, "working_set_method", NULL,
		  value_if(sizing->has_curve, value_text(touch_method_name(sizing->method))));
	if (!sizing->has_curve) {
		doc_field(root, "working_set", NULL, value_null());
		return;
	}
	table = doc_table(section, "working_set", "", columns, ARRAY_SIZE(columns));
	vec_foreach(point, &sizing->working_set)
		doc_row(table, value_seconds(point->span_ns), value_bytes(point->bytes));
	doc_paragraph(
		section, "From the accessed bits of pages, %s.",
		sizing->method == TOUCH_PAGE_IDLE
			? "through page_idle"
			: "through clear_refs, which made them look old to reclaim until their next use");
}
