/* Finding a cgroup by what users call it, and a PID by what its container calls it. */
#include "support/unit.h"

#include "machine/cgroup.h"
#include "machine/proc/namespaces.h"
#include "support/fake_root.h"

#define TOP "/sys/fs/cgroup"

static void assert_found(const struct fake_root *fake, const char *name, const char *expected)
{
	char path[PATH_MAX];

	assert_int_equal(cgroup_find(&fake->root, name, path, &(struct error){ 0 }), 0);
	assert_string_equal(path, expected);
}

static void a_unit_is_found_in_any_slice_unless_its_name_fits_several(void **state)
{
	struct error err = { 0 };
	struct fake_root fake;
	char path[PATH_MAX];

	fake_root_create(&fake);
	fake_root_write(&fake, TOP "/cgroup.procs", "1\n");
	fake_root_write(&fake, TOP "/system.slice/system-pg.slice/pg@15.service/cgroup.procs",
			"2\n");
	fake_root_write(&fake, TOP "/user.slice/user@1.service/a.service/cgroup.procs", "3\n");
	fake_root_write(&fake, TOP "/user.slice/user@2.service/a.service/cgroup.procs", "4\n");
	assert_found(&fake, "pg@15", TOP "/system.slice/system-pg.slice/pg@15.service");
	assert_found(&fake, "/user.slice/user@2.service/a.service/",
		     TOP "/user.slice/user@2.service/a.service");
	assert_int_equal(cgroup_find(&fake.root, "b", path, &err), -ENOENT);
	assert_int_equal(cgroup_find(&fake.root, "a.service", path, &err), -EINVAL);
	assert_contains(err.message, "user@1.service");
	assert_contains(err.message, "user@2.service");
	fake_root_write(&fake, TOP "/system.slice/a.service/cgroup.procs", "5\n");
	assert_found(&fake, "a", TOP "/system.slice/a.service");
	fake_root_remove(&fake);
}

static void version_1_prefers_the_hierarchy_that_the_kernel_can_follow(void **state)
{
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, TOP "/systemd/system.slice/db.service/cgroup.procs", "2\n");
	fake_root_write(&fake, TOP "/systemd/docker/cgroup.procs", "3\n");
	fake_root_write(&fake, TOP "/perf_event/docker/cgroup.procs", "3\n");
	assert_found(&fake, "db.service", TOP "/systemd/system.slice/db.service");
	assert_found(&fake, "docker", TOP "/perf_event/docker");
	assert_found(&fake, TOP "/systemd/docker", TOP "/systemd/docker");
	fake_root_remove(&fake);
}

static void a_pid_is_found_by_its_number_in_a_container(void **state)
{
	struct idlist pids = { 0 };
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, "/proc/4711/status", "Name:\tdb\nNSpid:\t4711\t9\nNSpgid:\t1\t5\n");
	fake_root_write(&fake, "/proc/4712/status", "Name:\tsh\nNSpid:\t4712\nNSpgid:\t1\t9\n");
	assert_int_equal(pid_namespace_find_inner(&fake.root, 9, &pids), 0);
	assert_int_equal(pids.count, 1);
	assert_true(idlist_has(&pids, 4711));
	assert_false(pid_namespace_is_foreign(&fake.root)); /* a snapshot is no live /proc */
	vec_free(&pids);
	fake_root_remove(&fake);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_unit_is_found_in_any_slice_unless_its_name_fits_several),
		cmocka_unit_test(version_1_prefers_the_hierarchy_that_the_kernel_can_follow),
		cmocka_unit_test(a_pid_is_found_by_its_number_in_a_container),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
