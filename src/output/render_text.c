#include "output/render.h"

#include "base/text.h"
#include "base/units.h"

#define PROSE_WIDTH 100

struct text_writer {
	struct buffer *out;
	const struct terminal *terminal;
	bool wants_gap; /* a blank line before whatever comes next */
	bool is_below_heading;
};

static void begin_block(struct text_writer *text, bool apart)
{
	if (text->out->size && (apart || text->wants_gap))
		buffer_add_char(text->out, '\n');
	text->wants_gap = text->is_below_heading = false;
}

static void write_styled(struct text_writer *text, const char *style, const char *words)
{
	if (text->terminal->colour)
		buffer_printf(text->out, "\033[%sm", style);
	text_escape(text->out, words);
	if (text->terminal->colour)
		buffer_add_string(text->out, "\033[0m");
}

static void write_heading(struct text_writer *text, const char *title)
{
	if (!*title)
		return;
	begin_block(text, true);
	write_styled(text, "1", title);
	buffer_add_char(text->out, '\n');
	text->is_below_heading = true;
}

/* Wraps only on a terminal, so that a sentence in a log stays on the line where grep finds it. */
static void write_prose(struct text_writer *text, const char *prose, size_t column, size_t indent)
{
	size_t width =
		text->terminal->width ? MIN_OF(text->terminal->width, PROSE_WIDTH) : SIZE_MAX;
	struct buffer safe = { 0 };
	bool first = true;

	text_escape(&safe, prose);
	for (const char *word = buffer_string(&safe); *word; first = false) {
		size_t length = strcspn(word, " ");

		if (!first && column + 1 + length >= width) {
			buffer_printf(text->out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			buffer_add_char(text->out, ' ');
			column++;
		}
		buffer_add(text->out, word, length);
		column += length;
		word += length + (word[length] == ' ');
	}
	buffer_add_char(text->out, '\n');
	text->out->failed |= safe.failed;
	buffer_free(&safe);
}

/* Fields that follow each other line their values up. */
static size_t label_width(const struct doc_node *field)
{
	size_t width = 0;

	for (; field && (field->kind == DOC_FIELD || !field->title); field = field->next)
		if (field->kind == DOC_FIELD && field->title)
			width = MAX_OF(width, strlen(field->title));
	return width;
}

static void write_field(struct text_writer *text, const struct doc_node *field, size_t width)
{
	begin_block(text, false);
	text_escape(text->out, field->title);
	buffer_printf(text->out, ":%*s", (int)(width - strlen(field->title) + 1), "");
	value_format_human(field->value, text->out);
	buffer_add_char(text->out, '\n');
}

static void write_table(struct text_writer *text, const struct doc_node *table)
{
	size_t rows = doc_rows(table);
	struct doc_node shown = *table;

	if (!rows)
		return;
	/* One row takes no more room than the line that would stand for it. */
	if (!text->terminal->verbose && table->brief_rows && rows > table->brief_rows + 1)
		shown.cells.count = table->brief_rows * table->columns.count;
	write_heading(text, table->title);
	begin_block(text, table->doc->is_spaced && !text->is_below_heading);
	render_text_table(&shown, text->terminal, text->out);
	if (doc_rows(&shown) < rows)
		buffer_printf(text->out, "(%s more rows with --verbose)\n",
			      format_count(rows - doc_rows(&shown)).text);
	text->wants_gap = true;
}

static void write_children(struct text_writer *text, const struct doc_node *node)
{
	size_t width = 0;

	doc_foreach(child, node) {
		if (!child->title || (child->is_verbose && !text->terminal->verbose))
			continue;
		if (child->kind != DOC_FIELD)
			width = 0;
		else if (!width)
			width = label_width(child);
		switch (child->kind) {
		case DOC_SECTION:
		case DOC_LIST:
			write_heading(text, child->title);
			write_children(text, child);
			break;
		case DOC_FIELD:
			write_field(text, child, width);
			break;
		case DOC_TABLE:
			write_table(text, child);
			break;
		case DOC_PARAGRAPH:
			begin_block(text, child->doc->is_spaced && !text->is_below_heading);
			write_prose(text, child->value.text, 0, 0);
			text->wants_gap = child->doc->is_spaced;
			break;
		case DOC_FIGURE:
		case DOC_HEADLINE:
			break;
		}
	}
}

static void write_note(struct text_writer *text, const struct note *note)
{
	const char *label = note->level == NOTE_WARNING ? "Warning:" : "Note:";

	begin_block(text, false);
	write_styled(text, note->level == NOTE_WARNING ? "1;33" : "1", label);
	buffer_add_char(text->out, ' ');
	write_prose(text, note->text, strlen(label) + 1, 2);
}

void render_text(const struct doc *doc, const struct terminal *terminal, struct buffer *out)
{
	struct text_writer text = { .out = out, .terminal = terminal };

	vec_foreach(note, &doc->notes.list)
		if (note->level == NOTE_WARNING && note->comes_first)
			write_note(&text, note);
	vec_foreach(note, &doc->notes.list)
		if (note->level == NOTE_WARNING && !note->comes_first)
			write_note(&text, note);
	text.wants_gap = true;
	write_children(&text, &doc->root);
	text.wants_gap = true;
	vec_foreach(note, &doc->notes.list)
		if (note->level == NOTE_INFO && terminal->verbose)
			write_note(&text, note);
}
