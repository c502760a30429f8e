/*
 * The exact attr that each CPU and kernel would be given. The expected values are written out
 * here from the vendors' manuals, and not taken from data/intel_cpus.def.
 */
#include "support/unit.h"

#include <linux/hw_breakpoint.h>
#include <time.h>

#include "support/rig.h"

#define FIELDS                                                                                     \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_PHYS_ADDR |         \
	 PERF_SAMPLE_CGROUP)
#define LATENCY_FIELDS (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

static void begin_intel(struct rig *rig, int model, bool is_hybrid)
{
	rig_begin(rig, "GenuineIntel", 6, model, "6.12.0");
	fake_root_add_core_pmu(&rig->fake, is_hybrid ? "cpu_core" : "cpu", PERF_TYPE_RAW,
			       is_hybrid ? "0-1" : NULL);
	if (is_hybrid)
		fake_root_add_core_pmu(&rig->fake, "cpu_atom", ATOM_TYPE, "2-3");
	rig_boot(rig);
}

static int add(struct rig *rig, const struct source *source, enum access access)
{
	event_list_truncate(&rig->events, 0);
	return source_add(source, &rig->host, &(struct source_request){ access, 0, true },
			  &rig->events, &rig->measurement, &rig->err);
}

static struct perf_event_attr sampled(uint32_t type, uint64_t config, uint64_t frequency)
{
	return (struct perf_event_attr){
		.type = type,
		.size = 112,
		.config = config,
		.sample_freq = frequency,
		.sample_type = FIELDS,
		.read_format = PERF_FORMAT_LOST,
		.disabled = 1,
		.freq = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static struct perf_event_attr pebs(uint32_t type, uint64_t config, uint64_t min_latency)
{
	struct perf_event_attr attr = sampled(type, config, 4000);

	attr.precise_ip = 2;
	attr.exclude_guest = 1;
	attr.config1 = min_latency;
	attr.sample_type |= min_latency ? LATENCY_FIELDS : 0;
	return attr;
}

static void assert_attr(const struct rig *rig, size_t index, struct perf_event_attr expected)
{
	assert_true(index < rig->events.count);
	assert_memory_equal(&rig->events.items[index].attr, &expected, sizeof(expected));
}

static void assert_single(struct rig *rig, enum access access, uint64_t config, uint64_t latency)
{
	assert_int_equal(add(rig, &pebs_source, access), config ? 0 : -ENOTSUP);
	assert_int_equal(rig->events.count, config != 0);
	if (config)
		assert_attr(rig, 0, pebs(PERF_TYPE_RAW, config, latency));
	else
		assert_contains(rig->err.message, "carries an address");
}

static void each_intel_core_gets_its_events(void **state)
{
	static const struct {
		int models[20];
		const char *loads;
		uint64_t misses, latency;
	} rows[] = {
		{ { 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56 }, "mem_uops", 0x20d1, 0x1cd },
		{ { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, 0x55 }, "mem_inst", 0x20d1, 0x1cd },
		{ { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0x8f }, "mem_inst", 0x20d1, 0x1cd },
		{ { 0xcf, 0xad, 0xae, 0x97 /* with no E-cores */ }, "mem_inst", 0x20d1, 0x1cd },
		{ { 0xbe }, "mem_uops", 0x80d1, 0x5d0 },
		{ { 0xaf, 0xb6, 0xdd }, "mem_uops", 0, 0x5d0 },
		{ { 0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c }, "mem_uops", 0x80d1, 0 },
	};
	struct rig rig;

	for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
		for (const int *model = rows[row].models; *model; model++) {
			begin_intel(&rig, *model, false);
			assert_single(&rig, ACCESS_LOADS, 0x81d0, 0);
			assert_contains(rig.measurement.name, rows[row].loads);
			assert_contains(rig.measurement.name, "_retired.all_loads:P");
			assert_single(&rig, ACCESS_STORES, 0x82d0, 0);
			assert_single(&rig, ACCESS_MISSES, rows[row].misses, 0);
			assert_single(&rig, ACCESS_SLOW_LOADS, rows[row].latency, 30);
			rig_end(&rig);
		}
	}
}

static void sandy_and_ivy_bridge_get_load_latency_under_its_own_name(void **state)
{
	static const int models[] = { 0x2a, 0x2d, 0x3a, 0x3e };
	struct rig rig;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		begin_intel(&rig, models[i], false);
		assert_single(&rig, ACCESS_LOADS, 0x1cd, 3);
		assert_int_equal(rig.measurement.access, ACCESS_SLOW_LOADS);
		assert_single(&rig, ACCESS_STORES, 0x2cd, 0);
		assert_single(&rig, ACCESS_MISSES, 0, 0);
		rig_end(&rig);
	}
}

