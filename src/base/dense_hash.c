#include "base/dense_hash.h"

#define SLOTS_LEAST 1024
#define SLOTS_MOST (UINT64_C(1) << 32)
#define SPARSE_SLOTS 65536 /* up to which a sparse index costs little, and probes end at once */
#define PREFETCH_ENTRIES 16

static uint64_t value_of(const struct dense_hash *hash, size_t number)
{
	return hash_key(dense_hash_at(hash, number), hash->key_size);
}

static void put_in_index(struct dense_hash *hash, size_t number, uint64_t value)
{
	size_t at = value & hash->mask;

	while (hash->index[at])
		at = (at + 1) & hash->mask;
	hash->index[at] = dense_hash_tag(hash, value) | (uint32_t)(number + 1);
}

/* The index is rebuilt from the entries, so the old one is freed before the new is touched. */
static int make_room_in_index(struct dense_hash *hash)
{
	uint64_t slots = hash->index ? (uint64_t)hash->mask + 1 : 0;
	uint32_t *index;

	if (hash->count < (slots <= SPARSE_SLOTS ? slots / 8 : slots / 4 * 3))
		return 0;
	slots = MAX_OF(slots * 2, SLOTS_LEAST);
	index = slots <= SLOTS_MOST ? calloc(slots, sizeof(*index)) : NULL;
	if (!index)
		return -ENOMEM;
	free(hash->index);
	prefer_huge_pages(index, slots * sizeof(*index));
	hash->index = index;
	hash->mask = (uint32_t)(slots - 1);
	for (size_t number = 0; number < hash->count; number++) {
		if (number + PREFETCH_ENTRIES < hash->count)
			dense_hash_prefetch_slot(hash, value_of(hash, number + PREFETCH_ENTRIES));
		put_in_index(hash, number, value_of(hash, number));
	}
	return 0;
}

static int make_room_in_chunks(struct dense_hash *hash)
{
	size_t size = hash->entry_size << DENSE_CHUNK_SHIFT;
	size_t small = hash->chunks.count ? 0 : HUGE_PAGE_BYTES; /* so a small table stays small */
	uint8_t *chunk;

	if (hash->count >> DENSE_CHUNK_SHIFT < hash->chunks.count)
		return 0;
	chunk = aligned_alloc(HUGE_PAGE_BYTES, size);
	if (!chunk || vec_append(&hash->chunks, chunk)) {
		free(chunk);
		return -ENOMEM;
	}
	prefer_huge_pages(chunk + small, size - small);
	return 0;
}

ssize_t dense_hash_add(struct dense_hash *hash, const void *key, uint64_t value)
{
	uint8_t *entry;

	if (make_room_in_index(hash) || make_room_in_chunks(hash))
		return -ENOMEM;
	entry = dense_hash_at(hash, hash->count);
	memset(entry, 0, hash->entry_size);
	memcpy(entry, key, hash->key_size);
	put_in_index(hash, hash->count, value);
	return (ssize_t)hash->count++;
}

void dense_hash_seal(struct dense_hash *hash)
{
	free(hash->index);
	hash->index = NULL;
}

void dense_hash_free(struct dense_hash *hash)
{
	vec_foreach(chunk, &hash->chunks)
		free(*chunk);
	vec_free(&hash->chunks);
	free(hash->index);
	*hash = (struct dense_hash){ .key_size = hash->key_size, .entry_size = hash->entry_size };
}
