/* How long a fixed placement holds. */
#include "base/units.h"
#include "features/plan/view_plan.h"
#include "output/chart.h"

static uint64_t since_start(const struct plan *plan, uint64_t time)
{
	return time - MIN_OF(time, plan_peak(plan)->start);
}

static void draw_blocks(struct doc_node *section, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	struct chart_point held_out[HOT_BLOCKS], forward[HOT_BLOCKS];
	const struct chart_line lines[] = {
		{ "Placed from all other blocks", held_out, detail->block_count, 0 },
		{ "Placed from earlier blocks", forward, detail->block_count, 1, .dashed = true },
	};
	struct buffer markup = { 0 };

	for (size_t i = 0; i < detail->block_count; i++) {
		double middle = ((double)since_start(plan, detail->blocks[i].start) +
				 (double)since_start(plan, detail->blocks[i].end)) /
				2;

		held_out[i] = (struct chart_point){ middle, detail->drift.held_out[i] };
		forward[i] = (struct chart_point){ middle, detail->drift.forward[i] };
	}
	chart_lines(&markup, &(struct line_chart){ "The share that the hot set captures, over time",
						   { "Time", CHART_NANOSECONDS },
						   { "Share captured", CHART_SHARE },
						   lines,
						   ARRAY_SIZE(lines) });
	doc_figure(section, "", &markup);
	buffer_free(&markup);
}

/* Returns the lowest share of any block. */
static double list_blocks(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "start_seconds", "From" },
		{ "end_seconds", "To" },
		{ "share", "Placed from all others" },
		{ "forward_share", "From earlier ones" },
	};
	const struct plan_detail *detail = &plan->detail;
	struct doc_node *table = doc_table(section, "blocks", plan_peak(plan)->drifting ? "" : NULL,
					   columns, ARRAY_SIZE(columns));
	double lowest = NAN;

	for (size_t i = 0; i < detail->block_count; i++) {
		doc_row(table, value_seconds(since_start(plan, detail->blocks[i].start)),
			value_seconds(since_start(plan, detail->blocks[i].end)),
			value_share(detail->drift.held_out[i]),
			value_share(detail->drift.forward[i]));
		lowest = fmin(lowest, detail->drift.held_out[i]);
	}
	return lowest;
}

void view_plan_drift(struct doc_node *root, const struct plan *plan)
{
	const struct hot_drift *drift = &plan->detail.drift;
	const struct plan_window *peak = plan_peak(plan);
	struct doc_node *section =
		doc_section(root, "drift", plan->detail.block_count ? "Drift" : NULL);
	/* The part of the placement that went stale is the part that would have to be replaced. */
	double stale = drift->fresh > 0 ? fmax(1 - drift->stale / drift->fresh, 0) : 0;
	bool has_rate = peak->drifting && drift->age_ns;
	uint64_t rate = has_rate ? round_saturating(stale * (double)peak->point.bytes * NS_PER_SEC /
						    (double)drift->age_ns)
				 : 0;

	doc_field(section, "fresh_share", NULL, value_share(drift->fresh));
	doc_field(section, "stale_share", NULL, value_share(drift->stale));
	doc_field(section, "age_seconds", NULL, value_seconds(drift->age_ns));
	doc_field(section, "bytes_per_second", NULL, value_if(has_rate, value_bytes(rate)));
	doc_paragraph(
		section,
		"%s A fixed placement made from half of the samples captures %s in that half, and %s in the other, about %s away.",
		peak->drifting ? "The hot set drifts." : "No drift was found.",
		format_percent(drift->fresh).text, format_percent(drift->stale).text,
		format_duration(drift->age_ns).text);
	if (rate)
		doc_paragraph(section, "Keeping up takes about %s of promotions a second, or more.",
			      format_size(rate).text);
	draw_blocks(section, plan);
	doc_field(section, "lowest_share", "Lowest share in any block of time",
		  value_share(list_blocks(section, plan)));
}
