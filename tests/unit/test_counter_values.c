/* Scaling, grouping and damage of counter readings, and the default events of CPUs not at hand. */
#include <stdio.h>
#include <stdlib.h>

#include "capture/counting/counter_session.h"
#include "features/stat/view_counters.h"
#include "support/unit.h"

#define ATOM_TYPE 10

struct fixture {
	struct machine machine;
	struct events events;
	struct buffer records, lines;
	struct counter_values values;
	struct error err;
};

static int keep_interval(void *context, const struct counter_values *values)
{
	view_counters_separated(values, &values->rows, LINES_INTERVAL, ",", context);
	return 0;
}

/* CPUs 0 to 3 are on two sockets, and each has a node of its own. */
static int set_up(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));

	if (!fixture)
		return -1;
	machine_init(&fixture->machine);
	for (int cpu = 0; cpu < 4; cpu++)
		*machine_add_cpu(&fixture->machine, (uint32_t)cpu) =
			(struct machine_cpu){ .node = cpu, .socket = cpu / 2 };
	fixture->values = (struct counter_values){ .events = &fixture->events,
						   .machine = &fixture->machine,
						   .grouping = GROUP_TOTAL,
						   .show_interval = keep_interval,
						   .context = &fixture->lines,
						   .err = &fixture->err };
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	counter_values_free(&fixture->values);
	buffer_free(&fixture->records);
	buffer_free(&fixture->lines);
	events_free(&fixture->events);
	machine_free(&fixture->machine);
	free(fixture);
	return 0;
}

/* Ids are 1, 2 and so on. */
static void add_event(struct fixture *fixture, const char *name, uint32_t type)
{
	struct perf_event_attr attr = { .type = type };
	struct event *event;

	assert_int_equal(events_add(&fixture->events, &attr, sizeof(attr)), 0);
	event = *vec_last(&fixture->events);
	string_copy(event->name, sizeof(event->name), name);
	assert_int_equal(events_add_id(&fixture->events, event, fixture->events.count), 0);
}

static void add_thread(struct fixture *fixture, int tid, const char *name)
{
	struct stat_thread thread = { .tid = tid };

	string_copy(thread.name, sizeof(thread.name), name);
	stat_add_threads(&fixture->records, &thread, 1);
}

static void add_reading(struct fixture *fixture, uint64_t id, int cpu, struct count count)
{
	stat_add_reading(&fixture->records,
			 &(struct stat_reading){ id, cpu, 0, count.value, count.enabled_ns,
						 count.running_ns });
}

static void finish(struct fixture *fixture)
{
	assert_int_equal(counter_values_add_records(&fixture->values, &fixture->records), 0);
	assert_int_equal(counter_values_finish(&fixture->values), 0);
}

static void assert_row(const struct count_rows *rows, size_t index, enum count_status status,
		       uint64_t value)
{
	assert_true(index < rows->count);
	assert_int_equal(rows->items[index].status, status);
	assert_int_equal(rows->items[index].value, value);
}

static bool has_note(const struct fixture *fixture, const char *words)
{
	vec_foreach(note, &fixture->values.notes.list)
		if (strstr(note->text, words))
			return true;
	return false;
}

static void each_cpu_is_scaled_before_adding(void **state)
{
	struct fixture *fixture = *state;

	fixture->values.grouping = GROUP_SOCKET;
	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_event(fixture, "absent", PERF_TYPE_RAW);
	add_thread(fixture, -1, "");
	add_reading(fixture, 1, 0, (struct count){ 1000, 100, 25 });
	add_reading(fixture, 1, 1, (struct count){ 10, 100, 100 });
	add_reading(fixture, 1, 2, (struct count){ 7, 100, 100 });
	add_reading(fixture, 1, 3, (struct count){ 0, 100, 100 });
	stat_add_round(&fixture->records, false, NS_PER_SEC);
	finish(fixture);
	assert_row(&fixture->values.totals, 0, COUNT_SCALED, 4017);
	assert_true(has_note(fixture, "estimates"));
	view_counters_separated(&fixture->values, &fixture->values.rows, LINES_WHOLE_RUN, ",",
				&fixture->lines);
	assert_string_equal(buffer_string(&fixture->lines),
			    "S0,2,4010,,loads,125,62.50,4010.000,/sec\n"
			    "S0,2,<not supported>,,absent,0,100.00,,\n"
			    "S1,2,7,,loads,200,100.00,7.000,/sec\n"
			    "S1,2,<not supported>,,absent,0,100.00,,\n");
}

