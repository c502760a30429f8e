/* What is published stays bounded, and adds up, however much a machine runs. */
#include "support/unit.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/scan/cgroup_charges.h"
#include "features/export/metrics.h"
#include "features/loads/dashboard/dashboard.h"
#include "recording/format/sideband.h"
#include "support/fake_root.h"
#include "support/synth.h"

#define RECORDER_PID 99999

struct trial {
	char path[64];
	struct synth synth;
	uint64_t time;
	struct recording recording;
	struct model model;
	struct metrics metrics;
	struct dashboard dashboard;
	struct buffer text;
};

static int set_up(void **state)
{
	struct trial *trial = *state = calloc(1, sizeof(*trial));

	if (!trial)
		return -1;
	synth_temporary_path(trial->path);
	synth_init(&trial->synth);
	trial->synth.session.target = TARGET_MACHINE;
	trial->synth.session.recorder_pid = RECORDER_PID;
	synth_add_measurement(&trial->synth, SOURCE_PEBS, ACCESS_MISSES);
	return 0;
}

static int tear_down(void **state)
{
	struct trial *trial = *state;

	metrics_free(&trial->metrics);
	dashboard_free(&trial->dashboard);
	model_free(&trial->model);
	recording_close(&trial->recording);
	buffer_free(&trial->text);
	unlink(trial->path);
	free(trial);
	return 0;
}

/* A process of its own name in @cgroup, with one sample. */
static void add_program(struct trial *trial, const char *cgroup, uint64_t physical, uint64_t period)
{
	uint32_t id = (uint32_t)++trial->time;
	struct stamp stamp = { id, 0, synth_event_id(0) };
	char name[16];

	snprintf(name, sizeof(name), "p%u", id);
	comm_record_add(&trial->synth.records, &(struct comm_record){ id, id, true, name }, stamp);
	cgroup_record_add(&trial->synth.records, &(struct cgroup_record){ id, cgroup }, stamp);
	synth_sample(&trial->synth, (struct synth_sample){ .pid = id,
							   .tid = id,
							   .time = id,
							   .phys_addr = physical,
							   .period = period,
							   .cgroup = id });
}

static void analyse(struct trial *trial, uint64_t top)
{
	struct recording *recording = &trial->recording;
	struct error err = { 0 };

	synth_finish(&trial->synth);
	assert_int_equal(
		recording_open(recording, trial->path, &(struct recording_options){ 0 }, &err), 0);
	assert_int_equal(model_init(&trial->model, recording, (struct time_span){ 0 }), 0);
	assert_int_equal(dashboard_begin(&trial->dashboard, &trial->model), 0);
	assert_int_equal(metrics_replay(&trial->metrics, &(struct cli){ 0 }, &trial->model,
					&(struct metrics_options){ top, 2 }),
			 0);
	assert_int_equal(dashboard_finish(&trial->dashboard), 0);
	metrics_add_memory(&trial->metrics, NULL);
	assert_false(trial->metrics.failed);
}

static const char *publish(struct trial *trial)
{
	assert_int_equal(metrics_finish(&trial->metrics), 0);
	view_metrics(&trial->metrics, &trial->text);
	return buffer_string(&trial->text);
}

static void ten_thousand_programs_give_a_few_rows_that_add_up(void **state)
{
	struct trial *trial = *state;
	const struct dashboard_top *top;
	char path[32];

	synth_begin(&trial->synth, trial->path);
	for (unsigned int i = 1; i <= 10000; i++) {
		snprintf(path, sizeof(path), "/pods/%05u/box", i);
		add_program(trial, path, SYNTH_RAM, i == 700 || i == 70 ? 1000 + i : 1);
	}
	analyse(trial, 3);
	assert_int_equal(trial->metrics.cgroups.count, METRICS_CGROUPS_MAX + 1);
	assert_contains(publish(trial), "cgroup=\"[other]\",type=\"System RAM\"} 9997\n");
	assert_int_equal(trial->metrics.cgroups.count, 4);
	assert_string_equal(trial->metrics.cgroups.items[0].name, "/pods/00001");
	assert_string_equal(trial->metrics.cgroups.items[1].name, "/pods/00070");
	assert_string_equal(trial->metrics.cgroups.items[2].name, "/pods/00700");

	top = &trial->dashboard.activities.items[0].processes;
	assert_string_equal(top->users.items[0].process, "p700");
	assert_string_equal(top->users.items[2].process, "p1");
	assert_int_equal(top->rest_count, 10000 - DASHBOARD_TOP);
	assert_int_equal(top->rest.weight, 10000 - DASHBOARD_TOP);
}

static void types_past_the_limits_are_summed(void **state)
{
	struct trial *trial = *state;
	const uint64_t first = UINT64_C(1) << 40;

	for (uint64_t at = first; at < first + 40 * GIB; at += GIB)
		buffer_printf(&trial->synth.machine.iomem, "%lx-%lx : device %lx\n", at,
			      at + GIB - 1, at);
	synth_begin(&trial->synth, trial->path);
	for (uint64_t i = 0; i < 40; i++)
		add_program(trial, "/", first + i * GIB, 1);
	add_program(trial, "/", SYNTH_CXL, 1);
	synth_sample(
		&trial->synth,
		(struct synth_sample){ .pid = RECORDER_PID, .time = 50, .phys_addr = SYNTH_CXL });
	analyse(trial, 0);
	/* Installed types keep their names, however late they come. The recorder is left out. */
	assert_contains(publish(trial), "type=\"[other]\"} 28\n");
	assert_contains(trial->text.data, "weight=\"events\",type=\"CXL\"} 1\n");
	assert_string_equal(trial->dashboard.slots[6].name, "Other types");
	assert_int_equal(trial->dashboard.activities.items[0].weights[6], 38);
}

