#include "support/unit.h"

#include <inttypes.h>

#include "machine/map/memory_map.h"
#include "support/synth.h"

struct built {
	struct machine machine;
	struct memory_types types;
	struct memory_map map;
	struct error err;
};

static int build(struct built *built, const char *text)
{
	buffer_add_string(&built->machine.iomem, text);
	return memory_map_build(&built->map, &built->types, &built->machine, NULL, &built->err);
}

static void release(struct built *built)
{
	memory_map_free(&built->map);
	memory_types_free(&built->types);
	machine_free(&built->machine);
	*built = (struct built){ 0 };
}

static const char *type_at(const struct built *built, uint64_t address)
{
	return memory_type_name(&built->types, memory_map_find(&built->map, address)->class.type);
}

static const char *const labels[] = { "Persistent Memory", "CXL Window 1", "Soft Reserved",
				      "System RAM",	   "Reserved",	   "PCI Bus 0000:00" };

#define LABEL_WINDOW 1
#define LABEL_PCI 5

struct made_range {
	uint64_t start, end;
	size_t label;
};

struct made_map {
	VEC(struct made_range) ranges;
	struct buffer text;
	uint64_t seed;
};

/* Without indentation, which the parser must not need. */
static void make_ranges(struct made_map *made, uint64_t start, uint64_t end, int depth)
{
	while (start <= end && depth < 8 && (!depth || synth_random(&made->seed) % 4)) {
		struct made_range range = { start + synth_random(&made->seed) % 3, 0,
					    synth_random(&made->seed) % ARRAY_SIZE(labels) };

		range.end = range.start + synth_random(&made->seed) % 60;
		range.end = MIN_OF(range.end, end);
		if (range.start > end)
			return;
		assert_int_equal(vec_append(&made->ranges, range), 0);
		buffer_printf(&made->text, "%08" PRIx64 "-%08" PRIx64 " : %s\n", range.start,
			      range.end, labels[range.label]);
		make_ranges(made, range.start, range.end, depth + 1);
		start = range.end + 1;
	}
}

/* The rules, read off a list of all ranges. */
static const char *type_by_scan(const struct made_map *made, uint64_t address)
{
	static const char *const types[] = { "Persistent Memory", "CXL", "Soft Reserved",
					     "System RAM" };
	const char *outermost = NULL;
	size_t best = ARRAY_SIZE(types);
	bool in_memory = false;

	vec_foreach(range, &made->ranges) {
		if (!address || address < range->start || address > range->end)
			continue;
		outermost = outermost ? outermost : labels[range->label];
		best = MIN_OF(best, range->label);
		in_memory |= range->label < ARRAY_SIZE(types) && range->label != LABEL_WINDOW;
		if (range->label == LABEL_PCI && best == LABEL_WINDOW && !in_memory) {
			best = ARRAY_SIZE(types);
			outermost = labels[LABEL_PCI];
		}
	}
	return best < ARRAY_SIZE(types) ? types[best] : outermost ? outermost : "N/A";
}

static void lookups_agree_with_a_linear_scan(void **state)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct made_map made = { .seed = seed };
		struct built built = { 0 };

		make_ranges(&made, 1, 600, 0);
		assert_int_equal(build(&built, made.text.data), 0);
		for (uint64_t address = 0; address < 610; address++)
			assert_string_equal(type_at(&built, address), type_by_scan(&made, address));
		assert_string_equal(type_at(&built, UINT64_MAX), "N/A");
		release(&built);
		vec_free(&made.ranges);
		buffer_free(&made.text);
	}
}

static void pasted_lines_read_like_clean_ones(void **state)
{
	static const char *const forms[] = {
		"root@db:~# cat /proc/iomem\n> >   10000000-1fffffff : Persistent Memory\n[...]\n",
		"On 2026-01-05 12:30, ops wrote:\n\t10000000-1FFFFFFF:persistent  memory <-- here\n",
		"```\n| 0x10000000 - 0x1fffffff : Persistent Memory # ours |\n```\n",
		"    17\t10000000-1fffffff : Persistent Memory (legacy)\n",
		"/proc/iomem:10000000-1fffffff : namespace0.0\n--\n",
		"[  12.345678] +10000000-1fffffff : btt1.0\n",
	};
	struct built built = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (build(&built, forms[i]))
			fail_msg("%s: %s", forms[i], built.err.message);
		assert_int_equal(built.map.iomem.ranges.count, 1);
		assert_int_equal(memory_map_capacity(&built.map, MEMORY_PERSISTENT), 256 * MIB);
		release(&built);
	}
}

