/* Memory as a walk sees it: its own stores, byte by byte, laid over the target's memory. */
#pragma once

#include "capture/timer/x86/value.h"

#define X86_MAX_STORES 1024

struct x86_store {
	uint64_t address;
	struct x86_value value;
};

/* An aligned 8-byte word that has been stored to. */
struct x86_word {
	uint64_t number;     /* its address divided by 8 */
	uint64_t generation; /* the slot is free unless this is the table's */
	uint16_t writer[8];  /* for each byte, its last store counted from 1, or 0 */
};

struct x86_stores {
	uint64_t generation;
	unsigned int count;
	struct x86_store stores[X86_MAX_STORES];
	/* A store touches at most two words, so the table is never more than half full. */
	struct x86_word words[4 * X86_MAX_STORES];
};

/* Must precede the first use, on zeroed memory. */
void x86_stores_clear(struct x86_stores *stores);

/* Sizes are at most 8. Fails when there is no more room. */
bool x86_stores_put(struct x86_stores *stores, uint64_t address, unsigned int size,
		    struct x86_value value);
struct x86_value x86_stores_get(struct x86_stores *stores, struct x86_pool *pool, uint64_t address,
				unsigned int size);
