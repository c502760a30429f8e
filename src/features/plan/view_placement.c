/* A plan's fixed placement: what should move, and how long that holds. */
#include "features/plan/view_plan.h"
#include "machine/meminfo/tiering.h"
#include "machine/proc/maps.h"

#define MOVES_FOR_PEOPLE 2

static const char *const actions[] = { "promote", "demote", "cache" };

static void list_moves(struct doc_node *section, const struct placement *placement)
{
	static const char *const mechanisms[] = { "numactl", "tiering", "application" };
	static const struct doc_column columns[] = {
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
	struct doc_node *table = doc_table(section, "moves", "", columns);

	vec_foreach(move, &placement->moves) {
		const struct plan_row *row = &move->row;

		doc_row(table, value_text(actions[move->action]), value_text(row->process),
			value_id(row->pid), value_text(row->mapping),
			value_if(row->start, value_address(row->start)),
			value_text(mapping_short_name(row->mapping)), value_text(row->type),
			value_bytes(move->bytes), value_share(move->gain),
			value_if(row->is_sized, value_size(row->bytes)),
			value_share(move->whole_gain), value_share(row->store_share),
			value_text(mechanisms[move->mechanism]),
			value_text(memory_tier_name(row->tier)));
	}
	doc_brief_rows(table, MOVES_FOR_PEOPLE);
}

static void list_ranges(struct doc_node *section, const struct placement *placement)
{
	static const struct doc_column columns[] = {
		{ "move" }, { "action" }, { "pid" }, { "start" }, { "end" }, { "bytes" },
	};
	struct doc_node *table = doc_table(section, "move_ranges", NULL, columns);

	vec_foreach(move, &placement->moves) {
		for (size_t i = 0; i < move->range_count; i++) {
			const struct placement_range *range =
				&placement->move_ranges.items[move->first_range + i];

			doc_row(table, value_id(move - placement->moves.items + 1),
				value_text(actions[move->action]), value_id(move->row.pid),
				value_address(range->start), value_address(range->end),
				value_bytes(range->end - range->start));
		}
	}
}

static const char *setting_state(int value, int bit)
{
	return value < 0 ? "unknown" : value & bit ? "on" : "off";
}

static void explain_mechanisms(struct doc_node *section, const struct plan_detail *detail)
{
	struct doc_node *tiering = doc_section(section, "tiering", NULL);
	bool is_used[MOVE_MECHANISMS] = { false };

	put(tiering, "numa_balancing", value_id(detail->numa_balancing));
	put(tiering, "demotion_enabled",
	    value_if(detail->demotion_enabled >= 0, value_bool(detail->demotion_enabled)));
	vec_foreach(move, &detail->placement.moves)
		is_used[move->mechanism] = true;
	if (is_used[BY_NUMACTL])
		doc_verbose_paragraph(
			section,
			"numactl: bind the whole mapping with mbind(2), or the process with 'numactl --membind'. 'memtype map' lists the nodes.");
	if (is_used[BY_TIERING] && detail->has_one_kernel_tier)
		doc_paragraph(
			section,
			"The kernel has all nodes in one tier, so its tiering will move nothing. Use 'memtype move'.");
	else if (is_used[BY_NUMACTL] || is_used[BY_TIERING])
		doc_verbose_paragraph(
			section,
			"tiering: the kernel moves single pages. Promotion was %s (sysctl kernel.numa_balancing=2 turns it on), and demotion %s (1 in /sys/kernel/mm/numa/demotion_enabled).",
			setting_state(detail->numa_balancing, NUMA_BALANCING_TIERS),
			setting_state(detail->demotion_enabled, 1));
	if (is_used[BY_APPLICATION])
		doc_verbose_paragraph(
			section,
			"application: fsdax and devdax data is storage, and cannot be moved to DRAM. Cache it there, by enlarging the application's own cache or mounting without dax.");
}

static void show_stores(struct doc_node *root, const struct plan_detail *detail)
{
	struct doc_node *section = doc_verbose(doc_section(root, "stores", "Stores"));

	doc_field(section, "samples", "Samples", value_count(detail->store_samples));
	doc_field(section, "bytes", "DRAM for them alone",
		  detail->stores.bytes ? value_bytes(detail->stores.bytes)
				       : value_missing("too few samples"));
	doc_field(section, "share", "Which serves",
		  value_if(detail->stores.bytes, value_share(detail->stores.share)));
	doc_field(section, "share_in_dram", "In DRAM now",
		  value_share(detail->placement.store_share_in_dram));
}

static void show_drift(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "start_seconds" }, { "end_seconds" }, { "share" }, { "forward_share" }
	};
	const struct plan_detail *detail = &plan->detail;
	const struct hot_drift *drift = &detail->drift;
	struct doc_node *section =
		doc_verbose(doc_section(root, "drift", plan_peak(plan)->drifting ? "Drift" : NULL));
	struct doc_node *table = doc_table(section, "blocks", NULL, columns);
	uint64_t start = plan_peak(plan)->start;
	double lowest = NAN;

	for (size_t i = 0; i < detail->block_count; i++) {
		doc_row(table, value_seconds(excess_over(detail->blocks[i].start, start)),
			value_seconds(excess_over(detail->blocks[i].end, start)),
			value_share(drift->held_out[i]), value_share(drift->forward[i]));
		lowest = fmin(lowest, drift->held_out[i]);
	}
	doc_field(section, "fresh_share", "A placement from half of the samples serves, there",
		  value_share(drift->fresh));
	doc_field(section, "stale_share", "In the other half", value_share(drift->stale));
	doc_field(section, "age_seconds", "Time between the halves", value_seconds(drift->age_ns));
	doc_field(section, "bytes_per_second", "Promotions a second to keep up",
		  value_if(plan_peak(plan)->drifting && drift->age_ns,
			   value_size(drift->bytes_per_second)));
	doc_field(section, "lowest_share", "Lowest share in any block of time",
		  value_share(lowest));
}

void view_placement(struct doc_node *root, const struct plan *plan)
{
	static const char *const keys[ROLE_KINDS] = {
		[ROLE_DRAM] = "dram_share",	  [ROLE_SLOW] = "slow_share",
		[ROLE_STORAGE] = "storage_share", [ROLE_FAST] = "fast_share",
		[ROLE_DEVICE] = "device_share",	  [ROLE_UNKNOWN] = "unknown_share",
	};
	const struct placement *placement = &plan->detail.placement;
	const char *title = "What should move, and the share that DRAM gains by it";
	struct doc_node *now = doc_section(root, "now", NULL), *section;

	for (size_t role = 0; role < ROLE_KINDS; role++)
		put(now, keys[role], value_share(placement->share_by_role[role]));
	if (plan->windows.count > 1)
		title = doc_format(root, "What should move, by %s", plan_peak(plan)->name);
	section = doc_section(root, NULL, placement->moves.count ? title : NULL);
	if (!plan_name(plan) || plan->request->what_if || !plan->is_tiered)
		doc_verbose(section);
	list_moves(section, placement);
	list_ranges(section, placement);
	doc_field(section, "moves_left_out",
		  placement->moves_left_out ? "More moves (--limit)" : NULL,
		  value_count(placement->moves_left_out));
	explain_mechanisms(section, &plan->detail);
	if (plan->detail.has_stores)
		show_stores(root, &plan->detail);
	else
		put(root, "stores", value_null());
	show_drift(root, plan);
}
