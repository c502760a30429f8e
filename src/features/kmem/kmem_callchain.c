/* Who asked for a page, and whose it is: by the call chain, else by the flags of the request. */
#include "features/kmem/kmem_parts.h"

#include "base/hash_inline.h"

#define GFP_RECLAIMABLE_SINCE_4_4 0x10

enum role {
	ROLE_NOT_LOOKED_UP,
	ROLE_NONE,
	ROLE_ALLOCATOR,
	ROLE_SLAB,
	ROLE_PAGE_TABLE,
	ROLE_PAGE_CACHE,
	ROLE_ANONYMOUS,
	ROLE_MIGRATION,
	ROLE_KERNEL,
};

struct frame_role {
	uint64_t address;
	enum role role;
};

void kmem_callchain_init(struct kmem *kmem)
{
	const struct flag_names *names = &kmem->decoder.gfp_names;

	kmem->frame_roles = HASH_INIT(struct frame_role, sizeof(uint64_t));
	kmem->gfp.reclaimable = flag_names_mask(names, "__GFP_RECLAIMABLE");
	if (!kmem->gfp.reclaimable && !kmem->decoder.has_old_migrate_types)
		kmem->gfp.reclaimable = GFP_RECLAIMABLE_SINCE_4_4;
	kmem->gfp.zero = flag_names_mask(names, "__GFP_ZERO");
	kmem->gfp.write = flag_names_mask(names, "__GFP_WRITE");
	kmem->gfp.no_retry = flag_names_mask(names, "__GFP_NORETRY");
	kmem->gfp.no_reserves = flag_names_mask(names, "__GFP_NOMEMALLOC");
}

static enum role role_of_function(const struct kernel_symbol *symbol)
{
	static const struct {
		const char *start;
		enum role role;
	} rules[] = {
#define FRAME(start, role) { start, ROLE_##role },
#include "page_frames.def"
#undef FRAME
	};
	const char *name = symbol ? symbol->name + strspn(symbol->name, "_") : "";

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (string_starts(name, rules[i].start))
			return rules[i].role;
	return ROLE_NONE;
}

/* Returns an enum role, or -ENOMEM. */
static int role_at(struct kmem *kmem, uint64_t address)
{
	struct frame_role *known =
		hash_insert_inline(&kmem->frame_roles, HASH_OF_WORDS(struct frame_role), &address);

	if (!known)
		return -ENOMEM;
	if (unlikely(!known->role))
		known->role = role_of_function(kallsyms_find(&kmem->symbols.table, address));
	return (int)known->role;
}

/*
 * Sets the call site, and returns its role. A user's page is often asked for through helpers, so
 * for a movable one the search goes on to the first function that has a role.
 */
static int walk(struct kmem *kmem, struct sample_bytes chain, struct kmem_kind *kind)
{
	size_t frames = 0;

	for (size_t at = 0; at < chain.size; at += sizeof(uint64_t)) {
		uint64_t address = load_u64(chain.at + at);
		int role;

		if (address == PERF_CONTEXT_USER)
			break;
		/* The tracepoint is in the allocator, whatever a new kernel may call it. */
		if (address >= PERF_CONTEXT_MAX || !frames++)
			continue;
		role = role_at(kmem, address);
		if (role == ROLE_ALLOCATOR)
			continue;
		if (!kind->call_site)
			kind->call_site = address;
		if (role != ROLE_NONE || kind->migrate_type != MIGRATE_MOVABLE)
			return role;
	}
	return ROLE_NONE;
}

static enum kmem_owner owner_of_movable(const struct kmem *kmem, const struct kmem_kind *kind,
					enum role role)
{
	uint64_t flags = kind->gfp_flags;

	if (role == ROLE_KERNEL)
		return OWNER_OTHER_KERNEL;
	if (role == ROLE_MIGRATION)
		return OWNER_OTHER_USER;
	if (role == ROLE_PAGE_CACHE || (flags & kmem->gfp.write))
		return OWNER_PAGE_CACHE;
	/* Transparent huge pages leave the reserves alone; readahead only does not retry. */
	if (role == ROLE_ANONYMOUS || (flags & kmem->gfp.zero) ||
	    (kind->order && (flags & kmem->gfp.no_reserves)))
		return OWNER_ANONYMOUS;
	return flags & kmem->gfp.no_retry ? OWNER_PAGE_CACHE : OWNER_OTHER_USER;
}

static enum kmem_owner owner_of(const struct kmem *kmem, const struct kmem_kind *kind,
				enum role role)
{
	if (kind->migrate_type == MIGRATE_MOVABLE)
		return owner_of_movable(kmem, kind, role);
	if (kind->migrate_type == MIGRATE_RECLAIMABLE)
		return OWNER_SLAB_RECLAIMABLE;
	/* The cache of a block device, or of ramfs, cannot be moved. */
	if (role == ROLE_PAGE_CACHE || (kind->gfp_flags & kmem->gfp.write))
		return OWNER_PAGE_CACHE;
	if (role == ROLE_SLAB)
		return OWNER_SLAB_UNRECLAIMABLE;
	return role == ROLE_PAGE_TABLE ? OWNER_PAGE_TABLES : OWNER_OTHER_KERNEL;
}

int kmem_callchain_read(struct kmem *kmem, const struct sample *sample, struct kmem_kind *kind)
{
	int role = ROLE_NONE;

	if (!sample_has(sample, PERF_SAMPLE_CALLCHAIN))
		kmem->lacks_call_chains = true;
	else if (kmem->symbols.table.symbols.count)
		role = walk(kmem, sample->callchain, kind);
	if (role < 0)
		return role;
	kind->owner = (uint16_t)owner_of(kmem, kind, (enum role)role);
	return 0;
}
