#include "features/kmem/events/reader_parts.h"
#include "recording/kmem_decode.h"

#define ZERO_SIZE_POINTER 16 /* what kmalloc(0) returns */
#define CACHE_NAME_MAX 63

struct numbered_cache {
	const char *name;
	size_t number;
};

int kmem_reader_init(struct kmem_reader *reader, const struct recording *recording,
		     struct error *err)
{
	int ret;

	*reader = (struct kmem_reader){
		.recording = recording,
		.earliest = UINT64_MAX,
		.cache_numbers = HASH_INIT(struct numbered_cache, sizeof(const char *)),
	};
	kmem_catalog_init(&reader->catalog);
	ret = kmem_decoder_init(&reader->decoder, recording, err);
	if (ret)
		return ret;
	call_chains_init(reader);
	reader->kmalloc_name = names_add(&reader->names, "kmalloc");
	return reader->kmalloc_name ? 0 : -ENOMEM;
}

void kmem_reader_free(struct kmem_reader *reader)
{
	kmem_decoder_free(&reader->decoder);
	kmem_catalog_free(&reader->catalog);
	names_free(&reader->names);
	vec_free(&reader->caches);
	hash_free(&reader->cache_numbers);
	hash_free(&reader->frames);
}

static bool name_cache(struct kmem_reader *reader, const char *text, size_t size,
		       struct recent_cache *cache)
{
	const char *name = names_add_bounded(&reader->names, text, MIN_OF(size, CACHE_NAME_MAX));
	struct numbered_cache *known = name ? hash_insert(&reader->cache_numbers, &name) : NULL;

	if (!known || (!known->number && vec_append(&reader->caches, name)))
		return false;
	if (!known->number)
		known->number = reader->caches.count;
	cache->name = name;
	cache->number = (uint32_t)known->number;
	/* The words do not cover a longer name, so that must not be recognised by them. */
	cache->size = size <= sizeof(cache->words) ? (uint32_t)size : 0;
	return true;
}

/*
 * Nearly every event names a cache, so names are compared as words, with no call. The words overlap
 * so as to end with the name. That of a short one begins earlier in the record, and is shifted.
 * Returns NULL when out of memory.
 */
static ALWAYS_INLINE const struct recent_cache *find_cache(struct kmem_reader *reader,
							   const struct kmem_event *event)
{
	ptrdiff_t last = (ptrdiff_t)event->cache_size - (ptrdiff_t)sizeof(uint64_t);
	unsigned int shift = last < 0 ? (unsigned int)-last * 8 : 0;
	uint64_t first = load_u64(event->cache + MIN_OF(last, 0)) >> shift;
	uint64_t second = load_u64(event->cache + MIN_OF(last, 8)) >> shift;
	uint64_t third = load_u64(event->cache + MIN_OF(last, 16)) >> shift;
	uint64_t fourth = load_u64(event->cache + last) >> shift;
	struct recent_cache *cache =
		&reader->recent_caches[hash_cache_slot(first + 3 * fourth, RECENT_CACHES)];

	if (likely(!((cache->words[0] ^ first) | (cache->words[1] ^ second) |
		     (cache->words[2] ^ third) | (cache->words[3] ^ fourth) |
		     (cache->size ^ event->cache_size))))
		return cache;
	*cache = (struct recent_cache){ { first, second, third, fourth } };
	return name_cache(reader, event->cache, event->cache_size, cache) ? cache : NULL;
}

static bool is_cross_node(struct kmem_reader *reader, const struct sample *sample, int node)
{
	int local = machine_cpu_node(&reader->recording->machine, sample_cpu(sample));

	reader->lacks_cpu_nodes |= local < 0;
	return node != local;
}

static ALWAYS_INLINE int set_task(struct kmem_reader *reader, const struct sample *sample,
				  bool in_interrupt, struct kmem_change *change)
{
	int task =
		unlikely(reader->tasks) ? kmem_tasks_add(reader->tasks, sample, in_interrupt) : 0;

	change->process = (uint32_t)task;
	return task < 0 ? task : 1;
}

static int add_stack(struct kmem_reader *reader, const struct sample *sample, int origin)
{
	const struct kmem_origin *plain = &reader->catalog.origins.items[origin];
	int stack = plain->is_kernel ? call_chains_find_stack(reader, sample, plain->call_site) : 0;

	if (stack <= 0)
		return stack ? stack : origin;
	return kmem_catalog_origin_with_stack(&reader->catalog, (uint32_t)origin, (uint32_t)stack);
}

/* The recorder's own allocations change owner. */
static ALWAYS_INLINE int set_origin(struct kmem_reader *reader, const struct sample *sample,
				    bool in_interrupt, struct kmem_kind *kind,
				    struct kmem_change *change)
{
	int recorder = reader->recording->session.recorder_pid, origin;

	if (unlikely(sample_pid(sample) == (uint32_t)recorder) && recorder > 0 && !in_interrupt)
		kind->owner = OWNER_RECORDER;
	origin = kmem_catalog_origin(&reader->catalog, kind);
	if (unlikely(reader->wants_stacks) && origin >= 0)
		origin = add_stack(reader, sample, origin);
	change->origin = (uint32_t)origin;
	return unlikely(origin < 0) ? origin : set_task(reader, sample, in_interrupt, change);
}