static void damaged_lines_are_never_passed_over(void **state)
{
	static const char *const lines[] = {
		"200000000-2XXXfffff : Persistent Memory",
		"XXXXXXXXX-YYYYYYYYY : CXL Window 0",
		"200000000-2ffffffff",
		"200000000-2ffffffff :",
		"200000000 2ffffffff : System RAM",
		"200000000-1ffffffff : System RAM",
		"200000000-2ffffffff System RAM",
		"-2ffffffff : System RAM",
		"200000000- : System RAM",
		"2000000",
		"10000000000000000-1ffffffffffffffff : System RAM",
		"00180000-002fffff : Reserved",
		"200000000-2ffffffff : System RAM 300000000-3ffffffff : Persistent Memory",
		"see 200000000-2ffffffff : Persistent Memory",
	};
	struct built built = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		buffer_printf(&built.machine.iomem, "00100000-001fffff : System RAM\n\n%s\n",
			      lines[i]);
		if (build(&built, "") != -EBADMSG)
			fail_msg("accepted: %s", lines[i]);
		assert_contains(built.err.message, "line 3");
		release(&built);
	}
	assert_int_equal(build(&built, "00000000-00000000 : System RAM\n"), -EPERM);
	release(&built);
}

static void sysfs_and_overrides_come_before_names(void **state)
{
	static const struct machine_device devices[] = { { "dax0.0", "nvdimm", .node = 2 },
							 { "dax1.0", "cxl", .node = 3 },
							 { "dax2.0", "", .node = 4 } };
	struct built built = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		assert_int_equal(vec_append(&built.machine.devices, devices[i]), 0);
	assert_int_equal(overrides_add_rule(&built.machine.overrides, "Node 4 = HBM", &built.err),
			 0);
	assert_int_equal(
		overrides_add_rule(&built.machine.overrides, "0x10001000-10001fff=cxl", &built.err),
		0);
	assert_int_equal(build(&built, "10000000-1fffffff : dax0.0\n"
				       "20000000-2fffffff : Soft Reserved\n"
				       "20000000-2fffffff : dax1.0\n"
				       "30000000-3fffffff : Soft Reserved\n"
				       "30000000-3fffffff : dax2.0\n"
				       "40000000-4fffffff : CXL Window 0\n"),
			 0);
	assert_string_equal(type_at(&built, 0x10000fff), "Persistent Memory");
	assert_string_equal(type_at(&built, 0x10001000), "CXL");
	assert_string_equal(type_at(&built, 0x10002000), "Persistent Memory");
	assert_string_equal(type_at(&built, 0x20000000), "CXL");
	assert_string_equal(type_at(&built, 0x3fffffff), "HBM");
	/* The empty window is address space, and no capacity. */
	assert_int_equal(memory_map_capacity(&built.map, MEMORY_CXL), 256 * MIB + 4 * KIB);
	release(&built);
}

/* Blocks of 16 bytes, which a quarter of the time are linked to several nodes. */
static void a_block_has_a_node_unless_it_has_several(void **state)
{
	enum {
		BLOCKS = 24,
		NODES = 3,
		BLOCK_BYTES = 16
	};

	for (uint64_t seed = 0; seed < 100; seed++) {
		uint64_t random = seed, links[BLOCKS];
		struct built built = { 0 };

		for (size_t block = 0; block < BLOCKS; block++)
			links[block] = synth_random(&random) % 4
					       ? 1U << block * NODES / BLOCKS
					       : synth_random(&random) % (1U << NODES);
		for (int node = 0; node < NODES; node++)
			for (uint64_t block = 0; block < BLOCKS; block++)
				if (links[block] >> node & 1)
					assert_int_equal(machine_add_block(&built.machine, node,
									   block * BLOCK_BYTES,
									   BLOCK_BYTES),
							 0);
		assert_int_equal(build(&built, "00000000-0000017f : System RAM\n"), 0);
		for (uint64_t address = 1; address < BLOCKS * BLOCK_BYTES; address++) {
			uint64_t nodes = links[address / BLOCK_BYTES];

			assert_int_equal(memory_map_find(&built.map, address)->node,
					 __builtin_popcountll(nodes) == 1 ? __builtin_ctzll(nodes)
									  : -1);
		}
		assert_int_equal(memory_map_capacity(&built.map, MEMORY_RAM), BLOCKS * BLOCK_BYTES);
		release(&built);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_agree_with_a_linear_scan),
		cmocka_unit_test(pasted_lines_read_like_clean_ones),
		cmocka_unit_test(damaged_lines_are_never_passed_over),
		cmocka_unit_test(sysfs_and_overrides_come_before_names),
		cmocka_unit_test(a_block_has_a_node_unless_it_has_several),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
