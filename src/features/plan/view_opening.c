/* The sentences that open and close a plan, for somebody who reads nothing else. */

#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"

#define GAIN_MIN 0.01 /* of a move that is worth a sentence */
#define UNSEEN_WORK_MAX 0.1
#define CHANNELS_MIN 8	  /* of a current server's socket */
#define STEADY_SHARE 0.95 /* of the peak, that a steady need never falls below */

#define say(...) buffer_printf(out, __VA_ARGS__)
#define COUNT(number) format_count(round_saturating(number)).text

static bool has_candidates(const struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;

	return what_if && what_if->candidate_count && !plan->is_lower_bound;
}

static double chosen_cost(const struct plan *plan)
{
	return plan->outcomes[plan->chosen - plan->request->what_if->candidates].cost;
}

static void say_lower_bound(struct buffer *out, const struct plan *plan)
{
	const struct measurement *measurement = &plan->detail.measurement;

	say("This is a lower bound: the workload may need far more DRAM. ");
	if (plan->untimed == plan->answered && measurement_has(measurement, TRAIT_ONE_WORD))
		say("No working set was recorded, and a watchpoint sees one word only. ");
	else if (plan->untimed == plan->answered)
		say("No working set was recorded, and %s. ",
		    access_blind_spot(measurement->access));
	else if (plan->untimed)
		say("There is no working set in %zu of the recordings. ", plan->untimed);
	if (plan->answered < plan->windows.count)
		say("It leaves out %zu of the recordings. ", plan->windows.count - plan->answered);
	if (plan->untimed && plan->unseen_work > UNSEEN_WORK_MAX)
		say("%s of the work went unseen (%s). ", PERCENT(plan->unseen_work),
		    plan->unseen_cause);
	say("Before you buy, measure with 'memtype plan -p PID' or 'memtype record --plan'.\n");
}

static void say_hot_set(struct buffer *out, const struct plan *plan)
{
	const struct measurement *measurement = &plan->detail.measurement;
	const struct placement *placement = &plan->detail.placement;
	const struct forecast *answer = &plan->total.answer;
	double nearly_all = plan->targets[PLAN_TARGETS - 1].edges[NEED_ESTIMATE];

	say("%s of DRAM would have served %s of %s (%s to %s).", SIZE(answer->bytes),
	    PERCENT(answer->shares[NEED_ESTIMATE]),
	    measurement->weight == WEIGHT_TIME ? "time spent around loads"
					       : view_share_noun(measurement),
	    PERCENT(answer->shares[NEED_HIGH]), PERCENT(answer->shares[NEED_LOW]));
	if (plan->total.holds.resident > 0)
		say(" The workload had %s resident.", SIZE(plan->total.holds.resident));
	/* The curve may have a cliff just past the answer, and a buyer should hear of it. */
	if (nearly_all > 2 * answer->bytes)
		say(" Serving 99%% would take %s.", SIZE(nearly_all));
	if (plan->drifting)
		say(" The hot set drifts, so the share is that of a placement from earlier samples.");
	vec_foreach(move, &placement->moves) {
		if (move->action == MOVE_DEMOTE || move->gain < GAIN_MIN)
			continue;
		say(" DRAM serves %s now, and %s %s of %s in %s would add %.0f points.",
		    PERCENT(placement->share_by_role[ROLE_DRAM]),
		    move->action == MOVE_CACHE ? "caching" : "moving",
		    format_size(move->bytes).text, move->row.mapping, move->row.process,
		    100 * move->gain);
		break;
	}
	say("\n");
}

static void say_least_dram(struct buffer *out, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->grown;

	if (dram->lacks_counters) {
		say("The DRAM to install is unknown, since the use of the rest was not recorded.\n");
		return;
	}
	say("%s at least %s of DRAM in all",
	    plan->growth == 1 ? "Install" : "For the growth, install", SIZE(dram->total));
	if (dram->lacks_workload)
		say(", and room for the rest of the workload, whose size was not recorded.\n");
	else if (dram->slow_needed > 0 && dram->total < dram->no_slow_total)
		say(", beside %s of slow tier; or %s with no slow tier.%s\n",
		    SIZE(dram->slow_needed), SIZE(dram->no_slow_total),
		    dram->slow_installed > 0 && dram->slow_installed < dram->slow_needed
			    ? " The slow tier that is installed is too small."
			    : "");
	else if (dram->slow_installed > 0)
		say("; no slow tier is needed, and without it %s will do.\n",
		    SIZE(dram->no_slow_total));
	else
		say("; no slow tier is needed.\n");
}

