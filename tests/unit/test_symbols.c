/* The text files that name code and mappings. */
#include <sys/mman.h>

#include "machine/proc/maps.h"
#include "machine/symbols/demangler.h"
#include "machine/symbols/symbol_table.h"
#include "support/unit.h"

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol ? symbol_name(table, symbol) : "";
}

static void a_perf_map_names_only_what_it_is_sure_of(void **state)
{
	char text[] = "0x3000 0x10 java.lang.String::hashCode ()I\n"
		      "1000 10 first\n1008 10 second\n"
		      "2000 10 again\n2000 20 again\n"
		      "4000 0 empty\nnot a line\n5000 10\n";
	struct symbol_table table = { 0 };

	assert_int_equal(symbol_table_parse_perf_map(&table, text), 0);
	assert_string_equal(name_at(&table, 0x300f), "java.lang.String::hashCode ()I");
	assert_string_equal(name_at(&table, 0x3010), "");
	assert_string_equal(name_at(&table, 0x1008), "");
	assert_string_equal(name_at(&table, 0x201f), "again");
	assert_string_equal(name_at(&table, 0xfff), "");
	assert_int_equal(table.symbols.count, 2);
	symbol_table_free(&table);
}

static void a_line_of_maps_is_taken_apart(void **state)
{
	struct proc_map map;

	assert_true(proc_map_parse(&map, "7f00-8f00 r-xs 00002000 fe:1a 42    /a b (deleted)"));
	assert_int_equal(map.end, 0x8f00);
	assert_int_equal(map.offset, 0x2000);
	assert_int_equal(map.minor, 0x1a);
	assert_int_equal(map.inode, 42);
	assert_int_equal(map.protection, PROT_READ | PROT_EXEC);
	assert_true(map.is_shared);
	assert_string_equal(map.name, "/a b (deleted)");
	assert_true(proc_map_parse(&map, "1000-2000 rw-p 00000000 00:00 0"));
	assert_string_equal(map.name, "");
	assert_false(proc_map_parse(&map, "Anonymous:  4 kB"));
	assert_false(proc_map_parse(&map, "1000-2000 rw-p"));
}

static void cpp_and_rust_names_are_readable(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN5cache4findEPKci", "cache::find(char const*, int)" },
		{ "_ZN5cache4find17h0123456789abcdefE", "cache::find" },
		{ "_RNvCs1234_5cache4find", "cache::find" },
		{ "_Znonsense", "_Znonsense" },
		{ "i", "i" },
	};
	struct names names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(demangle_name(&names, cases[i][0]), cases[i][1]);
	names_free(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_perf_map_names_only_what_it_is_sure_of),
		cmocka_unit_test(cpp_and_rust_names_are_readable),
		cmocka_unit_test(a_line_of_maps_is_taken_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
