#include "recording/payloads/memory_speed.h"

#include "base/json.h"

static const struct json_member node_members[] = {
	MEMBER_OF(node_latency, node, INT),
	MEMBER_AS("latency_ns", node_latency, ns, COUNT),
	MEMBER_OF(node_latency, remote_ns, COUNT),
	{ 0 },
};

static const struct json_member chase_members[] = {
	MEMBER_OF(chase_latency, bytes, COUNT),
	MEMBER_AS("latency_ns", chase_latency, ns, COUNT),
	{ 0 },
};

static const struct json_member speed_members[] = {
	LIST_OF(memory_speed, nodes, node_members, SIZE_MAX),
	LIST_OF(memory_speed, chases, chase_members, SIZE_MAX),
	MEMBER_OF(memory_speed, cache_bytes, COUNT),
	MEMBER_OF(memory_speed, page_read_ns, COUNT),
	MEMBER_OF(memory_speed, page_stream_ns, COUNT),
	MEMBER_OF(memory_speed, bit_setting_ns, COUNT),
	MEMBER_OF(memory_speed, disk_read_ns, COUNT),
	MEMBER_OF(memory_speed, disk_busy_read_ns, COUNT),
	MEMBER_OF(memory_speed, disk_bytes_per_second, COUNT),
	MEMBER_OF(memory_speed, swap_bytes, COUNT),
	MEMBER_OF(memory_speed, zswapped_bytes, COUNT),
	MEMBER_OF(memory_speed, zswap_bytes, COUNT),
	{ 0 },
};

void memory_speed_encode(const struct memory_speed *speed, struct buffer *json)
{
	json_finish(json, json_from_struct(speed_members, speed));
}

int memory_speed_decode(struct memory_speed *speed, const void *json, size_t size)
{
	json_t *object;
	int ret = json_parse_object(json, size, &object);

	ret = ret ? ret : json_to_struct(speed_members, object, speed);
	json_decref(object);
	return ret;
}

void memory_speed_free(struct memory_speed *speed)
{
	vec_free(&speed->nodes);
	vec_free(&speed->chases);
}

struct node_latency memory_speed_of_node(const struct memory_speed *speed, int node)
{
	vec_foreach(measured, &speed->nodes)
		if (measured->node == node)
			return *measured;
	return (struct node_latency){ 0 };
}
