#include "features/loads/view_timer.h"

#include "base/stats.h"

static void show_outcomes(struct doc_node *section, const struct timer_stats *stats, uint64_t ticks)
{
	static const struct doc_column columns[] = {
		{ "outcome", NULL },
		{ NULL, "What the ticks gave" },
		{ "ticks", "Ticks" },
		{ "share", "Of ticks" },
	};
	struct doc_node *table = doc_verbose(doc_table(section, "outcomes", "", columns));

	for (enum tick_outcome i = 0; stats && i < TICK_OUTCOMES; i++)
		if (stats->outcomes[i])
			doc_row(table, value_text(tick_outcome_info(i)->name),
				value_text(tick_outcome_info(i)->text),
				value_count(stats->outcomes[i]),
				value_share(stats_share(stats->outcomes[i], ticks)));
}

void view_timer(struct doc_node *measurement, const struct timer_stats *stats)
{
	struct doc_node *section = doc_section(measurement, "timer", stats ? "" : NULL);
	struct timer_coverage all =
		stats ? timer_stats_coverage(stats) : (struct timer_coverage){ 0 };

	doc_field(section, "ticks", NULL, value_if(stats, value_count(all.ticks)));
	doc_field(section, "share_with_loads", NULL,
		  value_share(stats_share(all.with_loads, all.ticks)));
	doc_field(section, "user_ticks", NULL, value_if(stats, value_count(all.user_ticks)));
	doc_field(section, "user_share_with_loads", NULL,
		  value_share(stats_share(all.user_with_loads, all.user_ticks)));
	doc_field(section, "unresolved_kernel_share", NULL,
		  value_share(stats_share(all.kernel_unresolved, all.ticks)));
	doc_field(section, "ticks_passed_over", NULL,
		  stats ? value_count(stats->passed_over) : value_null());
	if (all.of_waits)
		doc_paragraph(
			section,
			"This is an estimate: a timer tick that lands just behind a load or store is taken for a wait for it, even where a cache served it. %.1f%% of all ticks did, and the shares are of that time.",
			100 * stats_share(all.with_loads, all.ticks));
	else if (all.ticks)
		doc_paragraph(
			section,
			"This is an estimate: loads, cache hits included, are worked out from the registers at each timer tick, and weigh as much as the time spent around them. %.1f%% of all ticks gave loads, and the shares are of that time.",
			100 * stats_share(all.with_loads, all.ticks));
	if (all.kernel_unresolved)
		doc_paragraph(section,
			      "Another %.1f%% fell in the kernel, on memory that is unknown.",
			      100 * stats_share(all.kernel_unresolved, all.ticks));
	show_outcomes(section, stats, all.ticks);
}
