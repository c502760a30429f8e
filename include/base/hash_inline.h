/*
 * The operations of hash.h, for loops that do one for each sample. With constant sizes they
 * compile to a few instructions, with no loop over the key, no call and no division.
 */
#pragma once

#include "base/hash.h"

#define HASH_SPARSE_SLOTS 32768

struct hash_shape {
	size_t key_size, entry_size;
};

/* For a table whose key is one word. */
#define HASH_OF_WORDS(entry_type) ((struct hash_shape){ sizeof(uint64_t), sizeof(entry_type) })

static inline struct hash_shape hash_shape_of(const struct hash *hash)
{
	return (struct hash_shape){ hash->key_size, hash->entry_size };
}

int hash_grow(struct hash *hash);

/* A small table is kept sparse: that costs little, and its probes then end at the first slot. */
static ALWAYS_INLINE size_t hash_room(const struct hash *hash)
{
	return hash->slots <= HASH_SPARSE_SLOTS ? hash->slots / 8 : hash->slots / 4 * 3;
}

/* Folds a wide product, so that one multiplication carries each bit to both ends. */
static ALWAYS_INLINE uint64_t hash_key(struct hash_shape shape, const uint8_t *key)
{
	uint64_t value = 0;

	for (size_t at = 0; at < shape.key_size; at += 8) {
		__uint128_t product =
			(__uint128_t)(value ^ load_u64(key + at)) * UINT64_C(0x9e3779b97f4a7c15);

		value = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return value;
}

static ALWAYS_INLINE uint8_t hash_tag(uint64_t value)
{
	return (uint8_t)(value >> 57 | 0x80);
}

static ALWAYS_INLINE bool hash_same_key(struct hash_shape shape, const uint8_t *a, const uint8_t *b)
{
	for (size_t at = 0; at < shape.key_size; at += 8)
		if (load_u64(a + at) != load_u64(b + at))
			return false;
	return true;
}

/* The slot that holds @key, or else the free one where it belongs. */
static ALWAYS_INLINE size_t hash_probe(const struct hash *hash, struct hash_shape shape,
				       const void *key, uint64_t value)
{
	size_t mask = hash->slots - 1;
	size_t slot = value & mask;

	while (hash->tags[slot] &&
	       (hash->tags[slot] != hash_tag(value) ||
		!hash_same_key(shape, hash->entries + slot * shape.entry_size, key)))
		slot = (slot + 1) & mask;
	return slot;
}

static ALWAYS_INLINE void *hash_find_inline(const struct hash *hash, struct hash_shape shape,
					    const void *key)
{
	size_t slot;

	if (!hash->count)
		return NULL;
	slot = hash_probe(hash, shape, key, hash_key(shape, key));
	return hash->tags[slot] ? hash->entries + slot * shape.entry_size : NULL;
}

/* Asks the CPU for the slot where a key with this @value of hash_key() is likely to be. */
static ALWAYS_INLINE void hash_prefetch(const struct hash *hash, uint64_t value)
{
	size_t slot = value & (hash->slots - 1);

	if (!hash->slots)
		return;
	__builtin_prefetch(hash->tags + slot);
	__builtin_prefetch(hash->entries + slot * hash->entry_size);
	__builtin_prefetch(hash->entries + (slot + 1) * hash->entry_size - 1);
}

static ALWAYS_INLINE void *hash_insert_hashed(struct hash *hash, struct hash_shape shape,
					      const void *key, uint64_t value)
{
	uint8_t *entry;
	size_t slot;

	if (unlikely(hash->count >= hash_room(hash)) && hash_grow(hash))
		return NULL;
	slot = hash_probe(hash, shape, key, value);
	entry = hash->entries + slot * shape.entry_size;
	if (!hash->tags[slot]) {
		hash->tags[slot] = hash_tag(value);
		hash->count++;
		memset(entry, 0, shape.entry_size);
		memcpy(entry, key, shape.key_size);
	}
	return entry;
}

static ALWAYS_INLINE void *hash_insert_inline(struct hash *hash, struct hash_shape shape,
					      const void *key)
{
	return hash_insert_hashed(hash, shape, key, hash_key(shape, key));
}

/* Later entries move back into the hole, so a table with steady churn never fills with graves. */
static ALWAYS_INLINE void hash_remove_inline(struct hash *hash, struct hash_shape shape,
					     void *entry)
{
	uint8_t *entries = hash->entries, *tags = hash->tags;
	size_t mask = hash->slots - 1;
	size_t hole = (size_t)((uint8_t *)entry - entries) / shape.entry_size;

	for (size_t slot = (hole + 1) & mask; tags[slot]; slot = (slot + 1) & mask) {
		size_t home = hash_key(shape, entries + slot * shape.entry_size) & mask;

		if (((slot - home) & mask) < ((slot - hole) & mask))
			continue;
		memcpy(entries + hole * shape.entry_size, entries + slot * shape.entry_size,
		       shape.entry_size);
		tags[hole] = tags[slot];
		hole = slot;
	}
	tags[hole] = 0;
	hash->count--;
}
