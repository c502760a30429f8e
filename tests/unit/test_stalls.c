/* Intel's stall counters: which are opened, that they fit, what is saved, and what it forecasts. */
#include "support/unit.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/recorder/recorder_private.h"
#include "model/stalls.h"
#include "support/rig.h"

#define CYCLES 0x3c
#define FIXED_COUNTER (1 << 8)
#define OPENED_MAX 16

struct core {
	int model;
	unsigned int general_counters; /* as a mask */
	uint64_t load_stalls, store_stalls;
};

static const struct core cascade_lake = { 0x55, 0xf, 0x60006a3, 0x40a6 };
static const struct core ice_lake = { 0x6a, 0xff, 0x60006a3, 0x20040a6 };
static const struct core rapids[] = { { 0x8f, 0xff, 0x9000947, 0x20040a6 },
				      { 0xcf, 0xff, 0x9000947, 0x20040a6 },
				      { 0xad, 0xff, 0x9000947, 0x20040a6 } };

/* A plan's recorder for one thread, with the jobs that open counters started. */
struct bench {
	struct rig rig;
	struct recorder_private core;
	struct recorder recorder;
	struct record_options options;
	int thread;
	void *totals, *stalls;
	uint64_t configs[OPENED_MAX]; /* of all that would run at once */
	size_t count, members;
};

/* Each counter gives two readings, in the second of which it ran for half of the time. */
static int open_counter(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			int group_fd, unsigned long flags)
{
	struct bench *bench = host->test_state;
	uint64_t step = attr->config == CYCLES ? 1000 : (attr->config & 0xff) == 0xa6 ? 50 : 200;
	const uint64_t words[] = { step, 10, 10, 3 * step, 30, 20 };
	int ends[2] = { -1, -1 };

	assert_int_equal(attr->sample_period, 0);
	bench->configs[bench->count++] = attr->config;
	bench->members += group_fd >= 0;
	assert_int_equal(pipe2(ends, O_DIRECT), 0);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(write(ends[1], &words[3 * i], sizeof(words) / 2),
				 sizeof(words) / 2);
	close(ends[1]);
	return ends[0];
}

static void begin(struct bench *bench, const struct core *core, bool has_watchdog)
{
	struct recorder *recorder = &bench->recorder;

	*bench = (struct bench){ .core.lock = PTHREAD_MUTEX_INITIALIZER,
				 .options.for_plan = true,
				 .thread = 5 };
	rig_begin(&bench->rig, "GenuineIntel", 6, core->model, "6.12.0");
	fake_root_add_core_pmu(&bench->rig.fake, "cpu", PERF_TYPE_RAW, NULL);
	fake_root_write(&bench->rig.fake, "/proc/sys/kernel/nmi_watchdog", "%d\n", has_watchdog);
	rig_boot(&bench->rig);
	*recorder = (struct recorder){
		&bench->options,
		bench->rig.host,
		{ .options = &bench->options.target,
		  .kind = TARGET_PROCESSES,
		  .threads = { &bench->thread, 1 },
		  .cpus = bench->rig.host.machine.online_cpus },
		.err = &bench->rig.err,
		.core = &bench->core,
	};
	assert_int_equal(recorder_add_events(recorder), 0);
	assert_int_equal(event_list_open(&recorder->events, &recorder->host, &recorder->target,
					 OPEN_TO_SAMPLE, recorder->err),
			 0);
	if (has_watchdog)
		bench->configs[bench->count++] = CYCLES;
	vec_foreach(event, &recorder->events)
		if (event->attr.type != PERF_TYPE_SOFTWARE)
			bench->configs[bench->count++] = event->attr.config;
	recorder->host.open_event = open_counter;
	recorder->host.test_state = bench;
	assert_int_equal(job_prepare(&event_totals_job, recorder, &bench->totals), 0);
	assert_int_equal(job_prepare(&stalls_job, recorder, &bench->stalls), 0);
	assert_int_equal(event_totals_job.start(bench->totals, NULL), 0);
	assert_int_equal(stalls_job.start(bench->stalls, NULL), 0);
}

static void end(struct bench *bench)
{
	job_free(&event_totals_job, bench->totals);
	job_free(&stalls_job, bench->stalls);
	event_list_free(&bench->recorder.events);
	event_list_free(&bench->recorder.stall_counters);
	vec_free(&bench->recorder.measurements);
	buffer_free(&bench->core.payloads.chunks);
	rig_end(&bench->rig);
}

/* By the Counter fields of Intel's event lists: most memory events have only the first four. */
static bool can_schedule(const struct core *core, const uint64_t *configs, size_t count,
			 unsigned int taken)
{
	unsigned int allowed;

	if (!count)
		return true;
	allowed = *configs == CYCLES	      ? core->general_counters | FIXED_COUNTER
		  : (*configs & 0xff) == 0xa6 ? core->general_counters
					      : 0xf;
	for (unsigned int counter = 1; counter <= FIXED_COUNTER; counter <<= 1)
		if (counter & allowed & ~taken &&
		    can_schedule(core, configs + 1, count - 1, taken | counter))
			return true;
	return false;
}

