/* How often the timer source ticks for a command, as the kernel would be told. */
#include "support/unit.h"

#include <sys/ioctl.h>

#include "capture/recorder/recorder_private.h"
#include "support/rig.h"

#define STEADY_FREQUENCY 41 /* what the source asks for */

static uint64_t period; /* in ns */

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	if (request == PERF_EVENT_IOC_PERIOD)
		period = *va_arg(args, uint64_t *);
	va_end(args);
	return 0;
}

/* In the first @seconds of one busy thread. */
static uint64_t count_ticks(uint64_t seconds)
{
	const struct record_options options = { 0 };
	const struct record record[2] = { { PERF_RECORD_SAMPLE } }; /* and a time of 0 */
	const struct event recorded = { .layout.period = FIELD_ABSENT };
	const struct sample tick = { .record = record, .event = &recorded };
	struct capture_event *clock;
	struct recorder recorder;
	uint64_t ticks = 0;
	void *job = NULL;
	struct rig rig;

	rig_begin(&rig, "GenuineIntel", 6, 0x8f, "6.12.0");
	rig_boot(&rig);
	recorder = (struct recorder){ &options,
				      rig.host,
				      { .options = &options.target,
					.kind = TARGET_MACHINE,
					.cpus = rig.host.machine.online_cpus },
				      .err = &rig.err,
				      .may_filter = true };
	clock = event_list_add(&recorder.events, "cpu-clock", PERF_TYPE_SOFTWARE,
			       PERF_COUNT_SW_CPU_CLOCK);
	assert_non_null(clock);
	clock->measurement = 0;
	event_set_default_frequency(clock, &rig.host, STEADY_FREQUENCY);
	assert_int_equal(
		vec_append(&recorder.measurements, (struct measurement){ .source = SOURCE_TIMER }),
		0);
	assert_int_equal(event_list_open(&recorder.events, &rig.host, &recorder.target,
					 OPEN_TO_SAMPLE, &rig.err),
			 0);
	recorder.target.kind = TARGET_COMMAND;
	assert_int_equal(job_prepare(&tick_rate_job, &recorder, &job), 0);
	period = NS_PER_SEC / clock->attr.sample_freq;
	for (uint64_t now = period; now <= seconds * NS_PER_SEC; now += period, ticks++) {
		assert_int_equal(tick_rate_job.sample(job, &tick, NULL), 0);
		assert_int_equal(tick_rate_job.end_pass(job, NULL), 0);
	}
	job_free(&tick_rate_job, job);
	event_list_free(&recorder.events);
	vec_free(&recorder.measurements);
	rig_end(&rig);
	return ticks;
}

/* 385 draws give any share within 5 points, 19 times in 20. */
static void a_second_gets_enough_ticks_and_a_long_run_the_steady_rate(void **state)
{
	assert_true(count_ticks(1) >= 385);
	assert_in_range(count_ticks(120) - count_ticks(20), 100 * STEADY_FREQUENCY - 1,
			100 * STEADY_FREQUENCY + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_second_gets_enough_ticks_and_a_long_run_the_steady_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
