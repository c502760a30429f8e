#include "capture/timer/x86/stores.h"

#define SLOTS (4 * X86_MAX_STORES)

void x86_stores_clear(struct x86_stores *stores)
{
	stores->generation++;
	stores->count = 0;
}

/* The word's slot, or the free one where it would go. */
static struct x86_word *find_word(struct x86_stores *stores, uint64_t number)
{
	/* Neighbours stay together, which spares the cache. */
	uint64_t slot = number + ((number >> 3) * UINT64_C(0x9e3779b97f4a7c15) >> 40 << 3);

	for (;; slot++) {
		struct x86_word *word = &stores->words[slot % (uint64_t)SLOTS];

		if (word->generation != stores->generation || word->number == number)
			return word;
	}
}

bool x86_stores_put(struct x86_stores *stores, uint64_t address, unsigned int size,
		    struct x86_value value)
{
	struct x86_word *word = NULL;

	if (stores->count == X86_MAX_STORES)
		return false;
	stores->stores[stores->count++] = (struct x86_store){ address, value };
	for (unsigned int i = 0; i < size; i++, address++) {
		if (!word || address % 8 == 0) {
			word = find_word(stores, address / 8);
			if (word->generation != stores->generation)
				*word = (struct x86_word){ address / 8, stores->generation, { 0 } };
		}
		word->writer[address % 8] = (uint16_t)stores->count;
	}
	return true;
}

/* Bytes that all come from one store, or all from the target. */
static struct x86_value get_run(const struct x86_stores *stores, struct x86_pool *pool,
				unsigned int writer, uint64_t address, unsigned int size)
{
	const struct x86_store *store;

	if (!writer)
		return x86_defer(pool, X86_READ, size, x86_known(address), x86_known(0));
	store = &stores->stores[writer - 1];
	if (store->address == address)
		return x86_narrow(pool, store->value, size);
	return x86_apply(pool, X86_SHR, size, store->value,
			 x86_known((address - store->address) * 8));
}

struct x86_value x86_stores_get(struct x86_stores *stores, struct x86_pool *pool, uint64_t address,
				unsigned int size)
{
	const struct x86_word *word = NULL;
	struct x86_value value = x86_known(0);
	unsigned int writers[8];

	if (!stores->count)
		return get_run(stores, pool, 0, address, size);
	for (unsigned int i = 0; i < size; i++) {
		uint64_t byte = address + i;

		if (!word || byte % 8 == 0)
			word = find_word(stores, byte / 8);
		writers[i] = word->generation == stores->generation ? word->writer[byte % 8] : 0;
	}
	for (unsigned int start = 0, end = 1; start < size; start = end++) {
		struct x86_value run;

		while (end < size && writers[end] == writers[start])
			end++;
		run = get_run(stores, pool, writers[start], address + start, end - start);
		if (end - start == size)
			return run;
		run = x86_apply(pool, X86_SHL, 8, run, x86_known((uint64_t)start * 8));
		value = x86_apply(pool, X86_OR, 8, value, run);
	}
	return value;
}
