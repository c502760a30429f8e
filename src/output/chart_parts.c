/* Charts of wholes and their parts: columns over time, and level bars. */
#include "output/chart.h"

#include <math.h>

#include "output/markup.h"
#include "output/plot.h"

/* The share of @column that the parts before @part have. */
static double share_below(const struct stack_chart *chart, size_t column, size_t part)
{
	double below = 0, whole = 0;

	for (size_t i = 0; i < chart->part_count; i++) {
		double value = fmax(chart->values[column * chart->part_count + i], 0);

		whole += value;
		below += i < part ? value : 0;
	}
	return whole > 0 ? below / whole : 0;
}

static void draw_layer(struct buffer *out, const struct stack_chart *chart, size_t part,
		       const struct scale *x, const struct scale *y)
{
	buffer_printf(out, "<path class=\"layer c%u\" d=\"",
		      chart->parts[part].colour % CHART_COLOURS);
	for (size_t column = 0; column < chart->columns; column++) {
		double start = chart->start_ns + chart->step_ns * (double)column;
		double left = scale_place(x, start), right = scale_place(x, start + chart->step_ns);
		double bottom = scale_place(y, share_below(chart, column, part));
		double top = scale_place(y, share_below(chart, column, part + 1));

		if (top > bottom)
			buffer_printf(out, "M%.2f %.2fH%.2fV%.2fH%.2fz", left, bottom, right, top,
				      left);
	}
	buffer_add_string(out, "\">");
	markup_element(out, "title", chart->parts[part].name);
	buffer_add_string(out, "</path>\n");
}

void chart_stack(struct buffer *out, const struct stack_chart *chart)
{
	struct scale x = scale_of_time(chart->x_title, chart->start_ns,
				       chart->start_ns + chart->step_ns * (double)chart->columns);
	struct scale y = scale_around((struct chart_axis){ chart->y_title, CHART_SHARE }, 0, 1);

	plot_begin(out, "chart stack", chart->description);
	plot_area(out, &x, &y);
	for (size_t part = 0; part < chart->part_count; part++)
		draw_layer(out, chart, part, &x, &y);
	buffer_add_string(out,
			  "<path class=\"overgrid\" d=\"M0 25H100M0 50H100M0 75H100\"/></svg>\n");
	plot_end(out, &x, &y);
	markup_legend(out, chart->parts, chart->part_count);
}

void chart_bars(struct buffer *out, const struct bar_chart *chart)
{
	plot_begin(out, "bars", chart->description);
	for (size_t i = 0; i < chart->bar_count; i++) {
		markup_element(out, "div class=\"name\"", chart->bars[i].name);
		markup_bar(out, chart->parts, chart->bars[i].values, chart->part_count,
			   chart->full);
		markup_element(out, "div class=\"total\"", chart->bars[i].total);
		buffer_add_char(out, '\n');
	}
	buffer_add_string(out, "</div>\n");
	markup_legend(out, chart->parts, chart->part_count);
}