static void assert_fits(const struct core *core, bool has_watchdog, size_t measurements)
{
	struct bench bench;

	begin(&bench, core, has_watchdog);
	assert_true(can_schedule(core, bench.configs, bench.count, 0));
	assert_int_equal(bench.recorder.measurements.count, measurements);
	assert_int_equal(bench.members, 2);
	assert_int_equal(bench.configs[bench.count - 3], CYCLES);
	assert_int_equal(bench.configs[bench.count - 2], core->load_stalls);
	assert_int_equal(bench.configs[bench.count - 1], core->store_stalls);
	end(&bench);
}

/* The second measurement is of stores. */
static void a_plan_counts_one_group_and_fits_each_model(void **state)
{
	assert_fits(&cascade_lake, true, 1);
	assert_fits(&cascade_lake, false, 2);
	assert_fits(&ice_lake, true, 2);
	for (size_t i = 0; i < ARRAY_SIZE(rapids); i++)
		assert_fits(&rapids[i], true, 2);
}

static void each_payload_has_the_gain_since_the_last(void **state)
{
	struct payload_assembler assembler = { 0 };
	struct stall_counts counts[2] = { 0 };
	struct buffer out = { 0 };
	struct bench bench;

	begin(&bench, &ice_lake, true);
	buffer_free(&bench.core.payloads.chunks);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(stalls_job.finish(bench.stalls, NULL), 0);
	payload_queue_flush(&bench.core.payloads, &out);
	assert_int_equal(payload_assemble(&assembler, (const struct record *)out.data), 0);
	assert_int_equal(assembler.whole.count, 2);
	for (size_t i = 0; i < 2; i++) {
		const struct whole_payload *whole = &assembler.whole.items[i];
		struct payload payload = { whole->kind, whole->time, whole->data.data,
					   whole->data.size };

		assert_int_equal(stall_counts_decode(&counts[i], &payload), 0);
		payload.size--;
		assert_int_equal(stall_counts_decode(&(struct stall_counts){ 0 }, &payload),
				 -EBADMSG);
	}
	assert_true(counts[0].cycles == 1000 && counts[0].end == counts[1].start);
	assert_true(counts[1].cycles == 4000 && counts[1].load_stalls == 800 &&
		    counts[1].store_stalls == 200);
	payload_assembler_free(&assembler);
	buffer_free(&out);
	end(&bench);
}

static void nothing_counted_is_unknown_and_no_share_exceeds_all(void **state)
{
	assert_true(isnan(stall_latency_share(&(struct stall_counts){ 0 }).estimate));
	assert_true(stall_latency_share(&(struct stall_counts){ .cycles = 9, 8, 3 }).high == 1);
}

/* A core's second of work on 256 CPUs could give cycles but no stall sample. */
static void few_samples_of_an_older_recording_leave_the_share_open(void **state)
{
	struct machine machine = { .online_cpus.count = 256 };
	struct event cycles = { .name = "cycles", .measurement = NO_MEASUREMENT }, stalls = cycles;
	const struct record record[2] = { { PERF_RECORD_SAMPLE } }; /* and a time of 0 */
	struct stall_counts sum = { 0 };

	string_copy(stalls.name, sizeof(stalls.name), "cycle_activity.stalls_l3_miss");
	cycles.attr.sample_period = stalls.attr.sample_period = 1000;
	for (int i = 0; i < 100000; i++) {
		if (i == 60)
			assert_true(stall_latency_share(&sum).high == 1);
		assert_true(stall_counts_add_sample(
			&sum,
			&(struct sample){ .record = record,
					  .event = i % 5 == 4 ? &stalls : &cycles },
			&machine));
	}
	assert_true(stall_latency_share(&sum).low == 0.25 && stall_latency_share(&sum).high < 0.63);
}

static int compare_reals(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Programs that ran in memory of 90 ns, and then of 190 ns. */
static void measured_slowdowns_are_forecast_within_a_few_points(void **state)
{
	const double extra = 190.0 / 90 - 1;
	size_t count = 0, near = 0, inside = 0;
	char path[PATH_MAX], line[1000];
	double errors[200];
	FILE *file;

	snprintf(path, sizeof(path), "%s/data/slowdowns.tsv", getenv("SHARED") ?: "../shared");
	file = fopen(path, "r");
	if (!file) {
		skip();
		return;
	}
	assert_non_null(fgets(line, sizeof(line), file));
	while (count < ARRAY_SIZE(errors) && fgets(line, sizeof(line), file)) {
		double columns[14] = { 0 }, slowdown;
		struct latency_share share;
		char *rest = line;

		for (size_t i = 0; rest && i < ARRAY_SIZE(columns); i++)
			columns[i] = strtod(strsep(&rest, "\t"), NULL);
		share = stall_latency_share(
			&(struct stall_counts){ .cycles = columns[4], columns[7], columns[8] });
		slowdown = columns[13];
		errors[count] = fabs(share.estimate * extra - slowdown);
		near += errors[count++] <= 0.1;
		inside += slowdown >= share.low * extra && slowdown <= share.high * extra;
	}
	fclose(file);
	qsort(errors, count, sizeof(*errors), compare_reals);
	assert_true(count >= 50 && errors[count / 2] < 0.06);
	assert_true(3 * near >= 2 * count && 5 * inside >= 4 * count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plan_counts_one_group_and_fits_each_model),
		cmocka_unit_test(each_payload_has_the_gain_since_the_last),
		cmocka_unit_test(nothing_counted_is_unknown_and_no_share_exceeds_all),
		cmocka_unit_test(few_samples_of_an_older_recording_leave_the_share_open),
		cmocka_unit_test(measured_slowdowns_are_forecast_within_a_few_points),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
