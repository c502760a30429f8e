#include "features/kmem/accounts/tracker_parts.h"

struct group_key {
	uint32_t kind, stack;
	struct kmem_location location;
};

void kmem_account_add(struct kmem_account *sum, const struct kmem_account *more)
{
	sum->allocations += more->allocations;
	sum->requested += more->requested;
	sum->allocated += more->allocated;
	sum->freed += more->freed;
	sum->implied_freed += more->implied_freed;
	sum->live_allocations += more->live_allocations;
	sum->live_requested += more->live_requested;
	sum->ping_pongs += more->ping_pongs;
}

void kmem_accounts_init(struct kmem_accounts *accounts)
{
	*accounts = (struct kmem_accounts){
		.addresses = HASH_INIT(struct kmem_address, offsetof(struct kmem_address, kind)),
		.older = HASH_INIT(struct kmem_older, sizeof(struct kmem_location)),
	};
}

void kmem_accounts_free(struct kmem_accounts *accounts)
{
	vec_foreach(site, &accounts->sites)
		free(*site);
	vec_free(&accounts->sites);
	vec_free(&accounts->groups);
	vec_free(&accounts->processes);
	hash_free(&accounts->addresses);
	hash_free(&accounts->older);
	hash_free(&accounts->group_numbers);
	hash_free(&accounts->site_numbers);
}

/* Groups point to it, so it has an allocation of its own. NULL when out of memory. */
static struct growth_series *find_site(struct kmem_accounts *accounts, uint64_t call_site)
{
	struct growth_series **site =
		vec_find_or_add(&accounts->sites, &accounts->site_numbers, &call_site, NULL);

	if (site && !*site)
		*site = calloc(1, sizeof(**site));
	return site ? *site : NULL;
}

int accounts_find_group(struct kmem_accounts *accounts, struct tracked_origin *tracked,
			struct kmem_location location)
{
	const struct kmem_origin *origin = &tracked->origin;
	struct group_key key = { origin->kind, origin->stack, location };
	struct kmem_group *group;

	if (tracked->group && tracked->location.type == location.type &&
	    tracked->location.node == location.node)
		return 0;
	group = vec_find_or_add(&accounts->groups, &accounts->group_numbers, &key,
				(struct kmem_group){ .object_bytes = origin->object_bytes,
						     .kind = origin->kind,
						     .stack = origin->stack,
						     .location = location });
	if (!group || accounts->groups.count > INT32_MAX)
		return -ENOMEM;
	if (origin->is_kernel && !group->site)
		group->site = find_site(accounts, origin->call_site);
	tracked->location = location;
	tracked->group = (uint32_t)(group - accounts->groups.items) + 1;
	return origin->is_kernel && !group->site ? -ENOMEM : 0;
}

void accounts_advance(struct kmem_accounts *accounts, uint64_t time)
{
	struct growth_clock *clock = &accounts->clock;
	uint64_t elapsed = excess_over(time, clock->start);

	while (elapsed >> clock->shift >= GROWTH_SLOTS) {
		vec_foreach(site, &accounts->sites)
			growth_fold(*site);
		growth_fold(&accounts->live);
		growth_fold(&accounts->kernel_live);
		clock->shift++;
		clock->slot /= 2;
	}
	clock->slot = MAX_OF(clock->slot, (unsigned int)(elapsed >> clock->shift));
	accounts->slot_end = clock->start + ((uint64_t)(clock->slot + 1) << clock->shift);
	accounts->live_now = growth_present(&accounts->live, clock);
	accounts->kernel_live_now = growth_present(&accounts->kernel_live, clock);
}

void kmem_accounts_close(struct kmem_accounts *accounts, uint64_t end)
{
	accounts_advance(accounts, end);
	vec_foreach(site, &accounts->sites)
		growth_catch_up(*site, accounts->clock.slot);
}

static struct kmem_address address_key(const struct kmem_accounts *accounts,
				       const struct kmem_amount *amount)
{
	uint32_t kind = accounts->groups.items[amount->group].kind;

	return (struct kmem_address){ amount->address, accounts->parts_addresses_by_kind ? kind : 0,
				      kind };
}

int accounts_allocate_in_detail(struct kmem_accounts *accounts, struct kmem_amount amount)
{
	struct kmem_address key = address_key(accounts, &amount), *row;

	if (accounts->keeps_processes) {
		if (vec_extend(&accounts->processes, (size_t)amount.process + 1))
			return -ENOMEM;
		account_allocate(&accounts->processes.items[amount.process], &amount);
	}
	if (!accounts->keeps_addresses)
		return 0;
	row = hash_insert(&accounts->addresses, &key);
	if (!row)
		return -ENOMEM;
	row->kind = key.kind;
	account_allocate(&row->account, &amount);
	return 0;
}

void accounts_release_in_detail(struct kmem_accounts *accounts, struct kmem_amount amount)
{
	struct kmem_address key = address_key(accounts, &amount), *row;

	if (accounts->keeps_processes)
		account_release(&accounts->processes.items[amount.process], &amount);
	if (!accounts->keeps_addresses)
		return;
	row = hash_find(&accounts->addresses, &key);
	account_release(&row->account, &amount);
	if (accounts->keeps_addresses == ADDRESSES_LIVE && !row->account.live_allocations)
		hash_remove(&accounts->addresses, row);
}
