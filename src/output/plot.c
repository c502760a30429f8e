#include "output/plot.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "output/markup.h"

#define TICKS_WANTED 8
#define TICKS_MAX 16
#define TICK_SLACK 0.02 /* of a step: a tick that close before the axis is drawn at its start */
#define LARGEST_VALUE 0x1p66 /* beyond any count, size or time */
#define MARGIN_LEFT 84
#define MARGIN_RIGHT 30
#define MARGIN_TOP 14
#define MARGIN_BOTTOM 48

/* The least of 1, 2, 5, 10, 20... that is no less than @rough. */
static double decimal_step(double rough)
{
	double decade = pow(10, floor(log10(rough)));

	return decade * (rough <= decade       ? 1
			 : rough <= 2 * decade ? 2
			 : rough <= 5 * decade ? 5
					       : 10);
}

static double time_step(double rough_ns)
{
	static const double seconds[] = { 15,	30,   60,   120,   300,	  600,	900,
					  1800, 3600, 7200, 10800, 21600, 43200 };
	const double day = 86400e9;

	if (rough_ns <= 10e9)
		return decimal_step(rough_ns);
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		if (seconds[i] * 1e9 >= rough_ns)
			return seconds[i] * 1e9;
	return day * decimal_step(fmax(rough_ns / day, 1));
}

static double round_step(enum chart_unit unit, double length)
{
	double rough = fmax(length / TICKS_WANTED, 1);

	if (unit == CHART_BYTES)
		return exp2(ceil(log2(rough)));
	return unit == CHART_NANOSECONDS ? time_step(rough) : decimal_step(rough);
}

static double tame(double value)
{
	return isfinite(value) ? fmax(fmin(value, LARGEST_VALUE), -LARGEST_VALUE) : 0;
}

struct scale scale_around(struct chart_axis axis, double low, double high)
{
	struct scale scale = { .axis = axis, .high = 1, .step = 0.25 };

	if (axis.unit == CHART_SHARE)
		return scale;
	low = tame(low);
	high = tame(high);
	if (axis.logarithmic) {
		scale.low = floor(log2(fmax(low, 1)));
		scale.high = fmax(ceil(log2(fmax(high, 1))), scale.low + 1);
		scale.step = ceil((scale.high - scale.low) / (TICKS_WANTED + 2));
		return scale;
	}
	low = fmin(low, 0);
	high = fmax(high, 0);
	if (low == high)
		high = axis.unit == CHART_BYTES ? (double)(4 * KIB) : 1;
	scale.step = round_step(axis.unit, high - low);
	scale.low = floor(low / scale.step) * scale.step;
	scale.high = ceil(high / scale.step) * scale.step;
	return scale;
}

struct scale scale_of_time(const char *title, double start_ns, double end_ns)
{
	struct scale scale = { .axis = { title, CHART_NANOSECONDS }, .low = tame(start_ns) };

	scale.high = fmax(tame(end_ns), scale.low + fmax(1, fabs(scale.low) * 1e-9));
	scale.step = round_step(CHART_NANOSECONDS, scale.high - scale.low);
	return scale;
}

bool scale_can_show(const struct scale *scale, double value)
{
	return isfinite(value) && (!scale->axis.logarithmic || value > 0);
}

static double place_on_axis(const struct scale *scale, double position)
{
	double part = (position - scale->low) / (scale->high - scale->low);

	return scale->from + fmin(fmax(part, 0), 1) * (scale->to - scale->from);
}

double scale_place(const struct scale *scale, double value)
{
	return place_on_axis(scale, scale->axis.logarithmic ? log2(value) : value);
}

struct tick_unit {
	const char *name;
	double size;
};

/* In the largest unit that is no more than @reference. */
static struct short_text in_unit(double value, double reference, const struct tick_unit *unit)
{
	struct short_text out;

	while (unit[1].name && unit[1].size <= reference)
		unit++;
	snprintf(out.text, sizeof(out.text), "%.6g %s", value / unit->size, unit->name);
	return out;
}

