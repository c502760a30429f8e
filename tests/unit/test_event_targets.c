/* Hardware events on targets and machines that the kernel treats specially, against a mock. */
#include "support/unit.h"

#include "capture/counting/counter_session.h"
#include "support/rig.h"

static void begin_amd(struct rig *rig, const char *release)
{
	rig_begin(rig, "AuthenticAMD", 25, 1, release);
	fake_root_write(&rig->fake, "/sys/bus/event_source/devices/ibs_op/type", "%d\n", IBS_TYPE);
	rig_boot(rig);
}

static int open_on_cgroup(struct rig *rig, const char *text)
{
	struct target target = { .options = &(struct target_options){ 0 },
				 .kind = TARGET_CGROUP,
				 .cpus = rig->host.machine.online_cpus,
				 .cgroup_fd = 100 };

	event_list_truncate(&rig->events, 0);
	assert_int_equal(event_list_parse(&rig->events, &rig->host, text, &rig->err), 0);
	return event_list_open(&rig->events, &rig->host, &target, OPEN_TO_SAMPLE, &rig->err);
}

static void ibs_is_chosen_for_a_cgroup_only_where_it_can_follow_one(void **state)
{
	struct notes notes = { 0 };
	struct rig rig;

	for (int can_follow = 0; can_follow < 2; can_follow++) {
		begin_amd(&rig, can_follow ? "6.2.0" : "6.1.0");
		assert_int_equal(source_add_best(&rig.host,
						 &(struct source_request){ .on_cgroup = true },
						 &rig.events, &rig.measurement, &notes, &rig.err),
				 0);
		assert_int_equal(rig.measurement.source == SOURCE_IBS, can_follow);
		assert_int_equal(open_on_cgroup(&rig, "ibs_op//"), can_follow ? 0 : -EINVAL);
		if (!can_follow)
			assert_contains(rig.err.message, "-a or -C");
		rig_end(&rig);
	}
	notes_free(&notes);
}

static void each_refusal_names_its_own_cause(void **state)
{
	struct rig rig;

	rig_begin(&rig, "GenuineIntel", 6, 0x8f, "6.12.0");
	fake_root_add_core_pmu(&rig.fake, "cpu", PERF_TYPE_RAW, NULL);
	rig_boot(&rig);
	rig.latency_needs_leader = true;
	assert_int_equal(open_on_cgroup(&rig, "r1cd:pp"), -ENODATA);
	assert_contains(rig.err.message, "mem-loads-aux");
	assert_int_equal(open_on_cgroup(&rig, "rff"), -ENOENT);
	assert_contains(rig.err.message, "no such event");
	rig.lacks_controller = true;
	assert_int_equal(open_on_cgroup(&rig, "r81d0:P"), -ENOENT);
	assert_contains(rig.err.message, "no perf_event controller");
	rig_end(&rig);

	begin_amd(&rig, "6.12.0");
	assert_int_equal(open_on_cgroup(&rig, "ibs_op//u"), -EINVAL);
	assert_contains(rig.err.message, "leave out the modifiers");
	rig_end(&rig);
}

static void a_kind_of_core_with_no_cpu_online_gets_no_event(void **state)
{
	struct rig rig;

	rig_begin(&rig, "GenuineIntel", 6, 0x97, "6.12.0");
	fake_root_add_core_pmu(&rig.fake, "cpu_core", PERF_TYPE_RAW, "0-3");
	fake_root_add_core_pmu(&rig.fake, "cpu_atom", ATOM_TYPE, "");
	rig_boot(&rig);
	assert_int_equal(source_add(&pebs_source, &rig.host, &(struct source_request){ 0 },
				    &rig.events, &rig.measurement, &rig.err),
			 0);
	assert_int_equal(rig.events.count, 1);
	assert_int_equal(open_on_cgroup(&rig, "r81d0:P"), 0);
	assert_int_equal(default_events_add(&rig.events, &rig.host, &rig.err), 0);
	vec_foreach(event, &rig.events) {
		assert_int_not_equal(event->attr.type, ATOM_TYPE);
		assert_int_not_equal(event->attr.config >> 32, ATOM_TYPE);
	}
	rig_end(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ibs_is_chosen_for_a_cgroup_only_where_it_can_follow_one),
		cmocka_unit_test(each_refusal_names_its_own_cause),
		cmocka_unit_test(a_kind_of_core_with_no_cpu_online_gets_no_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
