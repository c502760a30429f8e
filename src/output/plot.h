/* The frame of an SVG chart: scales that end on round numbers, and their axes. */
#pragma once

#include "output/chart.h"

#define PLOT_WIDTH 880

struct scale {
	struct chart_axis axis;
	double low, high; /* of the values; their logarithms on a logarithmic axis */
	double step;	  /* between ticks, likewise */
	double from, to;  /* where those two are in the picture */
};

/* A scale that covers @low to @high, widened to whole ticks. The caller sets its place. */
struct scale scale_around(struct chart_axis axis, double low, double high);
/* One for time that covers exactly that. */
struct scale scale_of_time(const char *title, double start_ns, double end_ns);

bool scale_can_show(const struct scale *scale, double value);
/* Values off the scale are at its ends. */
double scale_place(const struct scale *scale, double value);

/* Opens the <svg>; the caller closes it. */
void plot_begin(struct buffer *out, const char *description, double height);
/* @class may have "start", "middle" or "end", to say which part of the text is at @x. */
void plot_label(struct buffer *out, const char *class, double x, double y, const char *text);
/* With grid lines up to @top. */
void plot_x_axis(struct buffer *out, const struct scale *x, double bottom, double top);

/* Opens the <svg>, places both scales in it and draws their axes. */
void plot_frame(struct buffer *out, const char *description, double height, struct scale *x,
		struct scale *y);
