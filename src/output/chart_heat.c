#include "output/chart.h"

#include <math.h>

#include "output/markup.h"
#include "output/plot.h"

#define LEVELS 8	  /* the classes h0 to h7 */
#define ROWS_HEIGHT 250.0 /* of all bands together, unless that makes a row too thin or thick */

struct heat_plot {
	struct buffer *out;
	const struct heat_chart *chart;
	double hottest;
	double level_ratio; /* between the heat of one level and the next */
	double row_height;  /* in pixels, and alike in all bands, so that equal shares look equal */
};

static void measure(struct heat_plot *plot)
{
	const struct heat_chart *chart = plot->chart;
	double rows = 0, coolest = INFINITY;

	for (size_t i = 0; i < chart->band_count; i++) {
		const struct heat_band *band = &chart->bands[i];

		rows += (double)band->rows;
		for (size_t cell = 0; cell < band->rows * chart->columns; cell++) {
			plot->hottest = fmax(plot->hottest, band->shares[cell]);
			coolest = band->shares[cell] > 0 ? fmin(coolest, band->shares[cell])
							 : coolest;
		}
	}
	plot->level_ratio = fmin(fmax(ceil(pow(plot->hottest / coolest, 1.0 / LEVELS)), 2), 10);
	plot->row_height = round(fmin(fmax(ROWS_HEIGHT / rows, 3), 16));
}

/* -1 for a blank. The lowest level has all that is cooler too. */
static int level_of(const struct heat_plot *plot, double value)
{
	if (!(value > 0))
		return -1;
	return (int)fmax(LEVELS - 1 - floor(log(plot->hottest / value) / log(plot->level_ratio)),
			 0);
}

/* One path, in units of cells, in which neighbours in a row are joined. */
static void draw_level(const struct heat_plot *plot, const struct heat_band *band, int level)
{
	size_t columns = plot->chart->columns;

	buffer_printf(plot->out, "<path class=\"h%d\" d=\"", level);
	for (size_t row = 0; row < band->rows; row++) {
		for (size_t column = 0, end; column < columns; column = end + 1) {
			for (end = column;
			     end < columns &&
			     level_of(plot, band->shares[row * columns + end]) == level;)
				end++;
			if (end > column)
				buffer_printf(plot->out, "M%zu %zuH%zuv1H%zuz", column, row, end,
					      column);
		}
	}
	buffer_add_string(plot->out, "\"/>\n");
}

static void draw_band(const struct heat_plot *plot, const struct heat_band *band)
{
	buffer_add_string(plot->out, "<ul class=\"legend\">");
	markup_key(plot->out, "box", band->colour, band->name);
	markup_element(plot->out, "li", band->detail);
	buffer_printf(
		plot->out,
		"</ul>\n<svg viewBox=\"0 0 %zu %zu\" preserveAspectRatio=\"none\" height=\"%.0f\">\n",
		plot->chart->columns, band->rows, plot->row_height * (double)band->rows);
	for (int level = 0; level < LEVELS; level++)
		draw_level(plot, band, level);
	buffer_add_string(plot->out, "</svg>\n");
}

/* Two digits of a share, however small. */
static void write_share(struct buffer *out, double share)
{
	buffer_printf(out, "%.*f%%", (int)fmin(fmax(-1 - floor(log10(share)), 0), 12), 100 * share);
}

static void draw_key(const struct heat_plot *plot)
{
	buffer_add_string(plot->out, "<ul class=\"legend scale\">");
	markup_element(plot->out, "li", plot->chart->scale_title);
	buffer_add_string(plot->out, "<li>up to ");
	write_share(plot->out, plot->hottest / pow(plot->level_ratio, LEVELS - 1));
	for (int level = 0; level < LEVELS; level++)
		buffer_printf(plot->out, "<i class=\"h%d\"></i>", level);
	write_share(plot->out, plot->hottest);
	buffer_printf(plot->out, "</li><li>each step is %.0f times the last</li></ul>\n",
		      plot->level_ratio);
}

void chart_heat(struct buffer *out, const struct heat_chart *chart)
{
	struct heat_plot plot = { out, chart };
	struct scale x = scale_of_time(chart->x_title, chart->start_ns,
				       chart->start_ns + chart->step_ns * (double)chart->columns);

	measure(&plot);
	plot_begin(out, "heat", chart->description);
	for (size_t i = 0; i < chart->band_count; i++)
		draw_band(&plot, &chart->bands[i]);
	plot_end(out, &x, NULL);
	draw_key(&plot);
}
