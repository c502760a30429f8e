/* A document as one page with no script, which loads nothing. */
#include "output/render.h"

#include "output/markup.h"

#define ORIGIN_KEY "recording" /* of the fields that say where the figures are from */
#define DEEPEST_HEADING 4
#define DEEPEST_INDENT 12
#define NARROW_COLUMNS 3 /* so few would lie too far apart across the page */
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

static void write_value(struct buffer *out, struct value value)
{
	struct buffer text = { 0 };

	value_format_human(value, &text);
	markup_text(out, buffer_string(&text));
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

static void find_parts(const struct doc_node *table, struct chart_part parts[VALUE_SPLIT_PARTS])
{
	for (size_t i = 0; i < VALUE_SPLIT_PARTS; i++)
		parts[i] = i < table->legend.count ? table->legend.items[i]
						   : (struct chart_part){ "", CHART_GREY };
}

static const char *column_class(const struct doc_node *table, size_t column)
{
	if (doc_column_is_numeric(table, column))
		return "number";
	return table->columns.items[column].flags & DOC_SHRINKS ? "name" : "words";
}

static void write_split(struct buffer *out, const struct chart_part *parts, struct value cell)
{
	double values[VALUE_SPLIT_PARTS];

	for (size_t i = 0; i < VALUE_SPLIT_PARTS; i++)
		values[i] = cell.split[i];
	buffer_add_string(out, "<td class=\"split\">");
	markup_bar(out, parts, values, VALUE_SPLIT_PARTS, 1);
	buffer_add_string(out, "</td>");
}

/* @classes has NULL for the columns that are not shown. */
static void write_row(struct buffer *out, const struct doc_node *table, size_t row,
		      const char *const *classes, const struct chart_part *parts)
{
	unsigned int depth = MIN_OF(doc_depth(table, row), DEEPEST_INDENT);

	buffer_add_string(out, "<tr>");
	for (size_t column = 0; column < table->columns.count; column++) {
		struct value cell = doc_cell(table, row, column);

		if (!classes[column])
			continue;
		if (cell.kind == VALUE_SPLIT) {
			write_split(out, parts, cell);
			continue;
		}
		buffer_printf(out, "<td class=\"%s%s\"", classes[column],
			      cell.kind == VALUE_NULL ? " missing" : "");
		if (depth)
			buffer_printf(out, " style=\"padding-left:%uem\"", depth);
		depth = 0;
		buffer_add_char(out, '>');
		write_value(out, cell);
		buffer_add_string(out, "</td>");
	}
	buffer_add_string(out, "</tr>\n");
}

static void write_table(struct buffer *out, const struct doc_node *table)
{
	const char **classes = calloc(table->columns.count, sizeof(*classes));
	struct chart_part parts[VALUE_SPLIT_PARTS];
	size_t shown = 0;

	if (!classes) {
		out->failed = true;
		return;
	}
	find_parts(table, parts);
	for (size_t column = 0; column < table->columns.count; column++) {
		classes[column] =
			doc_column_is_shown(table, column) ? column_class(table, column) : NULL;
		shown += classes[column] != NULL;
	}
	buffer_printf(out, "<div class=\"table\"><table%s>\n<thead><tr>",
		      shown <= NARROW_COLUMNS ? " class=\"narrow\"" : "");
	for (size_t column = 0; column < table->columns.count; column++) {
		if (!classes[column])
			continue;
		markup_element(out,
			       doc_column_is_numeric(table, column) ? "th class=\"number\"" : "th",
			       table->columns.items[column].title);
	}
	buffer_add_string(out, "</tr></thead>\n<tbody>\n");
	for (size_t row = 0; row < doc_rows(table); row++)
		write_row(out, table, row, classes, parts);
	buffer_add_string(out, "</tbody></table></div>\n");
	markup_legend(out, parts, table->legend.count);
	free(classes);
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
	buffer_add_string(page->out, "</b> ");
	markup_element(page->out, "small", card->remark);
	buffer_add_string(page->out, "</li>\n");
}

static void write_paragraph(struct page *page, const struct doc_node *paragraph)
{
	if (page->in_opening)
		open_block(page, "<div class=\"summary\">", "</div>");
	else
		open_block(page, NULL, NULL);
	markup_element(page->out, "p", paragraph->value.text);
	buffer_add_char(page->out, '\n');
}

/* A table or a figure, which is kept with its heading on paper. */
static void write_exhibit(struct page *page, const struct doc_node *node, int level)
{
	page->in_opening = false;
	open_block(page, NULL, NULL);
	buffer_add_string(page->out, node->kind == DOC_FIGURE ? "<figure>\n" : "");
	write_heading(page, node->title, level);
	if (node->kind == DOC_FIGURE)
		buffer_printf(page->out, "%s</figure>\n", node->value.text);
	else
		write_table(page->out, node);
}

static void write_children(struct page *page, const struct doc_node *node, int level)
{
	doc_foreach(child, node) {
		if (!child->title)
			continue;
		if (!page->origin && child->key && string_equal(child->key, ORIGIN_KEY)) {
			page->origin = child;
			continue;
		}
		switch (child->kind) {
		case DOC_SECTION:
		case DOC_LIST:
			write_heading(page, child->title, level);
			write_children(page, child, level + (*child->title != '\0'));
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
			if (child->kind == DOC_FIGURE || doc_rows(child))
				write_exhibit(page, child, level);
			break;
		}
	}
}

static void write_note(struct buffer *out, const struct note *note)
{
	buffer_printf(out, "<li class=\"%s\"><b>%s</b> ", note_level_name(note->level),
		      note->level == NOTE_WARNING ? "Warning:" : "Note:");
	markup_text(out, note->text);
	buffer_add_string(out, "</li>\n");
}

/* They are among the caveats too. */
static void write_first_notes(struct buffer *out, const struct notes *notes)
{
	vec_foreach(note, &notes->list) {
		if (!note->comes_first)
			continue;
		buffer_add_string(out, "<ul class=\"caveats\">\n");
		write_note(out, note);
		buffer_add_string(out, "</ul>\n");
	}
}

static size_t write_notes(struct buffer *out, const struct notes *notes, enum note_level level)
{
	size_t count = 0;

	vec_foreach(note, &notes->list) {
		if (note->level != level)
			continue;
		write_note(out, note);
		count++;
	}
	return count;
}

/* Returns how many of them are warnings. */
static size_t write_caveats(struct page *page, const struct notes *notes)
{
	size_t warnings;

	if (!notes->list.count)
		return 0;
	write_heading(page, "Caveats", 2);
	buffer_add_string(page->out, "<ul class=\"caveats\">\n");
	warnings = write_notes(page->out, notes, NOTE_WARNING);
	write_notes(page->out, notes, NOTE_INFO);
	buffer_add_string(page->out, "</ul>\n");
	return warnings;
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
	size_t warnings;

	write_first_notes(&body, &doc->notes);
	write_children(&page, &doc->root, 2);
	open_block(&page, NULL, NULL);
	warnings = write_caveats(&page, &doc->notes);

	write_head(out, doc->root.title);
	buffer_add_string(out, "<body>\n<header>\n");
	markup_element(out, "h1", doc->root.title);
	if (warnings)
		buffer_printf(out, "\n<a class=\"alert\" href=\"#part%u\">%zu %s: see Caveats</a>",
			      page.headings, warnings, warnings == 1 ? "warning" : "warnings");
	buffer_add_string(out, "\n</header>\n");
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
