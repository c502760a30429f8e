#include "features/kmem/kmem_ledger.h"

#include <limits.h>

/* In these, @number is an index plus 1, so that a new entry has none. */
struct numbered_kind {
	struct kmem_kind kind;
	size_t number;
};

struct numbered {
	uint64_t key;
	size_t number;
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

void kmem_ledger_init(struct kmem_ledger *ledger)
{
	*ledger = (struct kmem_ledger){
		.addresses = HASH_INIT(struct kmem_address, 2 * sizeof(uint64_t)),
		.kind_numbers = HASH_INIT(struct numbered_kind, sizeof(struct kmem_kind)),
		.location_numbers = HASH_INIT(struct numbered, sizeof(uint64_t)),
		.process_numbers = HASH_INIT(struct numbered, sizeof(uint64_t)),
		.site_numbers = HASH_INIT(struct numbered, sizeof(uint64_t)),
	};
}

void kmem_ledger_free(struct kmem_ledger *ledger)
{
	vec_foreach(site, &ledger->sites)
		free(*site);
	vec_free(&ledger->sites);
	vec_free(&ledger->kinds);
	vec_free(&ledger->locations);
	vec_free(&ledger->processes);
	hash_free(&ledger->addresses);
	hash_free(&ledger->kind_numbers);
	hash_free(&ledger->location_numbers);
	hash_free(&ledger->process_numbers);
	hash_free(&ledger->site_numbers);
}

static struct kmem_site *find_site(struct kmem_ledger *ledger, uint64_t call_site)
{
	struct numbered *known = hash_insert(&ledger->site_numbers, &call_site);
	struct kmem_site *site;

	if (!known || known->number)
		return known ? ledger->sites.items[known->number - 1] : NULL;
	site = calloc(1, sizeof(*site));
	if (!site || vec_append(&ledger->sites, site)) {
		free(site);
		return NULL;
	}
	site->call_site = call_site;
	known->number = ledger->sites.count;
	return site;
}

static int find_kind(struct kmem_ledger *ledger, const struct kmem_kind *kind)
{
	struct numbered_kind *known = hash_insert(&ledger->kind_numbers, kind);
	struct kmem_site *site = NULL;

	if (likely(known && known->number))
		return (int)known->number - 1;
	if (ledger->kinds.count == KMEM_KINDS_MAX)
		return -E2BIG;
	if (!known ||
	    (kmem_owner_is_kernel(kind->owner) && !(site = find_site(ledger, kind->call_site))) ||
	    vec_append(&ledger->kinds, (struct kmem_kind_account){ .kind = *kind, .site = site }))
		return -ENOMEM;
	known->number = ledger->kinds.count;
	return (int)known->number - 1;
}

int kmem_ledger_find_kind(struct kmem_ledger *ledger, struct kmem_kind kind)
{
	int index = find_kind(ledger, &kind);

	ledger->recent_kinds[kmem_recent_slot(&kind)] = index < 0 ? 0 : (uint32_t)index + 1;
	return index;
}

int kmem_ledger_find_location(struct kmem_ledger *ledger, uint32_t type, int node)
{
	uint64_t key = (uint64_t)type << 32 | (uint32_t)node;
	struct numbered *known = hash_insert(&ledger->location_numbers, &key);

	if (!known || (!known->number &&
		       vec_append(&ledger->locations, (struct kmem_location){ type, node })))
		return -ENOMEM;
	if (!known->number)
		known->number = ledger->locations.count;
	ledger->recent_location = (uint32_t)known->number;
	return (int)known->number - 1;
}

int kmem_ledger_process(struct kmem_ledger *ledger, uint64_t serial)
{
	struct numbered *known = hash_insert(&ledger->process_numbers, &serial);

	if (!known || ledger->processes.count == INT_MAX ||
	    (!known->number && vec_extend(&ledger->processes, ledger->processes.count + 1)))
		return -ENOMEM;
	if (!known->number)
		known->number = ledger->processes.count;
	return (int)known->number - 1;
}

static void fold(struct kmem_ledger *ledger)
{
	vec_foreach(site, &ledger->sites)
		growth_fold(&(*site)->live);
	growth_fold(&ledger->live);
	growth_fold(&ledger->kernel_live);
	growth_clock_fold(&ledger->clock);
}

void kmem_ledger_advance(struct kmem_ledger *ledger, uint64_t time)
{
	while (!growth_clock_advance(&ledger->clock, time))
		fold(ledger);
	ledger->slot_end = growth_clock_slot_end(&ledger->clock);
	growth_catch_up(&ledger->live, ledger->clock.slot);
	growth_catch_up(&ledger->kernel_live, ledger->clock.slot);
}

void kmem_ledger_close(struct kmem_ledger *ledger, uint64_t end)
{
	kmem_ledger_advance(ledger, end);
	vec_foreach(site, &ledger->sites)
		growth_catch_up(&(*site)->live, ledger->clock.slot);
}

static struct kmem_address address_key(const struct kmem_ledger *ledger, uint32_t kind,
				       uint64_t address)
{
	return (struct kmem_address){ address, ledger->parts_addresses_by_kind ? kind : 0 };
}

int kmem_ledger_credit_address(struct kmem_ledger *ledger, uint32_t kind, struct kmem_amount amount)
{
	struct kmem_address key = address_key(ledger, kind, amount.address);
	struct kmem_address *row = hash_insert(&ledger->addresses, &key);

	if (!row)
		return -ENOMEM;
	row->kind = kind;
	kmem_credit(&row->account, &amount);
	return 0;
}

void kmem_ledger_debit_address(struct kmem_ledger *ledger, uint32_t kind, struct kmem_amount amount)
{
	struct kmem_address key = address_key(ledger, kind, amount.address);
	struct kmem_address *row = hash_find(&ledger->addresses, &key);

	kmem_debit(&row->account, &amount);
	if (ledger->keeps_addresses == ADDRESSES_LIVE && !row->account.live_allocations)
		hash_remove(&ledger->addresses, row);
}
