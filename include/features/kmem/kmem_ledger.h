/*
 * The books of one allocator. Every allocation and free is entered under its kind, its place in
 * memory and, if asked for, its process and its address, so all of these add up to the same totals.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "features/kmem/growth.h"

#define KMEM_KINDS_MAX 250000
#define KMEM_RECENT_BITS 10

/* Bytes, but for the counts. */
struct kmem_account {
	uint64_t allocations;
	uint64_t requested;
	uint64_t allocated;
	uint64_t freed;
	uint64_t implied_freed;	   /* handed out again with no free recorded */
	uint64_t live_allocations; /* of which any part is left */
	uint64_t live_requested;
	uint64_t ping_pongs; /* frees on another CPU than the allocation */
};

static inline uint64_t kmem_live(const struct kmem_account *account)
{
	return account->allocated - account->freed - account->implied_freed;
}

void kmem_account_add(struct kmem_account *sum, const struct kmem_account *more);

enum kmem_owner {
	OWNER_ANONYMOUS,
	OWNER_PAGE_CACHE,
	OWNER_OTHER_USER, /* movable, and not known to be either of those */
	OWNER_RECORDER,	  /* whatever memtype itself caused, such as the cache of its output file */
	/* From here on it is the kernel's own, and counts as growth. */
	OWNER_SLAB_RECLAIMABLE,
	OWNER_SLAB_UNRECLAIMABLE,
	OWNER_SLAB_UNKNOWN,
	OWNER_PAGE_TABLES,
	OWNER_OTHER_KERNEL,
	KMEM_OWNERS,
};

static inline bool kmem_owner_is_kernel(enum kmem_owner owner)
{
	return owner > OWNER_RECORDER;
}

/* What allocations have in common. It is a hash key, so it has no padding. */
struct kmem_kind {
	uint64_t call_site; /* 0 if unknown */
	uint64_t gfp_flags;
	const char *cache; /* from one pool of names; NULL if unknown */
	uint32_t object_bytes;
	uint8_t order;
	uint8_t migrate_type;
	uint16_t owner;
};

/* The kernel's own live bytes from one call site. */
struct kmem_site {
	uint64_t call_site;
	struct growth_series live;
};

struct kmem_kind_account {
	struct kmem_kind kind;
	struct kmem_account account;
	struct kmem_site *site; /* NULL if it is not the kernel's own */
	const char *freed_to;	/* the cache that frees named */
	bool freed_to_several;
};

struct kmem_location {
	uint32_t type;
	int node; /* -1 if unknown */
	struct kmem_account account;
	uint64_t older_freed; /* bytes that no recorded allocation matches */
};

struct kmem_process {
	int64_t pid; /* -1 for interrupts */
	const char *name;
	struct kmem_account account;
};

struct kmem_address {
	uint64_t address;
	uint64_t key_kind; /* 0 if one row takes all kinds */
	uint32_t kind;	   /* of the latest allocation */
	struct kmem_account account;
};

/* Where a live allocation is entered: indexes into the ledger. */
struct kmem_entry {
	uint32_t kind, location, process;
};

/* All or a part of an allocation. */
struct kmem_amount {
	uint64_t address; /* where the allocation starts */
	uint64_t bytes;
	uint64_t requested;
	bool is_last; /* the rest of these are of frees */
	bool is_implied;
	bool is_ping_pong;
};

enum kmem_addresses {
	ADDRESSES_NONE,
	ADDRESSES_ALL,
	ADDRESSES_LIVE,
};

struct kmem_ledger {
	VEC(struct kmem_kind_account) kinds;
	VEC(struct kmem_location) locations;
	VEC(struct kmem_process) processes; /* empty unless asked for */
	VEC(struct kmem_site *) sites;
	struct hash addresses;
	enum kmem_addresses keeps_addresses;
	bool parts_addresses_by_kind;

	struct growth_clock clock;
	struct growth_series live, kernel_live;
	uint64_t now;
	uint64_t slot_end; /* from this time on, kmem_ledger_advance() must come first */
	uint64_t peak, peak_time;

	struct hash kind_numbers, location_numbers, process_numbers, site_numbers;
	/* Guesses that spare nearly all searches of those: indexes plus 1. */
	uint32_t recent_kinds[1 << KMEM_RECENT_BITS], recent_location;
};

void kmem_ledger_init(struct kmem_ledger *ledger);
void kmem_ledger_free(struct kmem_ledger *ledger);

/* These give an index, making a new account if need be; or -ENOMEM, or -E2BIG. */
int kmem_ledger_find_kind(struct kmem_ledger *ledger, struct kmem_kind kind);
int kmem_ledger_find_location(struct kmem_ledger *ledger, uint32_t type, int node);
int kmem_ledger_process(struct kmem_ledger *ledger, uint64_t serial);

