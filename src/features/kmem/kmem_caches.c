/* Works out the cache of each kind of slab object, where its allocations do not name it. */
#include "features/kmem/kmem_parts.h"

/* @facts has the owner of the cache with a name, or of all caches with a size; 0 if none has it. */
static int add_facts(struct hash *facts, const char *name, uint64_t bytes, bool is_reclaimable)
{
	enum kmem_owner owner = is_reclaimable ? OWNER_SLAB_RECLAIMABLE : OWNER_SLAB_UNRECLAIMABLE;
	const uint64_t key[] = { (uintptr_t)name, bytes };
	size_t *known = hash_number(facts, key, sizeof(key));

	if (!known)
		return -ENOMEM;
	*known = !*known || *known == owner ? owner : OWNER_SLAB_UNKNOWN;
	return 0;
}

static uint64_t size_key(uint64_t object_bytes, uint32_t slot_bytes)
{
	return object_bytes << 32 | slot_bytes;
}

/* Dentries are the commonest growth, and may go a whole recording without one being freed. */
static bool makes_dentries(const struct kmem *kmem, uint64_t call_site)
{
	const struct kernel_symbol *symbol = kallsyms_find(&kmem->symbols.table, call_site);

	return symbol && string_equal(symbol->name, "__d_alloc");
}

static int identify(struct kmem *kmem, const struct hash *facts, struct kmem_kind *kind,
		    const struct kmem_group *evidence)
{
	uint64_t requested = evidence->account.requested / evidence->account.allocations;
	size_t owner;

	if (!kind->cache && evidence->freed_to && !evidence->freed_to_several)
		kind->cache = kmem->reader.caches.items[evidence->freed_to - 1];
	if (!kind->cache && makes_dentries(kmem, kind->call_site) &&
	    !(kind->cache = names_add(&kmem->reader.names, "dentry")))
		return -ENOMEM;
	if (kind->owner != OWNER_SLAB_UNKNOWN)
		return 0;
	owner = hash_number_of(
		facts, (uint64_t[]){ (uintptr_t)kind->cache,
				     kind->cache ? 0 : size_key(requested, kind->object_bytes) });
	if (owner)
		kind->owner = (uint16_t)owner;
	return 0;
}

/* @evidence is the sum of the groups of one kind. */
static void add_evidence(struct kmem_group *evidence, const struct kmem_group *group)
{
	kmem_account_add(&evidence->account, &group->account);
	evidence->freed_to_several |=
		group->freed_to_several ||
		(group->freed_to && evidence->freed_to && group->freed_to != evidence->freed_to);
	evidence->freed_to = MAX_OF(evidence->freed_to, group->freed_to);
}

int kmem_identify_caches(struct kmem *kmem)
{
	struct kmem_catalog *catalog = &kmem->reader.catalog;
	struct kmem_group *evidence = calloc(catalog->kinds.count + 1, sizeof(*evidence));
	struct hash facts = { 0 };
	int ret = evidence ? 0 : -ENOMEM;

	vec_foreach(cache, &kmem->layout.caches) {
		const char *name = names_add(&kmem->reader.names, cache->name);

		if (!name || add_facts(&facts, name, 0, cache->is_reclaimable) ||
		    add_facts(&facts, NULL, size_key(cache->object_bytes, cache->slot_bytes),
			      cache->is_reclaimable))
			ret = -ENOMEM;
	}
	vec_foreach(group, &kmem->tracker.accounts[KMEM_SLAB].groups)
		if (!ret)
			add_evidence(&evidence[group->kind], group);
	for (size_t i = 0; !ret && i < catalog->kinds.count; i++)
		if (evidence[i].account.allocations)
			ret = identify(kmem, &facts, &catalog->kinds.items[i], &evidence[i]);
	hash_free(&facts);
	free(evidence);
	return ret;
}
