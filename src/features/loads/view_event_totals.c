#include "features/loads/view_event_totals.h"

#include "base/units.h"

static void add_cpus(struct doc_node *parent, const struct event_totals_table *table)
{
	static const struct doc_column columns[] = {
		{ "cpu" }, { "events" }, { "samples" }, { "sampled_events" }, { "coverage" },
	};
	struct doc_node *rows = doc_table(parent, "cpus", NULL, columns);

	for (size_t cpu = 0; table->is_known && cpu < table->cpus.count; cpu++) {
		struct event_totals_point own = event_totals_between(&table->cpus.items[cpu]);

		if (table->cpus.items[cpu].reading && (own.events > 0 || own.samples))
			doc_row(rows, value_id((int64_t)cpu), value_estimate(own.events),
				value_count(own.samples), value_estimate(own.sampled),
				value_share(own.sampled / own.events));
	}
}

void view_event_totals(struct doc_node *section, const struct event_totals *totals,
		       size_t measurement)
{
	const struct event_totals_table *table = &totals->tables.items[measurement];
	struct event_totals_point all = event_totals_between(&table->all);
	struct doc_node *node = doc_section(section, "counted", "");
	bool known = table->is_known, is_whole = totals->is_whole;

	doc_field(node, "events", NULL, value_if(known, value_estimate(all.events)));
	doc_field(node, "sampled_events", NULL, value_if(known, value_estimate(all.sampled)));
	doc_field(node, "coverage", NULL, value_if(known, value_share(all.sampled / all.events)));
	doc_field(node, "whole", NULL, value_if(known, value_bool(is_whole)));
	doc_field(node, "scaled", NULL, value_if(known, value_bool(table->is_scaled)));
	add_cpus(node, table);
	if (known && all.events > 0)
		doc_paragraph(node, "The samples stand for %s of the %s events counted%s.",
			      format_percent(all.sampled / all.events).text,
			      format_count(round_saturating(all.events)).text,
			      is_whole ? ""
				       : " between the first and the last reading of this span");
}
