/* Picking a target's records out of rings that hold every process's, in no common order. */
#include "support/unit.h"

#include "capture/recorder/record_filter.h"
#include "recording/format/sample.h"

#define ID 7
#define ROOT 100
#define STRANGER 200
#define LATE (UINT64_C(1) << 62) /* after any reading of the real clock */

struct bench {
	struct members members;
	struct event_list events;
	struct events opened;
	struct record_filter filter;
	struct buffer kept;
};

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));
	struct capture_event *event = bench ? event_list_add(&bench->events, "e", 0, 0) : NULL;

	if (!event)
		abort();
	event->is_filtered = true;
	event->attr.sample_type = SAMPLE_ORIGIN;
	event->attr.sample_id_all = 1;
	members_init(&bench->members);
	bench->filter = (struct record_filter){ &bench->members, &bench->events, &bench->opened };
	return events_add(&bench->opened, &event->attr, sizeof(event->attr)) ||
	       events_add_id(&bench->opened, bench->opened.items[0], ID) ||
	       vec_extend(&bench->filter.rings, 2);
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	record_filter_free(&bench->filter);
	members_free(&bench->members);
	event_list_free(&bench->events);
	events_free(&bench->opened);
	buffer_free(&bench->kept);
	free(bench);
	return 0;
}

static void add_sample(struct bench *bench, size_t ring, uint32_t pid, uint64_t time)
{
	struct buffer *out = &bench->filter.rings.items[ring].records;
	const uint64_t fields[] = { ID, (uint64_t)pid << 32 | pid, LATE + time, ring };
	size_t at = record_begin(out, PERF_RECORD_SAMPLE, 0);

	buffer_add(out, fields, sizeof(fields));
	record_end(out, at);
}

static void add_fork(struct bench *bench, size_t ring, uint32_t parent, uint32_t pid, uint64_t time)
{
	struct buffer *out = &bench->filter.rings.items[ring].records;
	const uint32_t ids[] = { pid, parent, pid, parent };
	size_t at = record_begin(out, PERF_RECORD_FORK, 0);

	buffer_add(out, ids, sizeof(ids));
	buffer_add_u64(out, LATE + time);
	record_add_origin(out, parent, parent, LATE + time, (uint32_t)ring, ID);
	record_end(out, at);
}

static void add_exec(struct bench *bench, size_t ring, uint32_t pid, uint64_t time)
{
	struct buffer *out = &bench->filter.rings.items[ring].records;
	size_t at = record_begin(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);

	buffer_add_u64(out, (uint64_t)pid << 32 | pid);
	record_add_string(out, "name");
	record_add_origin(out, pid, pid, LATE + time, (uint32_t)ring, ID);
	record_end(out, at);
}

/* The samples that one pass keeps, as "PID@TIME ". */
static const char *run_pass(struct bench *bench, uint64_t horizon)
{
	buffer_truncate(&bench->kept, 0);
	assert_int_equal(record_filter_begin_pass(&bench->filter, LATE + horizon), 0);
	vec_foreach(ring, &bench->filter.rings) {
		size_t size = record_filter_select(&bench->filter, ring);

		for (size_t at = 0; at < size;) {
			struct sample sample = { bench->opened.items[0],
						 (const void *)(ring->records.data + at) };

			if (sample.record->type == PERF_RECORD_SAMPLE)
				buffer_printf(&bench->kept, "%u@%u ", sample_pid(&sample),
					      (unsigned int)(sample_time(&sample) - LATE));
			at += sample.record->size;
		}
		record_filter_release(ring);
	}
	return buffer_string(&bench->kept);
}

static void a_grandchild_is_kept_though_its_ring_is_read_before_both_forks(void **state)
{
	struct bench *bench = *state;

	members_add(&bench->members, ROOT, 0);
	add_fork(bench, 0, 101, 102, 20);
	add_sample(bench, 0, 102, 30);
	add_sample(bench, 0, STRANGER, 31);
	add_fork(bench, 1, ROOT, 101, 10);
	add_fork(bench, 1, STRANGER, 201, 11);
	add_sample(bench, 1, 201, 12);
	add_sample(bench, 1, ROOT, 13);
	assert_string_equal(run_pass(bench, 50), "102@30 100@13 ");
	assert_int_equal(bench->filter.events->items[0].strangers, 3);
}

static void a_sample_from_after_the_reading_began_waits_for_its_fork(void **state)
{
	struct bench *bench = *state;

	members_add(&bench->members, ROOT, 0);
	add_sample(bench, 1, 101, 60);
	assert_string_equal(run_pass(bench, 50), "");
	add_fork(bench, 0, ROOT, 101, 55);
	assert_string_equal(run_pass(bench, 70), "101@60 ");
}

static void a_stranger_that_gets_the_pid_of_a_member_is_left_out(void **state)
{
	struct bench *bench = *state;

	members_add(&bench->members, ROOT, 0);
	add_sample(bench, 0, ROOT, 10);
	add_sample(bench, 0, ROOT, 30);
	add_fork(bench, 0, ROOT, 101, 35);
	add_sample(bench, 0, 101, 40);
	add_fork(bench, 1, STRANGER, ROOT, 20);
	assert_string_equal(run_pass(bench, 50), "100@10 ");
}

static void a_command_counts_from_its_exec_and_a_process_until_it_leaves(void **state)
{
	struct bench *bench = *state;

	members_add(&bench->members, ROOT, MEMBER_FROM_EXEC);
	add_sample(bench, 0, ROOT, 10);
	add_sample(bench, 0, ROOT, 30);
	add_exec(bench, 1, ROOT, 20);
	assert_string_equal(run_pass(bench, 35), "100@30 ");
	members_end(&bench->members, ROOT, LATE + 45);
	add_sample(bench, 0, ROOT, 40);
	add_sample(bench, 0, ROOT, 50);
	assert_string_equal(run_pass(bench, 60), "100@40 ");
	members_forget_ended(&bench->members, LATE + 60);
	assert_int_equal(bench->members.by_pid.count, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_grandchild_is_kept_though_its_ring_is_read_before_both_forks),
		TEST(a_sample_from_after_the_reading_began_waits_for_its_fork),
		TEST(a_stranger_that_gets_the_pid_of_a_member_is_left_out),
		TEST(a_command_counts_from_its_exec_and_a_process_until_it_leaves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
