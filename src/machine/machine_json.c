/* The snapshot as it is saved in recordings; memtype-recording(5) lists the members. */
#include "machine/machine.h"

#include "base/json.h"

enum member_kind {
	MEMBER_TEXT,
	MEMBER_INT,
	MEMBER_HEX,
	MEMBER_BOOL,
	MEMBER_TIER,
};

struct member {
	const char *key;
	enum member_kind kind;
	size_t offset;
	size_t size;
};

#define NAMED(key, type, field, kind)                                                              \
	{                                                                                          \
		key, MEMBER_##kind, offsetof(struct type, field),                                  \
			sizeof(((struct type *)0)->field)                                          \
	}
#define MEMBER(type, field, kind) NAMED(#field, type, field, kind)

static const struct member machine_members[] = {
	MEMBER(machine, hostname, TEXT),
	MEMBER(machine, release, TEXT),
	MEMBER(machine, arch, TEXT),
	MEMBER(machine, boot_id, TEXT),
	NAMED("cpu_vendor", machine, cpu.vendor, TEXT),
	NAMED("cpu_family", machine, cpu.family, INT),
	NAMED("cpu_model", machine, cpu.model, INT),
	NAMED("cpu_name", machine, cpu.name, TEXT),
	MEMBER(machine, is_virtual, BOOL),
	MEMBER(machine, page_size, INT),
	MEMBER(machine, total_bytes, HEX),
	MEMBER(machine, numa_balancing, INT),
	MEMBER(machine, demotion_enabled, INT),
	{ 0 },
};

static const struct member cpus_members[] = {
	MEMBER(machine_cpu, node, INT),
	MEMBER(machine_cpu, socket, INT),
	MEMBER(machine_cpu, die, INT),
	MEMBER(machine_cpu, core, INT),
	{ 0 },
};

static const struct member nodes_members[] = {
	MEMBER(machine_node, id, INT),
	MEMBER(machine_node, home, INT),
	MEMBER(machine_node, has_socket, BOOL),
	MEMBER(machine_node, socket, INT),
	MEMBER(machine_node, tier, INT),
	MEMBER(machine_node, total_bytes, HEX),
	MEMBER(machine_node, read_latency_ns, HEX),
	MEMBER(machine_node, write_latency_ns, HEX),
	MEMBER(machine_node, read_bandwidth_mbs, HEX),
	MEMBER(machine_node, has_memory_side_cache, BOOL),
	MEMBER(machine_node, cache_bytes, HEX),
	MEMBER(machine_node, is_gpu, BOOL),
	{ 0 },
};

static const struct member node_ranges_members[] = {
	MEMBER(node_range, start, HEX),
	MEMBER(node_range, end, HEX),
	MEMBER(node_range, node, INT),
	{ 0 },
};

static const struct member devices_members[] = {
	MEMBER(machine_device, name, TEXT), MEMBER(machine_device, bus, TEXT),
	MEMBER(machine_device, mode, TEXT), MEMBER(machine_device, start, HEX),
	MEMBER(machine_device, size, HEX),  MEMBER(machine_device, node, INT),
	MEMBER(machine_device, home, INT),  { 0 },
};

static const struct member pmus_members[] = {
	MEMBER(machine_pmu, name, TEXT),
	MEMBER(machine_pmu, type, INT),
	{ 0 },
};

static const struct member overrides_members[] = {
	MEMBER(override, node, INT),
	MEMBER(override, start, HEX),
	MEMBER(override, end, HEX),
	MEMBER(override, type, TEXT),
	MEMBER(override, last_node, INT),
	MEMBER(override, tier, TIER),
	{ 0 },
};

static json_t *encode_member(const struct member *member, const char *field)
{
	switch (member->kind) {
	case MEMBER_TEXT:
		return json_from_text(field);
	case MEMBER_INT:
		return json_integer((int32_t)load_u32(field));
	case MEMBER_HEX:
		return json_from_hex(load_u64(field));
	case MEMBER_BOOL:
		return json_boolean(*field);
	case MEMBER_TIER:
		return json_from_text(memory_tier_name((enum memory_tier)load_u32(field)));
	}
	return NULL;
}

