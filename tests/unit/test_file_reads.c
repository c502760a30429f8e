/* Which filter the traced reads get, when the target or other processes read fast. */
#include "support/unit.h"

#include "base/units.h"
#include "capture/touch/file_reads.h"

#define FILTERS 4
#define SECONDS 10

struct bench {
	struct capture_event items[FILTERS];
	struct event_list events;
	struct file_reads reads;
};

/* A round under the filter that keeps one read in 8, which began SECONDS ago. */
static void begin(struct bench *bench)
{
	*bench = (struct bench){ .events = { bench->items, FILTERS } };
	bench->reads = (struct file_reads){ &bench->events, 0, PTHREAD_MUTEX_INITIALIZER, 1,
					    monotonic_ns() - SECONDS * NS_PER_SEC };
}

static void let_strangers_read(struct bench *bench, uint64_t a_second)
{
	bench->items[bench->reads.filter].strangers = a_second * SECONDS;
	file_reads_count_strangers(&bench->reads);
}

static void on_a_quiet_machine_all_reads_are_kept(void **state)
{
	struct bench bench;

	begin(&bench);
	let_strangers_read(&bench, 100);
	assert_int_equal(file_reads_choose_filter(&bench.reads), 1);
}

static void others_reads_make_the_filter_stricter(void **state)
{
	struct bench bench;

	begin(&bench);
	let_strangers_read(&bench, 50000);
	assert_false(bench.reads.is_overrun);
	assert_int_equal(file_reads_choose_filter(&bench.reads), 64);
}

static void a_flood_of_them_turns_it_off_at_once(void **state)
{
	struct bench bench;

	begin(&bench);
	let_strangers_read(&bench, 200000);
	assert_true(bench.reads.is_overrun);
}

static void the_next_filter_is_not_turned_off_for_the_last_ones_flood(void **state)
{
	struct bench bench;

	begin(&bench);
	bench.reads.work = UINT64_C(200000) * SECONDS;
	let_strangers_read(&bench, 0);
	assert_true(bench.reads.is_overrun);
	assert_int_equal(file_reads_choose_filter(&bench.reads), 64);
	let_strangers_read(&bench, 0);
	assert_false(bench.reads.is_overrun);
}

static void a_flood_before_the_round_begins_is_not_forgotten(void **state)
{
	struct bench bench;

	begin(&bench);
	let_strangers_read(&bench, 200000);
	file_reads_restart(&bench.reads);
	assert_true(bench.reads.is_overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_a_quiet_machine_all_reads_are_kept),
		cmocka_unit_test(others_reads_make_the_filter_stricter),
		cmocka_unit_test(a_flood_of_them_turns_it_off_at_once),
		cmocka_unit_test(the_next_filter_is_not_turned_off_for_the_last_ones_flood),
		cmocka_unit_test(a_flood_before_the_round_begins_is_not_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
