#include "features/usage/tiering_activity.h"

#include "base/units.h"

static struct value count_if_known(int64_t count)
{
	return value_if(count >= 0, value_count((uint64_t)count));
}

static const char *promotion_setting(int numa_balancing)
{
	if (numa_balancing < 0)
		return "unknown";
	if (numa_balancing & NUMA_BALANCING_TIERS)
		return "on";
	/* Balancing between sockets also draws pages in use away from nodes without CPUs. */
	return numa_balancing & NUMA_BALANCING_SOCKETS ? "only by balancing between sockets"
						       : "off";
}

/* The settings then do nothing, whatever they are. */
static void explain_one_tier(struct doc_node *section, const struct tiering *tiering)
{
	doc_paragraph(
		section,
		"The kernel can neither promote nor demote pages, because it has all nodes in one tier.");
	if (section && section->title &&
	    (MAX_OF(tiering->numa_balancing, 0) & NUMA_BALANCING_TIERS ||
	     tiering->demotion_enabled > 0))
		notes_add(
			&section->doc->notes, NOTE_WARNING, "one_kernel_tier",
			"Promotion or demotion is switched on, but the kernel sees one tier, and will move nothing. See /sys/devices/virtual/memory_tiering. Memory gets a lower tier when it is added through the kmem driver ('daxctl reconfigure-device --mode system-ram'); until then, 'memtype move' can place pages.");
}

static void add_settings(struct doc_node *section, const struct tiering_activity *activity)
{
	const struct tiering *tiering = &activity->last;
	const char *demotion = tiering->demotion_enabled ? "on" : "off";

	doc_field(section, "numa_balancing", NULL, value_id(tiering->numa_balancing));
	doc_field(section, "demotion_enabled", NULL,
		  value_if(tiering->demotion_enabled >= 0, value_bool(tiering->demotion_enabled)));
	doc_field(section, "promote_limit_mbs", NULL, count_if_known(tiering->promote_limit_mbs));
	doc_field(section, "zone_reclaim_mode", NULL, value_id(tiering->zone_reclaim_mode));
	if (activity->has_one_kernel_tier)
		explain_one_tier(section, tiering);
	else
		doc_paragraph(
			section,
			"Promotion of hot pages is %s (kernel.numa_balancing), and demotion of cold pages is %s (/sys/kernel/mm/numa/demotion_enabled).",
			promotion_setting(tiering->numa_balancing),
			tiering->demotion_enabled < 0 ? "unknown" : demotion);
}

static void add_counters(struct doc_node *section, const struct tiering_activity *activity)
{
	static const char *const keys[TIERING_COUNTERS] = {
		[TIERING_PROMOTED] = "promoted_pages",	  [TIERING_DEMOTED] = "demoted_pages",
		[TIERING_CANDIDATES] = "candidate_pages", [TIERING_BALANCED] = "balanced_pages",
		[TIERING_HINT_FAULTS] = "hint_faults",
	};
	struct doc_node *since_boot = doc_section(section, "since_boot", NULL);

	doc_field(section, "seconds", NULL,
		  value_if(activity->last_time > activity->first_time,
			   value_seconds(activity->last_time - activity->first_time)));
	for (size_t i = 0; i < TIERING_COUNTERS; i++) {
		doc_field(section, keys[i], NULL, count_if_known(activity->increases[i]));
		doc_field(since_boot, keys[i], NULL, count_if_known(activity->last.counters[i]));
	}
	doc_field(section, "promoted_bytes", NULL, count_if_known(activity->promoted_bytes));
	doc_field(section, "demoted_bytes", NULL, count_if_known(activity->demoted_bytes));
}

static void add_move(struct doc_node *table, const struct tiering_activity *activity,
		     const char *title, enum tiering_counter counter, int64_t bytes)
{
	if (activity->last.counters[counter] >= 0)
		doc_row(table, value_text(title), count_if_known(activity->increases[counter]),
			value_if(bytes >= 0, value_bytes((uint64_t)bytes)),
			count_if_known(activity->last.counters[counter]));
}

static void add_moves(struct doc_node *section, const struct tiering_activity *activity)
{
	struct short_text span =
		format_duration(excess_over(activity->last_time, activity->first_time));
	const struct doc_column columns[] = {
		{ NULL, "Whole machine" },
		{ NULL, doc_format(section, "pages in %s", span.text), DOC_OPTIONAL },
		{ NULL, "size", DOC_OPTIONAL },
		{ NULL, "pages since boot" },
	};
	struct doc_node *table = doc_table(section, NULL, "", columns);

	add_move(table, activity, "Promoted", TIERING_PROMOTED, activity->promoted_bytes);
	add_move(table, activity, "Demoted", TIERING_DEMOTED, activity->demoted_bytes);
}

void view_tiering(struct doc_node *root, const struct tiering_activity *activity)
{
	bool is_shown =
		activity->is_relevant && (activity->readings || activity->last.numa_balancing >= 0);
	struct doc_node *section =
		doc_section(root, "tiering", is_shown ? "The kernel's own tiering" : NULL);

	add_settings(section, activity);
	add_counters(section, activity);
	add_moves(section, activity);
	if (root && activity->recording &&
	    (activity->increases[TIERING_PROMOTED] > 0 || activity->increases[TIERING_DEMOTED] > 0))
		notes_add(
			&root->doc->notes, NOTE_INFO, "kernel_moved_pages",
			"The kernel moved pages between tiers during the recording, so the shares may be an average over a placement that changed. 'memtype report --by time' shows the course.");
}
