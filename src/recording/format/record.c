#include "recording/format/record.h"

size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	size_t begun_at = out->size;

	buffer_add(out, &(struct record){ .type = type, .misc = misc }, sizeof(struct record));
	return begun_at;
}

void record_end(struct buffer *out, size_t begun_at)
{
	size_t size = out->size - begun_at, padded = ALIGN_UP(size, 8);

	buffer_add_zeros(out, padded - size);
	out->failed |= padded > RECORD_SIZE_MAX;
	buffer_patch(out, begun_at + offsetof(struct record, size), &(uint16_t){ (uint16_t)padded },
		     sizeof(uint16_t));
}

void record_add_string(struct buffer *out, const char *string)
{
	buffer_add_string(out, string);
	buffer_add_zeros(out, 8 - strlen(string) % 8);
}

void record_add_origin(struct buffer *out, uint32_t pid, uint32_t tid, uint64_t time, uint32_t cpu,
		       uint64_t id)
{
	buffer_add_u32(out, pid);
	buffer_add_u32(out, tid);
	buffer_add_u64(out, time);
	buffer_add_u64(out, cpu);
	buffer_add_u64(out, id);
}
