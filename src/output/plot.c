#include "output/plot.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "output/markup.h"

#define TICKS_WANTED 8
#define TICKS_MAX 16
#define TICK_SLACK 0.02 /* of a step: a tick that close before the axis is drawn at its start */
#define LARGEST_VALUE 0x1p66 /* beyond any count, size or time */
#define PHONE_CHARACTERS 36  /* that fit along the x axis there */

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
	return 100 * fmin(fmax((position - scale->low) / (scale->high - scale->low), 0), 1);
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

struct tick {
	double number; /* of steps from zero */
	double place;
	struct short_text text;
};

/* Returns false past the last. */
static bool find_tick(const struct scale *scale, int index, struct tick *tick)
{
	double number = ceil(scale->low / scale->step - TICK_SLACK) + index;
	double position = number * scale->step;

	*tick = (struct tick){ number, place_on_axis(scale, position),
			       tick_text(scale,
					 scale->axis.logarithmic ? exp2(position) : position) };
	return index < TICKS_MAX && position <= scale->high;
}

void plot_begin(struct buffer *out, const char *class, const char *description)
{
	buffer_printf(out, "<div class=\"%s\" role=\"group\" aria-label=\"", class);
	markup_text(out, description);
	buffer_add_string(out, "\">\n");
}

void plot_area(struct buffer *out, const struct scale *x, const struct scale *y)
{
	struct tick tick;

	buffer_add_string(out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
			       "<path class=\"grid\" d=\"");
	for (int i = 0; find_tick(x, i, &tick); i++)
		buffer_printf(out, "M%.2f 0V100", tick.place);
	for (int i = 0; find_tick(y, i, &tick); i++)
		buffer_printf(out, "M0 %.2fH100", tick.place);
	buffer_printf(out, "\"/><path class=\"zero\" d=\"M0 %.2fH100\"/>\n", scale_place(y, 0));
}

/* On a phone, the x axis leaves out the "minor" ticks, which would run into the others. */
static void write_axis(struct buffer *out, const struct scale *scale, char name)
{
	double room = PHONE_CHARACTERS * scale->step / (scale->high - scale->low), stride = 1;
	struct tick tick;

	for (int i = 0; find_tick(scale, i, &tick); i++)
		stride = fmax(stride, ceil((double)(strlen(tick.text.text) + 1) / room));
	buffer_printf(out, "<div class=\"%c ticks\">", name);
	for (int i = 0; find_tick(scale, i, &tick); i++)
		buffer_printf(out, "<span%s style=\"--at:%.2f%%\">%s</span>",
			      fmod(tick.number, stride) != 0 ? " class=\"minor\"" : "", tick.place,
			      tick.text.text);
	buffer_printf(out, "</div>\n<div class=\"%c title\">", name);
	markup_text(out, scale->axis.title);
	buffer_add_string(out, "</div>\n");
}

void plot_end(struct buffer *out, const struct scale *x, const struct scale *y)
{
	if (y)
		write_axis(out, y, 'y');
	write_axis(out, x, 'x');
	buffer_add_string(out, "</div>\n");
}
