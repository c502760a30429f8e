/* Scales, and markup for awkward data. tests/cli/html.bats looks at whole pages. */
#include "support/unit.h"

#include <float.h>

#include "output/markup.h"
#include "output/plot.h"
#include "output/render.h"
#include "support/synth.h"

#define HOSTILE "<b a='1'>\"&\n\xff"
#define HOSTILE_ESCAPED "&#60;b a=&#39;1&#39;&#62;&#34;&#38;\\x0a\\xff"

static void assert_ticks(struct scale x, const char *const *ticks)
{
	struct buffer out = { 0 };
	const char *at;

	plot_end(&out, &x, NULL);
	for (at = out.data; *ticks; ticks++) {
		at = strchr(strstr(at, "<span"), '>') + 1;
		if (!string_starts(at, *ticks) || at[strlen(*ticks)] != '<')
			fail_msg("wanted the tick '%s' at: %.30s", *ticks, at);
	}
	assert_null(strstr(at, "<span"));
	buffer_free(&out);
}

#define TICKS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void ticks_are_round_and_have_units(void **state)
{
	const struct chart_axis bytes = { "", CHART_BYTES }, sizes = { "", CHART_BYTES, true };

	assert_ticks(scale_around(bytes, -0.4 * GIB, 2.1 * GIB),
		     TICKS("-512 MiB", "0", "512 MiB", "1 GiB", "1.5 GiB", "2 GiB", "2.5 GiB"));
	assert_ticks(scale_around(sizes, 300 * KIB, 3 * MIB),
		     TICKS("256 KiB", "512 KiB", "1 MiB", "2 MiB", "4 MiB"));
	assert_ticks(scale_of_time("", 0.1e9, 2.2e9), TICKS("0.5 s", "1 s", "1.5 s", "2 s"));
	assert_ticks(scale_of_time("", 0, 9 * 3600e9), TICKS("0", "2 h", "4 h", "6 h", "8 h"));
	assert_ticks(scale_around((struct chart_axis){ "", CHART_SHARE }, 0.2, 0.3),
		     TICKS("0%", "25%", "50%", "75%", "100%"));
}

static void values_are_placed_in_proportion(void **state)
{
	struct scale sizes = scale_around((struct chart_axis){ "", CHART_BYTES, true }, KIB, GIB);

	assert_float_equal(scale_place(&sizes, MIB), 50, 1e-4);
	assert_float_equal(scale_place(&sizes, 1e30), 100, 1e-4);
	assert_false(scale_can_show(&sizes, 0));
}

static double awkward(uint64_t *seed)
{
	static const double values[] = { 0,	 1,	  -1,	    0.5,       4096, 1e-300,
					 0x1p64, DBL_MAX, INFINITY, -INFINITY, NAN };

	return values[synth_random(seed) % ARRAY_SIZE(values)];
}

static void draw_all(struct buffer *out, uint64_t *seed)
{
	const struct chart_part parts[] = { { HOSTILE, 0 }, { HOSTILE, 99 } };
	struct chart_axis x = { HOSTILE, synth_random(seed) % 4 },
			  y = { HOSTILE, synth_random(seed) % 4 };
	struct chart_mark mark = { awkward(seed), awkward(seed), HOSTILE };
	struct chart_point points[3];
	struct chart_line line = { HOSTILE, points, synth_random(seed) % 4, 1, HOSTILE };
	double values[4];
	struct chart_bar bar = { HOSTILE, HOSTILE, values };
	struct heat_band band = { HOSTILE, HOSTILE, .rows = 2, .shares = values };

	x.logarithmic = x.unit == CHART_BYTES && synth_random(seed) % 2;
	for (size_t i = 0; i < ARRAY_SIZE(points); i++)
		points[i] = (struct chart_point){ awkward(seed), awkward(seed), awkward(seed),
						  awkward(seed) };
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = fmin(awkward(seed), 0x1p64);
	chart_lines(out, &(struct line_chart){ HOSTILE, x, y, &line, 1, &mark, 1 });
	chart_stack(out, &(struct stack_chart){ HOSTILE, HOSTILE, HOSTILE, awkward(seed),
						awkward(seed), 2, parts, 2, values });
	chart_bars(out, &(struct bar_chart){ HOSTILE, parts, 2, &bar, 1, awkward(seed) });
	chart_heat(out, &(struct heat_chart){ HOSTILE, HOSTILE, HOSTILE, awkward(seed),
					      awkward(seed), 2, &band, 1 });
}