/* perf 5.15 gives each reading the place of its CPU in the map. */
static void any_cpu_is_not_taken_for_cpu_0(void **state)
{
	struct fixture *fixture = *state;

	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_thread(fixture, 7, "app");
	stat_add_cpus(&fixture->records, NULL);
	add_reading(fixture, 1, 0, (struct count){ 1000, 100, 25 });
	stat_add_round(&fixture->records, false, NS_PER_SEC);
	finish(fixture);
	assert_row(&fixture->values.totals, 0, COUNT_SCALED, 4000);
}

static void places_in_a_mask_of_cpus_become_their_numbers(void **state)
{
	/* A mask of one word of 8 bytes, after padding: CPUs 0, 2 and 3. */
	const uint16_t map[] = { 1, 1, 8, 0, 0, 0xd, 0, 0, 0 };
	struct fixture *fixture = *state;
	size_t at = record_begin(&fixture->records, RECORD_CPU_MAP, 0);

	buffer_add(&fixture->records, map, sizeof(map));
	record_end(&fixture->records, at);
	fixture->values.grouping = GROUP_SOCKET;
	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_thread(fixture, -1, "");
	for (int place = 0; place < 3; place++)
		add_reading(fixture, 1, place, (struct count){ 10, 100, 100 });
	stat_add_round(&fixture->records, false, NS_PER_SEC);
	finish(fixture);
	assert_row(&fixture->values.rows, 0, COUNT_EXACT, 10);
	assert_row(&fixture->values.rows, 1, COUNT_EXACT, 20);
}

/* As on a server: sockets alternate, core ids repeat in each, and CPUs 4 to 7 are second threads.
 */
static void cores_of_one_id_on_two_sockets_stay_apart(void **state)
{
	struct fixture *fixture = *state;

	fixture->values.grouping = GROUP_CORE;
	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_thread(fixture, -1, "");
	for (int cpu = 0; cpu < 8; cpu++) {
		*machine_add_cpu(&fixture->machine, (uint32_t)cpu) =
			(struct machine_cpu){ .socket = cpu % 2, .core = cpu / 2 % 2 * 8 };
		add_reading(fixture, 1, cpu, (struct count){ UINT64_C(1) << cpu, 5, 5 });
	}
	stat_add_round(&fixture->records, true, NS_PER_SEC);
	finish(fixture);
	assert_string_equal(buffer_string(&fixture->lines),
			    "1.000000000,S0-D0-C0,2,17,,loads,10,100.00,17.000,/sec\n"
			    "1.000000000,S0-D0-C8,2,68,,loads,10,100.00,68.000,/sec\n"
			    "1.000000000,S1-D0-C0,2,34,,loads,10,100.00,34.000,/sec\n"
			    "1.000000000,S1-D0-C8,2,136,,loads,10,100.00,136.000,/sec\n");
}

static void an_unscaled_count_says_that_it_is_too_low(void **state)
{
	struct fixture *fixture = *state;

	fixture->values.is_unscaled = true;
	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_thread(fixture, -1, "");
	add_reading(fixture, 1, 0, (struct count){ 1000, 100, 25 });
	stat_add_round(&fixture->records, false, NS_PER_SEC);
	finish(fixture);
	assert_row(&fixture->values.totals, 0, COUNT_PARTIAL, 1000);
	assert_true(has_note(fixture, "too low"));
}

static void a_family_of_pmus_is_added_up_once(void **state)
{
	struct fixture *fixture = *state;

	add_thread(fixture, -1, "");
	/* Three memory controllers, and the event named twice. */
	for (uint32_t i = 0; i < 6; i++) {
		add_event(fixture, "uncore_imc/cas_count_read/", 20 + i % 3);
		add_reading(fixture, 1 + i, 0, (struct count){ UINT64_C(1) << i, 5, 5 });
	}
	stat_add_round(&fixture->records, false, NS_PER_SEC);
	finish(fixture);
	assert_int_equal(fixture->values.totals.count, 2);
	assert_row(&fixture->values.totals, 0, COUNT_EXACT, 1 + 2 + 4);
	assert_row(&fixture->values.totals, 1, COUNT_EXACT, 8 + 16 + 32);
}

