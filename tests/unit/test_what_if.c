#include <math.h>

#include "base/text.h"
#include "options/what_if.h"
#include "support/unit.h"

static int parse(struct what_if *what_if, const char *text, struct error *err)
{
	struct buffer copy = { 0 };
	int ret;

	assert_int_equal(text_normalize(&copy, text, strlen(text)), 0);
	ret = what_if_parse(what_if, copy.data, err);
	buffer_free(&copy);
	return ret;
}

static void all_spellings_read_alike(void **state)
{
	static const char *const texts[] = {
		"[growth]\ndata = 50%\nprocesses = 2x\n[tier CXL]\nlatency = 250ns\nprice = 2.5\n"
		"[candidate Two tiers]\nDRAM = 64GiB\nCXL = 1.5TiB",
		"Plans for next year\n=====\n\n[ Growth ]\nData: 1,5 x\nPROCESSES=+100 %\n; a comment\n"
		"[Tier \"CXL\"]\nprice = $2,50/GiB # quoted\nlatency = '0.25 us'\n"
		"[candidate:  Two\ttiers ]\ncxl = 1536g\nSystem RAM = 64 GB",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct what_if what_if;
		struct error err = { 0 };

		assert_int_equal(parse(&what_if, texts[i], &err), 0);
		assert_true(what_if.data_growth == 1.5 && what_if.process_growth == 2);
		assert_int_equal(what_if.tier_count, 2);
		assert_true(isnan(what_if.tiers[WHAT_IF_DRAM].price));
		assert_string_equal(what_if.tiers[1].name, "CXL");
		assert_int_equal(what_if.tiers[1].latency.ns, 250);
		assert_true(what_if.tiers[1].price == 2.5);
		assert_int_equal(what_if.candidate_count, 1);
		assert_string_equal(what_if.candidates[0].name, "Two tiers");
		assert_int_equal(what_if.candidates[0].bytes[WHAT_IF_DRAM], 64 * GIB);
		assert_int_equal(what_if.candidates[0].bytes[1], 1536 * GIB);
	}
}

static void comments_hold_any_bytes_and_names_hold_comment_marks(void **state)
{
	struct what_if what_if;
	struct error err = { 0 };

	assert_int_equal(
		parse(&what_if,
		      "[tier CXL]\n[candidate Option #1 ; cheap] # [not] this\nDRAM = 4GiB\n# before \x85 CXL = 1GiB\n",
		      &err),
		0);
	assert_string_equal(what_if.candidates[0].name, "Option #1 ; cheap");
	assert_int_equal(what_if.candidates[0].bytes[WHAT_IF_DRAM], 4 * GIB);
	assert_int_equal(what_if.candidates[0].bytes[1], 0);
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "", "no candidate, growth" },
		{ "DRAM = 64G", "line 1, 'DRAM = 64G': put a heading" },
		{ "[growth]\ndata = 1.5", "line 2, 'data = 1.5': write growth as" },
		{ "[growth]\ndata = -100%", "write growth as" },
		{ "[growth]\nusers = 2x", "takes 'data' and 'processes'" },
		{ "[growth]\ndata = 2x\ndata = 3x", "line 3, 'data = 3x': it is set twice" },
		{ "[growth]\ndata 2x", "write NAME = VALUE" },
		{ "[growth", "a heading is one of" },
		{ "[tier]", "a heading is one of" },
		{ "[tier CXL]\nlatency = 250", "with its unit" },
		{ "[tier CXL]\nlatency = 2 5x", "nor a factor" },
		{ "[tier CXL]\nprice = 1,234", "not the price of a GiB" },
		{ "[tier CXL]\nprice = $4\n[tier DRAM]\nprice = 8 EUR", "is not in $" },
		{ "[tier CXL]\nlatency = 1x", "must be slower than DRAM" },
		{ "[tier DDR5]\nlatency = 2x", "DRAM's latency as a time" },
		{ "[tier DRAM]\nlatency = 300ns\n[tier CXL]\nlatency = 250ns", "must be slower" },
		{ "[service db]", "'db' needs a line like" },
		{ "[tier CXL]\n[tier cxl]", "described twice" },
		{ "[tier a]\n[tier b]\n[tier c]\n[tier d]\n[tier e]\n[tier f]",
		  "more than 6 tiers" },
		{ "[candidate a]\nDRAM = 64", "a size with its unit" },
		{ "[candidate a]\nCLX = 64G", "put a [tier CLX]" },
		{ "[candidate a]\n[candidate A]", "two candidates" },
		{ "[tier CXL]\n[candidate a]\nCXL = 64G", "'a' needs a line like" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct what_if what_if;
		struct error err = { 0 };

		assert_int_not_equal(parse(&what_if, cases[i][0], &err), 0);
		if (!strstr(err.message, cases[i][1]))
			fail_msg("'%s' lacks '%s'", err.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_spellings_read_alike),
		cmocka_unit_test(comments_hold_any_bytes_and_names_hold_comment_marks),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
