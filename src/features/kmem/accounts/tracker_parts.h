/* The steps that the tracker takes for every allocation and free. */
#pragma once

#include "features/kmem/accounts/tracker.h"

/* Each takes the changes of its own allocator. */
int slab_objects_apply(struct kmem_tracker *tracker, const struct kmem_batch *batch);
int page_blocks_apply(struct kmem_tracker *tracker, const struct kmem_batch *batch);

/* All or a part of an allocation, or several whole ones. */
struct kmem_amount {
	uint32_t group, process;
	uint64_t address; /* where the allocation starts */
	uint64_t bytes;
	uint64_t requested;
	/* The rest are for frees. */
	uint64_t ended; /* allocations of which nothing is left */
	bool is_implied;
	bool is_ping_pong;
};

/* Moves the clock, and the two series that every change counts in, to @time. */
void accounts_advance(struct kmem_accounts *accounts, uint64_t time);
/* Makes the group if need be, and remembers it in @tracked. Returns 0 or -ENOMEM. */
int accounts_find_group(struct kmem_accounts *accounts, struct tracked_origin *tracked,
			struct kmem_location location);
/* For the tables by process and by address. */
int accounts_allocate_in_detail(struct kmem_accounts *accounts, struct kmem_amount amount);
void accounts_release_in_detail(struct kmem_accounts *accounts, struct kmem_amount amount);

static ALWAYS_INLINE bool accounts_keep_detail(const struct kmem_accounts *accounts)
{
	return accounts->keeps_processes || accounts->keeps_addresses;
}

static ALWAYS_INLINE void account_allocate(struct kmem_account *account,
					   const struct kmem_amount *amount)
{
	account->allocations++;
	account->live_allocations++;
	account->requested += amount->requested;
	account->live_requested += amount->requested;
	account->allocated += amount->bytes;
}

static ALWAYS_INLINE void account_release(struct kmem_account *account,
					  const struct kmem_amount *amount)
{
	*(amount->is_implied ? &account->implied_freed : &account->freed) += amount->bytes;
	account->live_allocations -= amount->ended;
	account->live_requested -= amount->requested;
	account->ping_pongs += amount->is_ping_pong;
}

static ALWAYS_INLINE int accounts_allocate(struct kmem_accounts *accounts, uint64_t time,
					   struct kmem_amount amount)
{
	struct kmem_group *group = &accounts->groups.items[amount.group];
	struct growth_slot *all = accounts->live_now;

	account_allocate(&group->account, &amount);
	if (growth_raise(all, amount.bytes) && all->last > accounts->peak) {
		accounts->peak = all->last;
		accounts->peak_time = time;
	}
	if (group->site) {
		growth_raise(accounts->kernel_live_now, amount.bytes);
		growth_raise(growth_present(group->site, &accounts->clock), amount.bytes);
	}
	return unlikely(accounts_keep_detail(accounts))
		       ? accounts_allocate_in_detail(accounts, amount)
		       : 0;
}

static ALWAYS_INLINE void accounts_release(struct kmem_accounts *accounts,
					   struct kmem_amount amount)
{
	struct kmem_group *group = &accounts->groups.items[amount.group];

	account_release(&group->account, &amount);
	growth_lower(accounts->live_now, amount.bytes);
	if (group->site) {
		growth_lower(accounts->kernel_live_now, amount.bytes);
		growth_lower(growth_present(group->site, &accounts->clock), amount.bytes);
	}
	if (unlikely(accounts_keep_detail(accounts)))
		accounts_release_in_detail(accounts, amount);
}

static inline void accounts_fail(struct kmem_accounts *accounts, const struct kmem_change *change)
{
	accounts->failures++;
	accounts->failed_bytes += change->address;
}
