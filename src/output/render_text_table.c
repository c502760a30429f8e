/* Tables for a terminal: chooses what fits, and lines it up. libsmartcols would do the second part,
 * but it hangs on UTF-8 text in the C locale. */
#include "output/render.h"

#include <ctype.h>
#include <wchar.h>

#include "base/text.h"

#define GAP "  "
#define BAR_WIDTH 20
#define NARROWEST_NAME 16
#define NO_BAR SIZE_MAX

struct layout {
	const struct doc_node *table;
	const struct terminal *terminal;
	size_t *widths; /* for each column; 0 if it is not shown */
	size_t bar;	/* the column of splits, which is always drawn last */
	struct buffer cell;
};

/*
 * The colours are distinguishable with any common colour blindness, and the patterns work without
 * colour.
 */
static const struct {
	const char *ascii, *unicode;
	int colour;
} part_styles[VALUE_SPLIT_PARTS] = {
	{ "#", "█", 32 },  { "=", "▒", 214 }, { "+", "▓", 36 },
	{ ":", "░", 175 }, { "o", "▞", 166 }, { ".", "·", 245 },
};

/* Steps over one character and returns the columns that it takes. */
static size_t step(const char **text)
{
	mbstate_t state = { 0 };
	wchar_t character;
	size_t length;
	bool known;

	if (isascii(**text)) {
		++*text;
		return 1;
	}
	length = mbrtowc(&character, *text, strnlen(*text, 4), &state);
	known = length >= 1 && length <= 4;
	do /* the text is UTF-8 even where the locale is not */
		++*text;
	while ((**text & 0xc0) == 0x80);
	return known && wcwidth(character) >= 0 ? (size_t)wcwidth(character) : 1;
}

static size_t display_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

/* Line 0 has the titles. */
static const char *format_cell(struct layout *layout, size_t line, size_t column)
{
	const struct doc_node *table = layout->table;
	unsigned int depth = line ? doc_depth(table, line - 1) : 0;

	for (size_t i = 0; i < column; i++)
		depth = table->columns.items[i].title ? 0 : depth;
	buffer_truncate(&layout->cell, 0);
	while (depth--)
		buffer_add_string(&layout->cell, "  ");
	value_format_human(line ? doc_cell(table, line - 1, column)
				: value_text(table->columns.items[column].title),
			   &layout->cell);
	return buffer_string(&layout->cell);
}

/* Cuts the middle out of the cell, since both ends of a path or a name are informative. */
static void shorten_cell(struct layout *layout, size_t width)
{
	const char *text = buffer_string(&layout->cell), *head = text, *tail;
	size_t left = display_width(text), kept = 0;
	struct buffer cut = { 0 };

	if (left <= width)
		return;
	while (kept < (width - 3) / 3)
		kept += step(&head);
	for (tail = head, left -= kept; kept + 3 + left > width;)
		left -= step(&tail);
	buffer_printf(&cut, "%.*s...%s", (int)(head - text), text, tail);
	cut.failed |= layout->cell.failed;
	buffer_free(&layout->cell);
	layout->cell = cut;
}

static void measure(struct layout *layout)
{
	for (size_t column = 0; column < layout->table->columns.count; column++) {
		size_t width;

		if (!doc_column_is_shown(layout->table, column))
			continue;
		width = display_width(format_cell(layout, 0, column));
		for (size_t row = 0; row < doc_rows(layout->table); row++) {
			size_t cell = display_width(format_cell(layout, row + 1, column));

			width = MAX_OF(width, cell);
			if (doc_cell(layout->table, row, column).kind == VALUE_SPLIT)
				layout->bar = column;
		}
		layout->widths[column] = layout->bar == column ? BAR_WIDTH + 2 : MAX_OF(width, 1);
	}
}

static size_t total_width(const struct layout *layout)
{
	size_t total = 0;

	for (size_t column = 0; column < layout->table->columns.count; column++)
		total += layout->widths[column] ? layout->widths[column] + strlen(GAP) : 0;
	return total - strlen(GAP);
}

static bool narrow_widest_name(struct layout *layout, size_t floor)
{
	size_t *widest = NULL;

	for (size_t column = 0; column < layout->table->columns.count; column++)
		if (layout->table->columns.items[column].flags & DOC_SHRINKS &&
		    layout->widths[column] > (widest ? *widest : floor))
			widest = &layout->widths[column];
	if (widest)
		--*widest;
	return widest;
}

