#include "recording/kmem_decode.h"

static const char *const field_names[KMEM_FIELDS] = {
	"call_site", "ptr", "bytes_req", "bytes_alloc", "node",	       "name",
	"gfp_flags", "pfn", "page",	 "order",	"migratetype",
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
		return fields[KMEM_FIELD_POINTER].size && fields[KMEM_FIELD_CALL_SITE].size &&
		       fields[KMEM_FIELD_REQUESTED].size && fields[KMEM_FIELD_BYTES].size;
	case KMEM_PAGE_ALLOC:
	case KMEM_PAGE_FREE:
		return (fields[KMEM_FIELD_FRAME].size || fields[KMEM_FIELD_PAGE].size) &&
		       fields[KMEM_FIELD_ORDER].size &&
		       (layout->action == KMEM_PAGE_FREE || fields[KMEM_FIELD_MIGRATE_TYPE].size);
	default:
		return fields[KMEM_FIELD_POINTER].size;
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
		if (layout->action == KMEM_CACHE_ALLOC)
			decoder->allocations_name_caches = layout->fields[KMEM_FIELD_CACHE].size;
		decoder->has_stacks |= (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
				       attr->sample_max_stack != KMEM_SHORT_CHAIN_FRAMES;
		if (KMEM_ALLOC_ACTIONS >> layout->action & 1)
			decoder->lacks_cgroups |= !(attr->sample_type & PERF_SAMPLE_CGROUP);
		decoder->lacks_frames |= layout->fields[KMEM_FIELD_PAGE].size &&
					 !layout->fields[KMEM_FIELD_FRAME].size;
		return;
	}
}

static int add_format(struct kmem_decoder *decoder, const struct recording *recording,
		      enum kmem_action action, const char *format)
{
	struct kmem_layout layout = { .action = action, .size = TRACE_FLAGS_OFFSET + 1 };
	uint64_t id;
	int ret = tracepoint_parse(format, field_names, layout.fields, KMEM_FIELDS, &id);

	if (ret || !has_needed_fields(&layout))
		return ret ? ret : -EBADMSG;
	if (!layout.fields[KMEM_FIELD_CACHE].is_string)
		layout.fields[KMEM_FIELD_CACHE] = (struct tracepoint_field){ 0 };
	for (size_t i = 0; i < KMEM_FIELDS; i++) {
		size_t size = layout.fields[i].size, end = layout.fields[i].offset + size;

		layout.size = MAX_OF(layout.size, end);
		layout.readers[i] =
			(struct kmem_field_reader){ (int32_t)end - 8, (uint32_t)(64 - 8 * size) };
	}
	assign_layout(decoder, recording, &layout, id);
	if (!decoder->gfp_names.count && layout.fields[KMEM_FIELD_GFP].size)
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
