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

static struct kmem_site *find_site(struct kmem_accounts *accounts, uint64_t call_site)
{
	size_t *number = hash_number(&accounts->site_numbers, &call_site, sizeof(call_site));
	struct kmem_site *site;

	if (!number || *number)
		return number ? accounts->sites.items[*number - 1] : NULL;
	site = calloc(1, sizeof(*site));
	if (!site || vec_append(&accounts->sites, site)) {
		free(site);
		return NULL;
	}
	site->call_site = call_site;
	*number = accounts->sites.count;
	return site;
}

static int add_group(struct kmem_accounts *accounts, const struct kmem_origin *origin,
		     struct kmem_location location)
{
	struct kmem_group group = { .object_bytes = origin->object_bytes,
				    .kind = origin->kind,
				    .stack = origin->stack,
				    .location = location };

	if (origin->is_kernel)
		group.site = find_site(accounts, origin->call_site);
	if ((origin->is_kernel && !group.site) || accounts->groups.count == INT32_MAX)
		return -ENOMEM;
	return vec_append(&accounts->groups, group);
}

int accounts_find_group(struct kmem_accounts *accounts, struct tracked_origin *origin,
			struct kmem_location location)
{
	struct group_key key = { origin->origin.kind, origin->origin.stack, location };
	size_t *number;

	if (origin->group && origin->location.type == location.type &&
	    origin->location.node == location.node)
		return 0;
	number = hash_number(&accounts->group_numbers, &key, sizeof(key));
	if (!number || (!*number && add_group(accounts, &origin->origin, location)))
		return -ENOMEM;
	if (!*number)
		*number = accounts->groups.count;
	origin->location = location;
	origin->group = (uint32_t)*number;
	return 0;
}

static void fold(struct kmem_accounts *accounts)
{
	vec_foreach(site, &accounts->sites)
		growth_fold(&(*site)->live);
	growth_fold(&accounts->live);
	growth_fold(&accounts->kernel_live);
	growth_clock_fold(&accounts->clock);
}

void accounts_advance(struct kmem_accounts *accounts, uint64_t time)
{
	while (!growth_clock_advance(&accounts->clock, time))
		fold(accounts);
	accounts->slot_end = growth_clock_slot_end(&accounts->clock);
	growth_catch_up(&accounts->live, accounts->clock.slot);
	growth_catch_up(&accounts->kernel_live, accounts->clock.slot);
	accounts->live_now = &accounts->live.slots[accounts->clock.slot];
	accounts->kernel_live_now = &accounts->kernel_live.slots[accounts->clock.slot];
}

void kmem_accounts_close(struct kmem_accounts *accounts, uint64_t end)
{
	accounts_advance(accounts, end);
	vec_foreach(site, &accounts->sites)
		growth_catch_up(&(*site)->live, accounts->clock.slot);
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
