/* The sentences that open and close a plan, for somebody who reads nothing else. */
#include <ctype.h>
#include <stdio.h>

#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"

#define GAIN_MIN 0.01 /* of a move that is worth a sentence */
#define UNSEEN_WORK_MAX 0.1
#define CHANNELS_MIN 8 /* of a current server's socket */

static struct short_text money(const struct plan *plan, double amount)
{
	const char *currency = plan->request->prices.currency;
	bool is_code = strlen(currency) == 3 && isupper((unsigned char)currency[2]);
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.28s%s%s", is_code ? "" : currency,
		 format_count(round_saturating(amount)).text, is_code ? " " : "",
		 is_code ? currency : "");
	return text;
}

static const struct what_if_candidate *chosen_candidate(const struct plan *plan)
{
	const struct what_if *what_if = plan->request->what_if;

	return what_if && plan->what_if.chosen >= 0 ? &what_if->candidates[plan->what_if.chosen]
						    : NULL;
}

static bool has_candidates(const struct plan *plan)
{
	return plan->request->what_if && plan->request->what_if->candidate_count;
}

static void say_blind_spot(struct buffer *out, const struct measurement *measurement)
{
	static const char *const spots[] = {
		[ACCESS_WAITS] = "samples reach only part of a large heap",
		[ACCESS_MISSES] = "samples of loads leave out all that is only written",
		[ACCESS_SLOW_LOADS] = "samples of loads leave out all that is only written",
		[ACCESS_LOADS] = "cache hits make the hot set look small in samples of all loads",
		[ACCESS_STORES] = "samples of stores leave out all that is only read",
		[ACCESS_OTHER] = "memtype does not know what this event samples",
	};

	buffer_printf(out, "No working set was recorded, and %s. ",
		      measurement_has(measurement, TRAIT_ONE_WORD)
			      ? "a watchpoint sees one word only"
			      : spots[measurement->access]);
}

static void say_lower_bound(struct buffer *out, const struct plan *plan)
{
	buffer_add_string(out, "This is a lower bound: the workload may need far more DRAM. ");
	if (plan->untimed == plan->answered)
		say_blind_spot(out, &plan->detail.measurement);
	else if (plan->untimed)
		buffer_printf(out, "%zu of the recordings have no working set. ", plan->untimed);
	if (plan->answered < plan->windows.count)
		buffer_printf(out, "%zu of the recordings could not be used. ",
			      plan->windows.count - plan->answered);
	if (plan->untimed && plan->unseen_work > UNSEEN_WORK_MAX)
		buffer_printf(out, "%s of the work went unseen (%s). ",
			      format_percent(plan->unseen_work).text, plan->unseen_cause);
	buffer_add_string(
		out,
		"Before you buy, measure with 'memtype plan -p PID' or 'memtype record --plan'.\n");
}

static void say_hot_set(struct buffer *out, const struct plan *plan)
{
	const struct measurement *measurement = &plan->detail.measurement;
	const struct forecast *answer = &plan->total.answer;
	double nearly_all = plan->targets[PLAN_TARGETS - 1].edges[NEED_ESTIMATE];

	buffer_printf(out, "%s of DRAM would have served %s of %s (%s to %s)", SIZE(answer->bytes),
		      format_percent(answer->shares[NEED_ESTIMATE]).text,
		      measurement->weight == WEIGHT_TIME ? "time spent around loads"
							 : view_share_noun(measurement),
		      format_percent(answer->shares[NEED_HIGH]).text,
		      format_percent(answer->shares[NEED_LOW]).text);
	if (plan->total.holds.resident > 0)
		buffer_printf(out, ", out of %s resident", SIZE(plan->total.holds.resident));
	buffer_add_string(out, ".");
	/* The curve may have a cliff just past the answer, and a buyer should hear of it. */
	if (nearly_all > 2 * answer->bytes)
		buffer_printf(out, " Serving %.0f%% would take %s.",
			      100 * plan_target_share(PLAN_TARGETS - 1), SIZE(nearly_all));
	if (plan->drifting)
		buffer_add_string(
			out,
			" The hot set drifts, so the share is that of a placement made from earlier samples only.");
	vec_foreach(move, &plan->detail.placement.moves) {
		if (move->action == MOVE_DEMOTE || move->gain < GAIN_MIN)
			continue;
		buffer_printf(out,
			      " DRAM serves %s now, and %s %s of %s in %s would add %.0f points.",
			      format_percent(plan->detail.placement.share_by_role[ROLE_DRAM]).text,
			      move->action == MOVE_CACHE ? "caching" : "moving",
			      format_size(move->bytes).text, move->row.mapping, move->row.process,
			      100 * move->gain);
		break;
	}
	buffer_add_string(out, "\n");
}

