#include "output/render.h"

#include "base/text.h"

#define PROSE_WIDTH 100

struct text_writer {
	struct buffer *out;
	const struct terminal *terminal;
	bool wants_gap; /* a blank line before whatever comes next */
};

static void begin_block(struct text_writer *text, bool apart)
{
	if (text->out->size && (apart || text->wants_gap))
		buffer_add_char(text->out, '\n');
	text->wants_gap = false;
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

static void write_children(struct text_writer *text, const struct doc_node *node)
{
	size_t width = 0;

	doc_foreach(child, node) {
		if (!child->title)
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
			if (!doc_rows(child))
				break;
			write_heading(text, child->title);
			begin_block(text, false);
			render_text_table(child, text->terminal, text->out);
			text->wants_gap = true;
			break;
		case DOC_PARAGRAPH:
			begin_block(text, false);
			write_prose(text, child->value.text, 0, 0);
			break;
		case DOC_FIGURE:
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

static void write_first_notes(struct text_writer *text, const struct notes *notes)
{
	vec_foreach(note, &notes->list)
		if (note->comes_first)
			write_note(text, note);
}

static void write_other_notes(struct text_writer *text, const struct notes *notes)
{
	vec_foreach(note, &notes->list)
		if (!note->comes_first && note->level == NOTE_WARNING)
			write_note(text, note);
	vec_foreach(note, &notes->list)
		if (!note->comes_first && note->level == NOTE_INFO)
			write_note(text, note);
}

void render_notes(const struct doc *doc, const struct terminal *terminal, struct buffer *out)
{
	struct text_writer text = { out, terminal, .wants_gap = true };

	write_first_notes(&text, &doc->notes);
	write_other_notes(&text, &doc->notes);
}

void render_text(const struct doc *doc, const struct terminal *terminal, struct buffer *out)
{
	struct text_writer text = { .out = out, .terminal = terminal };

	write_first_notes(&text, &doc->notes);
	text.wants_gap = true;
	write_children(&text, &doc->root);
	text.wants_gap = true;
	write_other_notes(&text, &doc->notes);
}
