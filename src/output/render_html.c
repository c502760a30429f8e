/* A document as one page with no script, which loads nothing. */
#include "output/render.h"

#include <ctype.h>

#include "output/markup.h"

#define ORIGIN_KEY "recording" /* of the fields that say where the figures are from */
#define DEEPEST_HEADING 4
#define DEEPEST_INDENT 12
#define NARROW_COLUMNS 3 /* so few would lie too far apart across the page */
#define WRAPS_FROM 12	 /* characters: longer text may take several lines of a cell */
#define CELL_GAP 2	 /* likewise */
#define CONTENTS_FROM 3	 /* headings: fewer need no list */

static const unsigned char style_sheet[] = {
#include "page.css.inc"
};

struct page {
	struct buffer *out;
	struct buffer contents;	       /* links to the main headings */
	const struct doc_node *origin; /* the section that goes under the title */
	unsigned int headings;
	const char *closing; /* of the list of fields, or the summary, that is open */
	bool in_opening;     /* nothing but paragraphs so far */
};

/* The length of the number and unit that @text begins with, such as "581 MiB"; or 0. */
static size_t quantity_length(const char *text)
{
	static const char *const units[] = { "B",  "KiB", "MiB", "GiB", "TiB", "PiB",
					     "kB", "MB",  "GB",	 "TB",	"ns",  "us",
					     "ms", "s",	  "min", "h",	"d" };
	size_t number = strspn(text, "0123456789.,");

	if (!isdigit((unsigned char)*text) || text[number] != ' ')
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t length = number + 1 + strlen(units[i]);

		if (string_starts(text + number + 1, units[i]) &&
		    !isalnum((unsigned char)text[length]))
			return length + (string_starts(text + length, "/s") ? strlen("/s") : 0);
	}
	return 0;
}

/* Keeps each number on one line with its unit. A no-break space would change what is copied. */
static void write_prose(struct buffer *out, const char *text)
{
	struct buffer safe = { 0 };
	size_t length;

	markup_text(&safe, text);
	for (const char *at = buffer_string(&safe); *at; at += length) {
		length = quantity_length(at);
		if (length) {
			buffer_printf(out, "<span class=\"quantity\">%.*s</span>", (int)length, at);
		} else {
			length = MAX_OF(strspn(at, "0123456789.,"), 1);
			buffer_add(out, at, length);
		}
	}
	out->failed |= safe.failed;
	buffer_free(&safe);
}

static void write_value(struct buffer *out, struct value value)
{
	struct buffer text = { 0 };

	value_format_human(value, &text);
	if (value_is_number(value)) /* the style sheet keeps a cell of numbers on one line */
		markup_text(out, buffer_string(&text));
	else
		write_prose(out, buffer_string(&text));
	out->failed |= text.failed;
	buffer_free(&text);
}

/* Goes on with the block that is open if it is of this kind. NULL only closes it. */
static void open_block(struct page *page, const char *opening, const char *closing)
{
	if (page->closing && closing && string_equal(page->closing, closing))
		return;
	if (page->closing)
		buffer_printf(page->out, "%s\n", page->closing);
	if (opening)
		buffer_printf(page->out, "%s\n", opening);
	page->closing = closing;
}

static void write_heading(struct page *page, const char *title, int level)
{
	if (!*title)
		return;
	open_block(page, NULL, NULL);
	page->in_opening = false;
	level = MIN_OF(level, DEEPEST_HEADING);
	buffer_printf(page->out, "<h%d", level);
	if (level == 2) {
		buffer_printf(page->out, " id=\"part%u\"", ++page->headings);
		buffer_printf(&page->contents, "<a href=\"#part%u\">", page->headings);
		markup_text(&page->contents, title);
		buffer_add_string(&page->contents, "</a>\n");
	}
	buffer_add_char(page->out, '>');
	markup_text(page->out, title);
	buffer_printf(page->out, "</h%d>\n", level);
}

static void write_split(struct buffer *out, const struct doc_node *table, struct value cell)
{
	struct chart_part parts[VALUE_SPLIT_PARTS];
	double values[VALUE_SPLIT_PARTS];

	for (size_t i = 0; i < VALUE_SPLIT_PARTS; i++) {
		parts[i] = i < table->legend.count ? table->legend.items[i]
						   : (struct chart_part){ "", CHART_GREY };
		values[i] = cell.split[i];
	}
	markup_bar(out, parts, values, VALUE_SPLIT_PARTS, 1);
}

