/* A sampled hardware event gets a second counter, here played by pipes. */
#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/recorder_private.h"
#include "recording/payloads/counter_readings.h"
#include "support/unit.h"

#define SAMPLED_ID 77
#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static int counter_with(uint64_t value)
{
	const uint64_t words[] = { value, 100, 90 };
	int ends[2] = { -1, -1 };

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], words, sizeof(words)), sizeof(words));
	close(ends[1]);
	return ends[0];
}

static int open_counter(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			int group_fd, unsigned long flags)
{
	assert_true(attr->type == PERF_TYPE_RAW && attr->config == 0x81d0 && attr->exclude_kernel);
	assert_true(!attr->sample_period && !attr->precise_ip && attr->inherit);
	assert_true(pid == 5 && cpu == -1);
	return host->test_state ? counter_with(5000) : -ENOSPC;
}

/* Two threads on CPU 1. */
static void add_sampled_event(struct recorder *recorder, enum access access)
{
	struct capture_event *event = event_list_add(&recorder->events, "e", PERF_TYPE_RAW, 0x81d0);

	if (!event || vec_append(&recorder->measurements,
				 (struct measurement){ .source = SOURCE_PEBS, .access = access }))
		abort();
	event->measurement = 0;
	event->attr.sample_period = 1009;
	event->attr.precise_ip = 2;
	event->attr.exclude_kernel = 1;
	event->attr.read_format = TIMES;
	for (uint64_t i = 0; i < 2; i++)
		if (vec_append(&event->descriptors,
			       (struct descriptor){ counter_with(1000 + i), 1, 5, SAMPLED_ID + i }))
			abort();
}

/* Returns how many readings the final payload has, or -1 if the task had no work. */
static int record_readings(enum access access, bool has_free_counter,
			   struct counter_reading found[2])
{
	struct recorder_private core = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct recorder recorder = {
		.host = { .open_event = open_counter,
			  .test_state = has_free_counter ? found : NULL },
		.target = { .options = &(struct target_options){ 0 },
			    .kind = TARGET_PROCESSES,
			    .threads = { (int[]){ 5 }, 1, 1 } },
		.core = &core,
	};
	struct payload_assembler assembler = { 0 };
	struct counter_readings readings = { 0 };
	struct buffer out = { 0 };
	void *state = NULL;

	add_sampled_event(&recorder, access);
	assert_int_equal(job_prepare(&event_totals_job, &recorder, &state), 0);
	if (state) {
		assert_int_equal(event_totals_job.start(state, &out), 0);
		assert_int_equal(event_totals_job.finish(state, &out), 0);
		job_free(&event_totals_job, state);
		payload_queue_flush(&core.payloads, &out);
		assert_int_equal(payload_assemble(&assembler, (const struct record *)out.data), 0);
	}
	vec_foreach(whole, &assembler.whole) {
		struct payload payload = { whole->kind, 0, whole->data.data, whole->data.size };

		assert_int_equal(counter_readings_decode(&readings, &payload), 0);
		assert_true(readings.is_final);
		for (size_t i = 0; i < MIN_OF(readings.count, 2); i++)
			found[i] = counter_readings_at(&readings, i);
	}
	payload_assembler_free(&assembler);
	buffer_free(&out);
	buffer_free(&core.payloads.chunks);
	event_list_free(&recorder.events);
	vec_free(&recorder.measurements);
	return state ? (int)readings.count : -1;
}

static void threads_are_summed_beside_the_second_counter(void **state)
{
	const struct counter_reading expected[2] = {
		{ SAMPLED_ID, 1, 0, 2001, 200, 180 },
		{ SAMPLED_ID, -1, READING_SEPARATE, 5000, 100, 90 },
	};
	struct counter_reading found[2] = { 0 };

	assert_int_equal(record_readings(ACCESS_LOADS, true, found), 2);
	assert_memory_equal(found, expected, sizeof(expected));
}

static void a_recording_does_without_the_second_counter(void **state)
{
	struct counter_reading found[2] = { 0 };

	assert_int_equal(record_readings(ACCESS_LOADS, false, found), 1);
	assert_int_equal(found[0].value, 2001);
}

static void the_latency_event_is_not_read(void **state)
{
	struct counter_reading found[2];

	assert_int_equal(record_readings(ACCESS_SLOW_LOADS, true, found), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_are_summed_beside_the_second_counter),
		cmocka_unit_test(a_recording_does_without_the_second_counter),
		cmocka_unit_test(the_latency_event_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
