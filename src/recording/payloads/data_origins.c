#include "recording/payloads/data_origins.h"

static void encode_site(const struct allocation_site *site, struct buffer *out)
{
	buffer_add_u32(out, site->number);
	buffer_add_u32(out, site->pid);
	buffer_add_u32(out, site->depth);
	for (const struct call_frame *frame = site->frames; frame < site->frames + site->depth;
	     frame++) {
		buffer_add_u64(out, frame->offset);
		buffer_add_u64(out, frame->inode);
		buffer_add_u32(out, frame->build_id.size);
		buffer_add(out, frame->build_id.bytes, frame->build_id.size);
		buffer_add(out, frame->path, strlen(frame->path) + 1);
	}
}

void allocations_encode(const struct allocations *allocations, struct buffer *out)
{
	buffer_add_u32(out, (uint32_t)allocations->sites.count);
	vec_foreach(site, &allocations->sites)
		encode_site(site, out);
	buffer_add_u32(out, (uint32_t)allocations->calls.count);
	buffer_add(out, allocations->calls.items,
		   allocations->calls.count * sizeof(struct allocation_call));
}

static bool decode_frame(struct call_frame *frame, struct cursor *cursor)
{
	uint32_t size;

	frame->offset = cursor_u64(cursor);
	frame->inode = cursor_u64(cursor);
	size = cursor_u32(cursor);
	if (size > BUILD_ID_MAX)
		return false;
	frame->build_id.size = (uint8_t)size;
	cursor_copy(cursor, frame->build_id.bytes, size);
	frame->path = cursor_string(cursor);
	return !cursor->failed;
}

static bool decode_site(struct allocation_site *site, struct cursor *cursor)
{
	site->number = cursor_u32(cursor);
	site->pid = cursor_u32(cursor);
	site->depth = cursor_u32(cursor);
	if (!site->depth || site->depth > CALL_CHAIN_MAX)
		return false;
	for (uint32_t i = 0; i < site->depth; i++)
		if (!decode_frame(&site->frames[i], cursor))
			return false;
	return true;
}

int allocations_decode(struct allocations *allocations, const void *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);
	uint32_t sites = cursor_u32(&cursor), count;
	const void *calls;

	if (sites > ALLOCATION_SITES_MAX)
		return -EBADMSG;
	while (sites--) {
		struct allocation_site site = { 0 };

		if (!decode_site(&site, &cursor))
			return -EBADMSG;
		if (vec_append(&allocations->sites, site))
			return -ENOMEM;
	}
	count = cursor_u32(&cursor);
	calls = cursor_take_array(&cursor, count, sizeof(struct allocation_call));
	return calls ? vec_append_all(&allocations->calls, calls, count) : -EBADMSG;
}

void cached_frames_encode(const struct cached_frames *cached, struct buffer *out)
{
	buffer_add_u32(out, (uint32_t)cached->paths.count);
	vec_foreach(path, &cached->paths)
		buffer_add(out, *path, strlen(*path) + 1);
	buffer_add_u32(out, (uint32_t)cached->frames.count);
	vec_foreach(frame, &cached->frames) {
		buffer_add_u64(out, frame->frame);
		buffer_add_u32(out, frame->file);
	}
}

int cached_frames_decode(struct cached_frames *cached, const void *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);

	for (uint32_t left = cursor_u32(&cursor); left && !cursor.failed; left--)
		if (vec_append(&cached->paths, cursor_string(&cursor)))
			return -ENOMEM;
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.failed; left--) {
		struct cached_frame frame = { .frame = cursor_u64(&cursor) };

		frame.file = cursor_u32(&cursor);
		if (frame.file != NO_CACHED_FILE && frame.file >= cached->paths.count)
			return -EBADMSG;
		if (vec_append(&cached->frames, frame))
			return -ENOMEM;
	}
	return cursor.failed ? -EBADMSG : 0;
}

void allocations_free(struct allocations *allocations)
{
	vec_free(&allocations->sites);
	vec_free(&allocations->calls);
}

void cached_frames_free(struct cached_frames *cached)
{
	vec_free(&cached->paths);
	vec_free(&cached->frames);
}