static struct short_text tick_text(const struct scale *scale, double value)
{
	static const struct tick_unit sizes[] = { { "B", 1 },	     { "KiB", 0x1p10 },
						  { "MiB", 0x1p20 }, { "GiB", 0x1p30 },
						  { "TiB", 0x1p40 }, { "PiB", 0x1p50 },
						  { NULL } };
	static const struct tick_unit times[] = { { "ns", 1 },	    { "µs", 1e3 },
						  { "ms", 1e6 },    { "s", 1e9 },
						  { "min", 60e9 },  { "h", 3600e9 },
						  { "d", 86400e9 }, { NULL } };
	struct short_text out = { "0" };

	if (scale->axis.unit == CHART_SHARE)
		snprintf(out.text, sizeof(out.text), "%.0f%%", 100 * value);
	else if (value == 0)
		return out;
	else if (scale->axis.unit == CHART_BYTES)
		return in_unit(value, fabs(value), sizes);
	else if (scale->axis.unit == CHART_NANOSECONDS)
		return in_unit(value, scale->step < 1e9 ? scale->step * 5 : scale->step, times);
	else
		snprintf(out.text, sizeof(out.text), "%s%.30s", value < 0 ? "-" : "",
			 format_count(round_saturating(fabs(value))).text);
	return out;
}

/* Gives the place and the text of tick number @index, or returns false past the last. */
static bool find_tick(const struct scale *scale, int index, double *place, struct short_text *text)
{
	double position = (ceil(scale->low / scale->step - TICK_SLACK) + index) * scale->step;

	*place = place_on_axis(scale, position);
	*text = tick_text(scale, scale->axis.logarithmic ? exp2(position) : position);
	return index < TICKS_MAX && position <= scale->high;
}

void plot_begin(struct buffer *out, const char *description, double height)
{
	buffer_printf(out, "<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", PLOT_WIDTH,
		      height);
	markup_text(out, description);
	buffer_add_string(out, "\">\n");
}

void plot_label(struct buffer *out, const char *class, double x, double y, const char *text)
{
	buffer_printf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
	markup_text(out, text);
	buffer_add_string(out, "</text>\n");
}

void plot_x_axis(struct buffer *out, const struct scale *x, double bottom, double top)
{
	struct short_text text;
	double place;

	for (int i = 0; find_tick(x, i, &place, &text); i++) {
		buffer_printf(out, "<path class=\"grid\" d=\"M%.1f %.1fV%.1f\"/>", place, top,
			      bottom + 5);
		plot_label(out, "middle", place, bottom + 19, text.text);
	}
	buffer_printf(out, "<path class=\"axis\" d=\"M%.1f %.1fH%.1f\"/>", x->from, bottom, x->to);
	plot_label(out, "middle title", (x->from + x->to) / 2, bottom + 41, x->axis.title);
}

static void plot_y_axis(struct buffer *out, const struct scale *y, double left, double right)
{
	struct short_text text;
	double place;

	for (int i = 0; find_tick(y, i, &place, &text); i++) {
		buffer_printf(out, "<path class=\"%s\" d=\"M%.1f %.1fH%.1f\"/>",
			      string_equal(text.text, "0") ? "axis" : "grid", left - 5, place,
			      right);
		plot_label(out, "end", left - 9, place + 4, text.text);
	}
	buffer_add_string(out, "<g transform=\"rotate(-90)\">");
	plot_label(out, "middle title", -(y->from + y->to) / 2, 13, y->axis.title);
	buffer_add_string(out, "</g>");
}

void plot_frame(struct buffer *out, const char *description, double height, struct scale *x,
		struct scale *y)
{
	x->from = MARGIN_LEFT;
	x->to = PLOT_WIDTH - MARGIN_RIGHT;
	y->from = height - MARGIN_BOTTOM;
	y->to = MARGIN_TOP;
	plot_begin(out, description, height);
	plot_y_axis(out, y, x->from, x->to);
	plot_x_axis(out, x, y->from, y->to);
}
