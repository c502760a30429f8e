#include "features/loads/dashboard/view_dashboard.h"

#include <inttypes.h>

#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "output/markup.h"

#define TIME_TITLE "Time since the recording began"

_Static_assert(DASHBOARD_SLOTS == CHART_COLOURS, "a slot is a colour");

/* The slots that a chart shows. */
struct palette {
	struct chart_part parts[DASHBOARD_SLOTS];
	size_t count;
};

static struct palette palette_of(const struct dashboard *dashboard, const double *amounts)
{
	struct palette palette = { 0 };

	for (unsigned int slot = 0; slot < DASHBOARD_SLOTS; slot++)
		if (amounts[slot] > 0)
			palette.parts[palette.count++] =
				(struct chart_part){ dashboard->slots[slot].name, slot };
	return palette;
}

static const double *pick(const struct palette *palette, const double *by_slot, double *by_part)
{
	for (size_t i = 0; i < palette->count; i++)
		by_part[i] = by_slot[palette->parts[i].colour];
	return by_part;
}

static const struct dashboard_activity *activity_of(const struct dashboard *dashboard, size_t index)
{
	const struct dashboard_activity *all = dashboard->activities.items;

	return index < dashboard->activities.count && all[index].weight > 0 ? &all[index] : NULL;
}

static const char *name_of(struct doc_node *node, const struct dashboard_user *user)
{
	const struct mapping *mapping = user->mapping;
	const char *process = user->process ? user->process : "several processes";

	if (!mapping)
		return process;
	if (mapping->kind == MAPPING_ANONYMOUS)
		return doc_format(node, "%s %s of %s", mapping->name,
				  format_size(mapping->bytes).text, process);
	if (mapping->kind == MAPPING_HEAP || mapping->kind == MAPPING_STACK)
		return doc_format(node, "%s of %s", mapping->name, process);
	return mapping->name;
}

static uint64_t since_start(const struct dashboard *dashboard, uint64_t time)
{
	return excess_over(time, dashboard->start);
}

/* Frees @markup. */
static void add_figure(struct doc_node *parent, const char *title, struct buffer *markup,
		       const char *caption)
{
	markup_element(markup, "figcaption", caption);
	doc_figure(parent, title, markup);
}

/* Appends "A 60.0%, B 30.0% and C 10.0%". */
static void list_shares(struct buffer *out, const struct dashboard *dashboard,
			const double *amounts, double whole)
{
	struct palette palette = palette_of(dashboard, amounts);

	for (size_t i = 0; i < palette.count; i++) {
		unsigned int slot = palette.parts[i].colour;

		buffer_printf(out, "%s%s %s %s",
			      !i		      ? ""
			      : i + 1 < palette.count ? ", "
						      : " and ",
			      format_percent(amounts[slot] / whole).text,
			      slot == DASHBOARD_SLOT_UNKNOWN ? "at" : "in",
			      slot == DASHBOARD_SLOT_UNKNOWN ? "unknown addresses"
							     : palette.parts[i].name);
	}
}

void view_dashboard_summary(struct doc_node *parent, const struct dashboard *dashboard)
{
	const struct dashboard_activity *activity = activity_of(dashboard, 0);
	const struct dashboard_user *busiest;
	struct buffer text = { 0 };

	if (!activity)
		return;
	if (activity->measurement->weight == WEIGHT_TIME)
		buffer_add_string(&text, "Weighted by time, the sampled loads were ");
	else
		buffer_printf(&text, "The sampled %s were ",
			      access_noun(activity->measurement->access));
	list_shares(&text, dashboard, activity->weights, activity->weight);
	doc_paragraph(parent, "%s.%s", doc_take_text(parent, &text),
		      activity->measurement->access == ACCESS_FAULTS
			      ? " Faults show where pages were placed, not how much they are used."
			      : "");
	if (dashboard->resident_bytes) {
		buffer_printf(&text,
			      "The target held %s: ", format_size(dashboard->resident_bytes).text);
		list_shares(&text, dashboard, dashboard->resident,
			    (double)dashboard->resident_bytes);
		buffer_add_string(&text, ". ");
	}
	busiest = &activity->processes.users.items[0];
	doc_paragraph(parent, "%sThe busiest process was %s, with %s of the %s.",
		      doc_take_text(parent, &text), name_of(parent, busiest),
		      format_percent(busiest->weight / activity->weight).text,
		      view_share_noun(activity->measurement));
}

