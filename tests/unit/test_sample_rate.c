/* The default periods of hardware events, as the kernel would be given them on 256 CPUs. */
#include "support/unit.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "capture/recorder/recorder_private.h"
#include "support/rig.h"

#define BUDGET 10e6   /* bytes a second */
#define PEBS_BYTES 80 /* a header, id, ip, tid, time, address, CPU, period, frame and cgroup */
#define IBS_BYTES (PEBS_BYTES + 16 + 80) /* also the latency, the source, and the raw registers */

struct trial {
	struct rig rig; /* first, since the host's test state points to it */
	struct record_options options;
	struct recorder_private core;
	struct recorder recorder;
	void *job;
	double bytes_per_event; /* summed over all that were opened */
	uint64_t counts[2];	/* that each counter gives, in turn */
};

/* What the stand-in for ioctl() has seen. It ends the job at the second period. */
static struct trial *running;
static uint64_t new_periods[2];
static size_t new_period_count;

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	if (request == PERF_EVENT_IOC_PERIOD &&
	    fd == running->recorder.events.items[0].descriptors.items[255].fd) {
		new_periods[new_period_count++] = *va_arg(args, uint64_t *);
		if (new_period_count == ARRAY_SIZE(new_periods))
			running->core.phase = PHASE_ENDING;
	}
	va_end(args);
	return 0;
}

static int open_counter(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			int group_fd, unsigned long flags)
{
	struct trial *trial = host->test_state;
	const uint64_t readings[2][5] = { { trial->counts[0] }, { trial->counts[1] } };
	int ends[2] = { -1, -1 };

	if (!attr->freq)
		trial->bytes_per_event += (attr->type == IBS_TYPE ? IBS_BYTES : PEBS_BYTES) /
					  (double)attr->sample_period;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], readings, sizeof(readings)), sizeof(readings));
	close(ends[1]);
	return ends[0];
}

static void begin(struct trial *trial, bool is_amd, const char *cpus, int kernel_limit)
{
	struct rig *rig = &trial->rig;
	pthread_condattr_t monotonic;

	rig_begin(rig, is_amd ? "AuthenticAMD" : "GenuineIntel", is_amd ? 25 : 6, 0x8f, "6.12.0");
	fake_root_write(&rig->fake, "/sys/devices/system/cpu/online", "%s\n", cpus);
	fake_root_write(&rig->fake, "/proc/sys/kernel/perf_event_max_sample_rate", "%d\n",
			kernel_limit);
	fake_root_add_core_pmu(&rig->fake, "cpu", PERF_TYPE_RAW, NULL);
	fake_root_write(&rig->fake, "/sys/bus/event_source/devices/ibs_op/type", "%d\n", IBS_TYPE);
	rig_boot(rig);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&trial->core.changed, &monotonic);
	trial->recorder = (struct recorder){
		.options = &trial->options,
		.host = rig->host,
		.target = { .options = &trial->options.target,
			    .kind = TARGET_MACHINE,
			    .cpus = rig->host.machine.online_cpus },
		.ring_bytes = 4 * MIB,
		.core = &trial->core,
	};
	trial->recorder.host.open_event = open_counter;
}

static void add(struct trial *trial, const struct source *source, enum access access)
{
	struct recorder *recorder = &trial->recorder;
	struct rig *rig = &trial->rig;

	assert_int_equal(source_add(source, &rig->host, &(struct source_request){ access },
				    &recorder->events, &rig->measurement, &rig->err),
			 0);
	event_prepare_sampling(vec_last(&recorder->events), 0, trial->options.frequency);
	vec_last(&recorder->events)->measurement = (int)recorder->measurements.count;
	assert_int_equal(vec_append(&recorder->measurements, rig->measurement), 0);
}

/* Returns the attr of the first event. */
static const struct perf_event_attr *open_all(struct trial *trial)
{
	struct recorder *recorder = &trial->recorder;

	running = trial;
	assert_int_equal(job_prepare(&sample_rate_job, recorder, &trial->job), 0);
	assert_int_equal(event_list_open(&recorder->events, &recorder->host, &recorder->target,
					 OPEN_TO_SAMPLE, &trial->rig.err),
			 0);
	return &recorder->events.items[0].attr;
}

static void end(struct trial *trial)
{
	if (trial->job)
		job_free(&sample_rate_job, trial->job);
	event_list_free(&trial->recorder.events);
	vec_free(&trial->recorder.measurements);
	rig_end(&trial->rig);
	running = NULL;
}

