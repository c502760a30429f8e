#include "output/markup.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

void markup_text(struct buffer *out, const char *text)
{
	struct buffer safe = { 0 };

	text_escape(&safe, text ? text : "");
	for (const char *at = buffer_string(&safe); *at; at++) {
		if (strchr("<>&\"'", *at))
			buffer_printf(out, "&#%d;", *at);
		else
			buffer_add_char(out, *at);
	}
	out->failed |= safe.failed;
	buffer_free(&safe);
}

void markup_element(struct buffer *out, const char *tag, const char *text)
{
	buffer_printf(out, "<%s>", tag);
	markup_text(out, text);
	buffer_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void markup_key(struct buffer *out, const char *shape, unsigned int colour, const char *name)
{
	buffer_printf(out, "<li><i class=\"%s c%u\"></i>", shape, colour % CHART_COLOURS);
	markup_text(out, name);
	buffer_add_string(out, "</li>");
}

void markup_legend(struct buffer *out, const struct chart_part *parts, size_t count)
{
	if (!count)
		return;
	buffer_add_string(out, "<ul class=\"legend\">");
	for (size_t i = 0; i < count; i++)
		markup_key(out, "box", parts[i].colour, parts[i].name);
	buffer_add_string(out, "</ul>\n");
}

void markup_bar(struct buffer *out, const struct chart_part *parts, const double *values,
		size_t count, double full)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += fmax(values[i], 0);
	buffer_add_string(out, "<div class=\"bar\">");
	for (size_t i = 0; i < count; i++) {
		double length = values[i] / fmax(full, sum);
		struct short_text share;

		if (!(length > 0))
			continue;
		share = format_percent(values[i] / sum);
		buffer_printf(out, "<span class=\"c%u\" style=\"width:%.2f%%\" title=\"",
			      parts[i].colour % CHART_COLOURS, 100 * length);
		markup_text(out, parts[i].name);
		buffer_add_string(out, full > 0 ? "" : ": ");
		markup_text(out, full > 0 ? "" : share.text);
		buffer_add_string(out, "\">");
		if (!(full > 0))
			markup_element(out, "small", share.text);
		buffer_add_string(out, "</span>");
	}
	buffer_add_string(out, "</div>");
}
