#include "recording/payloads/memory_speed.h"

#include "base/json.h"

void memory_speed_encode(const struct memory_speed *speed, struct buffer *json)
{
	json_t *nodes = json_array();

	vec_foreach(node, &speed->nodes)
		if (json_array_append_new(nodes, json_pack("{si sI}", "node", node->node,
							   "latency_ns", (json_int_t)node->ns)))
			json->failed = true;
	json_finish(json, json_pack("{sI so}", "cache_bytes", (json_int_t)speed->cache_bytes,
				    "nodes", nodes));
}

int memory_speed_decode(struct memory_speed *speed, const void *json, size_t size)
{
	const json_t *nodes;
	json_t *object;
	int ret = json_parse_object(json, size, &object);

	if (ret)
		return ret;
	nodes = json_object_get(object, "nodes");
	speed->cache_bytes = json_get_count(object, "cache_bytes");
	speed->nodes.count = 0;
	for (size_t i = 0; !ret && i < json_array_size(nodes); i++) {
		const json_t *node = json_array_get(nodes, i);

		ret = vec_append(&speed->nodes,
				 (struct node_latency){ json_get_int(node, "node", -1),
							json_get_count(node, "latency_ns") });
	}
	json_decref(object);
	return ret;
}

uint64_t memory_speed_latency(const struct memory_speed *speed, int node)
{
	vec_foreach(measured, &speed->nodes)
		if (measured->node == node)
			return measured->ns;
	return 0;
}
