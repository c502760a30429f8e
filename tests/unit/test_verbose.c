/* What text shows by default, and what it keeps for --verbose. */
#include "support/unit.h"

#include "output/render.h"

static void write_document(struct doc *doc)
{
	static const struct doc_column column = { "name", "Name" };
	struct doc_node *root = doc_init(doc, "Title", "rows");
	struct doc_node *table = doc_table_of(root, "rows", "Rows", &column, 1);

	for (int i = 0; i < 5; i++)
		doc_row(table, value_text(doc_format(table, "row%d", i)));
	doc_brief_rows(table, 2);
	doc_field(doc_verbose(doc_section(root, "more", "More")), "key", "Key",
		  value_text("detail"));
	doc_verbose_paragraph(root, "An aside.");
	notes_add(&doc->notes, NOTE_INFO, "method", "Always true.");
	notes_add(&doc->notes, NOTE_WARNING, "trouble", "May mislead.");
}

static void verbose_parts_are_left_out_only_of_default_text(void **state)
{
	static const char *const hidden[] = { "row2", "row4", "detail", "Always true." };
	struct buffer brief = { 0 }, verbose = { 0 }, json = { 0 }, html = { 0 };
	struct doc doc;

	write_document(&doc);
	render_text(&doc, &(struct terminal){ 0 }, &brief);
	render_text(&doc, &(struct terminal){ .verbose = true }, &verbose);
	render_json(&doc, &json);
	render_html(&doc, &html);
	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++) {
		assert_null(strstr(brief.data, hidden[i]));
		assert_non_null(strstr(verbose.data, hidden[i]));
		assert_non_null(strstr(json.data, hidden[i]));
		assert_non_null(strstr(html.data, hidden[i]));
	}
	assert_true(!strstr(brief.data, "An aside.") && strstr(verbose.data, "An aside."));
	assert_true(string_starts(brief.data, "Warning: May mislead."));
	assert_true(strstr(brief.data, "row1") && strstr(brief.data, "3 more"));
	assert_true(strstr(verbose.data, "Always true.") > strstr(verbose.data, "An aside."));
	buffer_free(&brief);
	buffer_free(&verbose);
	buffer_free(&json);
	buffer_free(&html);
	doc_free(&doc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(verbose_parts_are_left_out_only_of_default_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
