/*
 * The frame of a chart: scales that end on round numbers, and their axes. Shapes are in an SVG that
 * stretches to any screen, and text is HTML around it, so that it keeps its size.
 */
#pragma once

#include "output/chart.h"

struct scale {
	struct chart_axis axis;
	double low, high; /* of the values; their logarithms on a logarithmic axis */
	double step;	  /* between ticks, likewise */
};

/* A scale that covers @low to @high, widened to whole ticks. */
struct scale scale_around(struct chart_axis axis, double low, double high);
/* One for time that covers exactly that. */
struct scale scale_of_time(const char *title, double start_ns, double end_ns);

bool scale_can_show(const struct scale *scale, double value);
/* In percent, from the left or the bottom. Values off the scale are at its ends. */
double scale_place(const struct scale *scale, double value);

void plot_begin(struct buffer *out, const char *class, const char *description);
/* Opens an <svg> in the units of scale_place(), with its grid. The caller closes it. */
void plot_area(struct buffer *out, const struct scale *x, const struct scale *y);
/* Writes the axes' text, and closes the chart. @y may be NULL. */
void plot_end(struct buffer *out, const struct scale *x, const struct scale *y);
