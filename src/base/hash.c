#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>

static inline uint64_t hash_key(const struct hash *hash, const uint8_t *key)
{
	uint64_t value = hash_mix(load_u64(key));

	for (size_t at = 8; at < hash->key_size; at += 8)
		value = hash_mix(value + load_u64(key + at));
	return value;
}

static inline uint8_t tag_of(uint64_t value)
{
	return (uint8_t)(value >> 57 | 0x80);
}

static inline uint8_t *entry_at(const struct hash *hash, size_t slot)
{
	return hash->entries + slot * hash->entry_size;
}

static inline bool same_key(const struct hash *hash, const uint8_t *a, const uint8_t *b)
{
	for (size_t at = 0; at < hash->key_size; at += 8)
		if (load_u64(a + at) != load_u64(b + at))
			return false;
	return true;
}

/* The slot that holds @key, or else the free one where it belongs. */
static inline size_t probe(const struct hash *hash, const void *key, uint64_t value)
{
	size_t mask = hash->slots - 1;
	size_t slot = value & mask;

	while (hash->tags[slot] &&
	       (hash->tags[slot] != tag_of(value) || !same_key(hash, entry_at(hash, slot), key)))
		slot = (slot + 1) & mask;
	return slot;
}

void *hash_find(const struct hash *hash, const void *key)
{
	size_t slot;

	if (!hash->count)
		return NULL;
	slot = probe(hash, key, hash_key(hash, key));
	return hash->tags[slot] ? entry_at(hash, slot) : NULL;
}

static int grow(struct hash *hash)
{
	struct hash grown = *hash;

	grown.slots = hash->slots ? hash->slots * 2 : 16;
	grown.entries = calloc(grown.slots, hash->entry_size + 1);
	if (!grown.entries)
		return -ENOMEM;
	grown.tags = entry_at(&grown, grown.slots);
	for (size_t old = 0; old < hash->slots; old++) {
		const uint8_t *entry = entry_at(hash, old);
		size_t slot;

		if (!hash->tags[old])
			continue;
		slot = probe(&grown, entry, hash_key(hash, entry));
		grown.tags[slot] = hash->tags[old];
		memcpy(entry_at(&grown, slot), entry, hash->entry_size);
	}
	free(hash->entries);
	*hash = grown;
	return 0;
}

void *hash_insert(struct hash *hash, const void *key)
{
	uint64_t value = hash_key(hash, key);
	size_t slot;

	if (unlikely(hash->count >= hash->slots / 4 * 3) && grow(hash))
		return NULL;
	slot = probe(hash, key, value);
	if (!hash->tags[slot]) {
		hash->tags[slot] = tag_of(value);
		hash->count++;
		memset(entry_at(hash, slot), 0, hash->entry_size);
		memcpy(entry_at(hash, slot), key, hash->key_size);
	}
	return entry_at(hash, slot);
}

static size_t slot_of(const struct hash *hash, const void *entry)
{
	return (size_t)((const uint8_t *)entry - hash->entries) / hash->entry_size;
}

/* Later entries move back into the hole, so a table with steady churn never fills with graves. */
void hash_remove(struct hash *hash, void *entry)
{
	size_t mask = hash->slots - 1;
	size_t hole = slot_of(hash, entry);

	for (size_t slot = (hole + 1) & mask; hash->tags[slot]; slot = (slot + 1) & mask) {
		size_t home = hash_key(hash, entry_at(hash, slot)) & mask;

		if (((slot - home) & mask) < ((slot - hole) & mask))
			continue;
		memcpy(entry_at(hash, hole), entry_at(hash, slot), hash->entry_size);
		hash->tags[hole] = hash->tags[slot];
		hole = slot;
	}
	hash->tags[hole] = 0;
	hash->count--;
}

void *hash_next(const struct hash *hash, const void *previous)
{
	for (size_t slot = previous ? slot_of(hash, previous) + 1 : 0; slot < hash->slots; slot++)
		if (hash->tags[slot])
			return entry_at(hash, slot);
	return NULL;
}

void hash_free(struct hash *hash)
{
	free(hash->entries);
	*hash = (struct hash){ .key_size = hash->key_size, .entry_size = hash->entry_size };
}
