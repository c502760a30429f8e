#include "features/kmem/events/reader_parts.h"
#include "recording/kmem_decode.h"

#define ZERO_SIZE_POINTER 16 /* what kmalloc(0) returns */
#define CACHE_NAME_MAX 63

int kmem_reader_init(struct kmem_reader *reader, const struct recording *recording,
		     struct error *err)
{
	int ret;

	*reader = (struct kmem_reader){
		.recording = recording,
		.earliest = UINT64_MAX,
	};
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

/* Returns its number, or -ENOMEM. */
static int name_cache(struct kmem_reader *reader, const char *text, size_t size)
{
	const char *name = names_add_bounded(&reader->names, text, MIN_OF(size, CACHE_NAME_MAX));
	const char **known =
		name ? vec_find_or_add(&reader->caches, &reader->cache_numbers, &name, name) : NULL;

	return known ? (int)(known - reader->caches.items) + 1 : -ENOMEM;
}

/* A name of under 8 bytes is loaded as the word that ends with it, and shifted down. */
static ALWAYS_INLINE struct name_words words_of(const char *name, size_t size)
{
	const size_t word = sizeof(uint64_t);
	struct name_words words = { 0 };

	if (!name)
		return words;
	words.last = load_u64(name + size - word);
	if (size <= word) {
		words.last >>= 8 * (word - size);
		return words;
	}
	words.first = load_u64(name);
	if (size > 2 * word) {
		words.second = load_u64(name + word);
		words.third = load_u64(name + size - 2 * word);
	}
	return words;
}

static ALWAYS_INLINE bool same_words(const struct name_words *a, struct name_words b)
{
	return !((a->first ^ b.first) | (a->last ^ b.last) | (a->second ^ b.second) |
		 (a->third ^ b.third));
}

/* Returns the number of the event's cache, or -ENOMEM. */
static ALWAYS_INLINE int find_cache(struct kmem_reader *reader, const char *name, size_t size)
{
	struct name_words words = words_of(name, size);
	struct recent_cache *recent = &reader->recent_caches[hash_cache_slot(
		words.first + 3 * words.last, RECENT_CACHES)];
	int number;

	if (likely(recent->size == size && same_words(&recent->words, words)))
		return (int)recent->number;
	number = name_cache(reader, name, size);
	if (number > 0 && size <= sizeof(words))
		*recent = (struct recent_cache){ words, (uint32_t)size, (uint32_t)number };
	return number;
}

static bool is_cross_node(struct kmem_reader *reader, uint32_t cpu, int node)
{
	int local = machine_cpu_node(&reader->recording->machine, cpu);

	reader->lacks_cpu_nodes |= local < 0;
	return node != local;
}

static ALWAYS_INLINE int set_task(struct kmem_reader *reader, const struct sample *sample,
				  bool in_interrupt, struct kmem_change *change)
{
	int task = unlikely(reader->tasks) ? kmem_tasks_add(reader->tasks, sample_pid(sample),
							    sample_cgroup(sample), in_interrupt)
					   : 0;

	change->process = (uint32_t)task;
	return task < 0 ? task : 1;
}

static ALWAYS_INLINE struct sample_bytes chain_of(const struct sample *sample)
{
	return sample_has(sample, PERF_SAMPLE_CALLCHAIN) ? sample->callchain
							 : (struct sample_bytes){ 0 };
}

static int add_stack(struct kmem_reader *reader, struct sample_bytes chain, int origin)
{
	const struct kmem_origin *plain = &reader->catalog.origins.items[origin];
	int stack = plain->is_kernel ? call_chains_find_stack(reader, chain, plain->call_site) : 0;

	if (stack <= 0)
		return stack ? stack : origin;
	return kmem_catalog_origin_with_stack(&reader->catalog, (uint32_t)origin, (uint32_t)stack);
}

/* @origin has no stack yet, or is a failure. */
static ALWAYS_INLINE int set_origin(struct kmem_reader *reader, const struct sample *sample,
				    bool in_interrupt, int origin, struct kmem_change *change)
{
	if (unlikely(reader->wants_stacks) && origin >= 0)
		origin = add_stack(reader, chain_of(sample), origin);
	change->origin = (uint32_t)origin;
	return unlikely(origin < 0) ? origin : set_task(reader, sample, in_interrupt, change);
}

static ALWAYS_INLINE int set_failure(struct kmem_reader *reader, const struct sample *sample,
				     bool in_interrupt, uint64_t bytes, struct kmem_change *change)
{
	change->type = CHANGE_FAIL;
	change->address = bytes;
	return set_task(reader, sample, in_interrupt, change);
}

static ALWAYS_INLINE bool is_recorders(const struct kmem_reader *reader,
				       const struct sample *sample, bool in_interrupt)
{
	int recorder = reader->recording->session.recorder_pid;

	return unlikely(sample_pid(sample) == (uint32_t)recorder) && recorder > 0 && !in_interrupt;
}

static __attribute__((noinline)) int
find_slab_origin(struct kmem_reader *reader, struct kmem_kind kind, const char *name, size_t size)
{
	int cache = !kind.cache && name ? find_cache(reader, name, size) : 0;

	if (cache > 0)
		kind.cache = reader->caches.items[cache - 1];
	return cache < 0 ? cache : kmem_catalog_find_origin(&reader->catalog, kind);
}

/* A call site nearly always repeats its last size and cache, so its last origin is tried first. */
static ALWAYS_INLINE int slab_origin(struct kmem_reader *reader, const struct kmem_event *event,
				     bool is_kmalloc, enum kmem_owner owner)
{
	uint64_t form = event->bytes | (uint64_t)event->cache_size << 32 | (uint64_t)owner << 48 |
			(uint64_t)is_kmalloc << 56;
	struct recent_site *recent =
		&reader->recent_sites[hash_cache_slot(event->call_site + form, RECENT_SITES)];
	struct name_words words = words_of(event->cache, event->cache_size);
	int origin;

	if (likely(recent->call_site == event->call_site && recent->form == form &&
		   same_words(&recent->words, words)))
		return (int)recent->origin;
	origin = find_slab_origin(
		reader,
		(struct kmem_kind){ .call_site = event->call_site,
				    .cache = is_kmalloc ? reader->kmalloc_name : NULL,
				    .object_bytes = event->bytes,
				    .owner = (uint16_t)owner },
		event->cache, event->cache_size);
	if (origin >= 0 && event->cache_size <= sizeof(words))
		*recent = (struct recent_site){ event->call_site, form, words, (uint32_t)origin };
	return origin;
}

static ALWAYS_INLINE int read_slab_alloc(struct kmem_reader *reader, const struct sample *sample,
					 struct kmem_change *change,
					 const struct kmem_layout *layout, bool is_kmalloc)
{
	enum kmem_owner owner = OWNER_SLAB_UNKNOWN;
	struct kmem_event event;

	if (unlikely(!kmem_decode_slab_alloc(layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed))
		return set_failure(reader, sample, event.in_interrupt, event.requested, change);
	if (unlikely(event.address <= ZERO_SIZE_POINTER || !event.bytes))
		return 0;
	change->type = CHANGE_ALLOCATE;
	change->address = event.address;
	change->requested = event.requested;
	change->cpu = (uint16_t)sample_cpu(sample);
	if (unlikely(event.node >= 0) && is_cross_node(reader, sample_cpu(sample), event.node))
		change->type = CHANGE_ALLOCATE_CROSS_NODE;
	if (is_kmalloc)
		owner = event.gfp_flags & reader->gfp.reclaimable ? OWNER_SLAB_RECLAIMABLE
								  : OWNER_SLAB_UNRECLAIMABLE;
	if (is_recorders(reader, sample, event.in_interrupt))
		owner = OWNER_RECORDER;
	return set_origin(reader, sample, event.in_interrupt,
			  slab_origin(reader, &event, is_kmalloc, owner), change);
}

static ALWAYS_INLINE int read_slab_free(struct kmem_reader *reader, const struct sample *sample,
					struct kmem_change *change,
					const struct kmem_layout *layout)
{
	struct kmem_event event;
	int cache = 0;

	if (unlikely(!kmem_decode_slab_free(layout, sample->raw, &event)))
		return -EBADMSG;
	if (event.address <= ZERO_SIZE_POINTER)
		return 0;
	change->type = CHANGE_FREE;
	change->address = event.address;
	change->cpu = (uint16_t)sample_cpu(sample);
	if (!reader->decoder.allocations_name_caches && event.cache)
		cache = find_cache(reader, event.cache, event.cache_size);
	change->cache = (uint32_t)cache;
	return cache < 0 ? cache : 1;
}

/* Never 0. */
static ALWAYS_INLINE uint32_t page_form(uint32_t order, uint32_t migrate_type, bool is_recorder)
{
	return 1 | (uint32_t)is_recorder << 1 | migrate_type << 2 | order << 8;
}

static __attribute__((noinline)) int find_page_origin(struct kmem_reader *reader,
						      struct sample_bytes chain,
						      struct kmem_kind kind, bool is_recorder)
{
	size_t size = chain.size;
	int origin = call_chains_find_owner(reader, &chain, &kind);

	if (is_recorder)
		kind.owner = OWNER_RECORDER;
	origin = origin ? origin : kmem_catalog_find_origin(&reader->catalog, kind);
	reader->recent_chain.form = 0;
	if (origin < 0 || chain.size > sizeof(reader->recent_chain.words))
		return origin;
	reader->recent_chain = (struct recent_chain){
		.form = page_form(kind.order, kind.migrate_type, is_recorder),
		.gfp_flags = kind.gfp_flags,
		.size = chain.size,
		.is_whole = chain.size == size,
		.origin = origin,
	};
	if (chain.size)
		memcpy(reader->recent_chain.words, chain.at, chain.size);
	return origin;
}

/* Pages come in long runs from one caller. */
static ALWAYS_INLINE int page_origin(struct kmem_reader *reader, struct sample_bytes chain,
				     const struct kmem_event *event, bool is_recorder)
{
	const struct recent_chain *recent = &reader->recent_chain;

	if (likely(recent->form == page_form(event->order, event->migrate_type, is_recorder) &&
		   recent->gfp_flags == event->gfp_flags &&
		   (recent->is_whole ? chain.size == recent->size : chain.size >= recent->size) &&
		   (!recent->size || memcmp(recent->words, chain.at, recent->size) == 0)))
		return recent->origin;
	return find_page_origin(reader, chain,
				(struct kmem_kind){ .gfp_flags = event->gfp_flags,
						    .order = event->order,
						    .migrate_type = (uint8_t)event->migrate_type },
				is_recorder);
}

static ALWAYS_INLINE int read_page_alloc(struct kmem_reader *reader, const struct sample *sample,
					 struct kmem_change *change,
					 const struct kmem_layout *layout)
{
	struct kmem_event event;
	int origin;

	if (unlikely(!kmem_decode_page_alloc(&reader->decoder, layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed))
		return set_failure(reader, sample, event.in_interrupt,
				   (uint64_t)reader->decoder.page_size << event.order, change);
	if (!sample_has(sample, PERF_SAMPLE_CALLCHAIN))
		reader->lacks_call_chains = true;
	change->type = CHANGE_ALLOCATE;
	change->address = event.address;
	change->order = event.order;
	origin = page_origin(reader, chain_of(sample), &event,
			     is_recorders(reader, sample, event.in_interrupt));
	return set_origin(reader, sample, event.in_interrupt, origin, change);
}

static ALWAYS_INLINE int read_page_free(const struct sample *sample, struct kmem_change *change,
					const struct kmem_layout *layout)
{
	struct kmem_event event;

	if (unlikely(!kmem_decode_page_free(layout, sample->raw, &event)))
		return -EBADMSG;
	change->type = CHANGE_FREE;
	change->address = event.address;
	change->order = event.order;
	return !event.failed;
}

static ALWAYS_INLINE int read_sample(struct kmem_reader *reader, const struct sample *sample,
				     struct kmem_change *change)
{
	const struct kmem_layout *layout = &reader->decoder.layouts[sample->event->index];
	enum kmem_action action = layout->action;

	if (unlikely(action == KMEM_NO_ACTION))
		return 0;
	if (unlikely(change->time < reader->earliest))
		reader->earliest = change->time;
	if (unlikely(sample->raw.size < layout->size))
		return -EBADMSG;
	if (action >= KMEM_PAGE_ALLOC) {
		change->allocator = KMEM_PAGES;
		return action == KMEM_PAGE_FREE ? read_page_free(sample, change, layout)
						: read_page_alloc(reader, sample, change, layout);
	}
	change->allocator = KMEM_SLAB;
	if (action >= KMEM_KFREE)
		return read_slab_free(reader, sample, change, layout);
	return action == KMEM_KMALLOC ? read_slab_alloc(reader, sample, change, layout, true)
				      : read_slab_alloc(reader, sample, change, layout, false);
}

int kmem_reader_read(struct kmem_reader *reader, const struct sample *sample,
		     struct kmem_change *change)
{
	return read_sample(reader, sample, change);
}

int kmem_reader_condense(struct kmem_reader *reader, struct condenser *condenser)
{
	struct condenser local = *condenser; /* which no store through a pointer can change */
	struct sample sample = { 0 };
	int ret = 0;

	while (ret >= 0 && condenser_next(&local, &sample)) {
		ret = read_sample(reader, &sample, (struct kmem_change *)local.item);
		if (likely(ret > 0))
			condenser_keep(&local);
	}
	*condenser = local;
	return MIN_OF(ret, 0);
}

void kmem_reader_skip(struct kmem_reader *reader, unsigned int actions)
{
	for (size_t i = 0; reader->decoder.layouts && i < reader->recording->events.count; i++)
		if (actions >> reader->decoder.layouts[i].action & 1)
			reader->decoder.layouts[i].action = KMEM_NO_ACTION;
}
