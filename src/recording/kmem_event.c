#include "recording/kmem_event.h"

#define STRUCT_PAGE_SIZE 64
#define COMMON_FLAGS_OFFSET 2
#define FLAGS_IN_INTERRUPT 0x58 /* hard, soft and non-maskable */

enum field {
	FIELD_CALL_SITE,
	FIELD_POINTER,
	FIELD_REQUESTED,
	FIELD_BYTES,
	FIELD_NODE,
	FIELD_CACHE,
	FIELD_GFP,
	FIELD_FRAME,
	FIELD_PAGE,
	FIELD_ORDER,
	FIELD_MIGRATE_TYPE,
	FIELDS,
};

static const char *const field_names[FIELDS] = {
	"call_site", "ptr", "bytes_req", "bytes_alloc", "node",	       "name",
	"gfp_flags", "pfn", "page",	 "order",	"migratetype",
};

struct kmem_layout {
	enum kmem_action action;
	size_t size; /* that raw data must have */
	struct tracepoint_field fields[FIELDS];
};

const struct kmem_tracepoint *kmem_tracepoint_at(size_t index)
{
	/* mm_page_free_batched only repeats what mm_page_free has said. */
	static const struct kmem_tracepoint tracepoints[] = {
		{ "kmalloc", KMEM_KMALLOC },
		{ "kmalloc_node", KMEM_KMALLOC, true },
		{ "kfree", KMEM_KFREE },
		{ "kmem_cache_alloc", KMEM_CACHE_ALLOC },
		{ "kmem_cache_alloc_node", KMEM_CACHE_ALLOC, true },
		{ "kmem_cache_free", KMEM_CACHE_FREE },
		{ "mm_page_alloc", KMEM_PAGE_ALLOC },
		{ "mm_page_free", KMEM_PAGE_FREE },
	};

	return index < ARRAY_SIZE(tracepoints) ? &tracepoints[index] : NULL;
}

static bool has_needed_fields(const struct kmem_layout *layout)
{
	const struct tracepoint_field *fields = layout->fields;

	switch (layout->action) {
	case KMEM_KMALLOC:
	case KMEM_CACHE_ALLOC:
		return fields[FIELD_POINTER].size && fields[FIELD_CALL_SITE].size &&
		       fields[FIELD_REQUESTED].size && fields[FIELD_BYTES].size;
	case KMEM_PAGE_ALLOC:
	case KMEM_PAGE_FREE:
		return (fields[FIELD_FRAME].size || fields[FIELD_PAGE].size) &&
		       fields[FIELD_ORDER].size &&
		       (layout->action == KMEM_PAGE_FREE || fields[FIELD_MIGRATE_TYPE].size);
	default:
		return fields[FIELD_POINTER].size;
	}
}

/* An event that was recorded twice counts once. */
static void assign_layout(struct kmem_decoder *decoder, const struct recording *recording,
			  const struct kmem_layout *layout, uint64_t id)
{
	vec_foreach(event, &recording->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (attr->type != PERF_TYPE_TRACEPOINT || attr->config != id ||
		    !(attr->sample_type & PERF_SAMPLE_RAW))
			continue;
		decoder->layouts[(*event)->index] = *layout;
		decoder->actions |= 1U << layout->action;
		decoder->is_sampled |= attr->freq || (attr->sample_period > 1 &&
						      !(attr->sample_type & PERF_SAMPLE_PERIOD));
		decoder->lacks_frames |=
			layout->fields[FIELD_PAGE].size && !layout->fields[FIELD_FRAME].size;
		return;
	}
}

static int add_format(struct kmem_decoder *decoder, const struct recording *recording,
		      enum kmem_action action, const char *format)
{
	struct kmem_layout layout = { .action = action, .size = COMMON_FLAGS_OFFSET + 1 };
	uint64_t id;
	int ret = tracepoint_parse(format, field_names, layout.fields, FIELDS, &id);

	if (ret || !has_needed_fields(&layout))
		return ret ? ret : -EBADMSG;
	if (!layout.fields[FIELD_CACHE].is_string)
		layout.fields[FIELD_CACHE] = (struct tracepoint_field){ 0 };
	for (size_t i = 0; i < FIELDS; i++)
		layout.size = MAX_OF(layout.size,
				     (size_t)layout.fields[i].offset + layout.fields[i].size);
	assign_layout(decoder, recording, &layout, id);
	if (!decoder->gfp_names.count && layout.fields[FIELD_GFP].size)
		flag_names_parse(&decoder->gfp_names, format);
	return 0;
}

static int add_formats(struct kmem_decoder *decoder, const struct recording *recording)
{
	const struct kmem_tracepoint *tracepoint;
	struct buffer format = { 0 };
	struct tracing_data data;
	int ret = tracing_data_open(&data,
				    features_cursor(&recording->features, FEATURE_TRACING_DATA));

	decoder->page_size = data.page_size;
	for (size_t i = 0; !ret && (tracepoint = kmem_tracepoint_at(i)); i++) {
		ret = tracing_data_find(&data, "kmem", tracepoint->name, &format);
		if (!ret)
			ret = add_format(decoder, recording, tracepoint->action, format.data);
		else if (ret == -ENOENT)
			ret = 0;
	}
	buffer_free(&format);
	return ret;
}