static void any_numbers_and_names_give_small_clean_markup(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		struct buffer out = { 0 };

		draw_all(&out, &seed);
		assert_in_range(out.size, 1000, 20000);
		assert_null(strstr(out.data, "nan"));
		assert_null(strstr(out.data, "inf"));
		assert_null(strstr(out.data, "<b "));
		assert_contains(out.data, HOSTILE_ESCAPED);
		buffer_free(&out);
	}
}

static void a_page_escapes_every_part_and_hides_what_is_for_programs(void **state)
{
	const struct doc_column columns[] = { { "name", HOSTILE }, { "secret" }, { NULL, "" } };
	struct buffer out = { 0 };
	struct doc doc;
	struct doc_node *section = doc_section(doc_init(&doc, HOSTILE, NULL), NULL, HOSTILE);
	struct doc_node *table = doc_table(section, NULL, HOSTILE, columns);

	doc_row(table, value_text(HOSTILE), value_text("secret"),
		(struct value){ .kind = VALUE_SPLIT, .split = { 0.25F } });
	doc_verbose(section);
	doc_legend(table, "CXL", 2);
	doc_legend(table, HOSTILE, 4);
	doc_field(section, NULL, HOSTILE, value_missing(HOSTILE));
	doc_field(section, "secret", NULL, value_text("secret"));
	doc_paragraph(section, HOSTILE);
	notes_add(&doc.notes, NOTE_WARNING, "hostile", HOSTILE);
	render_html(&doc, &out);
	assert_null(strstr(out.data, "<b "));
	assert_null(strstr(out.data, "secret"));
	assert_contains(out.data, "<span class=\"c2\" style=\"width:25.00%\" title=\"CXL\">");
	assert_contains(out.data, "<b>Warning:</b> " HOSTILE_ESCAPED);
	buffer_free(&out);
	doc_free(&doc);
}

static void headlines_form_a_row_in_html_alone(void **state)
{
	struct buffer page = { 0 }, others = { 0 };
	struct doc doc;
	struct doc_node *root = doc_init(&doc, "", NULL);

	doc_headline(root, "Install", "64 GiB", HOSTILE);
	doc_headline(root, "Slower", "4%", NULL);
	render_html(&doc, &page);
	assert_contains(
		page.data,
		"<li><span>Install</span> <b><span class=\"quantity\">64 GiB</span></b> <small>" HOSTILE_ESCAPED
		"</small></li>\n<li><span>Slower</span>");
	render_text(&doc, &(struct terminal){ .verbose = true }, &others);
	render_json(&doc, &others);
	assert_null(strstr(others.data, "Install"));
	assert_null(strstr(others.data, "64 GiB"));
	buffer_free(&page);
	buffer_free(&others);
	doc_free(&doc);
}

static void a_number_stays_on_the_line_of_its_unit(void **state)
{
	struct buffer page = { 0 };
	struct doc doc;

	doc_paragraph(doc_init(&doc, "", NULL), "2 services, 1.5 GB/s and 581 MiB. 7");
	render_html(&doc, &page);
	assert_contains(page.data, "<p>2 services, <span class=\"quantity\">1.5 GB/s</span> and "
				   "<span class=\"quantity\">581 MiB</span>. 7</p>");
	buffer_free(&page);
	doc_free(&doc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ticks_are_round_and_have_units),
		cmocka_unit_test(values_are_placed_in_proportion),
		cmocka_unit_test(any_numbers_and_names_give_small_clean_markup),
		cmocka_unit_test(a_page_escapes_every_part_and_hides_what_is_for_programs),
		cmocka_unit_test(headlines_form_a_row_in_html_alone),
		cmocka_unit_test(a_number_stays_on_the_line_of_its_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
