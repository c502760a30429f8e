#include "features/kmem/events/reader_parts.h"

#define GFP_RECLAIMABLE_SINCE_4_4 0x10

enum role {
	ROLE_NOT_LOOKED_UP,
	ROLE_NONE,
	ROLE_ALLOCATOR,
	ROLE_SLAB,
	ROLE_SLAB_ENTRY,
	ROLE_PAGE_TABLE,
	ROLE_PAGE_CACHE,
	ROLE_ANONYMOUS,
	ROLE_MIGRATION,
	ROLE_KERNEL,
};

struct frame {
	uint64_t address;
	uint64_t function; /* where it starts; without a symbol, the address itself */
	enum role role;
};

void call_chains_init(struct kmem_reader *reader)
{
	const struct flag_names *names = &reader->decoder.gfp_names;

	reader->frames = HASH_INIT(struct frame, sizeof(uint64_t));
	reader->gfp.reclaimable = flag_names_mask(names, "__GFP_RECLAIMABLE");
	if (!reader->gfp.reclaimable && !reader->decoder.has_old_migrate_types)
		reader->gfp.reclaimable = GFP_RECLAIMABLE_SINCE_4_4;
	reader->gfp.zero = flag_names_mask(names, "__GFP_ZERO");
	reader->gfp.write = flag_names_mask(names, "__GFP_WRITE");
	reader->gfp.no_retry = flag_names_mask(names, "__GFP_NORETRY");
	reader->gfp.no_reserves = flag_names_mask(names, "__GFP_NOMEMALLOC");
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

static void look_up(const struct kmem_reader *reader, struct frame *frame)
{
	const struct kernel_symbol *symbol = kallsyms_find(reader->symbols, frame->address);

	frame->role = role_of_function(symbol);
	frame->function = symbol ? symbol->address : frame->address;
}

/* NULL when out of memory. It lasts until the next call. */
static ALWAYS_INLINE const struct frame *frame_at(struct kmem_reader *reader, uint64_t address)
{
	struct frame *frame = hash_insert(&reader->frames, &address);

	if (unlikely(frame && !frame->role))
		look_up(reader, frame);
	return frame;
}

/* The return addresses in the kernel, from the innermost but one outwards. */
static struct sample_bytes kernel_callers(struct sample_bytes chain)
{
	const uint8_t *at = chain.at, *end = chain.size ? at + chain.size : at, *start;

	while (at < end && load_u64(at) >= PERF_CONTEXT_MAX && load_u64(at) != PERF_CONTEXT_USER)
		at += sizeof(uint64_t);
	/* The tracepoint is in the allocator, whatever a new kernel may call it. */
	if (at < end && load_u64(at) < PERF_CONTEXT_MAX)
		at += sizeof(uint64_t);
	for (start = at; at < end && load_u64(at) < PERF_CONTEXT_MAX;)
		at += sizeof(uint64_t);
	return (struct sample_bytes){ start, (size_t)(at - start) };
}

/*
 * Sets the call site, and returns its role. A user's page is often asked for through helpers, so
 * for a movable one the search goes on to the first function that has a role.
 */
static int walk(struct kmem_reader *reader, struct sample_bytes *chain, struct kmem_kind *kind)
{
	struct sample_bytes callers = kernel_callers(*chain);

	for (size_t at = 0; at < callers.size; at += sizeof(uint64_t)) {
		const struct frame *frame = frame_at(reader, load_u64(callers.at + at));
		enum role role;

		if (!frame)
			return -ENOMEM;
		role = frame->role == ROLE_SLAB_ENTRY ? ROLE_NONE : frame->role;
		if (role == ROLE_ALLOCATOR)
			continue;
		if (!kind->call_site)
			kind->call_site = frame->address;
		if (role == ROLE_NONE && kind->migrate_type == MIGRATE_MOVABLE)
			continue;
		chain->size = (size_t)(callers.at - chain->at) + at + sizeof(uint64_t);
		return (int)role;
	}
	return ROLE_NONE;
}

static enum kmem_owner owner_of_movable(const struct kmem_reader *reader,
					const struct kmem_kind *kind, enum role role)
{
	uint64_t flags = kind->gfp_flags;

	if (role == ROLE_KERNEL)
		return OWNER_OTHER_KERNEL;
	if (role == ROLE_MIGRATION)
		return OWNER_OTHER_USER;
	if (role == ROLE_PAGE_CACHE || (flags & reader->gfp.write))
		return OWNER_PAGE_CACHE;
	/* Huge pages are asked for with __GFP_NOMEMALLOC; readahead sets only __GFP_NORETRY. */
	if (role == ROLE_ANONYMOUS || (flags & reader->gfp.zero) ||
	    (kind->order && (flags & reader->gfp.no_reserves)))
		return OWNER_ANONYMOUS;
	return flags & reader->gfp.no_retry ? OWNER_PAGE_CACHE : OWNER_OTHER_USER;
}

static enum kmem_owner owner_of(const struct kmem_reader *reader, const struct kmem_kind *kind,
				enum role role)
{
	if (kind->migrate_type == MIGRATE_MOVABLE)
		return owner_of_movable(reader, kind, role);
	if (kind->migrate_type == MIGRATE_RECLAIMABLE)
		return OWNER_SLAB_RECLAIMABLE;
	/* The cache of a block device, or of ramfs, cannot be moved. */
	if (role == ROLE_PAGE_CACHE || (kind->gfp_flags & reader->gfp.write))
		return OWNER_PAGE_CACHE;
	if (role == ROLE_SLAB)
		return OWNER_SLAB_UNRECLAIMABLE;
	return role == ROLE_PAGE_TABLE ? OWNER_PAGE_TABLES : OWNER_OTHER_KERNEL;
}

int call_chains_find_owner(struct kmem_reader *reader, struct sample_bytes *chain,
			   struct kmem_kind *kind)
{
	int role = reader->symbols->symbols.count ? walk(reader, chain, kind) : ROLE_NONE;

	if (role < 0)
		return role;
	kind->owner = (uint16_t)owner_of(reader, kind, (enum role)role);
	return 0;
}

static bool is_in_allocator(enum role role)
{
	return role == ROLE_ALLOCATOR || role == ROLE_SLAB || role == ROLE_SLAB_ENTRY;
}

/* The frames before the call site are inside the allocator. Finding it needs no symbols. */
static size_t offset_of_call_site(struct sample_bytes callers, uint64_t call_site)
{
	size_t at = 0;

	while (call_site && at < callers.size && load_u64(callers.at + at) != call_site)
		at += sizeof(uint64_t);
	return at;
}

int call_chains_find_stack(struct kmem_reader *reader, struct sample_bytes chain,
			   uint64_t call_site)
{
	struct sample_bytes callers = kernel_callers(chain);
	const struct frame *frame;
	int stack = 0;

	for (size_t at = offset_of_call_site(callers, call_site); stack >= 0 && at < callers.size;
	     at += sizeof(uint64_t)) {
		frame = frame_at(reader, load_u64(callers.at + at));
		if (!frame)
			return -ENOMEM;
		if (stack || !is_in_allocator(frame->role))
			stack = kmem_catalog_stack(&reader->catalog, (uint32_t)stack,
						   frame->function);
	}
	if (stack || !call_site)
		return stack;
	frame = frame_at(reader, call_site);
	return frame ? kmem_catalog_stack(&reader->catalog, 0, frame->function) : -ENOMEM;
}
