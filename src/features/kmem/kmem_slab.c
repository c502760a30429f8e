/* Follows slab objects by pointer. kfree() may release any of them, so there is one table. */
#include "features/kmem/kmem_parts.h"

#include "base/hash_inline.h"

#define ZERO_SIZE_POINTER 16 /* what kmalloc(0) returns */
#define CACHE_NAME_MAX 63

struct object {
	uint64_t pointer;
	struct kmem_entry entry;
	uint32_t bytes; /* 0 in a new one */
	uint32_t requested;
	uint32_t cpu;
};

int kmem_slab_init(struct kmem *kmem)
{
	kmem->objects = HASH_INIT(struct object, sizeof(uint64_t));
	kmem->kmalloc_name = names_add(&kmem->names, "kmalloc");
	return kmem->kmalloc_name ? 0 : -ENOMEM;
}

/* Where all RAM is of one type, or on one node, so is slab, whatever its address. */
static void find_sole_location(struct kmem *kmem, const struct memory_map *map)
{
	size_t nodes = 0;
	bool is_first = true;

	kmem->sole_location_map = map;
	kmem->sole_type = MEMORY_UNKNOWN;
	vec_foreach(segment, &map->segments) {
		if (!segment->class.is_ram)
			continue;
		kmem->sole_type = is_first || kmem->sole_type == segment->class.type
					  ? segment->class.type
					  : MEMORY_UNKNOWN;
		is_first = false;
	}
	kmem->sole_node = -1;
	vec_foreach(node, &kmem->recording->machine.nodes)
		kmem->sole_node = nodes++ ? -1 : node->id;
}

static ALWAYS_INLINE int find_place(struct kmem *kmem, struct kmem_ledger *ledger, uint64_t pointer)
{
	const struct memory_map *map = recording_map(kmem->recording, ledger->now);
	uint64_t physical = kcore_translate(&kmem->layout.map, pointer);

	if (physical) {
		const struct memory_segment *segment = memory_map_find(map, physical);

		if (segment->class.is_ram)
			return kmem_ledger_location(ledger, segment->class.type, segment->node);
	}
	if (unlikely(map != kmem->sole_location_map))
		find_sole_location(kmem, map);
	return kmem_ledger_location(ledger, kmem->sole_type, kmem->sole_node);
}

static const char *name_cache(struct kmem *kmem, const char *name, size_t size)
{
	return names_add_bounded(&kmem->names, name, MIN_OF(size, CACHE_NAME_MAX));
}

/* A call site nearly always has one cache, and comparing its name is cheaper than looking it up. */
static ALWAYS_INLINE const char *name_cache_of(struct kmem *kmem, const struct kmem_kind *kind,
					       const struct kmem_event *event)
{
	const struct kmem_kind *guess = kmem_ledger_guess(&kmem->results[KMEM_SLAB].ledger, kind);

	if (likely(guess && guess->cache && !event->cache[event->cache_size - 1] &&
		   string_equal(guess->cache, event->cache)))
		return guess->cache;
	return name_cache(kmem, event->cache, event->cache_size);
}

static void count_cross_node(struct kmem *kmem, const struct sample *sample, int node)
{
	int local = machine_cpu_node(&kmem->recording->machine, sample_cpu(sample));

	kmem->lacks_cpu_nodes |= local < 0;
	kmem->cross_node += node != local;
}

static ALWAYS_INLINE void release(struct kmem_ledger *ledger, const struct object *object,
				  bool is_implied, uint32_t cpu)
{
	kmem_ledger_release(ledger, object->entry,
			    (struct kmem_amount){ object->pointer, object->bytes, object->requested,
						  true, is_implied,
						  !is_implied && cpu != object->cpu });
}

static ALWAYS_INLINE int add_object(struct kmem *kmem, const struct sample *sample,
				    const struct kmem_event *event)
{
	struct kmem_ledger *ledger = &kmem->results[KMEM_SLAB].ledger;
	struct kmem_kind kind = { .call_site = event->call_site,
				  .object_bytes = event->bytes,
				  .owner = OWNER_SLAB_UNKNOWN };
	struct kmem_entry entry;
	uint64_t hash = hash_key(HASH_OF_WORDS(struct object), (const uint8_t *)&event->address);
	struct object *object;
	int ret;

	hash_prefetch(&kmem->objects, hash);
	if (event->action == KMEM_KMALLOC) {
		kind.cache = kmem->kmalloc_name;
		kind.owner = event->gfp_flags & kmem->gfp.reclaimable ? OWNER_SLAB_RECLAIMABLE
								      : OWNER_SLAB_UNRECLAIMABLE;
	} else if (event->cache && !(kind.cache = name_cache_of(kmem, &kind, event))) {
		return -ENOMEM;
	}
	ret = kmem_enter(kmem, ledger, sample, event->in_interrupt, &kind, &entry);
	ret = ret ? ret : find_place(kmem, ledger, event->address);
	if (ret < 0)
		return ret;
	entry.location = (uint32_t)ret;
	if (event->node >= 0)
		count_cross_node(kmem, sample, event->node);
	object = hash_insert_hashed(&kmem->objects, HASH_OF_WORDS(struct object), &event->address,
				    hash);
	if (!object)
		return -ENOMEM;
	if (unlikely(object->bytes))
		release(ledger, object, true, 0);
	*object = (struct object){ event->address, entry, event->bytes, event->requested,
				   sample_cpu(sample) };
	return kmem_ledger_allocate(
		ledger, entry,
		(struct kmem_amount){ event->address, event->bytes, event->requested });
}