static void cores_without_addresses_and_unknown_ones_are_refused(void **state)
{
	static const int models[] = { 0x37, 0x4c, 0x4d, 0x57, 0x85, 0x1a, 0x2c };
	struct rig rig;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		begin_intel(&rig, models[i], false);
		assert_single(&rig, ACCESS_LOADS, 0, 0);
		rig_end(&rig);
	}
	begin_intel(&rig, 0xfe, false);
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), -ENODEV);
	assert_contains(rig.err.message, "model 0xfe");
	rig_end(&rig);
}

static void hybrid_cpus_get_an_event_on_each_kind_of_core(void **state)
{
	static const int models[] = { 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac,
				      0xbd, 0xb5, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5 };
	struct rig rig;

	for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
		begin_intel(&rig, models[i], true);
		assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), 0);
		assert_int_equal(rig.events.count, 2);
		assert_attr(&rig, 0, pebs(PERF_TYPE_RAW, 0x81d0, 0));
		assert_attr(&rig, 1, pebs(ATOM_TYPE, 0x81d0, 0));
		assert_string_equal(rig.events.items[1].name,
				    "cpu_atom/mem_uops_retired.all_loads/P");
		assert_true(idlist_has(&rig.events.items[1].cpus, 3));
		assert_false(idlist_has(&rig.events.items[1].cpus, 1));
		/* Misses on one kind of core alone would be a wrong share. */
		assert_int_equal(add(&rig, &pebs_source, ACCESS_MISSES), i < 5 ? 0 : -ENOTSUP);
		rig_end(&rig);
	}
}

static void load_latency_gets_its_leader_where_sysfs_lists_one(void **state)
{
	struct perf_event_attr member = pebs(PERF_TYPE_RAW, 0x1cd, 30);
	struct rig rig;

	begin_intel(&rig, 0x8f, false);
	fake_root_write(&rig.fake, "/sys/bus/event_source/devices/cpu/events/mem-loads-aux",
			"event=0x03,umask=0x82\n");
	assert_int_equal(add(&rig, &pebs_source, ACCESS_SLOW_LOADS), 0);
	assert_int_equal(rig.events.items[0].attr.config, 0x8203);
	assert_int_equal(rig.events.items[0].attr.sample_period, 0);
	assert_true(rig.events.items[1].joins_group);
	member.disabled = 0;
	assert_attr(&rig, 1, member);
	assert_single(&rig, ACCESS_LOADS, 0x81d0, 0);
	rig_end(&rig);
}

static void precision_is_lowered_but_never_to_zero(void **state)
{
	struct rig rig;

	begin_intel(&rig, 0x55, false);
	rig.max_precise = 1;
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), 0);
	assert_int_equal(rig.events.items[0].attr.precise_ip, 1);
	rig.max_precise = 0;
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), -EOPNOTSUPP);
	rig_end(&rig);
}

static void an_older_kernel_loses_only_what_it_lacks(void **state)
{
	struct perf_event_attr expected = pebs(PERF_TYPE_RAW, 0x81d0, 0);
	struct rig rig;

	begin_intel(&rig, 0x55, false);
	rig.unknown_fields = PERF_SAMPLE_CGROUP;
	expected.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), 0);
	assert_attr(&rig, 0, expected);
	rig.unknown_formats = PERF_FORMAT_LOST;
	expected.read_format = 0;
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), 0);
	assert_attr(&rig, 0, expected);
	rig_end(&rig);
}

/* A fixed period is what lets PEBS batch; the time on another clock is what stops it. */
static void a_fixed_period_is_not_batched(void **state)
{
	struct perf_event_attr expected = pebs(PERF_TYPE_RAW, 0x81d0, 0);
	struct rig rig;

	begin_intel(&rig, 0x6a, false);
	assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), 0);
	event_prepare_sampling(&rig.events.items[0], 10007, 0);
	expected.freq = 0;
	expected.sample_period = 10007;
	expected.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	assert_attr(&rig, 0, expected);
	rig_end(&rig);
}

