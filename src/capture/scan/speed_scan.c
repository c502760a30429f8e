#include "capture/scan/speed_scan.h"

#include <sched.h>

#include "base/units.h"
#include "capture/scan/pointer_chase.h"

#define CACHE_LEVELS 8
/* Memory that is bound to a node with less than this free could set off the OOM killer. */
#define FREE_KIB_MIN (64 * 1024)

static uint64_t largest_cache(const struct sysroot *root)
{
	uint64_t largest = 0, bytes;
	char text[32];

	for (int i = 0; i < CACHE_LEVELS; i++)
		if (!sysroot_read_line(root, text, sizeof(text),
				       "/sys/devices/system/cpu/cpu0/cache/index%d/size", i) &&
		    !parse_size(text, &bytes))
			largest = MAX_OF(largest, bytes);
	return largest;
}

static bool has_room(const struct sysroot *root, int node)
{
	struct buffer text = { 0 };
	bool has = !sysroot_read(root, &text, "/sys/devices/system/node/node%d/meminfo", node) &&
		   labelled_number(buffer_string(&text), "MemFree") >= FREE_KIB_MIN;

	buffer_free(&text);
	return has;
}

static bool run_near(const struct machine *machine, const struct machine_node *node)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (size_t cpu = 0; cpu < MIN_OF(machine->cpus.count, CPU_SETSIZE); cpu++)
		if (node->home < 0 || machine->cpus.items[cpu].node == node->home)
			CPU_SET(cpu, &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus);
}

static int measure(struct memory_speed *speed, int node, int bound_to)
{
	struct pointer_chase chase;
	uint64_t ns;

	if (pointer_chase_init(&chase, bound_to))
		return 0;
	ns = round_saturating(pointer_chase_latency(&chase));
	pointer_chase_free(&chase);
	return vec_append(&speed->nodes, (struct node_latency){ node, ns });
}

int memory_speed_scan(struct memory_speed *speed, const struct machine *machine,
		      const struct sysroot *root)
{
	cpu_set_t before;
	int ret = 0;

	speed->cache_bytes = largest_cache(root);
	if (machine->nodes.count <= 1)
		return measure(speed, machine->nodes.count ? machine->nodes.items[0].id : 0,
			       CHASE_ANY_NODE);
	if (sched_getaffinity(0, sizeof(before), &before))
		return 0;
	vec_foreach(node, &machine->nodes)
		if (!ret && has_room(root, node->id) && run_near(machine, node))
			ret = measure(speed, node->id, node->id);
	sched_setaffinity(0, sizeof(before), &before);
	return ret;
}
