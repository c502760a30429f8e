/* The snapshot as it is saved in recordings; memtype-recording(5) lists the members. */
#include "machine/machine.h"

#include "base/json.h"

static const struct json_member cpus_members[] = {
	MEMBER_OF(machine_cpu, node, INT),
	MEMBER_OF(machine_cpu, socket, INT),
	MEMBER_OF(machine_cpu, die, INT),
	MEMBER_OF(machine_cpu, core, INT),
	{ 0 },
};

static const struct json_member nodes_members[] = {
	MEMBER_OF(machine_node, id, INT),
	MEMBER_OF(machine_node, home, INT),
	MEMBER_OF(machine_node, has_socket, BOOL),
	MEMBER_OF(machine_node, socket, INT),
	MEMBER_OF(machine_node, tier, INT),
	MEMBER_OF(machine_node, total_bytes, HEX),
	MEMBER_OF(machine_node, read_latency_ns, HEX),
	MEMBER_OF(machine_node, write_latency_ns, HEX),
	MEMBER_OF(machine_node, read_bandwidth_mbs, HEX),
	MEMBER_OF(machine_node, has_memory_side_cache, BOOL),
	MEMBER_OF(machine_node, cache_bytes, HEX),
	MEMBER_OF(machine_node, is_gpu, BOOL),
	{ 0 },
};

static const struct json_member node_ranges_members[] = {
	MEMBER_OF(node_range, start, HEX),
	MEMBER_OF(node_range, end, HEX),
	MEMBER_OF(node_range, node, INT),
	{ 0 },
};

static const struct json_member devices_members[] = {
	MEMBER_OF(machine_device, name, TEXT), MEMBER_OF(machine_device, bus, TEXT),
	MEMBER_OF(machine_device, mode, TEXT), MEMBER_OF(machine_device, start, HEX),
	MEMBER_OF(machine_device, size, HEX),  MEMBER_OF(machine_device, node, INT),
	MEMBER_OF(machine_device, home, INT),  { 0 },
};

static const struct json_member pmus_members[] = {
	MEMBER_OF(machine_pmu, name, TEXT),
	MEMBER_OF(machine_pmu, type, INT),
	{ 0 },
};

static const struct json_member overrides_members[] = {
	MEMBER_OF(override, node, INT),
	MEMBER_OF(override, start, HEX),
	MEMBER_OF(override, end, HEX),
	MEMBER_OF(override, type, TEXT),
	MEMBER_OF(override, last_node, INT),
	WORD_AS("tier", override, tier, memory_tier_names),
	{ 0 },
};

static const struct json_member machine_members[] = {
	MEMBER_OF(machine, hostname, TEXT),
	MEMBER_OF(machine, release, TEXT),
	MEMBER_OF(machine, arch, TEXT),
	MEMBER_OF(machine, boot_id, TEXT),
	MEMBER_AS("cpu_vendor", machine, cpu.vendor, TEXT),
	MEMBER_AS("cpu_family", machine, cpu.family, INT),
	MEMBER_AS("cpu_model", machine, cpu.model, INT),
	MEMBER_AS("cpu_name", machine, cpu.name, TEXT),
	MEMBER_OF(machine, is_virtual, BOOL),
	MEMBER_OF(machine, page_size, INT),
	MEMBER_OF(machine, total_bytes, HEX),
	MEMBER_OF(machine, numa_balancing, INT),
	MEMBER_OF(machine, demotion_enabled, INT),
	LIST_OF(machine, cpus, cpus_members, MACHINE_CPUS_MAX),
	LIST_OF(machine, nodes, nodes_members, MACHINE_NODES_MAX),
	LIST_OF(machine, node_ranges, node_ranges_members, IDLIST_MAX),
	LIST_OF(machine, devices, devices_members, MACHINE_DEVICES_MAX),
	LIST_OF(machine, pmus, pmus_members, MACHINE_DEVICES_MAX),
	LIST_OF(machine, overrides, overrides_members, OVERRIDES_MAX),
	{ 0 },
};

void machine_encode(const struct machine *machine, struct buffer *json)
{
	json_t *object = json_from_struct(machine_members, machine);
	struct buffer online = { 0 };

	idlist_format(&machine->online_cpus, &online);
	if (online.failed ||
	    json_object_set_new(object, "online_cpus", json_string(buffer_string(&online))) ||
	    json_object_set_new(object, "iomem", json_from_text(buffer_string(&machine->iomem))))
		json->failed = true;
	json_finish(json, object);
	buffer_free(&online);
}

int machine_decode(struct machine *machine, const void *json, size_t size)
{
	json_t *object;
	int ret = json_parse_object(json, size, &object);

	machine_init(machine);
	if (ret)
		return ret;
	buffer_add_string(&machine->iomem, json_get_text(object, "iomem"));
	ret = buffer_status(&machine->iomem);
	ret = ret ? ret : idlist_parse(&machine->online_cpus, json_get_text(object, "online_cpus"));
	ret = ret ? ret : json_to_struct(machine_members, object, machine);
	json_decref(object);
	if (!ret && (__builtin_popcount(machine->page_size) != 1 || machine->page_size < 4 * KIB ||
		     machine->page_size > MIB))
		return -EBADMSG;
	return ret == -EINVAL ? -EBADMSG : ret;
}