static void say_order(struct buffer *out, const struct plan *plan)
{
	const struct module_order *order = &plan->purchase.order;

	say("%s GiB of DRAM", COUNT(order->dram_gib));
	if (order->module_gib > 0)
		say(" (%s x %g GiB)", COUNT(order->modules), order->module_gib);
	if (order->slow_gib > 0)
		say(" and %s GiB of %s", COUNT(order->slow_gib), plan_tier(plan)->title);
	else if (!plan_tier(plan)->faults)
		say(" and no slow tier");
}

/* Whether the advice is to buy the order for this very machine. */
static bool leads_with_order(const struct plan *plan)
{
	return plan->has_purchase && plan->purchase.verdict != BUY_NOTHING &&
	       plan->hosts.count == 1 && !plan->request->fast_bytes;
}

static void say_advice(struct buffer *out, const struct plan *plan)
{
	double room =
		(plan->grown.installed - plan->grown.no_slow_total) / (1 + plan->request->headroom);

	if (has_candidates(plan) && plan->chosen) {
		say("Choose '%s', the %s candidate within the limit: ", plan->chosen->name,
		    isnan(chosen_cost(plan)) ? "smallest" : "cheapest");
	} else if (has_candidates(plan)) {
		say("No candidate is within the limit: ");
	} else if (leads_with_order(plan)) {
		say("Install ");
		say_order(out, plan);
		say(": ");
	} else if (plan->request->fast_bytes) {
		return;
	} else if (plan->is_tiered && total_rest(&plan->total) >= MIB) {
		say("%s of DRAM can be saved: ", SIZE(plan->growth * total_rest(&plan->total)));
	} else if (plan->has_purchase && plan->purchase.short_hosts) {
		say("Add DRAM to %zu of the hosts: ", plan->purchase.short_hosts);
	} else if (plan->has_purchase) {
		say("Buy nothing, as there is room for %s more: ", SIZE(room));
	}
}

static void say_need(struct buffer *out, const struct plan *plan)
{
	const struct plan_total *total = &plan->total;
	double growth = plan->growth;

	if (growth != 1)
		say("at %.3g times today's size, ", growth);
	if (plan_name(plan))
		say("%s holds", plan_name(plan));
	else if (plan->hosts.count > 1)
		say("%s services on %s hosts hold", format_count(plan->services.count).text,
		    format_count(plan->hosts.count).text);
	else
		say("%zu services hold", plan->services.count);
	say(" %s, of which %s", SIZE(growth * total->holds.resident),
	    SIZE(growth * total->answer.bytes));
	if (plan->request->fast_bytes)
		say(" would be in DRAM.");
	else
		say(" (%s to %s) needs DRAM.", SIZE(growth * total->size.edges[NEED_LOW]),
		    SIZE(growth * total->size.edges[NEED_HIGH]));
}

static void say_slowdown(struct buffer *out, const struct plan *plan, struct slowdown slowdown)
{
	say("%s would run %s%s slower (%s to %s).", plan_name(plan) ? "it" : "the worst service",
	    *PERCENT(slowdown.estimate) == '<' ? "" : "about ", PERCENT(slowdown.estimate),
	    PERCENT(slowdown.low), PERCENT(slowdown.high));
}

static void say_candidate(struct buffer *out, const struct plan *plan)
{
	say(" That candidate has %s of DRAM", format_size(plan->chosen->bytes[WHAT_IF_DRAM]).text);
	if (!isnan(chosen_cost(plan)))
		say(", and costs %s",
		    format_money(plan->request->prices.currency, chosen_cost(plan)).text);
	if (plan->decision.bytes >= total_movable(&plan->total)) {
		say(". All of the workload fits there, so nothing gets slower.");
		return;
	}
	say(". On that machine, ");
	say_slowdown(out, plan, plan->decision.slowdown);
}

static void say_outcome(struct buffer *out, const struct plan *plan)
{
	const char *tier = plan_tier(plan)->title;

	if (total_rest(&plan->total) < SMALL_PAGE_BYTES) {
		say(" That is all of it, so nothing goes to %s.", tier);
		return;
	}
	if (plan->is_tiered)
		say(" With the rest on %s, ", tier);
	else
		say(" Keep the rest in DRAM too, since a slow tier would not pay. On %s, ", tier);
	say_slowdown(out, plan, plan->total.answer.slowdown);
	if (plan->interleave[0] && plan->is_tiered)
		say(" It streams through its memory, so use weighted interleave and not tiering, with the weight %u for DRAM and %u for the slow tier.",
		    plan->interleave[0], plan->interleave[1]);
}