static void precision_3_is_flagged_where_the_kernel_hides_a_floor(void **state)
{
	static const struct {
		int model;
		unsigned int precision;
		uint64_t config;
		size_t notes;
	} rows[] = { { 0x8f, 3, 0x20d1, 1 }, { 0xad, 3, 0x20d1, 1 }, { 0x8f, 2, 0x20d1, 0 },
		     { 0x8f, 3, 0x81d0, 0 }, { 0x6a, 3, 0x20d1, 0 }, { 0xa7, 3, 0x20d1, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct event event = { .attr = pebs(PERF_TYPE_RAW, rows[i].config, 0) };
		struct machine machine = { .cpu = { "GenuineIntel", 6, rows[i].model } };
		struct measurement measurement = measurement_of(&event, &machine);
		struct notes notes = { 0 };

		event.attr.precise_ip = rows[i].precision & 3;
		measurement_caveats(&measurement, &event, &machine, &notes);
		assert_int_equal(notes.list.count, rows[i].notes);
		if (rows[i].notes)
			assert_string_equal(notes.list.items[0].code, "period_floor");
		notes_free(&notes);
	}
}

static void begin_amd(struct rig *rig, const char *release, bool is_zen4)
{
	rig_begin(rig, "AuthenticAMD", 25, is_zen4 ? 17 : 1, release);
	fake_root_add_core_pmu(&rig->fake, "cpu", PERF_TYPE_RAW, NULL);
	fake_root_write(&rig->fake, "/sys/bus/event_source/devices/ibs_op/type", "%d\n", IBS_TYPE);
	fake_root_write(&rig->fake, "/sys/bus/event_source/devices/ibs_op/format/cnt_ctl",
			"config:19\n");
	if (is_zen4)
		fake_root_write(&rig->fake,
				"/sys/bus/event_source/devices/ibs_op/format/l3missonly",
				"config:16\n");
	rig_boot(rig);
}

/* The self-test cannot run on this mock, so the raw registers stay. */
static struct perf_event_attr ibs(uint64_t config)
{
	struct perf_event_attr attr = sampled(IBS_TYPE, config, 8000);

	attr.sample_type |= LATENCY_FIELDS | PERF_SAMPLE_RAW;
	return attr;
}

static void ibs_takes_the_periods_and_targets_that_the_driver_does(void **state)
{
	static const struct {
		const char *release;
		int on_tasks;
	} rows[] = {
		{ "5.15.0", -EINVAL }, { "6.1.0-9", -EINVAL }, { "6.2.0", 0 }, { "7.1.0", 0 }
	};
	struct rig rig;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		begin_amd(&rig, rows[i].release, false);
		assert_int_equal(add(&rig, &pebs_source, ACCESS_LOADS), -ENODEV);
		assert_int_equal(add(&rig, &ibs_source, ACCESS_LOADS), rows[i].on_tasks);
		if (rows[i].on_tasks)
			assert_contains(rig.err.message, "-a or -C");
		event_list_truncate(&rig.events, 0);
		assert_int_equal(source_add(&ibs_source, &rig.host, &(struct source_request){ 0 },
					    &rig.events, &rig.measurement, &rig.err),
				 0);
		assert_attr(&rig, 0, ibs(1 << 19));
		event_prepare_sampling(&rig.events.items[0], 1000, 0);
		assert_int_equal(rig.events.items[0].attr.sample_period, 1008);
		event_prepare_sampling(&rig.events.items[0], 16, 0);
		assert_int_equal(rig.events.items[0].attr.sample_period, 0x90);
		rig_end(&rig);
	}
}

static void ibs_filters_misses_in_hardware_where_it_can(void **state)
{
	struct rig rig;

	for (int is_zen4 = 0; is_zen4 < 2; is_zen4++) {
		begin_amd(&rig, "6.12.0", is_zen4);
		assert_int_equal(add(&rig, &ibs_source, ACCESS_MISSES), 0);
		assert_attr(&rig, 0, ibs(is_zen4 ? 0x90000 : 0x80000));
		assert_int_equal(add(&rig, &ibs_source, ACCESS_STORES), 0);
		assert_attr(&rig, 0, ibs(0x80000));
		assert_int_equal(add(&rig, &faults_source, ACCESS_MISSES), -ENOTSUP);
		rig_end(&rig);
	}
}

static const struct perf_event_attr *parse(struct rig *rig, const char *text, size_t count)
{
	event_list_truncate(&rig->events, 0);
	if (event_list_parse(&rig->events, &rig->host, text, &rig->err))
		fail_msg("%s", rig->err.message);
	assert_int_equal(rig->events.count, count);
	return &vec_last(&rig->events)->attr;
}