static int set_failure(struct kmem_reader *reader, const struct sample *sample, bool in_interrupt,
		       uint64_t bytes, struct kmem_change *change)
{
	change->type = CHANGE_FAIL;
	change->address = bytes;
	return set_task(reader, sample, in_interrupt, change);
}

static int read_slab_alloc(struct kmem_reader *reader, const struct sample *sample,
			   struct kmem_change *change, const struct kmem_layout *layout)
{
	struct kmem_kind kind = { .owner = OWNER_SLAB_UNKNOWN };
	struct kmem_event event;

	if (unlikely(!kmem_decode_slab_alloc(layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed))
		return set_failure(reader, sample, event.in_interrupt, event.requested, change);
	if (unlikely(event.address <= ZERO_SIZE_POINTER || !event.bytes))
		return 0;
	kind.call_site = event.call_site;
	kind.object_bytes = event.bytes;
	if (layout->action == KMEM_KMALLOC) {
		kind.cache = reader->kmalloc_name;
		kind.owner = event.gfp_flags & reader->gfp.reclaimable ? OWNER_SLAB_RECLAIMABLE
								       : OWNER_SLAB_UNRECLAIMABLE;
	} else if (event.cache) {
		const struct recent_cache *cache = find_cache(reader, &event);

		if (!cache)
			return -ENOMEM;
		kind.cache = cache->name;
	}
	change->address = event.address;
	change->requested = event.requested;
	change->cpu = (uint16_t)sample_cpu(sample);
	change->type = unlikely(event.node >= 0) && is_cross_node(reader, sample, event.node)
			       ? CHANGE_ALLOCATE_CROSS_NODE
			       : CHANGE_ALLOCATE;
	return set_origin(reader, sample, event.in_interrupt, &kind, change);
}

static int read_slab_free(struct kmem_reader *reader, const struct sample *sample,
			  struct kmem_change *change, const struct kmem_layout *layout)
{
	const struct recent_cache *cache;
	struct kmem_event event;

	if (unlikely(!kmem_decode_slab_free(layout, sample->raw, &event)))
		return -EBADMSG;
	if (event.address <= ZERO_SIZE_POINTER)
		return 0;
	change->type = CHANGE_FREE;
	change->address = event.address;
	change->cpu = (uint16_t)sample_cpu(sample);
	change->cache = 0;
	if (!event.cache || reader->decoder.allocations_name_caches)
		return 1;
	cache = find_cache(reader, &event);
	if (!cache)
		return -ENOMEM;
	change->cache = cache->number;
	return 1;
}

static int read_page_alloc(struct kmem_reader *reader, const struct sample *sample,
			   struct kmem_change *change, const struct kmem_layout *layout)
{
	struct kmem_event event;
	struct kmem_kind kind;
	int ret;

	if (unlikely(!kmem_decode_page_alloc(&reader->decoder, layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed))
		return set_failure(reader, sample, event.in_interrupt,
				   (uint64_t)reader->decoder.page_size << event.order, change);
	kind = (struct kmem_kind){ .gfp_flags = event.gfp_flags,
				   .order = event.order,
				   .migrate_type = (uint8_t)event.migrate_type };
	change->type = CHANGE_ALLOCATE;
	change->address = event.address;
	change->order = event.order;
	ret = call_chains_find_owner(reader, sample, &kind);
	return ret ? ret : set_origin(reader, sample, event.in_interrupt, &kind, change);
}

static int read_page_free(struct kmem_reader *reader, const struct sample *sample,
			  struct kmem_change *change, const struct kmem_layout *layout)
{
	struct kmem_event event;

	if (unlikely(!kmem_decode_page_free(layout, sample->raw, &event)))
		return -EBADMSG;
	change->type = CHANGE_FREE;
	change->address = event.address;
	change->order = event.order;
	return !event.failed;
}

typedef int action_reader(struct kmem_reader *reader, const struct sample *sample,
			  struct kmem_change *change, const struct kmem_layout *layout);

int kmem_reader_read(struct kmem_reader *reader, const struct sample *sample,
		     struct kmem_change *change)
{
	static action_reader *const readers[] = {
		[KMEM_KMALLOC] = read_slab_alloc,    [KMEM_CACHE_ALLOC] = read_slab_alloc,
		[KMEM_KFREE] = read_slab_free,	     [KMEM_CACHE_FREE] = read_slab_free,
		[KMEM_PAGE_ALLOC] = read_page_alloc, [KMEM_PAGE_FREE] = read_page_free,
	};
	const struct kmem_layout *layout = &reader->decoder.layouts[sample->event->index];
	enum kmem_allocator allocator = layout->action >= KMEM_PAGE_ALLOC ? KMEM_PAGES : KMEM_SLAB;

	if (layout->action == KMEM_NO_ACTION || !reader->reads[allocator])
		return 0;
	reader->earliest = MIN_OF(reader->earliest, change->time);
	if (unlikely(sample->raw.size < layout->size))
		return -EBADMSG;
	change->allocator = (uint8_t)allocator;
	return readers[layout->action](reader, sample, change, layout);
}
