/*
 * Charts for doc_figure(): each function appends the markup of one, with its legend, to a buffer.
 * Names are escaped here. Axes are scaled and labelled to fit the data, and a value that is NAN
 * is left out. The colours are the page's, which people with colour blindness tell apart.
 */
#pragma once

#include "base/buffer.h"

#define CHART_COLOURS 8
#define CHART_GREY (CHART_COLOURS - 1) /* for what is unknown, and for all the rest */

enum chart_unit {
	CHART_BYTES, /* may be negative */
	CHART_SHARE, /* a fraction; the axis runs from 0 to 100% */
	CHART_NANOSECONDS,
	CHART_COUNT,
};

struct chart_axis {
	const char *title;
	enum chart_unit unit;
	bool logarithmic; /* for bytes: values that are not above 0 are left out */
};

struct chart_point {
	double x, y;
	double low, high; /* of the band around y */
};

struct chart_line {
	const char *name;
	const struct chart_point *points; /* by rising x */
	size_t count;
	unsigned int colour;   /* below CHART_COLOURS */
	const char *band_name; /* NULL for no band */
	bool dashed;
};

/* An upright rule, labelled above the plot, with a dot at @y unless that is NAN. */
struct chart_mark {
	double x, y;
	const char *label;
};

struct line_chart {
	const char *description; /* for readers who cannot see it */
	struct chart_axis x, y;
	const struct chart_line *lines;
	size_t line_count;
	const struct chart_mark *marks;
	size_t mark_count;
};

void chart_lines(struct buffer *out, const struct line_chart *chart);

/* One layer of a stack, or one part of every bar. */
struct chart_part {
	const char *name;
	unsigned int colour;
};

/* Shares over time: columns of equal length, each filled to 100% unless all its values are 0. */
struct stack_chart {
	const char *description;
	const char *x_title, *y_title;
	double start_ns, step_ns;
	size_t columns;
	const struct chart_part *parts;
	size_t part_count;
	const double *values; /* [column * part_count + part] */
};

void chart_stack(struct buffer *out, const struct stack_chart *chart);

struct chart_bar {
	const char *name;
	const char *total;    /* written after the bar */
	const double *values; /* one for each part */
};

/* Level bars, each made of the same parts. */
struct bar_chart {
	const char *description;
	const struct chart_part *parts;
	size_t part_count;
	const struct chart_bar *bars;
	size_t bar_count;
	double full; /* the value of a whole bar; 0 stretches each to the full width */
};

void chart_bars(struct buffer *out, const struct bar_chart *chart);

/* Rows of a heat map that belong together. */
struct heat_band {
	const char *name;
	const char *detail; /* what its rows stand for */
	unsigned int colour;
	size_t rows;
	const double *shares; /* [row * columns + column], from the bottom; 0 is blank */
};

/* Addresses by time, coloured by each cell's share of the whole, on a logarithmic scale. */
struct heat_chart {
	const char *description;
	const char *x_title;
	const char *scale_title; /* before the key */
	double start_ns, step_ns;
	size_t columns;
	const struct heat_band *bands;
	size_t band_count;
};

void chart_heat(struct buffer *out, const struct heat_chart *chart);
