#include "recording/payloads/memory_speed.h"

#include "base/json.h"

static const struct {
	const char *key;
	size_t offset;
} figures[] = {
	{ "page_read_ns", offsetof(struct memory_speed, page_read_ns) },
	{ "page_stream_ns", offsetof(struct memory_speed, page_stream_ns) },
	{ "bit_setting_ns", offsetof(struct memory_speed, bit_setting_ns) },
	{ "disk_read_ns", offsetof(struct memory_speed, disk_read_ns) },
	{ "disk_bytes_per_second", offsetof(struct memory_speed, disk_bytes_per_second) },
	{ "swap_bytes", offsetof(struct memory_speed, swap_bytes) },
	{ "zswapped_bytes", offsetof(struct memory_speed, zswapped_bytes) },
	{ "zswap_bytes", offsetof(struct memory_speed, zswap_bytes) },
};

void memory_speed_encode(const struct memory_speed *speed, struct buffer *json)
{
	json_t *nodes = json_array(), *chases = json_array(), *object;
	int failed = 0;

	vec_foreach(node, &speed->nodes)
		failed |= json_array_append_new(nodes, json_pack("{si sI sI}", "node", node->node,
								 "latency_ns", (json_int_t)node->ns,
								 "remote_ns",
								 (json_int_t)node->remote_ns));
	vec_foreach(chase, &speed->chases)
		failed |= json_array_append_new(
			chases, json_pack("{sI sI}", "bytes", (json_int_t)chase->bytes,
					  "latency_ns", (json_int_t)chase->ns));
	object = json_pack("{so so}", "nodes", nodes, "chases", chases);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		failed |= json_object_set_new(object, figures[i].key,
					      json_integer((json_int_t)load_u64(
						      (const char *)speed + figures[i].offset)));
	json->failed |= failed != 0;
	json_finish(json, object);
}

int memory_speed_decode(struct memory_speed *speed, const void *json, size_t size)
{
	json_t *object, *entry;
	int ret = json_parse_object(json, size, &object);
	size_t at;

	if (ret)
		return ret;
	speed->nodes.count = speed->chases.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		memcpy((char *)speed + figures[i].offset,
		       &(uint64_t){ json_get_count(object, figures[i].key) }, sizeof(uint64_t));
	json_array_foreach(json_object_get(object, "nodes"), at, entry)
		ret |= vec_append(&speed->nodes,
				  (struct node_latency){ json_get_int(entry, "node", -1),
							 json_get_count(entry, "latency_ns"),
							 json_get_count(entry, "remote_ns") });
	json_array_foreach(json_object_get(object, "chases"), at, entry)
		ret |= vec_append(&speed->chases,
				  (struct chase_latency){ json_get_count(entry, "bytes"),
							  json_get_count(entry, "latency_ns") });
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