static void say_need(struct buffer *out, const struct plan *plan)
{
	const struct plan_total *total = &plan->total;
	const char *s = plan_name(plan) ? "s" : "";

	if (plan_name(plan))
		buffer_add_string(out, plan_name(plan));
	else
		buffer_printf(out, "%zu services", plan->services.count);
	if (plan->hosts.count > 1)
		buffer_printf(out, " on %zu hosts", plan->hosts.count);
	buffer_printf(out, " hold%s %s, and ", s, SIZE(total->holds.resident));
	if (plan->request->fast_bytes)
		buffer_printf(out, "would get %s of DRAM.", SIZE(total->answer.bytes));
	else
		buffer_printf(out, "need%s %s of DRAM (%s to %s).", s, SIZE(total->answer.bytes),
			      SIZE(total->size.edges[NEED_LOW]),
			      SIZE(total->size.edges[NEED_HIGH]));
}

static void say_slowdown(struct buffer *out, const struct plan *plan)
{
	const struct slow_tier *tier = plan_tier(plan);
	const struct slowdown *slowdown = &plan->total.answer.slowdown;

	if (plan_slow_bytes(plan) < SMALL_PAGE_BYTES) {
		buffer_printf(out, " Nothing can go to %s within the limit.", tier->title);
		return;
	}
	buffer_printf(out, " With the other %s on %s, ", SIZE(plan_slow_bytes(plan)), tier->title);
	if (tier->faults)
		buffer_printf(out, "at %s a fault, ",
			      format_duration(round_saturating(tier->factor * tier->dram_ns)).text);
	else
		buffer_printf(out, "at %.3g times DRAM's latency, ", tier->factor);
	buffer_printf(out,
		      "%s would run about %s slower (%s to %s), with %s slow accesses a second.",
		      plan_name(plan) ? "it" : "the worst", format_percent(slowdown->estimate).text,
		      format_percent(slowdown->low).text, format_percent(slowdown->high).text,
		      format_rounded(plan->total.slow_accesses).text);
	if (plan->interleave[0])
		buffer_printf(
			out,
			" It streams through its memory evenly, so weighted interleave suits it better than tiering, with the weight %u for DRAM and %u for the slow tier.",
			plan->interleave[0], plan->interleave[1]);
}

static void say_order(struct buffer *out, const struct plan *plan, const struct module_order *order)
{
	buffer_printf(out, "%s GiB of DRAM", format_count(order->dram_bytes / GIB).text);
	if (order->module_bytes)
		buffer_printf(out, " (%u x %s GiB)", order->modules,
			      format_count(order->module_bytes / GIB).text);
	if (order->slow_bytes)
		buffer_printf(out, " and %s GiB of %s", format_count(order->slow_bytes / GIB).text,
			      plan_tier(plan)->title);
}

static void say_cost(struct buffer *out, const struct plan *plan, const struct module_order *order)
{
	buffer_printf(out, "%s x %g", format_count(order->dram_bytes / GIB).text,
		      plan->request->prices.dram);
	if (order->slow_bytes)
		buffer_printf(out, " + %s x %g", format_count(order->slow_bytes / GIB).text,
			      plan->request->prices.slow);
	buffer_printf(out, " = %s", money(plan, order->cost).text);
}

