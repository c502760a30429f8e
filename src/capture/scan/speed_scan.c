#include "capture/scan/speed_scan.h"

#include <sched.h>

#include "base/units.h"
#include "capture/scan/paging_probe.h"
#include "capture/scan/pointer_chase.h"

/* Memory that is bound to a node with less than this free could set off the OOM killer. */
#define FREE_KIB_MIN (64 * 1024)

static bool has_room(const struct sysroot *root, int node)
{
	return sysroot_read_labelled(root, "MemFree", "/sys/devices/system/node/node%d/meminfo",
				     node) >= FREE_KIB_MIN;
}

/* A socket may have several nodes, and a node without CPUs may be as near to all of them. */
static bool is_cpu_for(const struct machine_cpu *cpu, const struct machine_node *node, bool is_near)
{
	bool is_remote = node->has_socket ? cpu->socket != node->socket
					  : node->home >= 0 && cpu->node != node->home;

	if (!is_near)
		return is_remote;
	return node->home >= 0 ? cpu->node == node->home : !is_remote;
}

/* On the CPUs that are nearest to @node, or on those of other sockets. */
static bool run_on(const struct machine *machine, const struct machine_node *node, bool is_near)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (size_t cpu = 0; cpu < MIN_OF(machine->cpus.count, CPU_SETSIZE); cpu++)
		if (is_cpu_for(&machine->cpus.items[cpu], node, is_near))
			CPU_SET(cpu, &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus);
}

static int measure_nodes(struct memory_speed *speed, const struct machine *machine,
			 const struct sysroot *root)
{
	cpu_set_t before;
	int ret = 0;

	if (machine->nodes.count <= 1)
		return vec_append(&speed->nodes,
				  (struct node_latency){
					  machine->nodes.count ? machine->nodes.items[0].id : 0,
					  pointer_chase_latency(CHASE_ANY_NODE) });
	if (sched_getaffinity(0, sizeof(before), &before))
		return 0;
	vec_foreach(node, &machine->nodes) {
		struct node_latency latency = { node->id };

		if (ret || !has_room(root, node->id))
			continue;
		latency.ns = run_on(machine, node, true) ? pointer_chase_latency(node->id) : 0;
		latency.remote_ns =
			run_on(machine, node, false) ? pointer_chase_latency(node->id) : 0;
		ret = vec_append(&speed->nodes, latency);
	}
	sched_setaffinity(0, sizeof(before), &before);
	return ret;
}

static uint64_t kib_of(const struct buffer *meminfo, const char *label)
{
	return (uint64_t)MAX_OF(labelled_number(buffer_string(meminfo), label), 0) * KIB;
}

int memory_speed_scan(struct memory_speed *speed, const struct machine *machine,
		      const struct sysroot *root)
{
	struct buffer meminfo = { 0 };
	bool probes = !speed->nodes.count;
	int ret = probes ? measure_nodes(speed, machine, root) : 0;

	sysroot_read(root, &meminfo, "/proc/meminfo");
	speed->cache_bytes =
		KIB * (uint64_t)sysroot_read_number(
			      root, 0, "/sys/devices/system/cpu/cpu0/cache/index3/size");
	speed->swap_bytes = kib_of(&meminfo, "SwapTotal");
	speed->zswap_bytes = kib_of(&meminfo, "Zswap:");
	speed->zswapped_bytes = kib_of(&meminfo, "Zswapped");
	if (!ret && probes && kib_of(&meminfo, "MemAvailable") >= FREE_KIB_MIN * KIB)
		ret = paging_probe(speed);
	buffer_free(&meminfo);
	return ret;
}
