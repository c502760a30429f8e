/*
 * Written directly and not through Jansson, which has no unsigned 64-bit integers and would hold
 * a second copy of every row.
 */
#include "output/render.h"

#include "base/text.h"

struct json_writer {
	struct buffer *out;
	struct buffer scratch;
	int depth;
	bool first; /* nothing is in the innermost object or array yet */
};

static void write_string(struct json_writer *json, const char *text)
{
	buffer_truncate(&json->scratch, 0);
	text_repair(&json->scratch, text);
	buffer_add_char(json->out, '"');
	for (const uint8_t *at = (const uint8_t *)buffer_string(&json->scratch); *at; at++) {
		/* U+0080 to U+009F are controls too, and JSON is often printed on a terminal. */
		if (at[0] == 0xc2 && at[1] < 0xa0)
			buffer_printf(json->out, "\\u%04x", *++at);
		else if (*at < ' ' || *at == 0x7f)
			buffer_printf(json->out, "\\u%04x", *at);
		else if (*at == '"' || *at == '\\')
			buffer_printf(json->out, "\\%c", *at);
		else
			buffer_add_char(json->out, (char)*at);
	}
	buffer_add_char(json->out, '"');
}

static void write_value(struct json_writer *json, struct value value)
{
	const char *quote = value.kind == VALUE_ADDRESS ? "\"" : "";

	if (value.kind == VALUE_NULL || value.kind == VALUE_SPLIT) {
		buffer_add_string(json->out, "null");
	} else if (value.kind == VALUE_TEXT) {
		write_string(json, value.text);
	} else {
		buffer_add_string(json->out, quote);
		value_format_exact(value, json->out);
		buffer_add_string(json->out, quote);
	}
}

static void write_key(struct json_writer *json, const char *key)
{
	write_string(json, key);
	buffer_add_string(json->out, ": ");
}

/* Starts a member on a new line, or an element for a NULL @key. */
static void begin_item(struct json_writer *json, const char *key)
{
	buffer_printf(json->out, "%s\n%*s", json->first ? "" : ",", 2 * json->depth, "");
	json->first = false;
	if (key)
		write_key(json, key);
}

static void open_bracket(struct json_writer *json, char bracket)
{
	buffer_add_char(json->out, bracket);
	json->depth++;
	json->first = true;
}

static void close_bracket(struct json_writer *json, char bracket)
{
	json->depth--;
	if (!json->first)
		buffer_printf(json->out, "\n%*s", 2 * json->depth, "");
	buffer_add_char(json->out, bracket);
	json->first = false;
}

static void write_table(struct json_writer *json, const struct doc_node *table)
{
	open_bracket(json, '[');
	for (size_t row = 0; row < doc_rows(table); row++) {
		const char *separator = "";

		begin_item(json, NULL);
		buffer_add_char(json->out, '{');
		for (size_t column = 0; column < table->columns.count; column++) {
			if (!table->columns.items[column].key)
				continue;
			buffer_add_string(json->out, separator);
			write_key(json, table->columns.items[column].key);
			write_value(json, doc_cell(table, row, column));
			separator = ", ";
		}
		buffer_add_char(json->out, '}');
	}
	close_bracket(json, ']');
}

static void write_children(struct json_writer *json, const struct doc_node *node)
{
	bool in_list = node->kind == DOC_LIST;

	doc_foreach(child, node) {
		if (child->is_not_in_json)
			continue;
		if (!child->key && !(in_list && child->kind == DOC_SECTION)) {
			if (child->kind == DOC_SECTION)
				write_children(json, child);
			continue;
		}
		begin_item(json, in_list ? NULL : child->key);
		if (child->kind == DOC_TABLE) {
			write_table(json, child);
		} else if (child->kind == DOC_FIELD) {
			write_value(json, child->value);
		} else {
			open_bracket(json, child->kind == DOC_LIST ? '[' : '{');
			write_children(json, child);
			close_bracket(json, child->kind == DOC_LIST ? ']' : '}');
		}
	}
}

static void write_notes(struct json_writer *json, const struct notes *notes)
{
	begin_item(json, "notes");
	open_bracket(json, '[');
	vec_foreach(note, &notes->list) {
		begin_item(json, NULL);
		buffer_printf(json->out,
			      "{\"code\": \"%s\", \"level\": \"%s\", \"text\": ", note->code,
			      note_level_name(note->level));
		write_string(json, note->text);
		buffer_add_char(json->out, '}');
	}
	close_bracket(json, ']');
}

void render_json(const struct doc *doc, struct buffer *out)
{
	struct json_writer json = { .out = out };

	open_bracket(&json, '{');
	write_children(&json, &doc->root);
	write_notes(&json, &doc->notes);
	close_bracket(&json, '}');
	buffer_add_char(out, '\n');
	out->failed |= json.scratch.failed;
	buffer_free(&json.scratch);
}
