/* A function of a size: points by rising size, with straight lines between them. */
#pragma once

#include "base/vec.h"

struct line_point {
	double bytes, value;
};

/* Starts zeroed. Running out of memory sticks, so that its users check once. */
struct line {
	struct line_point *items;
	size_t count;
	size_t capacity;
	bool failed;
};

/* A point that is not beyond the last one is left out. */
void line_add(struct line *line, double bytes, double value);

/* It is level before its first point and after its last. An empty line is 0. */
double line_at(const struct line *line, double bytes);

/* The least size from which a falling line is at most @value; that of its last point if none. */
double line_size_at(const struct line *line, double value);

/* The size of its first point beyond @bytes; INFINITY if there is none. */
double line_next_point(const struct line *line, double bytes);

/* Drops the points that lie above the straight line between two others. */
void line_keep_lower_hull(struct line *line);

/* The next size at which to draw a curve: @steps to a doubling, and a page apart at least. */
double line_next_size(double bytes, unsigned int steps);

static inline int line_status(const struct line *line)
{
	return line->failed ? -ENOMEM : 0;
}

static inline double line_end(const struct line *line)
{
	return line->count ? vec_last(line)->bytes : 0;
}