static void busy_cpus_stay_within_the_budget(void **state)
{
	/* Three loads or six ops a cycle at 4 GHz; and a miss every 8 ns on each of 256 CPUs. */
	static const struct {
		const struct source *source;
		enum access access;
		double rate;
	} rows[] = { { &pebs_source, ACCESS_LOADS, 12e9 },
		     { &pebs_source, ACCESS_MISSES, 125e6 },
		     { &ibs_source, ACCESS_LOADS, 24e9 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct perf_event_attr *attr;
		struct trial trial = { 0 };

		begin(&trial, rows[i].source == &ibs_source, "0-255", 100000);
		add(&trial, rows[i].source, rows[i].access);
		attr = open_all(&trial);
		assert_true(!attr->freq && attr->sample_type & PERF_SAMPLE_PERIOD);
		assert_int_equal(attr->sample_period % 16 == 0, rows[i].source == &ibs_source);
		assert_in_range(trial.bytes_per_event * rows[i].rate, BUDGET / 2, BUDGET);
		assert_int_equal(trial.recorder.ring_bytes * 256, 128 * MIB);
		end(&trial);
	}
}

static void two_events_share_the_budget(void **state)
{
	uint64_t periods[2];

	for (size_t more = 0; more < 2; more++) {
		struct trial trial = { 0 };

		begin(&trial, false, "0-255", 100000);
		add(&trial, &pebs_source, ACCESS_MISSES);
		if (more)
			add(&trial, &pebs_source, ACCESS_STORES);
		periods[more] = open_all(&trial)->sample_period;
		end(&trial);
	}
	assert_in_range(periods[1], 2 * periods[0] - 200, 2 * periods[0] + 200);
}

static void a_small_machine_is_bound_by_the_kernels_limit(void **state)
{
	struct trial trial = { 0 };

	begin(&trial, false, "0-3", 1000);
	add(&trial, &pebs_source, ACCESS_LOADS);
	assert_in_range(12e9 / (double)open_all(&trial)->sample_period, 500, 1000);
	end(&trial);
}

static void a_users_frequency_is_left_alone(void **state)
{
	struct trial trial = { .options.frequency = 4000 };
	const struct perf_event_attr *attr;

	begin(&trial, false, "0-255", 100000);
	add(&trial, &pebs_source, ACCESS_LOADS);
	attr = open_all(&trial);
	assert_true(attr->freq && attr->sample_freq == 4000);
	end(&trial);
}

/* What becomes of the timer source's default frequency at the start. */
static uint64_t timer_frequency(const char *cpus, enum target_kind kind, enum access access)
{
	struct trial trial = { 0 };
	struct recorder *recorder = &trial.recorder;
	struct measurement timer = { .source = SOURCE_TIMER, .access = access };
	struct capture_event *clock;
	uint64_t frequency;
	void *job = NULL;

	begin(&trial, false, cpus, 100000);
	recorder->target.kind = kind;
	recorder->may_filter = true;
	clock = event_list_add(&recorder->events, "cpu-clock", PERF_TYPE_SOFTWARE,
			       PERF_COUNT_SW_CPU_CLOCK);
	if (!clock || vec_append(&recorder->measurements, timer))
		abort();
	clock->measurement = 0;
	event_set_default_frequency(clock, &recorder->host, access == ACCESS_WAITS ? 499 : 41);
	assert_int_equal(job_prepare(&tick_rate_job, recorder, &job), 0);
	frequency = clock->attr.sample_freq;
	job_free(&tick_rate_job, job);
	end(&trial);
	return frequency;
}

static void the_timer_ticks_less_often_on_a_large_machine(void **state)
{
	assert_int_equal(timer_frequency("0-255", TARGET_MACHINE, ACCESS_LOADS), 5);
	assert_int_equal(timer_frequency("0-15", TARGET_MACHINE, ACCESS_LOADS), 41);
	assert_int_equal(timer_frequency("0-255", TARGET_CGROUP, ACCESS_LOADS), 41);
	assert_int_equal(timer_frequency("0-255", TARGET_MACHINE, ACCESS_WAITS), 183);
}

static void a_command_is_sampled_fast_at_first(void **state)
{
	assert_int_equal(timer_frequency("0-3", TARGET_COMMAND, ACCESS_LOADS), 499);
}

/* The second count comes half a second after the first, or later on a loaded machine. */
static void the_period_is_shortened_for_a_light_load_and_raised_for_a_burst(void **state)
{
	struct trial trial = { .counts = { 1000, 4000000000 } };
	uint64_t first;

	begin(&trial, false, "0-255", 100000);
	add(&trial, &pebs_source, ACCESS_LOADS);
	first = open_all(&trial)->sample_period;
	assert_int_equal(sample_rate_job.start(trial.job, NULL), 0);
	alarm(60);
	assert_int_equal(sample_rate_job.run(trial.job, &trial.rig.err), 0);
	assert_in_range(new_periods[0], first / 32, first / 31);
	assert_in_range(new_periods[1], first / 8, 3 * first);
	end(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(busy_cpus_stay_within_the_budget),
		cmocka_unit_test(two_events_share_the_budget),
		cmocka_unit_test(a_small_machine_is_bound_by_the_kernels_limit),
		cmocka_unit_test(the_timer_ticks_less_often_on_a_large_machine),
		cmocka_unit_test(a_command_is_sampled_fast_at_first),
		cmocka_unit_test(a_users_frequency_is_left_alone),
		cmocka_unit_test(the_period_is_shortened_for_a_light_load_and_raised_for_a_burst),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
