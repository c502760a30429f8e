/* From which CPUs each node's latency is measured, on two sockets of two nodes each. */
#include "support/unit.h"

#include <errno.h>
#include <numaif.h>
#include <sched.h>

#include "capture/scan/speed_scan.h"
#include "support/fake_root.h"

#define CPUS 4
#define EXPANDER 4 /* a node that is as near to node 2 as to node 3 */

static unsigned int allowed;
static unsigned int chased_from[EXPANDER + 1][2], chases[EXPANDER + 1];

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpus)
{
	allowed = 0;
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		allowed |= CPU_ISSET_S(cpu, size, cpus) ? 1U << cpu : 0;
	return allowed ? 0 : -1;
}

long mbind(void *start, unsigned long bytes, int mode, const unsigned long *nodes,
	   unsigned long node_count, unsigned int flags)
{
	int node = __builtin_ctzl(*nodes);

	chased_from[node][chases[node]++] = allowed;
	errno = EINVAL;
	return -1;
}

static void near_is_on_the_nodes_socket_and_remote_on_the_other(void **state)
{
	struct machine_cpu cpus[CPUS] = { { 0, 0 }, { 1, 0 }, { 2, 1 }, { 3, 1 } };
	struct machine_node nodes[] = { { 0, 0, .has_socket = true, .socket = 0 },
					{ EXPANDER, -1, .has_socket = true, .socket = 1 } };
	const struct machine machine = { .cpus = { cpus, CPUS },
					 .nodes = { nodes, ARRAY_SIZE(nodes) } };
	struct memory_speed speed = { 0 };
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, "/sys/devices/system/node/node0/meminfo", "MemFree: 999999 kB\n");
	fake_root_write(&fake, "/sys/devices/system/node/node4/meminfo", "MemFree: 999999 kB\n");
	fake_root_write(&fake, "/sys/devices/system/cpu/cpu0/cache/index3/size", "55296K\n");
	assert_int_equal(memory_speed_scan(&speed, &machine, &fake.root), 0);
	assert_int_equal(speed.cache_bytes, 54 * MIB);
	memory_speed_free(&speed);
	fake_root_remove(&fake);
	assert_int_equal(chased_from[EXPANDER][0], 0xc);
	assert_int_equal(chased_from[EXPANDER][1], 0x3);
	assert_int_equal(chased_from[0][0], 0x1);
	assert_int_equal(chased_from[0][1], 0xc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(near_is_on_the_nodes_socket_and_remote_on_the_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