/* Moves the clock, and the two series that every entry changes, to @time. */
void kmem_ledger_advance(struct kmem_ledger *ledger, uint64_t time);
/* Carries every series forward to @end. */
void kmem_ledger_close(struct kmem_ledger *ledger, uint64_t end);

/* The parts of an entry that only some tables need. */
int kmem_ledger_credit_address(struct kmem_ledger *ledger, uint32_t kind,
			       struct kmem_amount amount);
void kmem_ledger_debit_address(struct kmem_ledger *ledger, uint32_t kind,
			       struct kmem_amount amount);

/* What follows is done for each of millions of events. Inline, its arguments stay in registers. */

static ALWAYS_INLINE size_t kmem_recent_slot(const struct kmem_kind *kind)
{
	uint64_t key = kind->call_site + kind->gfp_flags + kind->object_bytes + kind->order;

	return hash_cache_slot(key, 1 << KMEM_RECENT_BITS);
}

/* A kind that was asked for lately, and is likely to be @kind but for its cache; or NULL. */
static ALWAYS_INLINE const struct kmem_kind *kmem_ledger_guess(const struct kmem_ledger *ledger,
							       const struct kmem_kind *kind)
{
	uint32_t number = ledger->recent_kinds[kmem_recent_slot(kind)];

	return number ? &ledger->kinds.items[number - 1].kind : NULL;
}

static ALWAYS_INLINE int kmem_ledger_kind(struct kmem_ledger *ledger, const struct kmem_kind *kind)
{
	const struct kmem_kind *guess = kmem_ledger_guess(ledger, kind);

	if (likely(guess && guess->call_site == kind->call_site && guess->cache == kind->cache &&
		   guess->object_bytes == kind->object_bytes &&
		   guess->gfp_flags == kind->gfp_flags && guess->owner == kind->owner &&
		   guess->order == kind->order && guess->migrate_type == kind->migrate_type))
		return (int)ledger->recent_kinds[kmem_recent_slot(kind)] - 1;
	return kmem_ledger_find_kind(ledger, *kind);
}

static ALWAYS_INLINE int kmem_ledger_location(struct kmem_ledger *ledger, uint32_t type, int node)
{
	uint32_t recent = ledger->recent_location;

	if (likely(recent && ledger->locations.items[recent - 1].type == type &&
		   ledger->locations.items[recent - 1].node == node))
		return (int)recent - 1;
	return kmem_ledger_find_location(ledger, type, node);
}

static ALWAYS_INLINE void kmem_credit(struct kmem_account *account,
				      const struct kmem_amount *amount)
{
	account->allocations++;
	account->requested += amount->requested;
	account->allocated += amount->bytes;
	account->live_allocations++;
	account->live_requested += amount->requested;
}

static ALWAYS_INLINE void kmem_debit(struct kmem_account *account, const struct kmem_amount *amount)
{
	*(amount->is_implied ? &account->implied_freed : &account->freed) += amount->bytes;
	account->live_allocations -= amount->is_last;
	account->live_requested -= amount->requested;
	account->ping_pongs += amount->is_ping_pong;
}

static ALWAYS_INLINE int kmem_ledger_allocate(struct kmem_ledger *ledger, struct kmem_entry entry,
					      struct kmem_amount amount)
{
	struct kmem_kind_account *kind = &ledger->kinds.items[entry.kind];
	struct growth_slot *all = &ledger->live.slots[ledger->clock.slot];

	kmem_credit(&kind->account, &amount);
	kmem_credit(&ledger->locations.items[entry.location].account, &amount);
	if (ledger->processes.count)
		kmem_credit(&ledger->processes.items[entry.process].account, &amount);
	growth_raise(all, amount.bytes);
	if (all->last > ledger->peak) {
		ledger->peak = all->last;
		ledger->peak_time = ledger->now;
	}
	if (kind->site) {
		growth_raise(&ledger->kernel_live.slots[ledger->clock.slot], amount.bytes);
		growth_raise(growth_present(&kind->site->live, &ledger->clock), amount.bytes);
	}
	return ledger->keeps_addresses ? kmem_ledger_credit_address(ledger, entry.kind, amount) : 0;
}

static ALWAYS_INLINE void kmem_ledger_release(struct kmem_ledger *ledger, struct kmem_entry entry,
					      struct kmem_amount amount)
{
	struct kmem_kind_account *kind = &ledger->kinds.items[entry.kind];

	kmem_debit(&kind->account, &amount);
	kmem_debit(&ledger->locations.items[entry.location].account, &amount);
	if (ledger->processes.count)
		kmem_debit(&ledger->processes.items[entry.process].account, &amount);
	growth_lower(&ledger->live.slots[ledger->clock.slot], amount.bytes);
	if (kind->site) {
		growth_lower(&ledger->kernel_live.slots[ledger->clock.slot], amount.bytes);
		growth_lower(growth_present(&kind->site->live, &ledger->clock), amount.bytes);
	}
	if (ledger->keeps_addresses)
		kmem_ledger_debit_address(ledger, entry.kind, amount);
}