static void say_cost(struct buffer *out, const struct plan *plan, const struct module_order *order)
{
	say("%s GiB x %g", COUNT(order->dram_gib), plan->request->prices.dram);
	if (order->slow_gib > 0)
		say(" + %s GiB x %g", COUNT(order->slow_gib), plan->request->prices.slow);
	say(" = %s", format_money(plan->request->prices.currency, order->cost).text);
}

static void say_saving(struct buffer *out, const struct plan *plan)
{
	const struct purchase *purchase = &plan->purchase;
	const struct module_order *order = &purchase->order, *alone = &purchase->dram_alone;
	const struct module_order *other = purchase->tier_pays ? alone : &purchase->tiered;

	if (purchase->tier_pays)
		say(" The order has %s GiB less DRAM than it would with DRAM alone.",
		    COUNT(alone->dram_gib - order->dram_gib));
	if (isnan(order->cost)) {
		if (order->slow_gib > 0)
			say(" That pays if a GiB of the slow tier costs less than %.0f%% of one of DRAM.",
			    100 * purchase_break_even(purchase));
		return;
	}
	say(" The order costs ");
	say_cost(out, plan, order);
	if (!isnan(other->cost) && other->cost != order->cost) {
		say(", against ");
		say_cost(out, plan, other);
		say(purchase->tier_pays ? " for DRAM alone" : " with a slow tier");
	}
	say(".");
}

static void say_memory(struct buffer *out, double dram_bytes, double slow_bytes)
{
	say("%s of DRAM", SIZE(dram_bytes));
	if (slow_bytes > 0)
		say(" and %s of slow tier", SIZE(slow_bytes));
}

static void say_purchase(struct buffer *out, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->grown;

	say("With the kernel, other processes and headroom, that takes ");
	if (plan->is_tiered)
		say_memory(out, dram->total, dram->slow_needed);
	else
		say_memory(out, dram->no_slow_total, 0);
	say(plan->hosts.count > 1 ? "; the hosts have " : "; the machine has ");
	say_memory(out, dram->installed, dram->slow_installed);
	if (plan->hosts.count > 1 && plan->purchase.short_hosts)
		say(", but %zu of them have too little%s", plan->purchase.short_hosts,
		    plan->is_tiered ? " of one or the other" : "");
	if (!leads_with_order(plan)) {
		say(". When you buy anew, order ");
		say_order(out, plan);
	}
	say(".");
	say_saving(out, plan);
	if (plan->purchase.modules_a_socket < CHANNELS_MIN &&
	    (leads_with_order(plan) || !plan_tier(plan)->faults))
		say(" The modules fill %g of a socket's 8 or more channels, and empty channels cost bandwidth.",
		    plan->purchase.modules_a_socket);
	say("\n");
}

static void say_when(struct buffer *out, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	const struct need_point *worst = detail->worst;
	double least = INFINITY;
	size_t peaks = 0;

	say("%s %s; what runs at other times is not in the plan.",
	    plan->hosts.count > 1 ? "Each host was watched for up to" : "It was watched for",
	    format_duration(plan->observed_ns).text);
	vec_foreach(window, &plan->windows)
		peaks += window->is_peak;
	if (plan->windows.count > 1)
		say(" Of %s recordings, %s %s.", format_count(plan->windows.count).text,
		    peaks > 1 ? "whose services add up, the largest need is in" : "the peak is in",
		    plan_peak(plan)->name);
	if (detail->need.count < 2 || peaks > 1)
		return;
	vec_foreach(point, &detail->need)
		least = fmin(least, point->dram_bytes);
	say(" The worst stretch was from %s to %s after the start, ",
	    format_duration(worst->start).text, format_duration(worst->end).text);
	if (least < STEADY_SHARE * worst->dram_bytes)
		say("and the lightest needed %s%s.", SIZE(least),
		    plan->growth == 1 ? "" : " at today's size");
	else
		say("but the need was steady.");
}

static void show_order(struct doc_node *root, const struct plan *plan)
{
	const struct module_order *order = &plan->purchase.order;
	const char *remark = "of DRAM";

	if (order->slow_gib > 0)
		remark = doc_format(root, "of DRAM, and %s GiB of %s", COUNT(order->slow_gib),
				    plan_tier(plan)->title);
	if (leads_with_order(plan))
		doc_headline(root, "Install", SIZE(order->dram_gib * GIB), remark);
	else if (plan->purchase.tier_pays || plan->purchase.short_hosts)
		doc_headline(root, "Install when buying anew", SIZE(order->dram_gib * GIB), remark);
	else
		doc_headline(root, "Install", "Nothing", "what is there will do");
}