static void say_saving(struct buffer *out, const struct plan *plan)
{
	const struct purchase *purchase = &plan->purchase;
	const struct module_order *tiered = &purchase->tiered, *alone = &purchase->dram_alone;

	if (purchase->tier_pays)
		buffer_printf(out, " That is %s GiB less than with DRAM alone.",
			      format_count((alone->dram_bytes -
					    MIN_OF(alone->dram_bytes, tiered->dram_bytes)) /
					   GIB)
				      .text);
	else if (plan_slow_bytes(plan) >= SMALL_PAGE_BYTES && !plan_tier(plan)->faults)
		buffer_add_string(out, " A slow tier does not pay at this size.");
	if (!isnan(purchase->order.cost)) {
		buffer_add_string(out, " It costs ");
		say_cost(out, plan, &purchase->order);
		if (tiered->slow_bytes || purchase->tier_pays) {
			buffer_add_string(out, ", against ");
			say_cost(out, plan, purchase->tier_pays ? alone : tiered);
		}
		buffer_add_string(out, ".");
	} else if (purchase->tier_pays && tiered->slow_bytes) {
		buffer_printf(
			out,
			" It pays if a GiB of the slow tier costs less than %.0f%% of a GiB of DRAM.",
			100 * purchase->break_even);
	}
	if (purchase->modules_a_socket < CHANNELS_MIN)
		buffer_printf(
			out,
			" This order fills %u of a socket's memory channels; a server has 8 or 12, and loses bandwidth with each empty one.",
			purchase->modules_a_socket);
}

static void say_purchase(struct buffer *out, const struct plan *plan)
{
	const struct plan_dram *dram = &plan->grown;
	uint64_t used = dram->installed >= dram->no_slow_total ? dram->no_slow_total : dram->total;

	if (plan->grown.total != plan->dram.total)
		buffer_printf(out, "After its growth it needs %s of DRAM in all. ",
			      SIZE((double)dram->total));
	buffer_printf(out, "The %s of DRAM that is installed ", format_size(dram->installed).text);
	if (plan->purchase.verdict == BUY_NOTHING)
		buffer_printf(
			out,
			"leaves %s for more, beside the kernel and other processes. A new machine needs ",
			format_size(dram->installed - MIN_OF(dram->installed, used)).text);
	else
		buffer_printf(out, "is too little%s. With the kernel and other processes, install ",
			      plan->hosts.count > 1 ? " on some hosts" : "");
	say_order(out, plan, &plan->purchase.order);
	buffer_add_string(out, ".");
	say_saving(out, plan);
}

static void say_least_dram(struct buffer *out, const struct plan_dram *dram)
{
	if (!dram->is_known) {
		buffer_add_string(
			out,
			"The DRAM to install cannot be told, because the recording does not say how much memory the kernel and other processes use.");
		return;
	}
	buffer_printf(out, "Install at least %s of DRAM in all", format_size(dram->total).text);
	if (!dram->knows_workload)
		buffer_add_string(
			out,
			", and room for the rest of the workload, whose size was not recorded.");
	else if (dram->slow_needed)
		buffer_printf(out, ", beside %s of slower memory; or %s with no slow tier.",
			      format_size(dram->slow_needed).text,
			      format_size(dram->no_slow_total).text);
	else
		buffer_add_string(out, "; no slow tier is needed.");
}

static void say_candidate(struct buffer *out, const struct plan *plan)
{
	const struct what_if_candidate *candidate = chosen_candidate(plan);
	const struct candidate_outcome *outcome =
		&plan->what_if.outcomes[MAX_OF(plan->what_if.chosen, 0)];

	if (!candidate) {
		buffer_add_string(out, "No candidate is within the limit.");
		return;
	}
	buffer_printf(out, "Choose '%s', the %s candidate within the limit: with its %s of DRAM",
		      candidate->name, isnan(outcome->cost) ? "smallest" : "cheapest",
		      format_size(candidate->bytes[WHAT_IF_DRAM]).text);
	if (!isnan(outcome->cost))
		buffer_printf(out, ", at a cost of %s", money(plan, outcome->cost).text);
	buffer_printf(out, ", the workload would run about %s slower (%s to %s).",
		      format_percent(outcome->slowdown.estimate).text,
		      format_percent(outcome->slowdown.low).text,
		      format_percent(outcome->slowdown.high).text);
}

static void say_decision(struct buffer *out, const struct plan *plan)
{
	const struct purchase *purchase = &plan->purchase;

	if (has_candidates(plan) && !plan->is_lower_bound) {
		say_candidate(out, plan);
		buffer_add_string(out, "\nToday, ");
	} else if (plan->has_purchase && purchase->verdict != BUY_NOTHING) {
		buffer_add_string(out, "Install ");
		say_order(out, plan, &purchase->order);
		buffer_add_string(out, plan->grown.total != plan->dram.total
					       ? ", for the growth: today "
					       : ": ");
	} else if ((!plan_name(plan) || plan_tier(plan)->faults) && plan_slow_bytes(plan) >= MIB) {
		buffer_printf(out, "%s of DRAM can be saved: ", SIZE(plan_slow_bytes(plan)));
	} else if (plan->has_purchase) {
		buffer_add_string(out, "Buy nothing: ");
	}
	say_need(out, plan);
	say_slowdown(out, plan);
	buffer_add_string(out, "\n");
}

