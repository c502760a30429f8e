#include "output/doc.h"

#define SCHEMA_VERSION 1

static const char *keep(struct doc *doc, const char *string)
{
	const char *kept = string ? names_add(&doc->strings, string) : NULL;

	doc->failed |= string && !kept;
	return kept;
}

static struct value keep_value(struct doc *doc, struct value value)
{
	if (value.kind == VALUE_TEXT || value.kind == VALUE_NULL)
		value.text = keep(doc, value.text);
	return value;
}

static struct doc_node *add_node(struct doc_node *parent, enum doc_kind kind, const char *key,
				 const char *title, struct value value)
{
	struct doc_node *node;

	if (!parent)
		return NULL;
	node = malloc(sizeof(*node));
	if (!node) {
		parent->doc->failed = true;
		return NULL;
	}
	*node = (struct doc_node){
		.doc = parent->doc,
		.kind = kind,
		.key = keep(parent->doc, key),
		.title = keep(parent->doc, title),
		.value = keep_value(parent->doc, value),
		.parent = parent,
		.made_before = parent->doc->newest,
	};
	parent->doc->newest = node;
	*(parent->last ? &parent->last->next : &parent->first) = node;
	parent->last = node;
	return node;
}

struct doc_node *doc_init(struct doc *doc, const char *title, const char *csv_table)
{
	*doc = (struct doc){ .root = { .doc = doc, .kind = DOC_SECTION }, .csv_table = csv_table };
	doc->root.title = keep(doc, title);
	doc_field(&doc->root, "schema", NULL, value_count(SCHEMA_VERSION));
	return &doc->root;
}

void doc_free(struct doc *doc)
{
	while (doc->newest) {
		struct doc_node *node = doc->newest;

		doc->newest = node->made_before;
		vec_free(&node->columns);
		vec_free(&node->cells);
		vec_free(&node->depths);
		vec_free(&node->legend);
		free(node);
	}
	vec_foreach(array, &doc->scratch)
		free(*array);
	vec_free(&doc->scratch);
	notes_free(&doc->notes);
	names_free(&doc->strings);
}

struct doc_node *doc_section(struct doc_node *parent, const char *key, const char *title)
{
	return add_node(parent, DOC_SECTION, key, title, value_null());
}

struct doc_node *doc_list(struct doc_node *parent, const char *key)
{
	return add_node(parent, DOC_LIST, key, "", value_null());
}

void doc_field(struct doc_node *parent, const char *key, const char *title, struct value value)
{
	add_node(parent, DOC_FIELD, key, title, value);
}

void doc_csv_field(struct doc_node *parent, const char *key, const char *title, struct value value)
{
	struct doc_node *field = add_node(parent, DOC_FIELD, key, title, value);

	if (field)
		field->in_csv = true;
}

void *doc_alloc(struct doc_node *node, size_t count, size_t size)
{
	void **array = node ? vec_push(&node->doc->scratch) : NULL;

	if (array)
		*array = calloc(count + 1, size);
	if (node)
		node->doc->failed |= !array || !*array;
	return array ? *array : NULL;
}

const char *doc_take_text(struct doc_node *node, struct buffer *text)
{
	const char *kept = node ? keep(node->doc, buffer_string(text)) : NULL;

	if (node)
		node->doc->failed |= text->failed;
	buffer_free(text);
	return kept ? kept : "";
}

PRINTF_LIKE(2, 0)
static const char *keep_formatted(struct doc_node *node, const char *format, va_list args)
{
	struct buffer text = { 0 };

	buffer_vprintf(&text, format, args);
	return doc_take_text(node, &text);
}

const char *doc_format(struct doc_node *node, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = keep_formatted(node, format, args);
	va_end(args);
	return text;
}

void doc_paragraph(struct doc_node *parent, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_node(parent, DOC_PARAGRAPH, NULL, "", value_text(keep_formatted(parent, format, args)));
	va_end(args);
}