static void names_that_look_alike_are_one_and_long_ones_stay_apart(void **state)
{
	struct trial *trial = *state;
	struct buffer path = { 0 };

	synth_begin(&trial->synth, trial->path);
	add_program(trial, "/a\x01", SYNTH_RAM, 1);
	add_program(trial, "/a\\x01", SYNTH_RAM, 1);
	buffer_add_string(&path, "/b");
	while (path.size < 250) {
		buffer_add_string(&path, "é");
		if (path.size > 246)
			add_program(trial, path.data, SYNTH_RAM, 1);
	}
	buffer_free(&path);
	analyse(trial, 10);
	assert_contains(publish(trial), "cgroup=\"/a\\\\x01\",type=\"System RAM\"} 2\n");
	assert_int_equal(trial->metrics.cgroups.count, 4);
	assert_int_equal(strlen(trial->metrics.cgroups.items[1].name), METRICS_LABEL_MAX - 1);
	assert_contains(trial->metrics.cgroups.items[1].name, "é...");
}

static void an_idle_cgroup_is_named_for_its_bytes_and_none_counts_twice(void **state)
{
	static const struct {
		const char *folder;
		int anonymous, file;
	} cgroups[] = { { "", 1000, 500 },
			{ "/a", 900, 500 },
			{ "/a/idle", 700, 400 },
			{ "/a/idle/deep", 600, 0 },
			{ "/busy", 10, 0 } };
	struct trial *trial = *state;
	struct fake_root fake;
	char path[80];

	synth_begin(&trial->synth, trial->path);
	add_program(trial, "/busy", SYNTH_RAM, 1);
	analyse(trial, 1);
	fake_root_create(&fake);
	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++) {
		snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.numa_stat",
			 cgroups[i].folder);
		fake_root_write(&fake, path, "anon N0=%d N2=0\nfile N0=0 N2=%d\n",
				cgroups[i].anonymous, cgroups[i].file);
	}
	assert_int_equal(cgroup_charges_walk(&fake.root, 2, metrics_add_charge, &trial->metrics),
			 0);
	fake_root_remove(&fake);
	assert_contains(publish(trial),
			"\"machine\",cgroup=\"/a/idle\",type=\"System RAM\"} 700\n");
	assert_contains(trial->text.data, "\"machine\",cgroup=\"/a/idle\",type=\"CXL\"} 400\n");
	assert_contains(trial->text.data, "\"machine\",cgroup=\"/busy\",type=\"System RAM\"} 10\n");
	assert_contains(trial->text.data,
			"\"machine\",cgroup=\"[other]\",type=\"System RAM\"} 290\n");
	assert_contains(trial->text.data, "\"machine\",cgroup=\"[other]\",type=\"CXL\"} 100\n");
}

static void losses_and_samples_with_no_address_are_not_observed(void **state)
{
	struct trial *trial = *state;
	struct buffer *records = &trial->synth.records;
	size_t at;

	synth_begin(&trial->synth, trial->path);
	for (int i = 0; i < 30; i++)
		add_program(trial, "/", i % 3 ? SYNTH_RAM : 0, 1);
	at = record_begin(records, PERF_RECORD_LOST, 0);
	buffer_add_u64(records, synth_event_id(0));
	buffer_add_u64(records, 10);
	record_add_origin(records, 1, 1, trial->time, 0, synth_event_id(0));
	record_end(records, at);
	analyse(trial, 0);
	assert_contains(publish(trial), "memtype_lost_records{scope=\"machine\",source=\"pebs\","
					"access=\"misses\",weight=\"events\"} 10\n");
	assert_float_equal(trial->metrics.observed, 0.5, 1e-6);
}

static void a_thinned_heat_map_keeps_its_proportions(void **state)
{
	struct trial *trial = *state;
	const struct dashboard_activity *activity;
	const struct dashboard_band *band;
	double lowest_row = 0;

	synth_begin(&trial->synth, trial->path);
	for (uint64_t i = 0; i < 300000; i++)
		synth_sample(
			&trial->synth,
			(struct synth_sample){ .time = 1 + i,
					       .phys_addr = SYNTH_RAM + (i % 4 ? 0 : GIB - 1) });
	analyse(trial, 0);
	activity = &trial->dashboard.activities.items[0];
	band = &activity->by_type.items[0];
	assert_int_equal(activity->thinning, 1);
	assert_int_equal(band->row_bytes * band->rows, GIB);
	for (size_t column = 0; column < activity->columns; column++)
		lowest_row += band->shares[column];
	assert_float_equal(lowest_row, 0.75, 0.01);
}

#define TRIAL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TRIAL(ten_thousand_programs_give_a_few_rows_that_add_up),
		TRIAL(types_past_the_limits_are_summed),
		TRIAL(names_that_look_alike_are_one_and_long_ones_stay_apart),
		TRIAL(an_idle_cgroup_is_named_for_its_bytes_and_none_counts_twice),
		TRIAL(losses_and_samples_with_no_address_are_not_observed),
		TRIAL(a_thinned_heat_map_keeps_its_proportions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
