/* Hardware events on targets and machines that the kernel treats specially, against a mock. */
#include "support/unit.h"

#include <fcntl.h>

#include "capture/counting.h"
#include "capture/source.h"
#include "support/fake_root.h"

#define ATOM_TYPE 10
#define IBS_TYPE 11
#define UNKNOWN_CONFIG 0xff
#define LOAD_LATENCY 0x1cd

struct bench {
	struct fake_root fake;
	struct host host;
	bool lacks_controller;
	struct event_list events;
	struct measurement measurement;
	struct error err;
};

/* The refusals of perf_event_alloc(), perf_cgroup_connect() and the x86 drivers. */
static int open_in_mock(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			int group_fd, unsigned long flags)
{
	const struct bench *bench = host->test_state;

	if (attr->type == ATOM_TYPE || attr->config == UNKNOWN_CONFIG)
		return -ENOENT;
	if (attr->config == LOAD_LATENCY && group_fd < 0)
		return -ENODATA;
	if (attr->type == IBS_TYPE &&
	    (attr->exclude_kernel || (pid >= 0 && !machine_kernel_at_least(&host->machine, 6, 2))))
		return -EINVAL;
	if (flags & PERF_FLAG_PID_CGROUP && bench->lacks_controller)
		return -ENOENT;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void begin(struct bench *bench, const char *vendor, int family, int model,
		  const char *release)
{
	*bench = (struct bench){ 0 };
	fake_root_create(&bench->fake);
	fake_root_describe(&bench->fake, vendor, family, model, release, "0-1");
}

static void boot(struct bench *bench)
{
	assert_int_equal(host_init(&bench->host, &bench->fake.root, &bench->err), 0);
	bench->host.open_event = open_in_mock;
	bench->host.test_state = bench;
}

static void begin_amd(struct bench *bench, const char *release)
{
	begin(bench, "AuthenticAMD", 25, 1, release);
	fake_root_write(&bench->fake, "/sys/bus/event_source/devices/ibs_op/type", "%d\n",
			IBS_TYPE);
	boot(bench);
}

static void end(struct bench *bench)
{
	event_list_free(&bench->events);
	host_free(&bench->host);
	fake_root_remove(&bench->fake);
}

static int open_on_cgroup(struct bench *bench, const char *text)
{
	struct target target = { .options = &(struct target_options){ 0 },
				 .kind = TARGET_CGROUP,
				 .cpus = bench->host.machine.online_cpus,
				 .cgroup_fd = 100 };

	event_list_truncate(&bench->events, 0);
	assert_int_equal(event_list_parse(&bench->events, &bench->host, text, &bench->err), 0);
	return event_list_open(&bench->events, &bench->host, &target, OPEN_TO_SAMPLE, &bench->err);
}

static void ibs_is_chosen_for_a_cgroup_only_where_it_can_follow_one(void **state)
{
	struct notes notes = { 0 };
	struct bench bench;

	for (int can_follow = 0; can_follow < 2; can_follow++) {
		begin_amd(&bench, can_follow ? "6.2.0" : "6.1.0");
		assert_int_equal(
			source_add_best(&bench.host, &(struct source_request){ .on_cgroup = true },
					&bench.events, &bench.measurement, &notes, &bench.err),
			0);
		assert_int_equal(bench.measurement.source == SOURCE_IBS, can_follow);
		assert_int_equal(open_on_cgroup(&bench, "ibs_op//"), can_follow ? 0 : -EINVAL);
		if (!can_follow)
			assert_contains(bench.err.message, "-a or -C");
		end(&bench);
	}
	notes_free(&notes);
}

static void each_refusal_names_its_own_cause(void **state)
{
	struct bench bench;

	begin(&bench, "GenuineIntel", 6, 0x8f, "6.12.0");
	fake_root_add_core_pmu(&bench.fake, "cpu", PERF_TYPE_RAW, NULL);
	boot(&bench);
	assert_int_equal(open_on_cgroup(&bench, "r1cd:pp"), -ENODATA);
	assert_contains(bench.err.message, "mem-loads-aux");
	assert_int_equal(open_on_cgroup(&bench, "rff"), -ENOENT);
	assert_contains(bench.err.message, "no such event");
	bench.lacks_controller = true;
	assert_int_equal(open_on_cgroup(&bench, "r81d0:P"), -ENOENT);
	assert_contains(bench.err.message, "no perf_event controller");
	end(&bench);

	begin_amd(&bench, "6.12.0");
	assert_int_equal(open_on_cgroup(&bench, "ibs_op//u"), -EINVAL);
	assert_contains(bench.err.message, "leave out the modifiers");
	end(&bench);
}

static void a_kind_of_core_with_no_cpu_online_gets_no_event(void **state)
{
	struct bench bench;

	begin(&bench, "GenuineIntel", 6, 0x97, "6.12.0");
	fake_root_add_core_pmu(&bench.fake, "cpu_core", PERF_TYPE_RAW, "0-1");
	fake_root_add_core_pmu(&bench.fake, "cpu_atom", ATOM_TYPE, "");
	boot(&bench);
	assert_int_equal(source_add(&pebs_source, &bench.host, &(struct source_request){ 0 },
				    &bench.events, &bench.measurement, &bench.err),
			 0);
	assert_int_equal(bench.events.count, 1);
	assert_int_equal(open_on_cgroup(&bench, "r81d0:P"), 0);
	assert_int_equal(counting_add_default_events(&bench.events, &bench.host, &bench.err), 0);
	vec_foreach(event, &bench.events) {
		assert_int_not_equal(event->attr.type, ATOM_TYPE);
		assert_int_not_equal(event->attr.config >> 32, ATOM_TYPE);
	}
	end(&bench);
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