static void a_counter_that_never_ran_is_no_zero(void **state)
{
	struct fixture *fixture = *state;

	fixture->values.grouping = GROUP_CPU;
	add_event(fixture, "loads", PERF_TYPE_RAW);
	add_thread(fixture, -1, "");
	add_reading(fixture, 1, 0, (struct count){ 50, 100, 100 });
	add_reading(fixture, 1, 1, (struct count){ 0, 100, 0 });
	stat_add_round(&fixture->records, false, 100);
	finish(fixture);
	assert_row(&fixture->values.rows, 1, COUNT_NOT_COUNTED, 0);
	assert_row(&fixture->values.totals, 0, COUNT_SCALED, 50);
	assert_true(has_note(fixture, "never got its turn"));
}

static void intervals_are_differences_and_half_a_round_is_left_out(void **state)
{
	struct fixture *fixture = *state;

	add_event(fixture, "a", PERF_TYPE_RAW);
	add_event(fixture, "b", PERF_TYPE_RAW);
	add_thread(fixture, 7, "app");
	add_reading(fixture, 1, -1, (struct count){ 10, 100, 100 });
	add_reading(fixture, 2, -1, (struct count){ 1, 100, 100 });
	stat_add_round(&fixture->records, true, NS_PER_SEC);
	add_reading(fixture, 1, -1, (struct count){ 30, 200, 150 });
	add_reading(fixture, 2, -1, (struct count){ 1, 200, 100 });
	stat_add_round(&fixture->records, true, 3 * NS_PER_SEC);
	add_reading(fixture, 1, -1, (struct count){ 999, 300, 300 });
	finish(fixture);
	assert_string_equal(buffer_string(&fixture->lines),
			    "1.000000000,10,,a,100,100.00,10.000,/sec\n"
			    "1.000000000,1,,b,100,100.00,1.000,/sec\n"
			    "3.000000000,40,,a,50,50.00,20.000,/sec\n"
			    "3.000000000,<not counted>,,b,0,0.00,,\n");
	assert_row(&fixture->values.totals, 0, COUNT_SCALED, 40);
	assert_true(fixture->values.is_damaged);
}

static void two_kinds_of_core_add_up_unscaled(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(vec_append(&fixture->machine.pmus,
				    (struct machine_pmu){ "cpu_core", PERF_TYPE_RAW }),
			 0);
	assert_int_equal(
		vec_append(&fixture->machine.pmus, (struct machine_pmu){ "cpu_atom", ATOM_TYPE }),
		0);
	add_event(fixture, "cpu_core/loads/u", PERF_TYPE_RAW);
	add_event(fixture, "cpu_atom/loads/u", ATOM_TYPE);
	add_event(fixture, "cpu_core/misses/", PERF_TYPE_RAW);
	add_thread(fixture, 7, "app");
	add_reading(fixture, 1, -1, (struct count){ 900, 100, 70 });
	add_reading(fixture, 2, -1, (struct count){ 100, 100, 30 });
	add_reading(fixture, 3, -1, (struct count){ 14, 100, 70 });
	stat_add_round(&fixture->records, false, 100);
	finish(fixture);
	assert_int_equal(fixture->values.totals.count, 2);
	assert_string_equal(fixture->values.counters.items[0].name, "loads:u");
	assert_row(&fixture->values.totals, 0, COUNT_EXACT, 1000);
	assert_row(&fixture->values.totals, 1, COUNT_EXACT, 14);
	assert_true(has_note(fixture, "two kinds of core"));
}

static void a_thread_on_other_cpus_is_not_made_up_for(void **state)
{
	struct fixture *fixture = *state;

	add_event(fixture, "faults", PERF_TYPE_SOFTWARE);
	add_thread(fixture, 7, "app");
	add_reading(fixture, 1, 0, (struct count){ 40, 100, 10 });
	stat_add_round(&fixture->records, false, 100);
	finish(fixture);
	assert_row(&fixture->values.totals, 0, COUNT_EXACT, 40);
}

static void units_apply_and_names_stay_one_inert_field(void **state)
{
	struct fixture *fixture = *state;

	fixture->values.grouping = GROUP_THREAD;
	add_event(fixture, "imc/event=4,umask=3/", 20);
	stat_add_unit(&fixture->records, 1, &(struct stat_unit){ "MiB", 0x1p-14 });
	add_thread(fixture, 7, "=a\033\"");
	add_reading(fixture, 1, -1, (struct count){ 3 << 13, 100, 100 });
	stat_add_round(&fixture->records, true, NS_PER_SEC);
	finish(fixture);
	assert_string_equal(
		buffer_string(&fixture->lines),
		"1.000000000,\"'=a\\x1b\"\"-7\",1.50,MiB,\"imc/event=4,umask=3/\",100,100.00,1.500,/sec\n");
}