static void every_spelling_gives_the_same_event(void **state)
{
	static const char *const spellings[] = {
		"mem_inst_retired.all_loads:pp",
		"MEM_INST_RETIRED:ALL_LOADS:pp",
		"spr::MEM_INST_RETIRED.ALL_LOADS:precise=2",
		"cpu/event=0xd0,umask=0x81/pp",
		"cpu/event=0xd0,umask=129/:pp",
		"cpu/mem_inst_retired.all_loads/pp",
		"cpu/config=0x81d0/pp",
		"r81d0:pp",
		"r81d0:P",
	};
	const struct perf_event_attr *attr;
	struct rig rig;

	begin_intel(&rig, 0x8f, false);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		attr = parse(&rig, spellings[i], 1);
		assert_int_equal(attr->type, PERF_TYPE_RAW);
		assert_int_equal(attr->config, 0x81d0);
		assert_int_equal(attr->precise_ip, 2);
		assert_false(attr->exclude_user || attr->exclude_kernel);
	}
	assert_int_equal(parse(&rig, "mem_load_retired.local_pmm", 1)->config, 0x80d1);
	assert_int_equal(parse(&rig, "cpu/event=0x1c3,inv/", 1)->config, 0x1008000c3);
	assert_int_equal(parse(&rig, "cpu/mem-loads,ldlat=50/P", 1)->config1, 50);
	assert_int_equal(parse(&rig, "LLC-load-misses", 1)->config, 0x10002);
	attr = parse(&rig, "cpu/event=1,umask=2/,minor-faults,mem:0x40/8:w:u", 3);
	assert_true(attr->bp_addr == 0x40 && attr->bp_len == 8 && attr->bp_type == HW_BREAKPOINT_W);
	assert_true(attr->exclude_kernel && !attr->exclude_user);
	assert_true(parse(&rig, "cs,{cycles,instructions}:k", 3)->exclude_user);
	assert_true(rig.events.items[2].joins_group && !rig.events.items[1].joins_group);
	rig_end(&rig);

	begin_intel(&rig, 0x97, true);
	assert_int_equal(parse(&rig, "r81d0:P", 2)->type, ATOM_TYPE);
	assert_true(rig.events.items[1].is_twin);
	assert_int_equal(parse(&rig, "instructions", 2)->config, (uint64_t)ATOM_TYPE << 32 | 1);
	rig_end(&rig);
}

static void bad_events_are_named(void **state)
{
	static const char *const rows[][2] = {
		{ "nonsense", "not an event" },
		{ "cpu/umask=0x100/", "does not fit" },
		{ "cpu/bogus=1/", "no term 'bogus'" },
		{ "gpu/event=1/", "no PMU 'gpu'" },
		{ "cpu/event=1", "PMU/TERMS" },
		{ "mem:xyz", "mem:ADDRESS" },
		{ "cs,,cs", "missing" },
		{ "{cs,cs", "lacks its '}'" },
		{ "snb::MEM_UOP_RETIRED.ANY_LOADS", "not an event" },
	};
	struct rig rig;

	begin_intel(&rig, 0x8f, false);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_true(event_list_parse(&rig.events, &rig.host, rows[i][0], &rig.err) < 0);
		assert_contains(rig.err.message, rows[i][1]);
	}
	rig_end(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_intel_core_gets_its_events),
		cmocka_unit_test(sandy_and_ivy_bridge_get_load_latency_under_its_own_name),
		cmocka_unit_test(cores_without_addresses_and_unknown_ones_are_refused),
		cmocka_unit_test(hybrid_cpus_get_an_event_on_each_kind_of_core),
		cmocka_unit_test(load_latency_gets_its_leader_where_sysfs_lists_one),
		cmocka_unit_test(precision_is_lowered_but_never_to_zero),
		cmocka_unit_test(an_older_kernel_loses_only_what_it_lacks),
		cmocka_unit_test(precision_3_is_flagged_where_the_kernel_hides_a_floor),
		cmocka_unit_test(a_fixed_period_is_not_batched),
		cmocka_unit_test(ibs_takes_the_periods_and_targets_that_the_driver_does),
		cmocka_unit_test(ibs_filters_misses_in_hardware_where_it_can),
		cmocka_unit_test(every_spelling_gives_the_same_event),
		cmocka_unit_test(bad_events_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
