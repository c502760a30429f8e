/* The parts of move that need no second node: the journal, memory policies and the mapping check.
 */
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "features/move/journal.h"
#include "features/move/live_process.h"
#include "features/move/node_room.h"

#define HEAD "memtype journal 1\nboot b\nprocess 7 9 0x1 db\nmapping 0x100000 0x900000 0 0 [anon]\n"

static int parse(struct move_set *set, const char *text, struct error *err)
{
	char *copy = strdup(text);
	int ret = journal_parse(set, copy, err);

	free(copy);
	return ret;
}

static void undoing_goes_backwards_and_the_other_way(void **state)
{
	struct move_set set = { 0 };

	assert_int_equal(parse(&set,
			       HEAD "demote 0x100000 0x200000 0 2\n"
				    "promote 0x300000 0x500000 2 1\nend\n",
			       &(struct error){ 0 }),
			 0);
	move_set_reverse(&set);
	assert_int_equal(move_set_bytes(&set), 3 * MIB);
	assert_int_equal(set.runs.items[0].start, 0x300000);
	assert_true(set.runs.items[0].from == 1 && set.runs.items[0].to == 2);
	assert_false(set.runs.items[0].is_promotion);
	assert_true(set.runs.items[1].from == 2 && set.runs.items[1].to == 0);
	move_set_free(&set);
}

static void a_damaged_journal_is_refused_with_its_line(void **state)
{
	static const char *const endings[] = {
		"promote 0x100000 0x200000 2 0",	/* cut short */
		"promote 0x100000 0xa00000 2 0\nend\n", /* beyond its mapping */
		"promote 0x100001 0x200000 2 0\nend\n", /* not a page */
		"promote 0x100000 0x200000 2 99999\nend\n",
		"promote 0x100000 0x200000 2\nend\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct move_set set = { 0 };
		struct error err = { 0 };
		char text[300];

		snprintf(text, sizeof(text), HEAD "%s", endings[i]);
		assert_int_equal(parse(&set, text, &err), -EBADMSG);
		assert_contains(err.message, "line 5");
		move_set_free(&set);
	}
}

static void a_journal_is_added_to_and_no_other_file_is_overwritten(void **state)
{
	struct move_set set = { 0 }, both = { 0 };
	char path[] = "/tmp/memtype-journal.XXXXXX";
	struct buffer text = { 0 };
	struct error err = { 0 };

	close(mkstemp(path));
	assert_int_equal(parse(&set, HEAD "promote 0x100000 0x200000 2 0\nend\n", &err), 0);
	string_copy(set.processes.items[0].name, PROCESS_NAME_SIZE, "x\nend\n");
	assert_int_equal(journal_write(path, &set, &err), 0);
	assert_int_equal(journal_write(path, &set, &err), 0);
	assert_int_equal(journal_read(&both, path, &err), 0);
	assert_int_equal(move_set_bytes(&both), 2 * MIB);
	assert_int_equal(both.processes.items[1].start_ticks, 9);

	buffer_add_string(&text, "precious\n");
	assert_int_equal(file_replace(path, 0600, &text, &err), 0);
	assert_int_equal(journal_write(path, &set, &err), -EEXIST);
	assert_int_equal(file_load(&text, path, KIB, &err), 0);
	assert_string_equal(text.data, "precious\nprecious\n");
	unlink(path);
	buffer_free(&text);
	move_set_free(&set);
	move_set_free(&both);
}

static void only_a_policy_unlike_the_stacks_is_a_mappings_own(void **state)
{
	char numa_maps[] = "1000 bind:2 file=/bin/db mapped=1 N2=1\n"
			   "2000 prefer (many)=balancing:0-1 anon=1 N0=1\n"
			   "3000 weighted interleave:0,2 anon=1 N0=1\n"
			   "4000 bind:2 stack anon=3 N2=3\n";
	struct memory_policies policies = { 0 };
	struct idlist nodes = { 0 };

	assert_int_equal(memory_policies_parse(&policies, numa_maps), 0);
	assert_string_equal(policies.of_process.text, "bind:2");
	assert_null(memory_policies_find(&policies, 0x1000));
	assert_string_equal(memory_policies_find(&policies, 0x2000)->text,
			    "prefer (many)=balancing:0-1");
	assert_int_equal(memory_policy_nodes(memory_policies_find(&policies, 0x3000), &nodes), 0);
	assert_true(nodes.count == 2 && idlist_has(&nodes, 0) && idlist_has(&nodes, 2));
	vec_free(&nodes);
	vec_free(&policies.of_mappings);
}

static void a_mapping_may_be_split_but_not_replaced(void **state)
{
	struct proc_map live[] = { { 0x1000, 0x2000, 0, 5 },
				   { 0x2000, 0x3000, 0x1000, 5 },
				   { 0x3000, 0x4000, 0x8000, 5 },
				   { 0x4000, 0x5000, 0x3000, 6 } };
	const struct proc_maps maps = { live, ARRAY_SIZE(live) };
	const struct move_mapping mapping = { 0, 0x1000, 0x6000, 5, 0 };

	assert_true(live_process_still_maps(&maps, &mapping, 0x1000, 0x3000));
	for (uint64_t page = 0x3000; page < 0x6000; page += 0x1000)
		assert_false(live_process_still_maps(&maps, &mapping, page, page + 0x1000));
}

static void a_node_keeps_its_share_free(void **state)
{
	struct memory_counters node = {
		2, { [MEMSTAT_TOTAL] = 1000 * MIB, [MEMSTAT_FREE] = 80 * MIB }
	};
	const struct memory_stats stats = { .nodes = { &node, 1 } };

	assert_int_equal(node_room_bytes(&stats, (struct keep_free){ 0, 0.05 }, 2), 30 * MIB);
	assert_int_equal(node_room_bytes(&stats, (struct keep_free){ 90 * MIB, 0.05 }, 2), 0);
	assert_int_equal(node_room_bytes(&stats, (struct keep_free){ 0, 0.05 }, 3), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(undoing_goes_backwards_and_the_other_way),
		cmocka_unit_test(a_damaged_journal_is_refused_with_its_line),
		cmocka_unit_test(a_journal_is_added_to_and_no_other_file_is_overwritten),
		cmocka_unit_test(only_a_policy_unlike_the_stacks_is_a_mappings_own),
		cmocka_unit_test(a_mapping_may_be_split_but_not_replaced),
		cmocka_unit_test(a_node_keeps_its_share_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
