/*
 * The running totals of one allocator. An allocation and its free count in one group. Every table
 * but those by process and by address is a sum of groups, so all add up to the same totals.
 */
#pragma once

#include "base/hash.h"
#include "features/kmem/accounts/change.h"
#include "features/kmem/accounts/growth.h"

/* Bytes, but for the counts. */
struct kmem_account {
	uint64_t allocations;
	uint64_t live_allocations; /* of which any part is left */
	uint64_t requested;
	uint64_t live_requested;
	uint64_t allocated;
	uint64_t freed;
	uint64_t implied_freed; /* handed out again with no free recorded */
	uint64_t ping_pongs;	/* frees on another CPU than the allocation */
};

static inline uint64_t kmem_live(const struct kmem_account *account)
{
	return account->allocated - account->freed - account->implied_freed;
}

void kmem_account_add(struct kmem_account *sum, const struct kmem_account *more);

struct kmem_location {
	uint32_t type;
	int node; /* -1 if unknown */
};

/* The allocations of one origin in one location. */
struct kmem_group {
	struct kmem_account account;
	struct growth_series *site; /* its call site's live bytes; NULL unless the kernel's own */
	uint32_t object_bytes;
	uint32_t freed_to; /* the cache that frees named, or 0 */
	bool freed_to_several;
	uint32_t kind, stack;
	struct kmem_location location;
};

/* Freed pages that no recorded allocation matches. */
struct kmem_older {
	struct kmem_location location;
	uint64_t bytes;
};

struct kmem_address {
	uint64_t address;
	uint64_t key_kind; /* 0 if one row takes all kinds */
	uint32_t kind;	   /* of the latest allocation */
	struct kmem_account account;
};

enum kmem_addresses {
	ADDRESSES_NONE,
	ADDRESSES_ALL,
	ADDRESSES_LIVE,
};

/* It must not move. */
struct kmem_accounts {
	/* The caller may set these after kmem_accounts_init(). */
	bool is_measured;
	bool keeps_processes;
	enum kmem_addresses keeps_addresses;
	bool parts_addresses_by_kind;

	VEC(struct kmem_group) groups;
	VEC(struct kmem_account) processes; /* by the number in each change */
	VEC(struct growth_series *) sites;
	struct hash addresses; /* of struct kmem_address */
	struct hash older;     /* of struct kmem_older */

	uint64_t frees;			   /* that matched a live allocation, or a part of one */
	uint64_t older_frees, older_freed; /* that matched none; the bytes are known for pages */
	uint64_t failures, failed_bytes;
	uint64_t cross_node; /* allocations that asked for another node than their CPU's */

	struct growth_clock clock;
	uint64_t slot_end; /* when the clock must next be moved */
	uint64_t peak, peak_time;
	struct growth_series live, kernel_live;
	struct growth_slot *live_now, *kernel_live_now; /* their present slots */

	struct hash group_numbers, site_numbers;
};

void kmem_accounts_init(struct kmem_accounts *accounts);
void kmem_accounts_free(struct kmem_accounts *accounts);

/* Carries every series forward to @end. */
void kmem_accounts_close(struct kmem_accounts *accounts, uint64_t end);
