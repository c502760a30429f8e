#include "analysis/kmem_ledger.h"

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
		.place_numbers = HASH_INIT(struct numbered, sizeof(uint64_t)),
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
	vec_free(&ledger->places);
	vec_free(&ledger->processes);
	hash_free(&ledger->addresses);
	hash_free(&ledger->kind_numbers);
	hash_free(&ledger->place_numbers);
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

int kmem_ledger_kind(struct kmem_ledger *ledger, const struct kmem_kind *kind)
{
	uint32_t *recent = &ledger->recent_kinds[kmem_recent_slot(kind)];
	const struct kmem_kind *guess = kmem_ledger_guess(ledger, kind);
	int index;

	/* Field by field, as @kind was just written: wider loads would wait for those stores. */
	if (likely(guess && guess->call_site == kind->call_site && guess->cache == kind->cache &&
		   guess->object_bytes == kind->object_bytes &&
		   guess->gfp_flags == kind->gfp_flags && guess->owner == kind->owner &&
		   guess->order == kind->order && guess->migrate_type == kind->migrate_type))
		return (int)*recent - 1;
	index = find_kind(ledger, kind);
	*recent = index < 0 ? 0 : (uint32_t)index + 1;
	return index;
}

static int find_place(struct kmem_ledger *ledger, uint32_t type, int node)
{
	uint64_t key = (uint64_t)type << 32 | (uint32_t)node;
	struct numbered *known = hash_insert(&ledger->place_numbers, &key);

	if (!known ||
	    (!known->number && vec_append(&ledger->places, (struct kmem_place){ type, node })))
		return -ENOMEM;
	if (!known->number)
		known->number = ledger->places.count;
	ledger->recent_place = (uint32_t)known->number;
	return (int)known->number - 1;
}

int kmem_ledger_place(struct kmem_ledger *ledger, uint32_t type, int node)
{
	uint32_t recent = ledger->recent_place;

	if (likely(recent && ledger->places.items[recent - 1].type == type &&
		   ledger->places.items[recent - 1].node == node))
		return (int)recent - 1;
	return find_place(ledger, type, node);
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

void kmem_ledger_fold(struct kmem_ledger *ledger)
{
	vec_foreach(site, &ledger->sites)
		growth_fold(&(*site)->live);
	growth_fold(&ledger->live);
	growth_fold(&ledger->kernel_live);
	growth_clock_fold(&ledger->clock);
}

static inline void change_level(struct kmem_ledger *ledger, struct kmem_site *site, uint64_t amount)
{
	growth_add(&ledger->live, &ledger->clock, amount);
	if (!site)
		return;
	growth_add(&ledger->kernel_live, &ledger->clock, amount);
	growth_add(&site->live, &ledger->clock, amount);
}

static inline void credit(struct kmem_account *account, const struct kmem_amount *amount)
{
	account->allocations++;
	account->requested += amount->requested;
	account->allocated += amount->bytes;
	account->live_allocations++;
	account->live_requested += amount->requested;
}

static inline void debit(struct kmem_account *account, const struct kmem_amount *amount)
{
	*(amount->is_implied ? &account->implied_freed : &account->freed) += amount->bytes;
	account->live_allocations -= amount->is_last;
	account->live_requested -= amount->requested;
	account->ping_pongs += amount->is_ping_pong;
}

static struct kmem_address address_key(const struct kmem_ledger *ledger,
				       const struct kmem_entry *entry, uint64_t address)
{
	return (struct kmem_address){ address, ledger->parts_addresses_by_kind ? entry->kind : 0 };
}

int kmem_ledger_allocate(struct kmem_ledger *ledger, const struct kmem_entry *entry,
			 const struct kmem_amount *amount)
{
	struct kmem_kind_account *kind = &ledger->kinds.items[entry->kind];

	if (ledger->keeps_addresses) {
		struct kmem_address key = address_key(ledger, entry, amount->address);
		struct kmem_address *row = hash_insert(&ledger->addresses, &key);

		if (!row)
			return -ENOMEM;
		row->kind = entry->kind;
		credit(&row->account, amount);
	}
	credit(&kind->account, amount);
	credit(&ledger->places.items[entry->place].account, amount);
	if (ledger->processes.count)
		credit(&ledger->processes.items[entry->process].account, amount);
	change_level(ledger, kind->site, amount->bytes);
	if (growth_level(&ledger->live) > ledger->peak) {
		ledger->peak = growth_level(&ledger->live);
		ledger->peak_time = ledger->now;
	}
	return 0;
}

void kmem_ledger_release(struct kmem_ledger *ledger, const struct kmem_entry *entry,
			 const struct kmem_amount *amount)
{
	struct kmem_kind_account *kind = &ledger->kinds.items[entry->kind];

	if (ledger->keeps_addresses) {
		struct kmem_address key = address_key(ledger, entry, amount->address);
		struct kmem_address *row = hash_find(&ledger->addresses, &key);

		debit(&row->account, amount);
		if (ledger->keeps_addresses == ADDRESSES_LIVE && !row->account.live_allocations)
			hash_remove(&ledger->addresses, row);
	}
	debit(&kind->account, amount);
	debit(&ledger->places.items[entry->place].account, amount);
	if (ledger->processes.count)
		debit(&ledger->processes.items[entry->process].account, amount);
	change_level(ledger, kind->site, -amount->bytes);
}

void kmem_ledger_close(struct kmem_ledger *ledger, uint64_t end)
{
	kmem_ledger_set_time(ledger, end);
	vec_foreach(site, &ledger->sites)
		growth_catch_up(&(*site)->live, ledger->clock.slot);
	growth_catch_up(&ledger->live, ledger->clock.slot);
	growth_catch_up(&ledger->kernel_live, ledger->clock.slot);
}
