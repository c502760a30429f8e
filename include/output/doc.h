/*
 * A result as a document: the one model from which text, JSON, CSV and HTML are all drawn.
 *
 * Most parts have a @key, under which programs get them, and a @title, under which people do.
 * Leave the key NULL for what is only for people, and the title NULL for what is only for
 * programs. A title of "" shows a part with no heading.
 *
 * Strings are copied. Every function accepts a NULL parent, and running out of memory is
 * reported once, when the document is rendered; so building one needs no checks.
 */
#pragma once

#include "base/names.h"
#include "base/notes.h"
#include "output/chart.h"
#include "output/value.h"

enum doc_kind {
	DOC_SECTION,   /* a JSON object */
	DOC_LIST,      /* a JSON array of sections */
	DOC_FIELD,     /* one value */
	DOC_TABLE,     /* a JSON array of objects */
	DOC_PARAGRAPH, /* prose, for people */
	DOC_FIGURE,    /* markup, for HTML */
	DOC_HEADLINE,  /* a figure on a card, for HTML */
};

enum doc_column_flags {
	DOC_SHRINKS = 1 << 0,  /* names that may be cut to fit a terminal */
	DOC_OPTIONAL = 1 << 1, /* people do not see it when it holds only nulls */
	DOC_SPARE = 1 << 2,    /* dropped, last first, from a narrow terminal; hidden on a phone */
	DOC_CSV_LAST =
		1 << 3, /* added after the first release, so CSV has it at the end of a row */
};

struct doc_column {
	const char *key;
	const char *title;
	unsigned int flags;
};

struct doc_node {
	struct doc *doc;
	enum doc_kind kind;
	const char *key;
	const char *title;
	struct doc_node *parent, *first, *last, *next;
	struct doc_node *made_before; /* all nodes are chained, for freeing */
	struct value value;	      /* of a field, paragraph, figure or headline */
	const char *remark;	      /* under a headline */
	bool in_csv;		      /* a field that CSV repeats in each row below it */
	bool is_verbose;	      /* text shows it only under --verbose */
	bool is_not_in_json;
	size_t brief_rows; /* that text shows without --verbose; 0 for all */
	VEC(struct doc_column) columns;
	VEC(struct value) cells;
	VEC(unsigned int) depths;      /* for each row; people see it indented */
	VEC(struct chart_part) legend; /* the parts of the table's splits */
};

struct doc {
	struct doc_node root;
	struct doc_node *newest;
	struct notes notes;    /* go with the result in every format */
	const char *csv_table; /* the key of the tables that CSV holds */
	struct names strings;
	VEC(void *) scratch;
	bool is_spaced; /* text sets every paragraph and table apart by a blank line */
	bool failed;
};

#define doc_foreach(child, node)                                                                   \
	for (const struct doc_node *child = (node)->first; child; child = child->next)

/* Returns the root, which holds "schema". @title heads an HTML page. @doc must not move. */
struct doc_node *doc_init(struct doc *doc, const char *title, const char *csv_table);
void doc_free(struct doc *doc);

/* In a list the key is ignored. Elsewhere, a section with no key lends JSON its members. */
struct doc_node *doc_section(struct doc_node *parent, const char *key, const char *title);
struct doc_node *doc_list(struct doc_node *parent, const char *key);

void doc_field(struct doc_node *parent, const char *key, const char *title, struct value value);
/* A field that is also a column of every CSV row in @parent, after the table's own. */
void doc_csv_field(struct doc_node *parent, const char *key, const char *title, struct value value);

void doc_paragraph(struct doc_node *parent, const char *format, ...) PRINTF_LIKE(2, 3);

/* A card for a page's first screen, in a row with those next to it. @remark may be NULL. */
void doc_headline(struct doc_node *parent, const char *label, const char *figure,
		  const char *remark);

/* @markup goes into the page as it is, and is freed. The caller has escaped the names in it. */
void doc_figure(struct doc_node *parent, const char *title, struct buffer *markup);
void doc_line_chart(struct doc_node *parent, const char *title, const struct line_chart *chart);

/* People do not see a table with no rows. */
struct doc_node *doc_table_of(struct doc_node *parent, const char *key, const char *title,
			      const struct doc_column *columns, size_t count);
#define doc_table(parent, key, title, columns)                                                     \
	doc_table_of(parent, key, title, columns, ARRAY_SIZE(columns))
/* These add to a table that has no cells yet. */
void doc_add_columns(struct doc_node *table, const struct doc_column *columns, size_t count);
#define doc_columns(table, ...)                                                                    \
	doc_add_columns(table, (const struct doc_column[]){ __VA_ARGS__ },                         \
			sizeof((const struct doc_column[]){ __VA_ARGS__ }) /                       \
				sizeof(struct doc_column))
/* Cells fill the rows from left to right. */
void doc_cells(struct doc_node *table, const struct value *values, size_t count);
#define doc_row(table, ...)                                                                        \
	doc_cells(table, (const struct value[]){ __VA_ARGS__ },                                    \
		  sizeof((const struct value[]){ __VA_ARGS__ }) / sizeof(struct value))
/* For a flat table of what JSON has as a list of sections, under the same key. */
void doc_not_in_json(struct doc_node *table);
/* Indents the last whole row. */
void doc_indent(struct doc_node *table, unsigned int depth);
/* Names the next part of the splits in this table. */
void doc_legend(struct doc_node *table, const char *name, unsigned int colour);

/*
 * A default text result fits one screen, and --verbose has the rest. JSON, CSV and HTML always
 * have everything, but HTML folds each verbose part under its title, if it has one.
 */
/* Marks a section, a list or a table, and returns it. */
struct doc_node *doc_verbose(struct doc_node *node);
/* Adds a section with no key and no heading, and marks it if @is_verbose. */
struct doc_node *doc_verbose_if(struct doc_node *parent, bool is_verbose);
#define doc_verbose_paragraph(parent, ...) doc_paragraph(doc_verbose_if(parent, true), __VA_ARGS__)
/* Shows the first @rows of a table, and says how many more there are. */
void doc_brief_rows(struct doc_node *table, size_t rows);

/* Text that lasts as long as the document, for a title or a value; "" if out of memory. */
const char *doc_format(struct doc_node *node, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same for the string in @text, which it frees. */
const char *doc_take_text(struct doc_node *node, struct buffer *text);

/* A zeroed array that lasts as long as the document; NULL if out of memory. */
void *doc_alloc(struct doc_node *node, size_t count, size_t size);

/* For renderers. */
size_t doc_rows(const struct doc_node *table);
struct value doc_cell(const struct doc_node *table, size_t row, size_t column);
unsigned int doc_depth(const struct doc_node *table, size_t row);
bool doc_column_is_shown(const struct doc_node *table, size_t column);
bool doc_column_is_numeric(const struct doc_node *table, size_t column);
