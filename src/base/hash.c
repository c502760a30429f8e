#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>

#include "base/vec.h"

#define SPARSE_SLOTS 32768

static uint8_t *entry_at(const struct hash *hash, size_t slot)
{
	return hash->entries + slot * hash->entry_size;
}

static uint8_t tag_of(uint64_t value)
{
	return (uint8_t)(value >> 57 | 0x80);
}

/* The slot that holds @key, whose hash_key() is @value, or else the free one where it belongs. */
static inline size_t probe(const struct hash *hash, const void *key, uint64_t value)
{
	size_t mask = hash->slots - 1, slot = value & mask;

	while (hash->tags[slot] && (hash->tags[slot] != tag_of(value) ||
				    !hash_same_key(entry_at(hash, slot), key, hash->key_size)))
		slot = (slot + 1) & mask;
	return slot;
}

static int grow(struct hash *hash)
{
	struct hash grown = *hash;

	grown.slots = hash->slots ? hash->slots * 2 : 16;
	grown.entries = calloc(grown.slots, hash->entry_size + 1);
	if (!grown.entries)
		return -ENOMEM;
	prefer_huge_pages(grown.entries, grown.slots * (hash->entry_size + 1));
	grown.tags = entry_at(&grown, grown.slots);
	for (size_t old = 0; old < hash->slots; old++) {
		const uint8_t *entry = entry_at(hash, old);
		size_t slot;

		if (!hash->tags[old])
			continue;
		slot = probe(&grown, entry, hash_key(entry, hash->key_size));
		grown.tags[slot] = hash->tags[old];
		memcpy(entry_at(&grown, slot), entry, hash->entry_size);
	}
	free(hash->entries);
	*hash = grown;
	return 0;
}

void *hash_find(const struct hash *hash, const void *key)
{
	size_t slot;

	if (!hash->count)
		return NULL;
	slot = probe(hash, key, hash_key(key, hash->key_size));
	return hash->tags[slot] ? entry_at(hash, slot) : NULL;
}

void *hash_insert(struct hash *hash, const void *key)
{
	/* A small table is kept sparse: that costs little, and its probes end at the first slot. */
	size_t allowed = hash->slots <= SPARSE_SLOTS ? hash->slots / 8 : hash->slots / 4 * 3, slot;
	uint64_t value = hash_key(key, hash->key_size);

	if (hash->count >= allowed && grow(hash))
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

size_t *hash_number(struct hash *numbers, const void *key, size_t key_size)
{
	size_t *entry;

	numbers->key_size = key_size;
	numbers->entry_size = key_size + sizeof(*entry);
	entry = hash_insert(numbers, key);
	return entry ? entry + key_size / sizeof(*entry) : NULL;
}

size_t hash_number_of(const struct hash *numbers, const void *key)
{
	const size_t *entry = hash_find(numbers, key);

	return entry ? entry[numbers->key_size / sizeof(*entry)] : 0;
}

/* Later entries move back into the hole, so no slot has to be marked as deleted. */
void hash_remove(struct hash *hash, void *entry)
{
	size_t mask = hash->slots - 1;
	size_t hole = (size_t)((uint8_t *)entry - hash->entries) / hash->entry_size;

	for (size_t slot = (hole + 1) & mask; hash->tags[slot]; slot = (slot + 1) & mask) {
		size_t home = hash_key(entry_at(hash, slot), hash->key_size) & mask;

		if (((slot - home) & mask) < ((slot - hole) & mask))
			continue;
		memcpy(entry_at(hash, hole), entry_at(hash, slot), hash->entry_size);
		hash->tags[hole] = hash->tags[slot];
		hole = slot;
	}
	hash->tags[hole] = 0;
	hash->count--;
}

void hash_remove_if(struct hash *hash, bool (*is_done)(void *entry, void *context), void *context)
{
	/* A removal can move another entry into the same slot. */
	for (size_t slot = 0; slot < hash->slots; slot++)
		while (hash->tags[slot] && is_done(entry_at(hash, slot), context))
			hash_remove(hash, entry_at(hash, slot));
}

void *hash_next(const struct hash *hash, const void *previous)
{
	const uint8_t *entry = previous;
	size_t slot = entry ? (size_t)(entry - hash->entries) / hash->entry_size + 1 : 0;

	for (; slot < hash->slots; slot++)
		if (hash->tags[slot])
			return entry_at(hash, slot);
	return NULL;
}

void hash_free(struct hash *hash)
{
	free(hash->entries);
	*hash = (struct hash){ .key_size = hash->key_size, .entry_size = hash->entry_size };
}
