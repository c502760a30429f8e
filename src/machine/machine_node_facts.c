/* Reads what the kernel and the firmware say of each NUMA node: the evidence for its tier. */
#include <limits.h>

#include "machine/machine.h"
#include "machine/machine_nodes.h"

#define TIERS "/sys/devices/virtual/memory_tiering"
#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"

/* cpulist has only online CPUs. A socket whose CPUs are all offline still has their links. */
static int read_cpus(struct machine *machine, const struct sysroot *root, struct machine_node *node)
{
	struct idlist cpus = { 0 };
	int ret = optional(sysroot_read_ids(root, &cpus, NODES "/node%d/cpulist", node->id));

	if (!ret && !cpus.count)
		ret = sysroot_list_numbers(root, &cpus, "cpu", NODES "/node%d", node->id);
	node->home = cpus.count ? node->id : -1;
	vec_foreach(cpu, &cpus)
		if ((size_t)*cpu < machine->cpus.count)
			machine->cpus.items[*cpu].node = node->id;
	vec_free(&cpus);
	return ret;
}

static uint64_t read_hmat(const struct sysroot *root, int node, const char *name)
{
	/* Class 1 counts only CPUs as initiators; class 0 may be a GPU's view. */
	int64_t value =
		sysroot_read_number(root, 0, NODES "/node%d/access1/initiators/%s", node, name);

	if (!value)
		value = sysroot_read_number(root, 0, NODES "/node%d/access0/initiators/%s", node,
					    name);
	return (uint64_t)MAX_OF(value, 0);
}

/* Of several levels, the largest is kept. */
static int read_cache(const struct sysroot *root, struct machine_node *node)
{
	struct folder levels = { 0 };
	int ret = sysroot_list(root, &levels, NODES "/node%d/memory_side_cache", node->id);

	node->has_memory_side_cache =
		sysroot_exists(root, NODES "/node%d/memory_side_cache", node->id);
	vec_foreach(level, &levels) {
		int64_t size = sysroot_read_number(
			root, 0, NODES "/node%d/memory_side_cache/%s/size", node->id, level->name);

		node->cache_bytes = MAX_OF(node->cache_bytes, (uint64_t)MAX_OF(size, 0));
	}
	vec_free(&levels);
	return ret;
}

static int read_node(struct machine *machine, const struct sysroot *root, int id)
{
	int64_t kib = sysroot_read_labelled(root, "MemTotal", NODES "/node%d/meminfo", id);
	struct machine_node node = {
		.id = id,
		.socket = -1,
		.tier = -1,
		.total_bytes = (uint64_t)MAX_OF(kib, 0) * KIB,
		.read_latency_ns = read_hmat(root, id, "read_latency"),
		.write_latency_ns = read_hmat(root, id, "write_latency"),
		.read_bandwidth_mbs = read_hmat(root, id, "read_bandwidth"),
	};

	if (read_cpus(machine, root, &node) || read_cache(root, &node))
		return -ENOMEM;
	return vec_append(&machine->nodes, node);
}

static bool is_initiator(const struct sysroot *root, int target, int initiator)
{
	return sysroot_exists(root, NODES "/node%d/access1/initiators/node%d", target, initiator) ||
	       sysroot_exists(root, NODES "/node%d/access0/initiators/node%d", target, initiator);
}

/*
 * Finds the CPUs that are nearest to a node that has none. The file has one distance for each
 * online node. The HMAT's best initiators break a tie; one that remains may still tell the socket.
 */
static void read_home(const struct machine *machine, const struct sysroot *root,
		      struct machine_node *node)
{
	char line[4096], *at = line;
	int home = -1, socket = -1;
	long nearest = LONG_MAX;

	sysroot_read_line(root, line, sizeof(line), NODES "/node%d/distance", node->id);
	vec_foreach(other, &machine->nodes) {
		long distance = strtol(at, &at, 10);

		if (!machine_node_has_cpus(other))
			continue;
		if (distance <= 0 || distance > UINT8_MAX)
			distance = UINT8_MAX;
		distance = 2 * distance - is_initiator(root, node->id, other->id);
		if (distance > nearest)
			continue;
		home = distance < nearest ? other->id : -1;
		socket = distance < nearest || socket == other->socket ? other->socket : -1;
		nearest = distance;
	}
	node->home = home;
	node->socket = socket;
}

static int read_kernel_tiers(struct machine *machine, const struct sysroot *root)
{
	struct folder folder = { 0 };
	int ret = sysroot_list(root, &folder, TIERS);

	vec_foreach(entry, &folder) {
		struct idlist nodes = { 0 };

		if (sysroot_read_ids(root, &nodes, TIERS "/%s/nodelist", entry->name) == -ENOMEM)
			ret = -ENOMEM;
		vec_foreach(node, &machine->nodes)
			if (idlist_has(&nodes, node->id))
				node->tier = name_number(entry->name, "memory_tier");
		vec_free(&nodes);
	}
	vec_free(&folder);
	return ret;
}

/* On POWER9 a GPU's memory is plain System RAM in iomem, and only the driver tells. */
static int read_gpus(struct machine *machine, const struct sysroot *root)
{
	struct folder gpus = { 0 };
	int ret = sysroot_list(root, &gpus, NVIDIA_GPUS);

	vec_foreach(gpu, &gpus) {
		int64_t id = sysroot_read_labelled(root, "Node", NVIDIA_GPUS "/%s/numa_status",
						   gpu->name);

		vec_foreach(node, &machine->nodes)
			node->is_gpu |= node->id == id && !machine_node_has_cpus(node);
	}
	vec_free(&gpus);
	return ret;
}

int machine_read_nodes(struct machine *machine, const struct sysroot *root)
{
	struct idlist ids = { 0 };
	int ret = sysroot_list_numbers(root, &ids, "node", NODES);

	vec_foreach(id, &ids)
		ret = ret ? ret : read_node(machine, root, *id);
	vec_free(&ids);
	vec_foreach(node, &machine->nodes)
		node->socket = machine_socket_of_cpus(machine, node->id);
	vec_foreach(node, &machine->nodes) {
		if (!machine_node_has_cpus(node))
			read_home(machine, root, node);
		node->has_socket = node->socket >= 0;
	}
	ret = ret ? ret : read_kernel_tiers(machine, root);
	return ret ? ret : read_gpus(machine, root);
}
