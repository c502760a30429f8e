/*
 * A hash table of fixed-size entries, stored in place. An entry is a struct that begins with its
 * key: whole 64-bit words, with no padding in them. Inserting and removing move entries.
 */
#pragma once

#include "base/macros.h"

struct hash {
	uint8_t *entries;
	uint8_t *tags; /* for each slot: 0 if free, else some bits of its key's hash */
	size_t count;
	size_t slots; /* 0 or a power of two */
	size_t key_size;
	size_t entry_size;
};

#define HASH_INIT(entry_type, key_bytes)                                                           \
	((struct hash){ .key_size = (key_bytes), .entry_size = sizeof(entry_type) })

/* The entry with this key, or NULL. */
void *hash_find(const struct hash *hash, const void *key);

/* The entry with this key; a new one is zero but for its key. NULL when out of memory. */
void *hash_insert(struct hash *hash, const void *key);

/*
 * For a table that keeps a number for each key, such as a count or the index of an item plus 1, and
 * starts zeroed. Gives the place of @key's number, which is 0 if it is new. NULL when out of
 * memory.
 */
size_t *hash_number(struct hash *numbers, const void *key, size_t key_size);
/* Only looks: 0 for a key that is not there. */
size_t hash_number_of(const struct hash *numbers, const void *key);

/* The item of @vec for *@key, which is appended if it is new. NULL when out of memory. */
#define vec_find_or_add(vec, numbers, key, ...)                                                    \
	({                                                                                         \
		size_t *known_ = hash_number(numbers, key, sizeof(*(key)));                        \
		if (known_ && !*known_ && !vec_append(vec, __VA_ARGS__))                           \
			*known_ = (vec)->count;                                                    \
		(!known_ || !*known_) ? NULL : &(vec)->items[*known_ - 1];                         \
	})

/* @entry came from hash_find() or hash_insert(). Not for use inside hash_foreach(). */
void hash_remove(struct hash *hash, void *entry);

/*
 * Removes each entry for which @is_done returns true; it may free what that entry holds. It can be
 * asked more than once about an entry that stays.
 */
void hash_remove_if(struct hash *hash, bool (*is_done)(void *entry, void *context), void *context);

/* The entry after @previous, or the first for NULL, in no useful order. */
void *hash_next(const struct hash *hash, const void *previous);

#define hash_foreach(type, entry, hash)                                                            \
	for (type *entry = hash_next(hash, NULL); entry; entry = hash_next(hash, entry))

/* Leaves the table empty and usable. */
void hash_free(struct hash *hash);

/* Folds a wide product, so that one multiplication carries each bit to both ends. */
static inline uint64_t hash_key(const void *key, size_t size)
{
	uint64_t value = 0;

	for (size_t at = 0; at < size; at += 8) {
		__uint128_t product = (__uint128_t)(value ^ load_u64((const uint8_t *)key + at)) *
				      UINT64_C(0x9e3779b97f4a7c15);

		value = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return value;
}

static inline bool hash_same_key(const uint8_t *a, const uint8_t *b, size_t size)
{
	for (size_t at = 0; at < size; at += 8)
		if (load_u64(a + at) != load_u64(b + at))
			return false;
	return true;
}

static inline uint64_t hash_mix(uint64_t value)
{
	value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
	return value ^ value >> 32;
}

/* A slot in a cache of @slots, a power of two: cheaper than hash_mix(), as a clash costs little. */
static inline size_t hash_cache_slot(uint64_t value, size_t slots)
{
	return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - __builtin_ctzll(slots));
}