static const char *types_caption(struct doc_node *parent, const struct dashboard *dashboard,
				 const struct dashboard_activity *activity)
{
	const char *resident = "The recording has no snapshot of what was resident.";

	if (dashboard->has_resident)
		resident = doc_format(
			parent, "Resident is what the target held at its last snapshot, %s in.",
			format_duration(since_start(dashboard, dashboard->resident_time)).text);
	if (!activity)
		return resident;
	return doc_format(parent, "%s Accessed is the share of %s.", resident,
			  view_share_noun(activity->measurement));
}

void view_dashboard_types(struct doc_node *parent, const struct dashboard *dashboard,
			  size_t measurement)
{
	const struct dashboard_activity *activity = activity_of(dashboard, measurement);
	struct short_text installed = format_size(dashboard->installed_bytes);
	struct short_text resident = format_size(dashboard->resident_bytes);
	double any[DASHBOARD_SLOTS], values[3][DASHBOARD_SLOTS];
	struct buffer markup = { 0 };
	struct chart_bar bars[3];
	struct palette palette;
	size_t count = 0;

	for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++)
		any[slot] = dashboard->installed[slot] + dashboard->resident[slot] +
			    (activity ? activity->weights[slot] : 0);
	palette = palette_of(dashboard, any);
	if (dashboard->installed_bytes)
		bars[count++] =
			(struct chart_bar){ "Installed", installed.text,
					    pick(&palette, dashboard->installed, values[0]) };
	if (dashboard->has_resident)
		bars[count++] =
			(struct chart_bar){ "Resident", resident.text,
					    pick(&palette, dashboard->resident, values[1]) };
	if (activity)
		bars[count++] =
			(struct chart_bar){ "Accessed",
					    doc_format(parent, "%s samples",
						       format_count(activity->samples).text),
					    pick(&palette, activity->weights, values[2]) };
	if (!count)
		return;
	chart_bars(&markup, &(struct bar_chart){ "Installed, resident and accessed memory by type",
						 palette.parts, palette.count, bars, count });
	add_figure(parent, "Memory by type", &markup, types_caption(parent, dashboard, activity));
}

static void show_over_time(struct doc_node *parent, const struct dashboard *dashboard,
			   const struct dashboard_activity *activity)
{
	struct palette palette = palette_of(dashboard, activity->weights);
	double values[DASHBOARD_COLUMNS * DASHBOARD_SLOTS];
	uint64_t step = UINT64_C(1) << activity->shift;
	struct buffer markup = { 0 };

	for (size_t column = 0; column < activity->columns; column++)
		pick(&palette, activity->over_time[column], &values[column * palette.count]);
	chart_stack(&markup,
		    &(struct stack_chart){
			    .description = "Each memory type's share over time",
			    .x_title = TIME_TITLE,
			    .y_title = doc_format(parent, "Share of %s",
						  view_share_noun(activity->measurement)),
			    .start_ns = (double)since_start(dashboard, activity->first_time),
			    .step_ns = (double)step,
			    .columns = activity->columns,
			    .parts = palette.parts,
			    .part_count = palette.count,
			    .values = values,
		    });
	add_figure(parent, "Shares over time", &markup,
		   doc_format(parent, "Each column is %s. A blank one has no samples.",
			      format_duration(step).text));
}

static void show_heat(struct doc_node *parent, const struct dashboard *dashboard,
		      const struct dashboard_activity *activity,
		      const struct dashboard_bands *bands, const char *title)
{
	const char *noun = view_share_noun(activity->measurement);
	struct heat_band drawn[DASHBOARD_SLOTS];
	struct buffer markup = { 0 };

	if (!bands->count)
		return;
	for (size_t i = 0; i < bands->count; i++) {
		const struct dashboard_band *band = &bands->items[i];
		const char *name = band->user ? name_of(parent, band->user)
					      : dashboard->slots[band->slot].name;

		drawn[i] = (struct heat_band){
			.name = doc_format(parent, "%s: %s", name,
					   format_percent(band->share).text),
			.detail =
				doc_format(parent, "0x%" PRIx64 " up to 0x%" PRIx64 ", %s a row",
					   band->low, band->low + band->rows * band->row_bytes - 1,
					   format_size(band->row_bytes).text),
			.colour = band->slot,
			.rows = band->rows,
			.shares = band->shares,
		};
	}
	chart_heat(&markup,
		   &(struct heat_chart){
			   .description = title,
			   .x_title = TIME_TITLE,
			   .scale_title = doc_format(parent, "A cell's share of %s:", noun),
			   .start_ns = (double)since_start(dashboard, activity->first_time),
			   .step_ns = (double)(UINT64_C(1) << activity->shift),
			   .columns = activity->columns,
			   .bands = drawn,
			   .band_count = bands->count,
		   });
	add_figure(
		parent, title, &markup,
		doc_format(
			parent,
			"A cell's colour is its share of %s, however many bytes its row covers. Drawn from %s samples. A blank cell has none, which does not prove it cold.",
			noun, activity->thinning ? "a random part of the" : "all the"));
}

