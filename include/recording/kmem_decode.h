/* Reads the raw data of the allocation tracepoints. It is inline, as they come by the million. */
#pragma once

#include "recording/kmem_event.h"

#define STRUCT_PAGE_SIZE 64
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAGS_IN_INTERRUPT 0x58 /* hard, soft and non-maskable */

enum kmem_field {
	KMEM_FIELD_CALL_SITE,
	KMEM_FIELD_POINTER,
	KMEM_FIELD_REQUESTED,
	KMEM_FIELD_BYTES,
	KMEM_FIELD_NODE,
	KMEM_FIELD_CACHE,
	KMEM_FIELD_GFP,
	KMEM_FIELD_FRAME,
	KMEM_FIELD_PAGE,
	KMEM_FIELD_ORDER,
	KMEM_FIELD_MIGRATE_TYPE,
	KMEM_FIELDS,
};

/*
 * Any field is read with no branch: as the word that ends with it, and shifted. That word
 * may begin before the raw data, but not before its record.
 */
struct kmem_field_reader {
	int32_t offset;
	uint32_t shift;
};

struct kmem_layout {
	enum kmem_action action;
	size_t size; /* that raw data must have before it is decoded */
	struct tracepoint_field fields[KMEM_FIELDS];
	struct kmem_field_reader readers[KMEM_FIELDS];
};

static ALWAYS_INLINE uint64_t kmem_field(const struct kmem_layout *layout, struct sample_bytes raw,
					 enum kmem_field field)
{
	const struct kmem_field_reader *reader = &layout->readers[field];

	return load_u64(raw.at + reader->offset) >> reader->shift;
}

/* For a field that some kernels lack. */
static ALWAYS_INLINE uint64_t kmem_field_or(const struct kmem_layout *layout,
					    struct sample_bytes raw, enum kmem_field field,
					    uint64_t absent)
{
	return layout->fields[field].size ? kmem_field(layout, raw, field) : absent;
}

/* Each of these fills in what its tracepoints tell, and returns false if that makes no sense. */

static ALWAYS_INLINE bool kmem_decode_slab_free(const struct kmem_layout *layout,
						struct sample_bytes raw, struct kmem_event *event)
{
	uint64_t place = kmem_field_or(layout, raw, KMEM_FIELD_CACHE, 0);
	size_t name_at = place & 0xffff;

	event->address = kmem_field(layout, raw, KMEM_FIELD_POINTER);
	event->cache_size = place >> 16 & 0xffff;
	if (event->cache_size && name_at + event->cache_size > raw.size)
		return false;
	event->cache = event->cache_size ? (const char *)raw.at + name_at : NULL;
	return true;
}

static ALWAYS_INLINE bool kmem_decode_slab_alloc(const struct kmem_layout *layout,
						 struct sample_bytes raw, struct kmem_event *event)
{
	uint64_t requested = kmem_field(layout, raw, KMEM_FIELD_REQUESTED);
	uint64_t bytes = kmem_field(layout, raw, KMEM_FIELD_BYTES);

	if (!kmem_decode_slab_free(layout, raw, event))
		return false;
	event->in_interrupt = raw.at[TRACE_FLAGS_OFFSET] & TRACE_FLAGS_IN_INTERRUPT;
	event->gfp_flags = kmem_field_or(layout, raw, KMEM_FIELD_GFP, 0);
	event->call_site = kmem_field(layout, raw, KMEM_FIELD_CALL_SITE);
	event->node = (int)kmem_field_or(layout, raw, KMEM_FIELD_NODE, UINT64_MAX);
	event->failed = !event->address;
	/* Only a request that failed can be this large. */
	event->requested = (uint32_t)MIN_OF(requested, UINT32_MAX);
	event->bytes = (uint32_t)bytes;
	return event->failed || (bytes | requested) <= UINT32_MAX;
}

static ALWAYS_INLINE bool kmem_decode_page_free(const struct kmem_layout *layout,
						struct sample_bytes raw, struct kmem_event *event)
{
	uint64_t order = kmem_field(layout, raw, KMEM_FIELD_ORDER);
	unsigned int frame_size = layout->fields[KMEM_FIELD_FRAME].size;

	if (likely(frame_size)) {
		event->address = kmem_field(layout, raw, KMEM_FIELD_FRAME);
		event->failed = event->address == UINT64_MAX >> (64 - 8 * frame_size);
	} else {
		event->address = kmem_field(layout, raw, KMEM_FIELD_PAGE) / STRUCT_PAGE_SIZE;
		event->failed = !event->address;
	}
	event->order = (uint8_t)order;
	return order <= KMEM_ORDER_MAX && (event->failed || event->address < UINT64_C(1) << 60);
}

static ALWAYS_INLINE bool kmem_decode_page_alloc(const struct kmem_decoder *decoder,
						 const struct kmem_layout *layout,
						 struct sample_bytes raw, struct kmem_event *event)
{
	uint64_t type = kmem_field(layout, raw, KMEM_FIELD_MIGRATE_TYPE);

	if (decoder->has_old_migrate_types && (type == 1 || type == 2))
		type = 3 - type;
	event->migrate_type = (enum migrate_type)MIN_OF(type, MIGRATE_OTHER);
	event->in_interrupt = raw.at[TRACE_FLAGS_OFFSET] & TRACE_FLAGS_IN_INTERRUPT;
	event->gfp_flags = kmem_field_or(layout, raw, KMEM_FIELD_GFP, 0);
	return kmem_decode_page_free(layout, raw, event);
}
