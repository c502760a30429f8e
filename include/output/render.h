/* Draws a document in one format. Renderers append to a buffer; the caller writes it out whole. */
#pragma once

#include "base/error.h"
#include "output/doc.h"

struct terminal {
	size_t width; /* columns to fit tables into; 0 when nothing may be cut */
	bool colour;
	bool unicode;
	bool verbose; /* also notes, and the parts that doc_verbose() has marked */
};

/* Warnings stand above the result, and notes below it. */
void render_text(const struct doc *doc, const struct terminal *terminal, struct buffer *out);
void render_text_table(const struct doc_node *table, const struct terminal *terminal,
		       struct buffer *out);

void render_json(const struct doc *doc, struct buffer *out);

/*
 * The rows of every table with the key @table under one header. "section.key" picks among tables
 * of one key. Fails if the document has no such table.
 */
int render_csv(const struct doc *doc, const char *table, struct buffer *out, struct error *err);

/*
 * Appends @text as one field that stays text in a spreadsheet. It is quoted if it holds @separator
 * or, where that is NULL, a comma or a semicolon.
 */
void render_csv_text(struct buffer *out, const char *text, const char *separator);

#define NO_SUCH_TABLE "'%s' does not name one table of this result; --table takes: "

/* One page that needs no other file. */
void render_html(const struct doc *doc, struct buffer *out);
