#include "output/render.h"

#include <stdio.h>

#include "base/text.h"

struct csv_writer {
	struct buffer *out;
	const char *wanted;
	const struct doc_node *header; /* the table whose columns head the output */
	struct buffer choices;	       /* of tables, for the error message */
	bool in_any_section;
	bool mixed;
	bool row_begun;
};

void render_csv_text(struct buffer *out, const char *text, const char *separator)
{
	struct buffer safe = { 0 };
	bool quoted;

	/* A spreadsheet would run this as a formula. */
	if (strspn(text + strspn(text, " "), "=+-@"))
		buffer_add_char(&safe, '\'');
	text_escape(&safe, text);
	text = buffer_string(&safe);
	quoted = strchr(text, '"') || (separator ? strstr(text, separator) : strpbrk(text, ",;"));
	if (quoted)
		buffer_add_char(out, '"');
	for (; *text; text++) {
		if (*text == '"')
			buffer_add_char(out, '"');
		buffer_add_char(out, *text);
	}
	if (quoted)
		buffer_add_char(out, '"');
	out->failed |= safe.failed;
	buffer_free(&safe);
}

static void write_cell(struct csv_writer *csv, struct value value)
{
	if (csv->row_begun)
		buffer_add_char(csv->out, ',');
	csv->row_begun = true;
	if (value.kind == VALUE_TEXT)
		render_csv_text(csv->out, value.text, NULL);
	else
		value_format_exact(value, csv->out);
}

#define HEADER_ROW SIZE_MAX

static void write_columns(struct csv_writer *csv, const struct doc_node *table, size_t row,
			  bool last_ones)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct doc_column *column = &table->columns.items[i];

		if (column->key && !!(column->flags & DOC_CSV_LAST) == last_ones)
			write_cell(csv, row == HEADER_ROW ? value_text(column->key)
							  : doc_cell(table, row, i));
	}
}

static void write_row(struct csv_writer *csv, const struct doc_node *table, size_t row)
{
	write_columns(csv, table, row, false);
	for (const struct doc_node *above = table->parent; above; above = above->parent)
		doc_foreach(field, above)
			if (field->in_csv)
				write_cell(csv, row == HEADER_ROW ? value_text(field->key)
								  : field->value);
	write_columns(csv, table, row, true);
	buffer_add_char(csv->out, '\n');
	csv->row_begun = false;
}

/* Keys come from one pool, so equal ones have one address. */
static bool same_columns(const struct doc_node *a, const struct doc_node *b)
{
	if (a->columns.count != b->columns.count)
		return false;
	for (size_t i = 0; i < a->columns.count; i++)
		if (a->columns.items[i].key != b->columns.items[i].key)
			return false;
	return true;
}

static void visit_table(struct csv_writer *csv, const struct doc_node *table)
{
	const char *section = table->parent->key;
	char name[128], choice[132];

	snprintf(name, sizeof(name), "%s%s%s", section ? section : "", section ? "." : "",
		 table->key);
	snprintf(choice, sizeof(choice), " %s,", name);
	if (!strstr(buffer_string(&csv->choices), choice))
		buffer_add_string(&csv->choices, choice);
	if (!string_equal(csv->wanted, csv->in_any_section ? table->key : name))
		return;
	if (!csv->header) {
		csv->header = table;
		write_row(csv, table, HEADER_ROW);
	}
	csv->mixed |= !same_columns(csv->header, table);
	for (size_t row = 0; row < doc_rows(table); row++)
		write_row(csv, table, row);
}

static void visit(struct csv_writer *csv, const struct doc_node *node)
{
	if (node->kind == DOC_TABLE && node->key)
		visit_table(csv, node);
	doc_foreach(child, node)
		visit(csv, child);
}

int render_csv(const struct doc *doc, const char *table, struct buffer *out, struct error *err)
{
	struct csv_writer csv = { .out = out, .wanted = table };
	int ret = 0;

	visit(&csv, &doc->root);
	csv.in_any_section = !csv.header;
	if (csv.in_any_section)
		visit(&csv, &doc->root);
	if (csv.choices.failed) {
		ret = -ENOMEM;
	} else if (!csv.header || csv.mixed) {
		buffer_truncate(&csv.choices, csv.choices.size - 1);
		ret = error_usage(err, NO_SUCH_TABLE "%s", table, text_trim(csv.choices.data));
	}
	buffer_free(&csv.choices);
	return ret;
}