static void show_top(struct doc_node *parent, const struct dashboard *dashboard,
		     const struct dashboard_activity *activity, const struct dashboard_top *top,
		     const char *noun)
{
	const char *title = doc_format(parent, "Top %s, by share of %s", noun,
				       view_share_noun(activity->measurement));
	struct palette palette = palette_of(dashboard, activity->weights);
	double values[DASHBOARD_TOP + 1][DASHBOARD_SLOTS];
	struct chart_bar bars[DASHBOARD_TOP + 1];
	size_t count = top->users.count + (top->rest_count > 0);
	struct buffer markup = { 0 };

	for (size_t i = 0; i < count; i++) {
		bool is_rest = i == top->users.count;
		const struct dashboard_user *user = is_rest ? &top->rest : &top->users.items[i];

		bars[i] = (struct chart_bar){
			is_rest ? doc_format(parent, "%s more", format_count(top->rest_count).text)
				: name_of(parent, user),
			doc_format(parent, "%s",
				   format_percent(user->weight / activity->weight).text),
			pick(&palette, user->weights, values[i]),
		};
	}
	chart_bars(&markup, &(struct bar_chart){ title, palette.parts, palette.count, bars, count,
						 activity->weight });
	doc_figure(parent, title, &markup);
}

void view_dashboard_activity(struct doc_node *parent, const struct dashboard *dashboard,
			     size_t measurement)
{
	const struct dashboard_activity *activity = activity_of(dashboard, measurement);

	if (!activity)
		return;
	if (activity->columns > 1) {
		show_over_time(parent, dashboard, activity);
		show_heat(parent, dashboard, activity, &activity->by_type,
			  "Heat map of physical addresses");
		show_heat(parent, dashboard, activity, &activity->by_mapping,
			  "Heat map of the busiest mappings, by offset");
	}
	show_top(parent, dashboard, activity, &activity->processes, "processes");
	show_top(parent, dashboard, activity, &activity->mappings, "mappings");
}

void view_dashboard_kernel(struct doc_node *parent, const struct dashboard *dashboard)
{
	static const struct {
		enum memory_stat stat;
		const char *name;
	} kinds[] = {
		{ MEMSTAT_SLAB_UNRECLAIMABLE, "Unreclaimable slab" },
		{ MEMSTAT_SLAB_RECLAIMABLE, "Reclaimable slab" },
		{ MEMSTAT_PAGE_TABLES, "Page tables" },
		{ MEMSTAT_KERNEL_STACKS, "Kernel stacks" },
	};
	const struct dashboard_reading *readings = dashboard->readings.items;
	size_t count = dashboard->readings.count;
	struct chart_line lines[ARRAY_SIZE(kinds)];
	struct chart_point *points;
	struct buffer markup = { 0 };

	if (count < 2)
		return;
	points = doc_alloc(parent, count * ARRAY_SIZE(kinds), sizeof(*points));
	if (!points)
		return;
	for (unsigned int kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		uint64_t first = readings[0].counters.bytes[kinds[kind].stat];

		for (size_t i = 0; i < count; i++)
			points[kind * count + i] = (struct chart_point){
				(double)since_start(dashboard, readings[i].time),
				(double)readings[i].counters.bytes[kinds[kind].stat] - (double)first
			};
		lines[kind] =
			(struct chart_line){ doc_format(parent, "%s, from %s", kinds[kind].name,
							format_size(first).text),
					     &points[kind * count], count, 4 - kind,
					     .dashed = kind % 2 };
	}
	chart_lines(&markup, &(struct line_chart){ "The change in kernel memory over time",
						   { TIME_TITLE, CHART_NANOSECONDS },
						   { "Change", CHART_BYTES },
						   lines,
						   ARRAY_SIZE(lines) });
	add_figure(
		parent, "Kernel memory growth", &markup,
		doc_format(
			parent,
			"The kernel's own counters for the whole machine, read %zu times. Recording takes some kernel memory too.",
			count));
}