static bool has_tracepoints(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT &&
		    ((*event)->attr.sample_type & PERF_SAMPLE_RAW))
			return true;
	return false;
}

int kmem_decoder_init(struct kmem_decoder *decoder, const struct recording *recording,
		      struct error *err)
{
	const struct machine *machine = &recording->machine;
	int ret;

	*decoder = (struct kmem_decoder){
		.has_old_migrate_types =
			machine->release[0] && !machine_kernel_at_least(machine, 4, 4),
	};
	if (!has_tracepoints(recording))
		return 0;
	if (!features_have(&recording->features, FEATURE_TRACING_DATA))
		return error_set(
			err, EBADMSG,
			"%s lacks the formats of its tracepoints, which perf writes last: it was cut short or killed. Record again; 'memtype kmem record' writes them first",
			recording->name);
	decoder->layouts = calloc(recording->events.count, sizeof(*decoder->layouts));
	ret = decoder->layouts ? add_formats(decoder, recording) : -ENOMEM;
	if (ret != -EBADMSG)
		return ret;
	return error_set(
		err, EBADMSG,
		"%s: the formats of its tracepoints are damaged, or not of a kernel that memtype knows. Copy or record it again",
		recording->name);
}

void kmem_decoder_free(struct kmem_decoder *decoder)
{
	free(decoder->layouts);
	decoder->layouts = NULL;
}

static bool decode_slab(const struct tracepoint_field *fields, struct sample_bytes raw,
			struct kmem_event *event)
{
	uint64_t requested = tracepoint_number(raw.at, fields[FIELD_REQUESTED]);
	uint64_t bytes = tracepoint_number(raw.at, fields[FIELD_BYTES]);
	uint64_t place = tracepoint_number(raw.at, fields[FIELD_CACHE]);
	size_t name_at = place & 0xffff;

	event->address = tracepoint_number(raw.at, fields[FIELD_POINTER]);
	event->call_site = tracepoint_number(raw.at, fields[FIELD_CALL_SITE]);
	event->node =
		fields[FIELD_NODE].size ? (int)tracepoint_number(raw.at, fields[FIELD_NODE]) : -1;
	event->failed = !event->address;
	/* Only a request that failed can be this large. */
	event->requested = (uint32_t)MIN_OF(requested, UINT32_MAX);
	event->bytes = (uint32_t)bytes;
	event->cache_size = place >> 16 & 0xffff;
	if (event->cache_size && name_at + event->cache_size > raw.size)
		return false;
	event->cache = event->cache_size ? (const char *)raw.at + name_at : NULL;
	return event->failed || (bytes <= UINT32_MAX && requested <= UINT32_MAX);
}

static bool decode_pages(const struct kmem_decoder *decoder, const struct tracepoint_field *fields,
			 const uint8_t *raw, struct kmem_event *event)
{
	uint64_t order = tracepoint_number(raw, fields[FIELD_ORDER]);
	uint64_t type = tracepoint_number(raw, fields[FIELD_MIGRATE_TYPE]);

	if (likely(fields[FIELD_FRAME].size)) {
		event->address = tracepoint_number(raw, fields[FIELD_FRAME]);
		event->failed = event->address == UINT64_MAX >> (64 - 8 * fields[FIELD_FRAME].size);
	} else {
		event->address = tracepoint_number(raw, fields[FIELD_PAGE]) / STRUCT_PAGE_SIZE;
		event->failed = !event->address;
	}
	if (decoder->has_old_migrate_types && (type == 1 || type == 2))
		type = 3 - type;
	event->migrate_type = (enum migrate_type)MIN_OF(type, MIGRATE_OTHER);
	event->order = (uint8_t)order;
	return order <= KMEM_ORDER_MAX && (event->failed || event->address < UINT64_C(1) << 60);
}

bool kmem_decode(const struct kmem_decoder *decoder, const struct sample *sample,
		 struct kmem_event *event)
{
	const struct kmem_layout *layout = &decoder->layouts[sample->event->index];

	event->action = layout->action;
	if (layout->action == KMEM_NO_ACTION)
		return true;
	if (unlikely(sample->raw.size < layout->size))
		return false;
	event->in_interrupt = sample->raw.at[COMMON_FLAGS_OFFSET] & FLAGS_IN_INTERRUPT;
	event->gfp_flags = tracepoint_number(sample->raw.at, layout->fields[FIELD_GFP]);
	if (layout->action >= KMEM_PAGE_ALLOC)
		return decode_pages(decoder, layout->fields, sample->raw.at, event);
	return decode_slab(layout->fields, sample->raw, event);
}
