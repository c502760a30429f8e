/* What is read of the kernel's symbols, memory layout and tracepoint formats. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/symbols/kallsyms.h"
#include "machine/symbols/kcore.h"
#include "recording/format/flag_names.h"
#include "recording/format/tracepoints.h"

#include <cmocka.h>

#define LINEAR UINT64_C(0xffff888000000000)
#define VMALLOC UINT64_C(0xffffc90000000000)
#define IMAGE UINT64_C(0xffffffff81000000)

static int add_text(struct kallsyms *table, const char *lines, struct error *err)
{
	struct buffer text = { 0 };

	buffer_add_string(&text, lines);
	return kallsyms_add_text(table, &text, err);
}

static void functions_are_found_by_address(void **state)
{
	struct kallsyms table = { 0 };

	assert_int_equal(add_text(&table,
				  "$ sudo cat /proc/kallsyms\n"
				  "0000000000000000 A fixed_percpu_data\n"
				  "ffffffffc0001000 t probe\t[driver]\n"
				  "> FFFFFFFF81000000  T  startup\n"
				  "ffffffff81000000 T _text\n"
				  "0xffffffff81000100 W weak\n"
				  "ffffffff81000200 T _etext\n"
				  "ffffffff81000300 D data",
				  NULL),
			 0);
	assert_int_equal(table.text_start, IMAGE);
	assert_string_equal(kallsyms_find(&table, IMAGE + 0xff)->name, "startup");
	assert_string_equal(kallsyms_find(&table, IMAGE + 0x100)->name, "weak");
	assert_string_equal(kallsyms_find(&table, 0xffffffffc0001010)->module, "driver");
	assert_null(kallsyms_find(&table, IMAGE - 1));
	assert_null(kallsyms_find(&table, IMAGE + 0x310));
	assert_null(kallsyms_find(&table, 0xffffffffc1000000));
	kallsyms_free(&table);
}

static void useless_lists_are_refused_with_their_cause(void **state)
{
	struct kallsyms table = { 0 };
	struct error err = { 0 };

	assert_int_equal(add_text(&table, "0000000000000000 T _text\n", &err), -EPERM);
	assert_int_equal(add_text(&table, "", &err), -EINVAL);
	assert_int_equal(add_text(&table, "ffffffff81000000 T a\nffffffff81000100 T\nb\n", &err),
			 -EINVAL);
	assert_non_null(strstr(err.message, "line 2"));
	assert_int_equal(table.symbols.count, 0);
	kallsyms_free(&table);
}

static void only_visible_functions_are_saved(void **state)
{
	struct buffer text = { 0 };

	buffer_add_string(&text,
			  "00000000 T hidden\n00001000 D data\n00002000 t f\n00003000 t g\t[m]\n");
	kallsyms_keep_functions(&text, false);
	assert_string_equal(text.data, "00002000 t f\n00003000 t g\t[m]\n");
	kallsyms_keep_functions(&text, true);
	assert_string_equal(text.data, "00003000 t g\t[m]\n");
	buffer_free(&text);
}

static int read_kcore(struct kcore_layout *layout, uint64_t low_ram_paddr)
{
	const Elf64_Phdr segments[] = {
		{ .p_type = PT_NOTE },
		{ PT_LOAD, 0, 0x7000, IMAGE, 0x1000000, .p_memsz = 32 * MIB },
		{ PT_LOAD, 0, 0, VMALLOC, UINT64_MAX, .p_memsz = 1024 * GIB },
		{ PT_LOAD, 0, 0, LINEAR + 0x1000, low_ram_paddr, .p_memsz = 600 * KIB },
		{ PT_LOAD, 0, 0, LINEAR + MIB, MIB, .p_memsz = GIB },
	};
	Elf64_Ehdr header = { .e_ident = ELFMAG,
			      .e_phoff = sizeof(header),
			      .e_phentsize = sizeof(*segments),
			      .e_phnum = ARRAY_SIZE(segments) };
	int fd = memfd_create("kcore", 0), ret;

	assert_int_equal(file_write(fd, &header, sizeof(header)), 0);
	assert_int_equal(file_write(fd, segments, sizeof(segments)), 0);
	ret = kcore_read_layout(layout, fd);
	close(fd);
	return ret;
}

static void the_linear_map_is_used_only_if_it_is_linear(void **state)
{
	struct kcore_layout layout;

	assert_int_equal(read_kcore(&layout, 0x1000), 0);
	assert_int_equal(kcore_translate(&layout, LINEAR + 8 * GIB), 8 * GIB);
	assert_int_equal(kcore_translate(&layout, VMALLOC), 0);
	assert_int_equal(layout.text_offset, 0x7000);
	assert_int_equal(read_kcore(&layout, 0x5000), -ENOEXEC);
	assert_int_equal(kcore_translate(&layout, LINEAR + GIB), 0);
}

static void flags_are_named_from_constant_expressions(void **state)
{
	struct buffer text = { 0 };
	struct flag_names names;

	flag_names_parse(
		&names,
		"print fmt: \"%s\", __print_flags(REC->f, \"|\", "
		"{( unsigned long)(((( gfp_t)0x7u) | 8) & ~(( gfp_t)(1UL << (1)))), \"MOST\"}, "
		"{(1UL << (___GFP_BIT)), \"SYMBOLIC\"}, {(4 / 0), \"DIVIDED\"}, "
		"{( gfp_t)0x1u, \"ONE\"}, {2, \"TWO\"}, { 0, ((void *)0) } ), {16, \"LATER\"}");
	assert_int_equal(names.count, 3);
	assert_int_equal(flag_names_mask(&names, "MOST"), 13);
	flag_names_format(&names, 31, &text);
	assert_string_equal(text.data, "MOST|TWO|0x10");
	buffer_free(&text);
}

static int parse_field(const char *line, struct tracepoint_field *field)
{
	struct buffer format = { 0 };
	uint64_t id;
	int ret;

	buffer_printf(&format, "name: x\nID: 7\nformat:\n%s\n\nprint fmt: \"%%d\", 1 / 0, [[[(\n",
		      line);
	ret = tracepoint_parse(format.data, (const char *[]){ "ptr" }, field, 1, &id);
	buffer_free(&format);
	return ret;
}

static void damaged_formats_are_refused(void **state)
{
	static const char *const damaged[] = {
		"",
		"\tfield:void * ptr;\toffset:-8;\tsize:8;",
		"\tfield:void * ptr;\toffset:99999;\tsize:8;",
		"\tfield:void * ptr;\toffset:8;\tsize:3;",
		"\tfield:void * ptr;\toffset:8;\tsize:0;",
		"\tfield:void * ptr\toffset",
	};
	struct tracepoint_field field;

	assert_int_equal(parse_field("\tfield:\"[( * ptr;\toffset:16;\tsize:8;\tsigned:0;", &field),
			 0);
	assert_int_equal(field.offset, 16);
	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
		assert_int_equal(parse_field(damaged[i], &field), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_are_found_by_address),
		cmocka_unit_test(useless_lists_are_refused_with_their_cause),
		cmocka_unit_test(only_visible_functions_are_saved),
		cmocka_unit_test(the_linear_map_is_used_only_if_it_is_linear),
		cmocka_unit_test(flags_are_named_from_constant_expressions),
		cmocka_unit_test(damaged_formats_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