static void readings_of_nothing_known_are_damage(void **state)
{
	struct fixture *fixture = *state;

	add_event(fixture, "a", PERF_TYPE_RAW);
	add_event(fixture, "b", PERF_TYPE_RAW);
	add_reading(fixture, 1, -1, (struct count){ 1, 1, 1 }); /* there is no thread yet */
	add_thread(fixture, 7, "app");
	add_reading(fixture, 99, -1, (struct count){ 1, 1, 1 });
	record_end(&fixture->records, record_begin(&fixture->records, RECORD_STAT, 0));
	stat_add_round(&fixture->records, false, 100);
	finish(fixture);
	assert_true(fixture->values.is_damaged);
	assert_int_equal(fixture->values.rounds, 0);
}

static void assert_defaults(struct cpu_model cpu, bool is_hybrid, const char *expected)
{
	struct host host = { .root = &(struct sysroot){ "/nonexistent" } };
	struct event_list list = { 0 };
	struct buffer text = { 0 };
	struct error err = { 0 };
	int failed;

	machine_init(&host.machine);
	host.machine.cpu = cpu;
	failed = is_hybrid
			 ? vec_append(&host.machine.pmus, (struct machine_pmu){ "cpu_core", 4 }) ||
				   vec_append(&host.machine.pmus,
					      (struct machine_pmu){ "cpu_atom", ATOM_TYPE })
			 : vec_append(&host.machine.pmus, (struct machine_pmu){ "cpu", 4 });
	assert_false(failed);
	assert_int_equal(default_events_add(&list, &host, &err), 0);
	vec_foreach(event, &list)
		buffer_printf(&text, "%u:%llx ", event->attr.type,
			      (unsigned long long)event->attr.config);
	assert_string_equal(buffer_string(&text), expected);
	buffer_free(&text);
	event_list_free(&list);
	machine_free(&host.machine);
}

#define SOFTWARE "1:5 1:6 1:1 "

static void default_events_suit_the_cpu(void **state)
{
	assert_defaults((struct cpu_model){ "GenuineIntel", 6, 0x8f }, false,
			"4:1d3 4:2d3 4:80d1 4:10d3 " SOFTWARE);
	/* With no stepping to tell it from Skylake, it is not taken to have Optane. */
	assert_defaults((struct cpu_model){ "GenuineIntel", 6, 0x55 }, false,
			"4:81d0 4:20d1 4:1d3 4:2d3 " SOFTWARE);
	assert_defaults((struct cpu_model){ "GenuineIntel", 6, 0x97 }, true,
			"4:81d0 10:81d0 4:82d0 10:82d0 4:20d1 10:80d1 4:1d3 10:80d1 " SOFTWARE);
	assert_defaults((struct cpu_model){ "AuthenticAMD", 0x19, 0x11 }, false,
			"4:129 4:229 3:10002 4:843 4:4043 4:8043 " SOFTWARE);
	assert_defaults((struct cpu_model){ "AuthenticAMD", 0x19, 0x01 }, false,
			"4:129 4:229 3:10002 4:843 4:4043 " SOFTWARE);
	assert_defaults((struct cpu_model){ "" }, false, "3:0 3:100 3:10002 " SOFTWARE);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_cpu_is_scaled_before_adding),
		TEST(any_cpu_is_not_taken_for_cpu_0),
		TEST(places_in_a_mask_of_cpus_become_their_numbers),
		TEST(cores_of_one_id_on_two_sockets_stay_apart),
		TEST(an_unscaled_count_says_that_it_is_too_low),
		TEST(a_family_of_pmus_is_added_up_once),
		TEST(a_counter_that_never_ran_is_no_zero),
		TEST(intervals_are_differences_and_half_a_round_is_left_out),
		TEST(two_kinds_of_core_add_up_unscaled),
		TEST(a_thread_on_other_cpus_is_not_made_up_for),
		TEST(units_apply_and_names_stay_one_inert_field),
		TEST(readings_of_nothing_known_are_damage),
		cmocka_unit_test(default_events_suit_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
