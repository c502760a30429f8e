#include "output/chart.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "output/markup.h"
#include "output/plot.h"

#define LEVELS 8 /* the classes h0 to h7 */
#define NAME_BYTES_MAX 72
#define LEFT 128
#define RIGHT (PLOT_WIDTH - 30)
#define HEADING_HEIGHT 30
#define BAND_HEIGHT_MIN 32
#define ROWS_HEIGHT 250.0 /* of all bands together, unless that makes a row too thin or thick */
#define AXIS_HEIGHT 52

struct heat_plot {
	struct buffer *out;
	const struct heat_chart *chart;
	double hottest;
	double level_ratio; /* between the heat of one level and the next */
	double row_height;
};

static double band_height(const struct heat_plot *plot, const struct heat_band *band)
{
	return fmax(plot->row_height * (double)band->rows, BAND_HEIGHT_MIN);
}

/* The value for each byte, since rows of different bands cover different sizes. */
static double heat_of(const struct heat_band *band, size_t cell)
{
	return band->values[cell] * (double)band->rows / ((double)(band->high - band->low) + 1);
}

/* Sets the scale and the height of a row, and returns the height of all bands. */
static double measure(struct heat_plot *plot)
{
	const struct heat_chart *chart = plot->chart;
	double rows = 0, height = 0, coolest = INFINITY;

	for (size_t i = 0; i < chart->band_count; i++) {
		const struct heat_band *band = &chart->bands[i];

		rows += (double)band->rows;
		for (size_t cell = 0; cell < band->rows * chart->columns; cell++) {
			double heat = heat_of(band, cell);

			plot->hottest = fmax(plot->hottest, heat);
			coolest = heat > 0 ? fmin(coolest, heat) : coolest;
		}
	}
	plot->level_ratio = fmin(fmax(ceil(pow(plot->hottest / coolest, 1.0 / LEVELS)), 2), 10);
	plot->row_height = fmin(fmax(ROWS_HEIGHT / rows, 3), 16);
	for (size_t i = 0; i < chart->band_count; i++)
		height += HEADING_HEIGHT + band_height(plot, &chart->bands[i]);
	return height;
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
			     level_of(plot, heat_of(band, row * columns + end)) == level;)
				end++;
			if (end > column)
				buffer_printf(plot->out, "M%zu %zuH%zuv1H%zuz", column,
					      band->rows - 1 - row, end, column);
		}
	}
	buffer_add_string(plot->out, "\"/>\n");
}

static void label_address(struct buffer *out, double y, uint64_t address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	plot_label(out, "end address", LEFT - 7, y, text);
}

/* A long path is cut at the front, because its end is the most informative. */
static void label_band(struct buffer *out, double y, const char *name)
{
	const char *tail = name + strlen(name) - MIN_OF(strlen(name), NAME_BYTES_MAX);
	char text[NAME_BYTES_MAX + sizeof("...")];

	while (tail > name && (*tail & 0xc0) == 0x80)
		tail++;
	snprintf(text, sizeof(text), "%s%.*s", tail > name ? "..." : "", NAME_BYTES_MAX, tail);
	plot_label(out, "start title", LEFT + 17, y, text);
}

static void draw_band(const struct heat_plot *plot, const struct heat_band *band, double top)
{
	double height = band_height(plot, band);
	struct buffer *out = plot->out;

	buffer_printf(out,
		      "<rect class=\"layer c%u\" x=\"%d\" y=\"%.1f\" width=\"11\" height=\"11\"/>"
		      "<rect class=\"blank\" x=\"%d\" y=\"%.1f\" width=\"%d\" height=\"%.1f\"/>",
		      band->colour % CHART_COLOURS, LEFT, top - 16, LEFT, top, RIGHT - LEFT,
		      height);
	label_band(out, top - 6, band->name ? band->name : "");
	plot_label(out, "end", RIGHT, top - 6, band->detail);
	label_address(out, top + 10, band->high);
	label_address(out, top + height - 1, band->low);
	if (!band->rows || !plot->chart->columns)
		return;
	buffer_printf(out,
		      "<g class=\"cells\" transform=\"translate(%d %.1f) scale(%.4f %.4f)\">\n",
		      LEFT, top, (RIGHT - LEFT) / (double)plot->chart->columns,
		      height / (double)band->rows);
	for (int level = 0; level < LEVELS; level++)
		draw_level(plot, band, level);
	buffer_add_string(out, "</g>\n");
}

static void draw_key(const struct heat_plot *plot)
{
	buffer_add_string(plot->out, "<ul class=\"legend heat\">");
	markup_element(plot->out, "li", plot->chart->scale_title);
	for (int level = 0; level < LEVELS; level++)
		buffer_printf(
			plot->out, "<li><i class=\"h%d\"></i>%s%s</li>", level,
			level < LEVELS - 1 ? "1/" : "",
			format_count(round_saturating(pow(plot->level_ratio, LEVELS - 1 - level)))
				.text);
	buffer_add_string(plot->out, "</ul>\n");
}

void chart_heat(struct buffer *out, const struct heat_chart *chart)
{
	struct heat_plot plot = { out, chart };
	struct scale x = scale_of_time(chart->x_title, chart->start_ns,
				       chart->start_ns + chart->step_ns * (double)chart->columns);
	double top = 0, height = measure(&plot);

	plot_begin(out, chart->description, height + AXIS_HEIGHT);
	for (size_t i = 0; i < chart->band_count; i++) {
		top += HEADING_HEIGHT;
		draw_band(&plot, &chart->bands[i], top);
		top += band_height(&plot, &chart->bands[i]);
	}
	x.from = LEFT;
	x.to = RIGHT;
	plot_x_axis(out, &x, height + 4, height + 4);
	buffer_add_string(out, "</svg>\n");
	draw_key(&plot);
}
