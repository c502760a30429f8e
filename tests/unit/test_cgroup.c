/* Finding a cgroup by what users call it, and a PID by what its container calls it. */
#include "support/unit.h"

#include "machine/cgroup.h"
#include "machine/cgroup_memory.h"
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

static void the_kernels_part_includes_slab_in_either_version(void **state)
{
	struct cgroup_memory memory;
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, TOP "/v2/memory.current", "9999999\n");
	fake_root_write(&fake, TOP "/v2/memory.stat",
			"anon 7\nfile 900\nkernel_stack 1\npagetables 20\nsock 300\nshmem 100\n"
			"zswap 50000\nfile_mapped 60\nunevictable 600000\nslab_reclaimable 1000\n"
			"slab_unreclaimable 3000\nslab 4000\nworkingset_refault_file 8\n");
	assert_int_equal(cgroup_memory_read(&memory, &fake.root, TOP "/v2"), 0);
	assert_int_equal(memory.kernel, 4321);
	assert_int_equal(memory.pinned, 654321);
	assert_int_equal(memory.unmapped_cache, 800);
	assert_int_equal(memory.unmapped_shmem, 40);
	assert_int_equal(memory.file_refaults, 8);
	fake_root_write(&fake, TOP "/v1/memory.usage_in_bytes", "9999999\n");
	fake_root_write(&fake, TOP "/v1/memory.kmem.usage_in_bytes", "4321\n");
	fake_root_write(&fake, TOP "/v1/memory.stat",
			"cache 1\ntotal_cache 900\ntotal_shmem 100\ntotal_mapped_file 60\n"
			"total_pgpgin 8\ntotal_unevictable 50000\n");
	assert_int_equal(cgroup_memory_read(&memory, &fake.root, TOP "/v1"), 0);
	assert_int_equal(memory.pinned, 54321);
	assert_int_equal(memory.unmapped_cache, 800);
	assert_int_equal(memory.file_refaults, 8);
	fake_root_remove(&fake);
}

static void a_slice_is_split_into_its_services(void **state)
{
	struct cgroup_services services = { 0 };
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, TOP "/cgroup.procs", "1\n0\n");
	fake_root_write(&fake, TOP "/a.slice/cgroup.procs", "\n");
	fake_root_write(&fake, TOP "/a.slice/db.service/cgroup.procs", "2\n");
	fake_root_write(&fake, TOP "/a.slice/db.service/worker/cgroup.procs", "3\n");
	fake_root_write(&fake, TOP "/a.slice/web.service/cgroup.procs", "4\n");
	assert_int_equal(cgroup_list_services(&fake.root, NULL, true, &services), 0);
	assert_int_equal(services.count, 4);
	assert_int_equal(services.items[0].pids.count, 1);
	assert_string_equal(services.items[2].name, "/a.slice/db.service");
	assert_int_equal(services.items[2].pids.count, 2);
	cgroup_services_free(&services);
	/* A process stays with the service that was named first. */
	assert_int_equal(
		cgroup_list_services(&fake.root, TOP "/a.slice/db.service", false, &services), 0);
	assert_int_equal(cgroup_list_services(&fake.root, TOP "/a.slice", false, &services), 0);
	assert_int_equal(services.items[1].pids.count, 1);
	assert_true(idlist_has(&services.items[1].pids, 4));
	cgroup_services_free(&services);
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
		cmocka_unit_test(the_kernels_part_includes_slab_in_either_version),
		cmocka_unit_test(a_slice_is_split_into_its_services),
		cmocka_unit_test(a_pid_is_found_by_its_number_in_a_container),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
