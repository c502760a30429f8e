/* When clear_refs must be kept off. */
#include "capture/touch/scanner.h"
#include "support/fake_root.h"
#include "support/unit.h"

#define NODE "/sys/devices/system/node/"

static bool is_short(const struct fake_root *fake)
{
	struct watched_process process = { 7, 7 };

	return memory_is_short(&fake->root,
			       &(struct watched_service){ .processes = { &process, 1 } });
}

static void begin(struct fake_root *fake, const char *cgroups)
{
	fake_root_create(fake);
	fake_root_write(fake, "/proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 400000 kB\n");
	fake_root_write(fake, "/proc/7/cgroup", "%s", cgroups);
}

static void stalls_count_only_on_a_machine_that_is_nearly_full(void **state)
{
	struct fake_root fake;

	begin(&fake, "0::/\n");
	fake_root_write(&fake, "/proc/pressure/memory", "some avg10=3.00 avg60=9.00\n");
	assert_false(is_short(&fake));
	fake_root_write(&fake, "/proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 100000 kB\n");
	assert_true(is_short(&fake));
	fake_root_write(&fake, "/proc/pressure/memory", "some avg10=0.12\n");
	assert_false(is_short(&fake));
	fake_root_remove(&fake);
}

static void a_parent_at_its_limit_counts(void **state)
{
	struct fake_root fake;

	begin(&fake, "1:cpu:/old\n0::/db.slice/db\n");
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/memory.current", "4090000\n");
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/memory.stat", "anon 4090000\n");
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/memory.max", "max\n");
	assert_false(is_short(&fake));
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/memory.high", "4096000\n");
	assert_true(is_short(&fake));
	fake_root_remove(&fake);
}

static void so_does_a_cgroup_of_version_1(void **state)
{
	struct fake_root fake;

	begin(&fake, "4:memory:/db\n0::/\n");
	fake_root_write(&fake, "/sys/fs/cgroup/memory/memory.usage_in_bytes", "9000000\n");
	fake_root_write(&fake, "/sys/fs/cgroup/memory/db/memory.usage_in_bytes", "4090000\n");
	fake_root_write(&fake, "/sys/fs/cgroup/memory/db/memory.stat", "rss 4090000\n");
	fake_root_write(&fake, "/sys/fs/cgroup/memory/db/memory.limit_in_bytes",
			"9223372036854771712\n");
	assert_false(is_short(&fake));
	fake_root_write(&fake, "/sys/fs/cgroup/memory/db/memory.limit_in_bytes", "4096000\n");
	assert_true(is_short(&fake));
	fake_root_remove(&fake);
}

static void so_does_a_full_dram_node_that_demotes(void **state)
{
	struct fake_root fake;

	begin(&fake, "0::/\n");
	fake_root_write(&fake, NODE "has_cpu", "0\n");
	fake_root_write(&fake, NODE "node0/meminfo",
			"Node 0 MemTotal: 500000 kB\nNode 0 MemFree: 9000 kB\n");
	fake_root_write(&fake, "/sys/kernel/mm/numa/demotion_enabled", "false\n");
	assert_false(is_short(&fake));
	fake_root_write(&fake, "/sys/kernel/mm/numa/demotion_enabled", "true\n");
	assert_true(is_short(&fake));
	fake_root_remove(&fake);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stalls_count_only_on_a_machine_that_is_nearly_full),
		cmocka_unit_test(a_parent_at_its_limit_counts),
		cmocka_unit_test(so_does_a_cgroup_of_version_1),
		cmocka_unit_test(so_does_a_full_dram_node_that_demotes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
