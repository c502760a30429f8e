/* The pieces of HTML that the page and its charts share. data/page.css has their classes. */
#pragma once

#include "output/chart.h"

/* Appends @text so that it stays text in an element or in a quoted attribute. */
void markup_text(struct buffer *out, const char *text);

/* <@tag>@text</@tag>. @tag may go on with attributes. */
void markup_element(struct buffer *out, const char *tag, const char *text);

/* One entry of a <ul class="legend">. @shape is "box", "line", "dashed" or "band". */
void markup_key(struct buffer *out, const char *shape, unsigned int colour, const char *name);
void markup_legend(struct buffer *out, const struct chart_part *parts, size_t count);

/* A level bar of @count parts. A @full of 0 stretches it, and writes the shares on it. */
void markup_bar(struct buffer *out, const struct chart_part *parts, const double *values,
		size_t count, double full);