static bool drop_spare_column(struct layout *layout)
{
	for (size_t column = layout->table->columns.count; column--;) {
		if (!(layout->table->columns.items[column].flags & DOC_SPARE) ||
		    !layout->widths[column])
			continue;
		layout->widths[column] = 0;
		if (layout->bar == column)
			layout->bar = NO_BAR;
		return true;
	}
	return false;
}

/* Figures are never cut: a table that still does not fit runs over. */
static void fit(struct layout *layout)
{
	while (layout->terminal->width && total_width(layout) >= layout->terminal->width)
		if (!narrow_widest_name(layout, 2 * (size_t)NARROWEST_NAME) &&
		    !drop_spare_column(layout) && !narrow_widest_name(layout, NARROWEST_NAME / 2))
			break;
}

static void draw_part(const struct terminal *terminal, size_t part, long length, struct buffer *out)
{
	if (length <= 0)
		return;
	if (terminal->colour)
		buffer_printf(out, "\033[38;5;%dm", part_styles[part].colour);
	while (length--)
		buffer_add_string(out, terminal->unicode ? part_styles[part].unicode
							 : part_styles[part].ascii);
	if (terminal->colour)
		buffer_add_string(out, "\033[0m");
}

static void draw_bar(const struct terminal *terminal, struct value split, struct buffer *out)
{
	double reached = 0;
	long drawn = 0;

	if (split.kind != VALUE_SPLIT)
		return;
	buffer_add_char(out, '|');
	for (size_t part = 0; part < VALUE_SPLIT_PARTS; part++) {
		reached = fmin(reached + fmax(split.split[part], 0), 1);
		draw_part(terminal, part, lround(reached * BAR_WIDTH) - drawn, out);
		drawn = lround(reached * BAR_WIDTH);
	}
	buffer_printf(out, "%*s|", (int)(BAR_WIDTH - drawn), "");
}

static void draw_legend(const struct layout *layout, struct buffer *out)
{
	for (size_t part = 0; part < layout->table->legend.count; part++) {
		buffer_add_string(out, GAP);
		draw_part(layout->terminal, part, 1, out);
		buffer_add_char(out, ' ');
		text_escape(out, layout->table->legend.items[part].name);
	}
	if (layout->table->legend.count)
		buffer_add_char(out, '\n');
}

static void draw_line(struct layout *layout, size_t line, struct buffer *out)
{
	for (size_t column = 0; column < layout->table->columns.count; column++) {
		size_t width = layout->widths[column];
		int padding;

		if (!width || column == layout->bar)
			continue;
		format_cell(layout, line, column);
		if (line)
			shorten_cell(layout, width);
		padding = (int)excess_over(width, display_width(buffer_string(&layout->cell)));
		if (doc_column_is_numeric(layout->table, column))
			buffer_printf(out, "%*s%s" GAP, padding, "", buffer_string(&layout->cell));
		else
			buffer_printf(out, "%s%*s" GAP, buffer_string(&layout->cell), padding, "");
	}
	if (layout->bar != NO_BAR && line)
		draw_bar(layout->terminal, doc_cell(layout->table, line - 1, layout->bar), out);
	else if (layout->bar != NO_BAR)
		buffer_add_string(out, format_cell(layout, 0, layout->bar));
	while (out->size && out->data[out->size - 1] == ' ')
		buffer_truncate(out, out->size - 1);
	buffer_add_char(out, '\n');
}

void render_text_table(const struct doc_node *table, const struct terminal *terminal,
		       struct buffer *out)
{
	size_t *widths = calloc(table->columns.count, sizeof(*widths));
	struct layout layout = { table, terminal, widths, .bar = NO_BAR };

	if (!widths) {
		out->failed = true;
		return;
	}
	measure(&layout);
	fit(&layout);
	for (size_t line = 0; line <= doc_rows(table); line++)
		draw_line(&layout, line, out);
	if (layout.bar != NO_BAR)
		draw_legend(&layout, out);
	out->failed |= layout.cell.failed;
	buffer_free(&layout.cell);
	free(widths);
}
