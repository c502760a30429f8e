/* What should move, and by what means. */
#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"

/* The bit of kernel.numa_balancing that turns promotion on. */
#define NUMA_BALANCING_TIERING 2

#define RANGES_FOR_PEOPLE 3 /* of each move */

/* People see a file without its folder, so that the list fits in 80 columns. */
static const char *short_name(const char *mapping)
{
	const char *slash = strrchr(mapping, '/');

	return slash && !string_starts(mapping, "/dev/") ? slash + 1 : mapping;
}

const char *view_move_subject(struct doc_node *node, const struct plan_move *move)
{
	const char *what = move->row.mapping, *subject;

	if (string_equal(what, "[anon]"))
		what = "anonymous memory";
	else if (string_equal(what, "[kernel]"))
		what = "what the kernel reads";
	else if (string_equal(what, "[unknown]"))
		what = "memory";
	subject = doc_format(node, "%s of %s in %s", format_size(move->bytes).text, what,
			     move->row.process);
	return subject ? subject : "";
}

static const char *const actions[] = { "promote", "demote", "cache" };

static void list_moves(struct doc_node *section, const struct plan_detail *detail)
{
	static const char *const mechanisms[] = { "numactl", "tiering", "application" };
	static const struct doc_column columns[] = {
		{ NULL, "#" },
		{ "action", "Move" },
		{ "process", "Process", DOC_SHRINKS },
		{ "pid" },
		{ "mapping" },
		{ "address" },
		{ NULL, "Mapping", DOC_SHRINKS },
		{ "type", "Now on", DOC_SHRINKS },
		{ "bytes", "Size" },
		{ "gain", "Gain" },
		{ "whole_bytes" },
		{ "whole_gain" },
		{ "store_share", "Stores", DOC_OPTIONAL | DOC_SPARE },
		{ "mechanism", "By", DOC_SPARE },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *table = doc_table(section, "moves", "", columns, ARRAY_SIZE(columns));

	vec_foreach(move, &detail->moves) {
		const struct plan_row *row = &move->row;

		doc_row(table, value_id(move - detail->moves.items + 1),
			value_text(actions[move->action]), value_text(row->process),
			value_id(row->pid), value_text(row->mapping),
			value_if(row->start, value_address(row->start)),
			value_text(short_name(row->mapping)), value_text(row->type),
			value_bytes(move->bytes), value_share(move->gain),
			value_if(row->is_sized, value_bytes(row->bytes)),
			value_share(move->whole_gain), value_share(row->store_share),
			value_text(mechanisms[move->mechanism]),
			value_text(memory_tier_name(row->tier)));
	}
}

/* Programs get all ranges, and people the first few of each move. */
static void list_ranges(struct doc_node *section, const struct plan_detail *detail, bool for_people)
{
	static const struct doc_column columns[] = {
		{ "move", "#" },
		{ "action" },
		{ "pid", "PID" },
		{ "start", "From address" },
		{ "end", "Up to" },
		{ "bytes", "Span" },
		{ NULL, "", DOC_OPTIONAL },
	};
	struct doc_node *table = doc_table(section, for_people ? NULL : "move_ranges",
					   for_people ? "" : NULL, columns, ARRAY_SIZE(columns));

	vec_foreach(move, &detail->moves) {
		size_t count = for_people ? MIN_OF(move->range_count, RANGES_FOR_PEOPLE)
					  : move->range_count;

		for (size_t i = 0; i < count; i++) {
			const struct placement_range *range =
				&detail->move_ranges.items[move->first_range + i];
			size_t more = i + 1 == count ? move->range_count - count : 0;

			doc_row(table, value_id(move - detail->moves.items + 1),
				value_text(actions[move->action]), value_id(move->row.pid),
				value_address(range->start), value_address(range->end),
				value_bytes(range->end - range->start),
				more ? value_text(doc_format(table, "and %s more",
							     format_count(more).text))
				     : value_missing(""));
		}
	}
}

static void explain_numactl(struct doc_node *section, const struct plan_detail *detail)
{
	if (detail->dram_node < 0 || detail->slow_node < 0 ||
	    detail->dram_node == detail->slow_node)
		doc_paragraph(
			section,
			"numactl: once the slow tier is a NUMA node, bind the mapping, or a range of it, to a node with mbind(2), or start its process under numactl --preferred.");
	else
		doc_paragraph(
			section,
			"numactl: bind the mapping, or a range of it, with mbind(2): DRAM is node %d, and the slow tier node %d. To move a whole process, start it under 'numactl --membind=%d', or run 'migratepages PID %d %d'.",
			detail->dram_node, detail->slow_node, detail->dram_node, detail->slow_node,
			detail->dram_node);
}

static const char *setting_state(int value, int bit)
{
	if (value < 0)
		return "unknown";
	return value & bit ? "on" : "off";
}

static void explain_mechanisms(struct doc_node *section, const struct plan_detail *detail)
{
	struct doc_node *tiering = doc_section(section, "tiering", NULL);
	bool is_used[MOVE_MECHANISMS] = { false };

	doc_field(tiering, "numa_balancing", NULL, value_id(detail->numa_balancing));
	doc_field(tiering, "demotion_enabled", NULL,
		  value_if(detail->demotion_enabled >= 0, value_bool(detail->demotion_enabled)));
	vec_foreach(move, &detail->moves)
		is_used[move->mechanism] = true;
	if (is_used[BY_NUMACTL])
		explain_numactl(section, detail);
	if (is_used[BY_NUMACTL] || is_used[BY_TIERING])
		doc_paragraph(
			section,
			"tiering: the kernel moves single pages. Promotion was %s (sysctl kernel.numa_balancing=2 turns it on), and demotion %s (1 in /sys/kernel/mm/numa/demotion_enabled).",
			setting_state(detail->numa_balancing, NUMA_BALANCING_TIERING),
			setting_state(detail->demotion_enabled, 1));
	if (is_used[BY_APPLICATION])
		doc_paragraph(
			section,
			"application: fsdax and devdax data is storage, and cannot be moved to DRAM. Cache it there, by enlarging the application's own cache or mounting without dax.");
}

void view_plan_moves(struct doc_node *root, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	struct doc_node *section = doc_section(root, NULL, "What should move");
	struct doc_node *now = doc_section(section, "now", NULL);

	doc_field(now, "dram_share", NULL, value_share(detail->share_by_role[ROLE_DRAM]));
	doc_field(now, "slow_share", NULL, value_share(detail->share_by_role[ROLE_SLOW]));
	doc_field(now, "storage_share", NULL, value_share(detail->share_by_role[ROLE_STORAGE]));
	doc_field(now, "unknown_share", NULL, value_share(detail->share_by_role[ROLE_UNKNOWN]));
	doc_field(now, "fast_share", NULL, value_share(detail->share_by_role[ROLE_FAST]));
	doc_field(now, "device_share", NULL, value_share(detail->share_by_role[ROLE_DEVICE]));
	if (detail->moves.count)
		doc_paragraph(
			section, "A gain is the change in the share of %s that DRAM serves.%s",
			view_share_noun(&detail->measurement),
			detail->move_ranges.count
				? " The second table has each move's addresses, and 'memtype move' carries the moves out."
				: "");
	else
		doc_paragraph(section, "No hot data was found on slow memory%s.",
			      detail->sizing.has_curve ? ", and no cold data in DRAM" : "");
	list_moves(section, detail);
	list_ranges(section, detail, true);
	list_ranges(section, detail, false);
	doc_field(section, "moves_left_out", detail->moves_left_out ? "More moves (--limit)" : NULL,
		  value_count(detail->moves_left_out));
	if (!detail->resident_bytes)
		doc_paragraph(
			section,
			"With no residency snapshot, only pages that were sampled are listed.");
	if (detail->share_by_role[ROLE_FAST] >= 0.01)
		doc_paragraph(
			section,
			"The fast tier serves %s of %s. That data stays there, and needs no DRAM.",
			format_percent(detail->share_by_role[ROLE_FAST]).text,
			view_share_noun(&detail->measurement));
	if (detail->share_by_role[ROLE_DEVICE] >= 0.01)
		doc_paragraph(section,
			      "A GPU's memory serves %s of %s. It is in no total of what to buy.",
			      format_percent(detail->share_by_role[ROLE_DEVICE]).text,
			      view_share_noun(&detail->measurement));
	if (detail->share_by_role[ROLE_UNKNOWN] >= 0.01)
		doc_paragraph(section, "For %s of %s the memory's tier is unknown.",
			      format_percent(detail->share_by_role[ROLE_UNKNOWN]).text,
			      view_share_noun(&detail->measurement));
	explain_mechanisms(section, detail);
}
