#include "machine/machine.h"

void machine_init(struct machine *machine)
{
	*machine = (struct machine){ .numa_balancing = -1, .demotion_enabled = -1 };
}

void machine_free(struct machine *machine)
{
	buffer_free(&machine->iomem);
	vec_free(&machine->online_cpus);
	vec_free(&machine->cpus);
	vec_free(&machine->nodes);
	vec_free(&machine->node_ranges);
	vec_free(&machine->devices);
	vec_free(&machine->pmus);
	vec_free(&machine->overrides);
}

const struct machine_node *machine_node(const struct machine *machine, int id)
{
	vec_foreach(node, &machine->nodes)
		if (node->id == id)
			return node;
	return NULL;
}

const struct machine_device *machine_device(const struct machine *machine, const char *name)
{
	vec_foreach(device, &machine->devices)
		if (string_equal(device->name, name))
			return device;
	return NULL;
}

const struct machine_pmu *machine_pmu_by_name(const struct machine *machine, const char *name)
{
	vec_foreach(pmu, &machine->pmus)
		if (string_equal(pmu->name, name))
			return pmu;
	return NULL;
}

const struct machine_pmu *machine_pmu_by_type(const struct machine *machine, uint32_t type)
{
	vec_foreach(pmu, &machine->pmus)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

int machine_cpu_node(const struct machine *machine, uint32_t cpu)
{
	return cpu < machine->cpus.count ? machine->cpus.items[cpu].node : -1;
}

int machine_cpu_socket(const struct machine *machine, uint32_t cpu)
{
	return cpu < machine->cpus.count ? machine->cpus.items[cpu].socket : -1;
}

int machine_socket_of_cpus(const struct machine *machine, int node)
{
	int socket = -1;

	vec_foreach(cpu, &machine->cpus) {
		if (cpu->node != node || cpu->socket < 0)
			continue;
		if (socket >= 0 && socket != cpu->socket)
			return -1;
		socket = cpu->socket;
	}
	return socket;
}

int machine_socket_near(const struct machine *machine, int id)
{
	const struct machine_node *node = machine_node(machine, id);
	int home = node && node->home >= 0 ? node->home : id;

	/* Without NUMA no CPU names a node. */
	vec_foreach(cpu, &machine->cpus)
		if (cpu->socket >= 0 && (cpu->node == home || machine->nodes.count <= 1))
			return cpu->socket;
	return -1;
}

struct machine_cpu *machine_add_cpu(struct machine *machine, uint32_t cpu)
{
	while (machine->cpus.count <= cpu)
		if (vec_append(&machine->cpus, (struct machine_cpu){ -1, -1, -1, -1 }))
			return NULL;
	return &machine->cpus.items[cpu];
}

int machine_add_block(struct machine *machine, int node, uint64_t start, uint64_t size)
{
	struct node_range block = { start, add_saturating(start, size - 1), node };

	if (machine->node_ranges.count) {
		struct node_range *last = vec_last(&machine->node_ranges);

		if (last->node == node && start && last->end == start - 1) {
			last->end = block.end;
			return 0;
		}
	}
	return vec_append(&machine->node_ranges, block);
}

bool machine_kernel_at_least(const struct machine *machine, long major, long minor)
{
	char *end;
	long found = strtol(machine->release, &end, 10);

	return found > major ||
	       (found == major && *end == '.' && strtol(end + 1, NULL, 10) >= minor);
}
