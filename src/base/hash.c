#include "base/hash_inline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/vec.h"

static uint8_t *entry_at(const struct hash *hash, size_t slot)
{
	return hash->entries + slot * hash->entry_size;
}

int hash_grow(struct hash *hash)
{
	struct hash_shape shape = hash_shape_of(hash);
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
		slot = hash_probe(&grown, shape, entry, hash_key(shape, entry));
		grown.tags[slot] = hash->tags[old];
		memcpy(entry_at(&grown, slot), entry, hash->entry_size);
	}
	free(hash->entries);
	*hash = grown;
	return 0;
}

void *hash_find(const struct hash *hash, const void *key)
{
	return hash_find_inline(hash, hash_shape_of(hash), key);
}

void *hash_insert(struct hash *hash, const void *key)
{
	return hash_insert_inline(hash, hash_shape_of(hash), key);
}

void hash_remove(struct hash *hash, void *entry)
{
	hash_remove_inline(hash, hash_shape_of(hash), entry);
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