static void show_headlines(struct doc_node *root, const struct plan *plan)
{
	const struct slowdown *slowdown = &plan->decision.slowdown;
	double held = plan->growth * total_movable(&plan->total);
	double dram = plan->growth * plan->decision.bytes;

	if (has_candidates(plan))
		doc_headline(root, "Choose", plan->chosen ? plan->chosen->name : "None",
			     "of the candidates");
	else if (plan_tier(plan)->faults && plan_name(plan) && !leads_with_order(plan))
		doc_headline(root, "Set MemoryHigh= to",
			     doc_format(root, "%.0fM", plan->services.items[0].cgroup_limit / MIB),
			     "in its systemd unit");
	else if (plan->has_purchase)
		show_order(root, plan);
	if (isnan(dram))
		return;
	if (dram >= held) {
		doc_headline(root, "Keep in DRAM", SIZE(dram), "all that is held");
		doc_headline(root, "Slower by", "0%", "since nothing leaves DRAM");
		return;
	}
	doc_headline(root, "Keep in DRAM", SIZE(dram),
		     doc_format(root, "of %s, which saves %s", SIZE(held), SIZE(held - dram)));
	doc_headline(root, "Slower by", PERCENT(slowdown->estimate),
		     doc_format(root, "likely %s to %s", PERCENT(slowdown->low),
				PERCENT(slowdown->high)));
}

/* Each line of the text is a paragraph, and JSON has them all as one. */
void view_opening(struct doc_node *root, const struct plan *plan)
{
	struct buffer text = { 0 }, *out = &text;

	if (plan->is_lower_bound)
		say_lower_bound(out, plan);
	else
		show_headlines(root, plan);
	if (plan->untimed) {
		say_hot_set(out, plan);
	} else {
		say_advice(out, plan);
		say_need(out, plan);
		if (plan->chosen)
			say_candidate(out, plan);
		else if (!has_candidates(plan))
			say_outcome(out, plan);
		say("\n");
	}
	if (!plan->has_purchase)
		say_least_dram(out, plan);
	else if (!has_candidates(plan))
		say_purchase(out, plan);
	say_when(out, plan);
	for (char *line = text.data, *end; !text.failed && *line; line = end) {
		end = strchrnul(line, '\n');
		doc_paragraph(root, "%.*s", (int)(end - line), line);
		if (*end)
			*end++ = ' ';
	}
	put(root, "summary", value_text(doc_take_text(root, &text)));
}

/* A cgroup's limit counts memory of every tier, so it is a setting only for a tier with faults. */
static void show_setting(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = { { NULL, "Set in its" }, { NULL, "Setting" } };
	double mib = plan->services.items[0].cgroup_limit / MIB;
	struct buffer text = { 0 }, *out = &text;

	if (plan_name(plan))
		doc_row(doc_table(root, NULL, "", columns), value_text("systemd unit"),
			value_text(doc_format(root, "MemoryHigh=%.0fM", mib)),
			value_text("container's requests"),
			value_text(doc_format(root, "memory: %.0fMi", mib)));
	else
		say("For a container, make the same size its memory request. ");
	say("Cgroup v1 has only MemoryLimit=, a hard limit. Check a setting with 'memtype trial' first.");
	if (plan->total.drive_reads >= 1)
		say(" The drive would get about %s reads and %s writes a second.",
		    format_rounded(plan->total.drive_reads).text,
		    format_rounded(plan->total.drive_writes).text);
	if (isinf(plan_tier(plan)->anonymous_seconds))
		say(" The machine has no swap, so anonymous memory stays in DRAM.");
	doc_paragraph(root, "%s", doc_take_text(root, out));
}

void view_closing(struct doc_node *root, const struct plan *plan)
{
	if (plan->untimed || has_candidates(plan))
		return;
	if (plan_tier(plan)->faults)
		show_setting(root, plan);
	else if (!plan->is_tiered)
		doc_paragraph(root,
			      "To save DRAM with no slow tier, see --slow-tier disk or zswap.");
	else if (plan->detail.placement.moves.count && plan_name(plan))
		doc_paragraph(root,
			      "Check this with 'memtype trial', and apply it with 'memtype move'.");
}
