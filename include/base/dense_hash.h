/*
 * A hash table for very many entries that are never removed. Entries lie one after another and
 * never move, and only an index of 4-byte slots is sparse, so the table takes at most 11 bytes more
 * than each entry, even while it grows. Keys are as in hash.h.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

#define DENSE_CHUNK_SHIFT 18

/* Starts zeroed, but for the two sizes. */
struct dense_hash {
	size_t key_size, entry_size;
	VEC(uint8_t *) chunks;
	size_t count;
	/* Under @mask, an entry's number plus 1, or 0 if free; above it, bits of the key's hash. */
	uint32_t *index;
	uint32_t mask;
};

/* Entries are numbered from 0, in the order in which they were added. */
static ALWAYS_INLINE void *dense_hash_at(const struct dense_hash *hash, size_t number)
{
	return hash->chunks.items[number >> DENSE_CHUNK_SHIFT] +
	       (number & ((1U << DENSE_CHUNK_SHIFT) - 1)) * hash->entry_size;
}

static ALWAYS_INLINE uint32_t dense_hash_tag(const struct dense_hash *hash, uint64_t value)
{
	return (uint32_t)(value >> 32) & ~hash->mask;
}

/* A look-up misses the cache twice, so a busy caller asks for these two in turn, well ahead. */
static ALWAYS_INLINE void dense_hash_prefetch_slot(const struct dense_hash *hash, uint64_t value)
{
	if (hash->index)
		__builtin_prefetch(&hash->index[value & hash->mask]);
}

static ALWAYS_INLINE void dense_hash_prefetch_entry(const struct dense_hash *hash, uint64_t value)
{
	for (size_t at = value & hash->mask; hash->index && hash->index[at];
	     at = (at + 1) & hash->mask) {
		const uint8_t *entry;

		if ((hash->index[at] & ~hash->mask) != dense_hash_tag(hash, value))
			continue;
		entry = dense_hash_at(hash, (hash->index[at] & hash->mask) - 1);
		__builtin_prefetch(entry);
		__builtin_prefetch(entry + hash->entry_size - 1);
		return;
	}
}

/* For dense_hash_insert(): adds an entry whose key is not there yet. */
ssize_t dense_hash_add(struct dense_hash *hash, const void *key, uint64_t value);

/*
 * The number of the entry with @key, whose hash_key() is @value; or -ENOMEM. A new entry is zero
 * but for its key.
 */
static ALWAYS_INLINE ssize_t dense_hash_insert(struct dense_hash *hash, const void *key,
					       uint64_t value)
{
	for (size_t at = value & hash->mask; hash->index && hash->index[at];
	     at = (at + 1) & hash->mask) {
		size_t number = (hash->index[at] & hash->mask) - 1;

		if ((hash->index[at] & ~hash->mask) == dense_hash_tag(hash, value) &&
		    hash_same_key(dense_hash_at(hash, number), key, hash->key_size))
			return (ssize_t)number;
	}
	return dense_hash_add(hash, key, value);
}

/* Frees the index. From then on entries can only be had by number. */
void dense_hash_seal(struct dense_hash *hash);
void dense_hash_free(struct dense_hash *hash);
