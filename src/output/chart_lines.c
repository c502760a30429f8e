#include "output/chart.h"

#include <math.h>

#include "output/markup.h"
#include "output/plot.h"

struct extent {
	double low, high;
};

struct line_plot {
	struct buffer *out;
	struct scale x, y;
};

static void extend(struct extent *extent, struct chart_axis axis, double value)
{
	if (!isfinite(value) || (axis.logarithmic && value <= 0))
		return;
	extent->low = fmin(extent->low, value);
	extent->high = fmax(extent->high, value);
}

static void fit_scales(struct line_plot *plot, const struct line_chart *chart)
{
	struct extent x = { INFINITY, -INFINITY }, y = x;

	for (size_t i = 0; i < chart->line_count; i++) {
		const struct chart_line *line = &chart->lines[i];

		for (size_t j = 0; j < line->count; j++) {
			extend(&x, chart->x, line->points[j].x);
			extend(&y, chart->y, line->points[j].y);
			extend(&y, chart->y, line->band_name ? line->points[j].low : NAN);
			extend(&y, chart->y, line->band_name ? line->points[j].high : NAN);
		}
	}
	for (size_t i = 0; i < chart->mark_count; i++) {
		extend(&x, chart->x, chart->marks[i].x);
		extend(&y, chart->y, chart->marks[i].y);
	}
	plot->x = chart->x.unit == CHART_NANOSECONDS
			  ? scale_of_time(chart->x.title, fmin(x.low, 0), x.high)
			  : scale_around(chart->x, x.low, x.high);
	plot->y = scale_around(chart->y, y.low, y.high);
}

static void add_vertex(struct line_plot *plot, double x, double y)
{
	if (scale_can_show(&plot->x, x) && scale_can_show(&plot->y, y))
		buffer_printf(plot->out, "%.2f,%.2f ", scale_place(&plot->x, x),
			      scale_place(&plot->y, y));
}

static void draw_band(struct line_plot *plot, const struct chart_line *line)
{
	buffer_printf(plot->out, "<polygon class=\"band c%u\" points=\"",
		      line->colour % CHART_COLOURS);
	for (size_t i = 0; i < line->count; i++)
		if (isfinite(line->points[i].low))
			add_vertex(plot, line->points[i].x, line->points[i].high);
	for (size_t i = line->count; i--;)
		if (isfinite(line->points[i].high))
			add_vertex(plot, line->points[i].x, line->points[i].low);
	buffer_add_string(plot->out, "\"/>\n");
}

static void draw_line(struct line_plot *plot, const struct chart_line *line)
{
	buffer_printf(plot->out, "<polyline class=\"%s c%u\" points=\"",
		      line->dashed ? "dashed" : "line", line->colour % CHART_COLOURS);
	for (size_t i = 0; i < line->count; i++)
		add_vertex(plot, line->points[i].x, line->points[i].y);
	if (line->count == 1) /* a line of no length shows as a dot */
		add_vertex(plot, line->points[0].x, line->points[0].y);
	buffer_add_string(plot->out, "\"/>\n");
}

static void draw_mark(struct line_plot *plot, const struct chart_mark *mark)
{
	double x = scale_place(&plot->x, mark->x), y = scale_place(&plot->y, mark->y);

	if (!scale_can_show(&plot->x, mark->x))
		return;
	buffer_printf(plot->out, "<path class=\"rule%s\" d=\"M%.2f 0V100\"/>",
		      isnan(mark->y) ? "" : " main", x);
	if (scale_can_show(&plot->y, mark->y))
		buffer_printf(plot->out,
			      "<path class=\"rule\" d=\"M0 %.2fH%.2f\"/>"
			      "<path class=\"dot\" d=\"M%.2f %.2fh.01\"/>\n",
			      y, x, x, y);
}

/* Each has a line of its own above the plot, where it can hide neither data nor another label. */
static void label_mark(struct line_plot *plot, const struct chart_mark *mark)
{
	if (!mark->label || !scale_can_show(&plot->x, mark->x))
		return;
	buffer_printf(plot->out, "<div class=\"mark%s\" style=\"--part:%.4f\">",
		      isnan(mark->y) ? "" : " main", scale_place(&plot->x, mark->x) / 100);
	markup_text(plot->out, mark->label);
	buffer_add_string(plot->out, "</div>");
}

void chart_lines(struct buffer *out, const struct line_chart *chart)
{
	struct line_plot plot = { .out = out };

	fit_scales(&plot, chart);
	plot_begin(out, "chart", chart->description);
	plot_area(out, &plot.x, &plot.y);
	for (size_t i = 0; i < chart->line_count; i++)
		if (chart->lines[i].band_name)
			draw_band(&plot, &chart->lines[i]);
	for (size_t i = chart->line_count; i--;)
		draw_line(&plot, &chart->lines[i]);
	for (size_t i = 0; i < chart->mark_count; i++)
		draw_mark(&plot, &chart->marks[i]);
	buffer_add_string(out, "</svg>\n<div class=\"marks\">");
	for (size_t i = 0; i < chart->mark_count; i++)
		label_mark(&plot, &chart->marks[i]);
	buffer_add_string(out, "</div>\n");
	plot_end(out, &plot.x, &plot.y);
	buffer_add_string(out, "<ul class=\"legend\">");
	for (size_t i = 0; i < chart->line_count; i++) {
		const struct chart_line *line = &chart->lines[i];

		markup_key(out, line->dashed ? "dashed" : "line", line->colour, line->name);
		if (line->band_name)
			markup_key(out, "band", line->colour, line->band_name);
	}
	buffer_add_string(out, "</ul>\n");
}