static json_t *encode_struct(const struct member *members, const void *from)
{
	json_t *object = json_object();

	for (; object && members->key; members++) {
		if (json_object_set_new(
			    object, members->key,
			    encode_member(members, (const char *)from + members->offset))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

static json_t *encode_array(const struct member *members, const void *items, size_t count,
			    size_t size)
{
	json_t *array = json_array();

	for (size_t i = 0; array && i < count; i++) {
		if (json_array_append_new(array,
					  encode_struct(members, (const char *)items + i * size))) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

#define ENCODE_ARRAY(object, machine, field)                                                       \
	json_object_set_new(object, #field,                                                        \
			    encode_array(field##_members, (machine)->field.items,                  \
					 (machine)->field.count, sizeof(*(machine)->field.items)))

void machine_encode(const struct machine *machine, struct buffer *json)
{
	json_t *object = encode_struct(machine_members, machine);
	struct buffer online = { 0 };

	idlist_format(&machine->online_cpus, &online);
	if (online.failed ||
	    json_object_set_new(object, "online_cpus", json_string(buffer_string(&online))) ||
	    json_object_set_new(object, "iomem", json_from_text(buffer_string(&machine->iomem))) ||
	    ENCODE_ARRAY(object, machine, cpus) || ENCODE_ARRAY(object, machine, nodes) ||
	    ENCODE_ARRAY(object, machine, node_ranges) || ENCODE_ARRAY(object, machine, devices) ||
	    ENCODE_ARRAY(object, machine, pmus) || ENCODE_ARRAY(object, machine, overrides))
		json->failed = true;
	json_finish(json, object);
	buffer_free(&online);
}

static void decode_struct(const struct member *members, const json_t *object, void *to)
{
	for (; members->key; members++) {
		void *field = (char *)to + members->offset;

		switch (members->kind) {
		case MEMBER_TEXT:
			string_copy(field, members->size, json_get_text(object, members->key));
			break;
		case MEMBER_INT:
			*(int *)field = json_get_int(object, members->key, -1);
			break;
		case MEMBER_HEX:
			*(uint64_t *)field = json_get_hex(object, members->key);
			break;
		case MEMBER_BOOL:
			*(bool *)field = json_is_true(json_object_get(object, members->key));
			break;
		case MEMBER_TIER:
			*(enum memory_tier *)field =
				memory_tier_parse(json_get_text(object, members->key));
			break;
		}
	}
}

static int decode_array(const struct member *members, const json_t *array, void *items, size_t size)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		decode_struct(members, json_array_get(array, i), (char *)items + i * size);
	return 0;
}

#define DECODE_ARRAY(object, machine, field, limit)                                                \
	(json_array_size(json_object_get(object, #field)) > (limit) ? -EBADMSG                     \
	 : vec_extend(&(machine)->field, json_array_size(json_object_get(object, #field)))         \
		 ? -ENOMEM                                                                         \
		 : decode_array(field##_members, json_object_get(object, #field),                  \
				(machine)->field.items, sizeof(*(machine)->field.items)))

static int decode_arrays(struct machine *machine, const json_t *object)
{
	int ret = DECODE_ARRAY(object, machine, cpus, MACHINE_CPUS_MAX);

	ret = ret ? ret : DECODE_ARRAY(object, machine, nodes, MACHINE_NODES_MAX);
	ret = ret ? ret : DECODE_ARRAY(object, machine, node_ranges, IDLIST_MAX);
	ret = ret ? ret : DECODE_ARRAY(object, machine, devices, MACHINE_DEVICES_MAX);
	ret = ret ? ret : DECODE_ARRAY(object, machine, pmus, MACHINE_DEVICES_MAX);
	return ret ? ret : DECODE_ARRAY(object, machine, overrides, OVERRIDES_MAX);
}

int machine_decode(struct machine *machine, const void *json, size_t size)
{
	json_t *object;
	int ret = json_parse_object(json, size, &object);

	machine_init(machine);
	if (ret)
		return ret;
	decode_struct(machine_members, object, machine);
	buffer_add_string(&machine->iomem, json_get_text(object, "iomem"));
	ret = buffer_status(&machine->iomem);
	ret = ret ? ret : idlist_parse(&machine->online_cpus, json_get_text(object, "online_cpus"));
	ret = ret ? ret : decode_arrays(machine, object);
	json_decref(object);
	if (!ret && (__builtin_popcount(machine->page_size) != 1 || machine->page_size < 4 * KIB ||
		     machine->page_size > MIB))
		return -EBADMSG;
	return ret == -EINVAL ? -EBADMSG : ret;
}