/* The fewest characters in which a column can be read. */
static size_t column_width(struct buffer *out, const struct doc_node *table, size_t column)
{
	size_t width = 0, start = out->size;

	for (const char *at = table->columns.items[column].title; *at; at++)
		width = MAX_OF(width, strcspn(at, " "));
	for (size_t row = 0; row < doc_rows(table); row++) {
		struct value cell = doc_cell(table, row, column);
		size_t length;

		value_format_human(cell, out);
		length = cell.kind == VALUE_SPLIT ? WRAPS_FROM / 2 : out->size - start;
		width = MAX_OF(width, value_is_number(cell) ? length : MIN_OF(length, WRAPS_FROM));
		buffer_truncate(out, start);
	}
	return width;
}

struct html_column {
	size_t width;
	const char *align, *spare; /* classes; NULL for a column that is not shown */
};

static void write_row(struct buffer *out, const struct doc_node *table, size_t row,
		      const struct html_column *columns)
{
	unsigned int depth = MIN_OF(doc_depth(table, row), DEEPEST_INDENT);

	buffer_add_string(out, "<tr>");
	for (size_t i = 0; i < table->columns.count; i++) {
		struct value cell = doc_cell(table, row, i);

		if (!columns[i].align)
			continue;
		buffer_printf(out, "<td class=\"%s%s%s\"",
			      cell.kind == VALUE_SPLIT ? "split" : columns[i].align,
			      columns[i].spare, cell.kind == VALUE_NULL ? " missing" : "");
		if (depth)
			buffer_printf(out, " style=\"padding-left:%uem\"", depth);
		depth = 0;
		buffer_add_string(out, " data-title=\"");
		markup_text(out, table->columns.items[i].title);
		buffer_add_string(out, "\">");
		if (cell.kind == VALUE_SPLIT)
			write_split(out, table, cell);
		write_value(out, cell);
		buffer_add_string(out, "</td>");
	}
	buffer_add_string(out, "</tr>\n");
}

/* The style sheet stacks the rows where there is less room than the table says it needs. */
static void write_table(struct buffer *out, const struct doc_node *table)
{
	struct html_column *columns = calloc(table->columns.count, sizeof(*columns));
	size_t shown = 0, all = 0, needed = 0;

	if (!columns) {
		out->failed = true;
		return;
	}
	for (size_t i = 0; i < table->columns.count; i++) {
		bool is_spare = table->columns.items[i].flags & DOC_SPARE;

		if (!doc_column_is_shown(table, i))
			continue;
		columns[i] =
			(struct html_column){ column_width(out, table, i),
					      doc_column_is_numeric(table, i) ? "number" : "words",
					      is_spare ? " spare" : "" };
		shown++;
		all += columns[i].width + CELL_GAP;
		needed += is_spare ? 0 : columns[i].width + CELL_GAP;
	}
	buffer_printf(
		out, "<div class=\"table\" style=\"--all:%zu;--needed:%zu\"><table%s>\n<thead><tr>",
		all, needed, shown <= NARROW_COLUMNS ? " class=\"narrow\"" : "");
	for (size_t i = 0; i < table->columns.count; i++) {
		if (!columns[i].align)
			continue;
		buffer_printf(out, "<th class=\"%s%s\" style=\"--width:%zu\">", columns[i].align,
			      columns[i].spare, columns[i].width);
		markup_text(out, table->columns.items[i].title);
		buffer_add_string(out, "</th>");
	}
	buffer_add_string(out, "</tr></thead>\n<tbody>\n");
	for (size_t row = 0; row < doc_rows(table); row++)
		write_row(out, table, row, columns);
	buffer_add_string(out, "</tbody></table></div>\n");
	markup_legend(out, table->legend.items, table->legend.count);
	free(columns);
}

static void write_field(struct page *page, const struct doc_node *field)
{
	page->in_opening = false;
	open_block(page, "<dl>", "</dl>");
	markup_element(page->out, "dt", field->title);
	buffer_add_string(page->out, "<dd>");
	write_value(page->out, field->value);
	buffer_add_string(page->out, "</dd>\n");
}

static void write_headline(struct page *page, const struct doc_node *card)
{
	open_block(page, "<ul class=\"headlines\">", "</ul>");
	buffer_add_string(page->out, "<li>");
	markup_element(page->out, "span", card->title);
	buffer_add_string(page->out, " <b>");
	write_value(page->out, card->value);
	buffer_add_string(page->out, "</b> <small>");
	write_prose(page->out, card->remark);
	buffer_add_string(page->out, "</small></li>\n");
}

static void write_paragraph(struct page *page, const struct doc_node *paragraph)
{
	if (page->in_opening)
		open_block(page, "<div class=\"summary\">", "</div>");
	else
		open_block(page, NULL, NULL);
	buffer_add_string(page->out, "<p>");
	write_prose(page->out, paragraph->value.text);
	buffer_add_string(page->out, "</p>\n");
}

