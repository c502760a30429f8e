/* Prints a page whose labels, cards and tables are as hard to fit as a view could make them. */
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "output/render.h"

#define LONG_NAME "/system.slice/docker-0123456789abcdef0123456789abcdef0123456789abcdef.scope"

static void add_chart(struct doc_node *parent, const char *title, struct chart_axis x)
{
	const struct chart_point points[] = { { MIB, 9e6, 8e6, 1e7 }, { GIB, 0, 0, 1e6 } };
	const struct chart_line line = { LONG_NAME, points, 2, 0, "Likely range" };
	const struct chart_mark marks[] = {
		{ 512 * MIB, 4e6, "Install 512 MiB: 4.4% slower" },
		{ GIB, NAN, LONG_NAME },
		{ GIB, NAN, "Held" },
	};
	struct buffer markup = { 0 };

	chart_lines(
		&markup,
		&(struct line_chart){
			title, x, { LONG_NAME, CHART_COUNT }, &line, 1, marks, ARRAY_SIZE(marks) });
	doc_figure(parent, title, &markup);
	buffer_free(&markup);
}

static void add_table(struct doc_node *parent, const char *title, size_t sizes, size_t rows)
{
	struct doc_node *table = doc_table_of(parent, NULL, title, NULL, 0);

	doc_columns(table, { NULL, "Service", DOC_SHRINKS });
	doc_columns(table, { NULL, "Aside", DOC_SPARE });
	for (size_t i = 0; i < sizes; i++)
		doc_columns(table, { NULL, doc_format(table, "Size %zu", i) });
	for (size_t row = 0; row < rows; row++) {
		doc_row(table, value_text(row ? "db" : LONG_NAME), value_text("spare words"));
		for (size_t i = 0; i < sizes; i++)
			doc_row(table, value_bytes((100 + 20 * row + i) * MIB));
	}
}

int main(void)
{
	struct buffer page = { 0 };
	struct doc doc;
	struct doc_node *root = doc_init(&doc, "Plan for " LONG_NAME, NULL), *details;

	doc_headline(root, "Install", "64 GiB", "4 x 16 GiB of DRAM");
	doc_headline(root, "Saves", "$1,234,567.00", LONG_NAME);
	doc_headline(root, "Slower by", "4.4%", "between 0% and 13%");
	doc_headline(root, "How sure", "Lower bound", NULL);
	doc_paragraph(root, "The decision.");
	add_chart(root, "Sizes", (struct chart_axis){ "DRAM", CHART_BYTES });
	add_chart(root, "Powers", (struct chart_axis){ "DRAM", CHART_BYTES, true });
	add_table(root, "Few columns", 2, 2);
	details = doc_verbose(doc_section(root, NULL, ""));
	add_table(details, "Many columns", 16, 30);
	doc_paragraph(doc_section(details, NULL, "Method"), "The small print.");
	notes_add(&doc.notes, NOTE_WARNING, "thin", "The warning.");
	render_html(&doc, &page);
	fputs(buffer_string(&page), stdout);
	buffer_free(&page);
	doc_free(&doc);
	return 0;
}