struct doc_node *doc_verbose(struct doc_node *node)
{
	if (node)
		node->is_verbose = true;
	return node;
}

struct doc_node *doc_verbose_if(struct doc_node *parent, bool is_verbose)
{
	struct doc_node *section = doc_section(parent, NULL, "");

	return is_verbose ? doc_verbose(section) : section;
}

void doc_brief_rows(struct doc_node *table, size_t rows)
{
	if (table)
		table->brief_rows = rows;
}

void doc_headline(struct doc_node *parent, const char *label, const char *figure,
		  const char *remark)
{
	struct doc_node *card = add_node(parent, DOC_HEADLINE, NULL, label, value_text(figure));

	if (card)
		card->remark = keep(card->doc, remark);
}

void doc_figure(struct doc_node *parent, const char *title, struct buffer *markup)
{
	add_node(parent, DOC_FIGURE, NULL, title, value_text(doc_take_text(parent, markup)));
}

void doc_line_chart(struct doc_node *parent, const char *title, const struct line_chart *chart)
{
	struct buffer markup = { 0 };

	chart_lines(&markup, chart);
	doc_figure(parent, title, &markup);
}

struct doc_node *doc_table_of(struct doc_node *parent, const char *key, const char *title,
			      const struct doc_column *columns, size_t count)
{
	struct doc_node *table = add_node(parent, DOC_TABLE, key, title, value_null());

	doc_add_columns(table, columns, count);
	return table;
}

void doc_add_columns(struct doc_node *table, const struct doc_column *columns, size_t count)
{
	for (size_t i = 0; table && i < count; i++) {
		struct doc_column column = { keep(table->doc, columns[i].key),
					     keep(table->doc, columns[i].title), columns[i].flags };

		if (vec_append(&table->columns, column))
			table->doc->failed = true;
	}
}

void doc_cells(struct doc_node *table, const struct value *values, size_t count)
{
	for (size_t i = 0; table && i < count; i++)
		if (vec_append(&table->cells, keep_value(table->doc, values[i])))
			table->doc->failed = true;
}

void doc_not_in_json(struct doc_node *table)
{
	if (table)
		table->is_not_in_json = true;
}

void doc_indent(struct doc_node *table, unsigned int depth)
{
	size_t rows = table ? doc_rows(table) : 0;

	if (!rows)
		return;
	if (vec_extend(&table->depths, rows))
		table->doc->failed = true;
	else
		table->depths.items[rows - 1] = depth;
}

void doc_legend(struct doc_node *table, const char *name, unsigned int colour)
{
	if (table && table->legend.count < VALUE_SPLIT_PARTS &&
	    vec_append(&table->legend, (struct chart_part){ keep(table->doc, name), colour }))
		table->doc->failed = true;
}

size_t doc_rows(const struct doc_node *table)
{
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

struct value doc_cell(const struct doc_node *table, size_t row, size_t column)
{
	return table->cells.items[row * table->columns.count + column];
}

unsigned int doc_depth(const struct doc_node *table, size_t row)
{
	return row < table->depths.count ? table->depths.items[row] : 0;
}

/* A column's cells are of one kind, or null. */
static struct value first_known_cell(const struct doc_node *table, size_t column)
{
	for (size_t row = 0; row < doc_rows(table); row++)
		if (doc_cell(table, row, column).kind != VALUE_NULL)
			return doc_cell(table, row, column);
	return value_null();
}

bool doc_column_is_shown(const struct doc_node *table, size_t column)
{
	const struct doc_column *spec = &table->columns.items[column];

	return spec->title && (!(spec->flags & DOC_OPTIONAL) ||
			       first_known_cell(table, column).kind != VALUE_NULL);
}

bool doc_column_is_numeric(const struct doc_node *table, size_t column)
{
	struct value first = first_known_cell(table, column);

	return value_is_number(first) || (first.kind == VALUE_NULL && column > 0);
}