int kmem_slab_allocate(struct kmem *kmem, const struct sample *sample,
		       const struct kmem_layout *layout)
{
	struct kmem_result *result = &kmem->results[KMEM_SLAB];
	struct kmem_event event = { layout->action };

	if (unlikely(!kmem_decode_slab_alloc(layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed)) {
		result->failures++;
		result->failed_bytes += event.requested;
	}
	return likely(event.address > ZERO_SIZE_POINTER && event.bytes)
		       ? add_object(kmem, sample, &event)
		       : 0;
}

/* Most kernels name a cache only when an object goes back to it. */
static int learn_cache(struct kmem *kmem, struct kmem_kind_account *kind, const char *name,
		       size_t size)
{
	if (kind->freed_to)
		kind->freed_to_several |=
			strncmp(kind->freed_to, name, MIN_OF(size, CACHE_NAME_MAX)) != 0;
	else
		kind->freed_to = name_cache(kmem, name, size);
	return kind->freed_to ? 0 : -ENOMEM;
}

int kmem_slab_release(struct kmem *kmem, const struct sample *sample,
		      const struct kmem_layout *layout)
{
	struct kmem_result *result = &kmem->results[KMEM_SLAB];
	struct kmem_kind_account *kind;
	struct kmem_event event;
	struct object *object;

	if (unlikely(!kmem_decode_slab_free(layout, sample->raw, &event)))
		return -EBADMSG;
	if (event.address <= ZERO_SIZE_POINTER)
		return 0;
	object = hash_find_inline(&kmem->objects, HASH_OF_WORDS(struct object), &event.address);
	if (!object) {
		result->older_frees++;
		return 0;
	}
	result->frees++;
	kind = &result->ledger.kinds.items[object->entry.kind];
	if (!kind->kind.cache && event.cache &&
	    learn_cache(kmem, kind, event.cache, event.cache_size))
		return -ENOMEM;
	release(&result->ledger, object, false, sample_cpu(sample));
	hash_remove_inline(&kmem->objects, HASH_OF_WORDS(struct object), object);
	return 0;
}

/* What is known of the cache with a name, or of all caches with a size. */
struct cache_facts {
	const char *key_name;
	uint64_t key_bytes;
	enum kmem_owner owner;
	size_t caches;
};

static int add_facts(struct hash *facts, const char *name, uint64_t bytes, bool is_reclaimable)
{
	enum kmem_owner owner = is_reclaimable ? OWNER_SLAB_RECLAIMABLE : OWNER_SLAB_UNRECLAIMABLE;
	struct cache_facts *known = hash_insert(facts, &(struct cache_facts){ name, bytes });

	if (!known)
		return -ENOMEM;
	known->owner = !known->caches++ || known->owner == owner ? owner : OWNER_SLAB_UNKNOWN;
	return 0;
}

static uint64_t size_key(uint64_t object_bytes, uint32_t slot_bytes)
{
	return object_bytes << 32 | slot_bytes;
}

static int gather_facts(struct kmem *kmem, struct hash *facts)
{
	vec_foreach(cache, &kmem->layout.caches) {
		const char *name = names_add(&kmem->names, cache->name);

		if (!name || add_facts(facts, name, 0, cache->is_reclaimable) ||
		    add_facts(facts, NULL, size_key(cache->object_bytes, cache->slot_bytes),
			      cache->is_reclaimable))
			return -ENOMEM;
	}
	return 0;
}

/* Dentries are the commonest growth, and may go a whole recording without one being freed. */
static bool makes_dentries(const struct kmem *kmem, uint64_t call_site)
{
	const struct kernel_symbol *symbol = kallsyms_find(&kmem->symbols.table, call_site);

	return symbol && string_equal(symbol->name, "__d_alloc");
}

static int identify(struct kmem *kmem, const struct hash *facts, struct kmem_kind_account *account)
{
	uint64_t requested = account->account.requested / MAX_OF(account->account.allocations, 1);
	struct kmem_kind *kind = &account->kind;
	const struct cache_facts *known;

	if (!kind->cache && !account->freed_to_several)
		kind->cache = account->freed_to;
	if (!kind->cache && makes_dentries(kmem, kind->call_site) &&
	    !(kind->cache = names_add(&kmem->names, "dentry")))
		return -ENOMEM;
	if (kind->owner != OWNER_SLAB_UNKNOWN)
		return 0;
	known = hash_find(
		facts,
		&(struct cache_facts){ kind->cache,
				       kind->cache ? 0 : size_key(requested, kind->object_bytes) });
	if (known)
		kind->owner = (uint16_t)known->owner;
	return 0;
}

int kmem_slab_identify(struct kmem *kmem)
{
	struct hash facts = HASH_INIT(struct cache_facts, 2 * sizeof(uint64_t));
	int ret = gather_facts(kmem, &facts);

	vec_foreach(account, &kmem->results[KMEM_SLAB].ledger.kinds)
		ret = ret ? ret : identify(kmem, &facts, account);
	hash_free(&facts);
	return ret;
}