/*
 * What is folded follows its <details> and is not in it, since few browsers let a style sheet open
 * one for printing.
 */
static void write_title(struct page *page, const char *title, int level, bool folds)
{
	if (folds) {
		open_block(page, NULL, NULL);
		buffer_add_string(page->out, "<details><summary>");
	}
	write_heading(page, title, level);
	buffer_add_string(page->out, folds ? "</summary></details>\n<div class=\"folded\">\n" : "");
}

/* A fold needs a title, so a verbose section that has none hands @is_verbose to its parts. */
static void write_children(struct page *page, const struct doc_node *node, int level,
			   bool is_verbose)
{
	doc_foreach(child, node) {
		bool verbose = is_verbose || child->is_verbose, folds = false;

		if (!child->title || (child->kind == DOC_TABLE && !doc_rows(child)))
			continue;
		if (!page->origin && child->key && string_equal(child->key, ORIGIN_KEY)) {
			page->origin = child;
			continue;
		}
		switch (child->kind) {
		case DOC_SECTION:
		case DOC_LIST:
			folds = verbose && *child->title;
			write_title(page, child->title, level, folds);
			write_children(page, child, level + (*child->title != '\0'),
				       verbose && !folds);
			break;
		case DOC_FIELD:
			write_field(page, child);
			break;
		case DOC_HEADLINE:
			write_headline(page, child);
			break;
		case DOC_PARAGRAPH:
			write_paragraph(page, child);
			break;
		case DOC_TABLE:
		case DOC_FIGURE:
			folds = verbose && *child->title;
			page->in_opening = false;
			open_block(page, NULL, NULL);
			write_title(page, child->title, level, folds);
			if (child->kind == DOC_FIGURE)
				buffer_printf(page->out, "<figure>\n%s</figure>\n",
					      child->value.text);
			else
				write_table(page->out, child);
			break;
		}
		if (folds) {
			open_block(page, NULL, NULL);
			buffer_add_string(page->out, "</div>\n");
		}
	}
}

static void write_notes(struct page *page, const struct notes *notes, enum note_level level,
			bool first)
{
	vec_foreach(note, &notes->list) {
		if (note->level != level || (level == NOTE_WARNING && note->comes_first != first))
			continue;
		if (level == NOTE_INFO && !page->closing)
			write_heading(page, "Notes", 2);
		open_block(page, "<ul class=\"caveats\">", "</ul>");
		buffer_printf(page->out, "<li class=\"%s\">%s", note_level_name(level),
			      level == NOTE_WARNING ? "<b>Warning:</b> " : "");
		write_prose(page->out, note->text);
		buffer_add_string(page->out, "</li>\n");
	}
	open_block(page, NULL, NULL);
}

static void write_head(struct buffer *out, const char *title)
{
	buffer_add_string(
		out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		     "<meta http-equiv=\"Content-Security-Policy\" "
		     "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
	markup_element(out, "title", title);
	buffer_add_string(out, "\n<style>\n");
	buffer_add(out, style_sheet, sizeof(style_sheet));
	buffer_add_string(out, "</style>\n</head>\n");
}

static void write_origin(struct buffer *out, const struct doc_node *origin)
{
	buffer_add_string(out, "<ul class=\"origin\">\n");
	doc_foreach(field, origin) {
		if (field->kind != DOC_FIELD || !field->title || field->value.kind == VALUE_NULL)
			continue;
		buffer_add_string(out, "<li>");
		markup_element(out, "span", field->title);
		buffer_add_char(out, ' ');
		write_value(out, field->value);
		buffer_add_string(out, "</li>\n");
	}
	buffer_add_string(out, "</ul>\n");
}

void render_html(const struct doc *doc, struct buffer *out)
{
	struct buffer body = { 0 };
	struct page page = { .out = &body, .in_opening = true };

	write_notes(&page, &doc->notes, NOTE_WARNING, true);
	write_notes(&page, &doc->notes, NOTE_WARNING, false);
	write_children(&page, &doc->root, 2, false);
	open_block(&page, NULL, NULL);
	write_notes(&page, &doc->notes, NOTE_INFO, false);

	write_head(out, doc->root.title);
	buffer_add_string(out, "<body>\n");
	markup_element(out, "h1", doc->root.title);
	if (page.origin)
		write_origin(out, page.origin);
	if (page.headings >= CONTENTS_FROM)
		buffer_printf(out, "<nav>\n%s</nav>\n", buffer_string(&page.contents));
	buffer_printf(out, "<main>\n%s</main>\n<footer>memtype %s</footer>\n</body>\n</html>\n",
		      buffer_string(&body), MEMTYPE_VERSION);
	out->failed |= body.failed || page.contents.failed;
	buffer_free(&body);
	buffer_free(&page.contents);
}