static void show_headlines(struct doc_node *root, const struct plan *plan)
{
	const struct what_if_candidate *candidate = chosen_candidate(plan);
	const struct module_order *order = &plan->purchase.order;
	const struct plan_total *total = &plan->total;
	struct forecast decision = plan->decision;

	if (has_candidates(plan))
		doc_headline(root, "Choose", candidate ? candidate->name : "None",
			     "of the candidates");
	else if (plan->has_purchase && plan->purchase.verdict == BUY_NOTHING)
		doc_headline(root, "Install", "Nothing", "what is there will do");
	else if (plan->has_purchase)
		doc_headline(root, "Install", format_size(order->dram_bytes).text,
			     order->slow_bytes ? doc_format(root, "of DRAM, and %s of %s",
							    format_size(order->slow_bytes).text,
							    plan_tier(plan)->title)
					       : "of DRAM");
	if (has_candidates(plan) && !candidate)
		return;
	doc_headline(root, "DRAM saved",
		     SIZE(fmax(total_movable(total) - decision.bytes, 0) * plan->growth),
		     doc_format(root, "of the %s that is held",
				SIZE(total->holds.resident * plan->growth)));
	doc_headline(root, "Slower by", format_percent(decision.slowdown.estimate).text,
		     decision.slowdown.high > 0
			     ? doc_format(root, "likely %s to %s",
					  format_percent(decision.slowdown.low).text,
					  format_percent(decision.slowdown.high).text)
			     : "all of it stays in DRAM");
}

void view_opening(struct doc_node *root, const struct plan *plan)
{
	struct buffer text = { 0 };

	if (plan->is_lower_bound)
		say_lower_bound(&text, plan);
	else
		show_headlines(root, plan);
	if (plan->untimed)
		say_hot_set(&text, plan);
	else
		say_decision(&text, plan);
	if (!plan->has_purchase)
		say_least_dram(&text, &plan->dram);
	else if (!has_candidates(plan))
		say_purchase(&text, plan);
	for (char *line = text.data, *end; !text.failed && *line; line = end + !!*end) {
		end = strchrnul(line, '\n');
		doc_paragraph(root, "%.*s", (int)(end - line), line);
		*end = *end && end[1] ? ' ' : '\0';
	}
	doc_field(root, "summary", NULL, value_text(buffer_string(&text)));
	root->doc->failed |= text.failed;
	buffer_free(&text);
}

void view_closing(struct doc_node *root, const struct plan *plan)
{
	const struct plan_service *service = plan->services.items;
	const struct slow_tier *tier = plan_tier(plan);

	if (plan->untimed)
		return;
	if (!tier->faults) {
		doc_paragraph(
			root,
			"%s'memtype plan --slow-tier disk' gives the MemoryHigh= for running it in less memory with no slow tier.",
			plan->detail.placement.moves.count
				? "'memtype move' puts this plan into effect, and 'memtype trial' measures its slowdown. "
				: "");
		return;
	}
	doc_paragraph(
		root, "The drive would get about %s reads a second, and up to %s writes to swap.%s",
		format_rounded(plan->drive_reads).text, format_rounded(plan->drive_writes).text,
		isinf(tier->anonymous_seconds)
			? " The machine has no swap, so anonymous memory stays in DRAM."
			: "");
	if (!plan_name(plan)) {
		doc_paragraph(
			root,
			"Check each setting with 'memtype trial'. A container's memory request is the same size, as in 'memory: %.0fMi'.",
			service->cgroup_limit / MIB);
		return;
	}
	doc_paragraph(
		root,
		"Check it with 'memtype trial'. Then set this in its systemd unit, or in its container's requests:");
	doc_paragraph(root, "MemoryHigh=%.0fM", service->cgroup_limit / MIB);
	doc_paragraph(root, "memory: %.0fMi", service->cgroup_limit / MIB);
}
