/* Histories that a live test cannot arrange: reuse of ids, races between threads, merged ranges. */
#include "model/processes.h"
#include "support/synth_tasks.h"
#include "support/unit.h"

#define A (16 * MIB)
#define B (32 * MIB)

struct world {
	struct recording recording;
	struct processes processes;
	struct buffer out; /* records that have not been applied yet */
};

static int set_up(void **state)
{
	struct world *world = calloc(1, sizeof(*world));

	*state = world;
	if (!world || processes_init(&world->processes, &world->recording))
		return -1;
	synth_exec(&world->out, 1, 10, "parent");
	return processes_payload(&world->processes, &(struct payload){ PAYLOAD_MAPPINGS });
}

static int tear_down(void **state)
{
	struct world *world = *state;

	processes_free(&world->processes);
	buffer_free(&world->out);
	free(world);
	return 0;
}

static void map(struct world *world, uint32_t pid, uint32_t tid, uint64_t start, uint64_t length,
		const char *name)
{
	synth_map(&world->out, 1, (struct mmap_record){ pid, tid, start, length, .name = name });
}

static const struct process *process(struct world *world, uint32_t pid)
{
	for (size_t at = 0; at < world->out.size;) {
		const struct record *record = (const struct record *)(world->out.data + at);

		assert_int_equal(
			processes_record(&world->processes, record, &(struct origin){ .time = 1 }),
			0);
		at += record->size;
	}
	buffer_truncate(&world->out, 0);
	return processes_find(&world->processes, pid);
}

static const struct mapping *at(struct world *world, uint32_t pid, uint64_t address)
{
	return processes_range(&world->processes, process(world, pid), address)->mapping;
}

static void a_child_has_a_copy_until_it_execs(void **state)
{
	struct world *world = *state;

	map(world, 10, 10, A, MIB, "/first");
	synth_fork(&world->out, 1, 10, 11, 11);
	map(world, 10, 10, A, MIB, "/second");
	assert_string_equal(at(world, 11, A)->name, "/first");
	assert_string_equal(at(world, 10, A)->name, "/second");
	assert_string_equal(process(world, 11)->name, "parent");
	synth_exec(&world->out, 1, 11, "child");
	assert_int_equal(at(world, 11, A)->kind, MAPPING_UNKNOWN);
}

static void a_reused_pid_is_another_process(void **state)
{
	struct world *world = *state;
	uint32_t serial;

	synth_fork(&world->out, 1, 10, 11, 11);
	synth_name(&world->out, 1, 11, 11, "old");
	map(world, 11, 11, A, MIB, "/old");
	serial = process(world, 11)->serial;
	synth_fork(&world->out, 1, 10, 11, 11); /* its exit was lost */
	assert_int_not_equal(process(world, 11)->serial, serial);
	assert_string_equal(process(world, 11)->name, "parent");
	assert_int_equal(at(world, 11, A)->kind, MAPPING_UNKNOWN);
}

static void mappings_last_until_the_last_thread_ends(void **state)
{
	struct world *world = *state;

	map(world, 10, 10, A, MIB, "/file");
	synth_fork(&world->out, 1, 10, 10, 12);
	synth_exit(&world->out, 1, 10, 10);
	assert_string_equal(at(world, 10, A)->name, "/file");
	synth_exit(&world->out, 1, 10, 12);
	assert_int_equal(at(world, 10, A)->kind, MAPPING_UNKNOWN);
	assert_string_equal(process(world, 10)->name, "parent");
}

static void buffers_that_the_kernel_merges_stay_apart(void **state)
{
	struct world *world = *state;

	map(world, 10, 10, B, MIB, MAP_NAME_ANONYMOUS);
	map(world, 10, 10, A, B - A + MIB, MAP_NAME_ANONYMOUS);
	map(world, 10, 10, A, 4 * KIB, MAP_NAME_ANONYMOUS); /* mprotect */
	assert_int_equal(at(world, 10, B)->bytes, MIB);
	assert_int_equal(at(world, 10, A)->bytes, B - A);
	map(world, 10, 10, A, B - A + MIB, MAP_NAME_UNMAPPED);
	assert_int_equal(at(world, 10, A)->kind, MAPPING_UNKNOWN);
	map(world, 10, 10, A, B - A + MIB, MAP_NAME_ANONYMOUS);
	assert_int_equal(at(world, 10, B)->bytes, B - A + MIB);
}

static void a_buffer_that_grows_elsewhere_is_the_same_buffer(void **state)
{
	struct world *world = *state;
	const struct mapping *buffer;

	map(world, 10, 10, A, MIB, MAP_NAME_ANONYMOUS);
	buffer = at(world, 10, A);
	map(world, 10, 10, A, MIB, MAP_NAME_MOVE_FROM);
	map(world, 10, 10, B, 4 * MIB, MAP_NAME_MOVE_TO);
	assert_ptr_equal(at(world, 10, B + 3 * MIB), buffer);
	assert_int_equal(buffer->bytes, 4 * MIB);
	map(world, 10, 10, A, MIB, MAP_NAME_ANONYMOUS);
	assert_ptr_not_equal(at(world, 10, A), buffer);
}

static void an_mmap_during_another_threads_move_stands(void **state)
{
	struct world *world = *state;

	map(world, 10, 10, A, MIB, MAP_NAME_ANONYMOUS);
	map(world, 10, 10, A, MIB, MAP_NAME_MOVE_FROM);
	map(world, 10, 12, A, MIB, "/file");
	map(world, 10, 10, B, MIB, MAP_NAME_MOVE_TO);
	assert_string_equal(at(world, 10, A)->name, "/file");
	assert_int_equal(at(world, 10, B)->kind, MAPPING_ANONYMOUS);
}

static void a_move_from_nowhere_is_unknown(void **state)
{
	struct world *world = *state;

	map(world, 10, 10, B, MIB, "/file");
	map(world, 10, 10, B, MIB, MAP_NAME_MOVE_TO);
	assert_int_equal(at(world, 10, B)->kind, MAPPING_UNKNOWN);
}

static void tasks_outside_the_namespace_get_no_mappings(void **state)
{
	struct world *world = *state;

	synth_name(&world->out, 1, 0, 0, "one of many");
	map(world, 0, 0, A, MIB, "/file");
	assert_int_equal(at(world, 0, A)->kind, MAPPING_UNKNOWN);
	assert_string_equal(process(world, 0)->name, "[idle or hidden]");
}

#define IN_A_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_WORLD(a_child_has_a_copy_until_it_execs),
		IN_A_WORLD(a_reused_pid_is_another_process),
		IN_A_WORLD(mappings_last_until_the_last_thread_ends),
		IN_A_WORLD(buffers_that_the_kernel_merges_stay_apart),
		IN_A_WORLD(a_buffer_that_grows_elsewhere_is_the_same_buffer),
		IN_A_WORLD(an_mmap_during_another_threads_move_stands),
		IN_A_WORLD(a_move_from_nowhere_is_unknown),
		IN_A_WORLD(tasks_outside_the_namespace_get_no_mappings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
