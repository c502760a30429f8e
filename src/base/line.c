#include "base/line.h"

#include <math.h>

void line_add(struct line *line, double bytes, double value)
{
	if (!line->count || bytes > line_end(line))
		line->failed |= vec_append(line, (struct line_point){ bytes, value }) != 0;
}

double line_at(const struct line *line, double bytes)
{
	size_t low = 0, high = line->count - 1;
	struct line_point from, to;

	if (!line->count)
		return 0;
	if (bytes <= line->items[0].bytes || bytes >= line_end(line))
		return line->items[bytes >= line_end(line) ? high : 0].value;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(line->items[middle].bytes <= bytes ? &low : &high) = middle;
	}
	from = line->items[low];
	to = line->items[high];
	return from.value +
	       (to.value - from.value) * (bytes - from.bytes) / (to.bytes - from.bytes);
}

double line_size_at(const struct line *line, double value)
{
	size_t at = line->count;
	struct line_point from, to;

	while (at && line->items[at - 1].value <= value)
		at--;
	if (!at || at == line->count)
		return at || !line->count ? line_end(line) : line->items[0].bytes;
	from = line->items[at - 1];
	to = line->items[at];
	return from.bytes +
	       (to.bytes - from.bytes) * (from.value - value) / (from.value - to.value);
}

double line_next_point(const struct line *line, double bytes)
{
	vec_foreach(point, line)
		if (point->bytes > bytes)
			return point->bytes;
	return INFINITY;
}

static bool is_below_chord(struct line_point from, struct line_point point, struct line_point to)
{
	return (point.value - from.value) * (to.bytes - from.bytes) <
	       (to.value - from.value) * (point.bytes - from.bytes);
}

void line_keep_lower_hull(struct line *line)
{
	size_t kept = 0;

	vec_foreach(point, line) {
		while (kept >= 2 &&
		       !is_below_chord(line->items[kept - 2], line->items[kept - 1], *point))
			kept--;
		line->items[kept++] = *point;
	}
	line->count = kept;
}

double line_next_size(double bytes, unsigned int steps)
{
	return bytes + fmax(floor(bytes * M_LN2 / steps / SMALL_PAGE_BYTES), 1) * SMALL_PAGE_BYTES;
}
