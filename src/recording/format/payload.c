#include "recording/format/payload.h"

#define MAGIC "memtype"

struct envelope {
	char magic[8];
	uint16_t version;
	uint16_t kind;
	uint32_t size; /* of this chunk's data, which is then padded to 8 bytes */
	uint64_t time;
	uint32_t total;
	uint32_t offset;
};

#define CHUNK_DATA_MAX (RECORD_SIZE_MAX - sizeof(struct record) - sizeof(struct envelope))

void payload_queue_add(struct payload_queue *queue, enum payload_kind kind, uint64_t time,
		       const struct buffer *data)
{
	struct envelope envelope = {
		.magic = MAGIC,
		.version = RECORDING_FORMAT_VERSION,
		.kind = (uint16_t)kind,
		.time = time,
		.total = (uint32_t)data->size,
	};

	queue->chunks.failed |= data->failed || data->size > PAYLOAD_SIZE_MAX;
	do {
		envelope.size = (uint32_t)MIN_OF(envelope.total - envelope.offset, CHUNK_DATA_MAX);
		buffer_add(&queue->chunks, &envelope, sizeof(envelope));
		buffer_add(&queue->chunks, buffer_string(data) + envelope.offset, envelope.size);
		buffer_add_zeros(&queue->chunks, -envelope.size % 8);
		envelope.offset += envelope.size;
	} while (envelope.offset < envelope.total);
}

void payload_queue_take(struct payload_queue *queue, struct buffer *out, size_t begun_at)
{
	out->failed |= queue->chunks.failed;
	while (!out->failed && queue->taken < queue->chunks.size) {
		const char *chunk = queue->chunks.data + queue->taken;
		size_t size =
			sizeof(struct envelope) +
			ALIGN_UP((size_t)load_u32(chunk + offsetof(struct envelope, size)), 8);

		if (out->size - begun_at + size > RECORD_SIZE_MAX)
			return;
		buffer_add(out, chunk, size);
		queue->taken += size;
	}
	buffer_truncate(&queue->chunks, 0);
	queue->taken = 0;
}

void payload_queue_flush(struct payload_queue *queue, struct buffer *out)
{
	out->failed |= queue->chunks.failed;
	while (!payload_queue_is_empty(queue)) {
		size_t begun_at = record_begin(out, RECORD_FINISHED_ROUND, 0);

		payload_queue_take(queue, out, begun_at);
		record_end(out, begun_at);
	}
}

static int add_chunk(struct payload_assembler *assembler, const struct envelope *envelope,
		     const void *data)
{
	struct buffer *partial = &assembler->partial[envelope->kind];
	struct whole_payload whole = { .kind = envelope->kind, .time = envelope->time };
	size_t held = 0;

	for (size_t kind = 0; kind < PAYLOAD_KINDS; kind++)
		held += assembler->partial[kind].size;
	if (envelope->offset != partial->size || envelope->total > PAYLOAD_SIZE_MAX ||
	    partial->size + envelope->size > envelope->total || held > 2 * PAYLOAD_SIZE_MAX) {
		buffer_free(partial);
		return -EBADMSG;
	}
	buffer_reserve(partial, envelope->size);
	buffer_add(partial, data, envelope->size);
	if (partial->failed || partial->size < envelope->total)
		return buffer_status(partial);
	whole.data = *partial;
	if (vec_append(&assembler->whole, whole))
		return -ENOMEM;
	*partial = (struct buffer){ 0 };
	return 0;
}

int payload_assemble(struct payload_assembler *assembler, const struct record *record)
{
	struct cursor body = record_body(record);
	int ret = 0;

	while (!ret && body.left) {
		struct envelope envelope;
		const void *data;

		if (!cursor_copy(&body, &envelope, sizeof(envelope)) ||
		    memcmp(envelope.magic, MAGIC, sizeof(envelope.magic)) != 0)
			return -EBADMSG;
		if (envelope.version != RECORDING_FORMAT_VERSION)
			return envelope.version ? -ENOTSUP : -EBADMSG;
		data = cursor_take(&body, ALIGN_UP((uint64_t)envelope.size, 8));
		if (!data)
			return -EBADMSG;
		if (envelope.kind < PAYLOAD_KINDS)
			ret = add_chunk(assembler, &envelope, data);
	}
	return ret;
}

void payload_assembler_free(struct payload_assembler *assembler)
{
	for (size_t kind = 0; kind < PAYLOAD_KINDS; kind++)
		buffer_free(&assembler->partial[kind]);
	vec_foreach(whole, &assembler->whole)
		buffer_free(&whole->data);
	vec_free(&assembler->whole);
}
