#include "machine/pages/frame_set.h"

#define WORD_BITS 64
#define CHUNK_WORDS ((UINT64_C(1) << FRAME_CHUNK_SHIFT) / WORD_BITS)

struct frame_chunk {
	uint64_t number;
	struct frame_word *words;
};

/* NULL when out of memory. */
static struct frame_word *word_of(struct frame_set *set, uint64_t frame)
{
	struct frame_chunk *chunk;

	if (!set->chunks.entry_size)
		set->chunks = HASH_INIT(struct frame_chunk, sizeof(uint64_t));
	chunk = hash_insert(&set->chunks, &(uint64_t){ frame >> FRAME_CHUNK_SHIFT });
	if (!chunk)
		return NULL;
	if (!chunk->words)
		chunk->words = calloc(CHUNK_WORDS, sizeof(*chunk->words));
	return chunk->words ? &chunk->words[frame / WORD_BITS % CHUNK_WORDS] : NULL;
}

int frame_set_add(struct frame_set *set, uint64_t frame, uint64_t count, struct new_frames *fresh)
{
	while (count) {
		uint64_t first = frame % WORD_BITS, here = MIN_OF(count, WORD_BITS - first);
		uint64_t bits = UINT64_MAX >> (WORD_BITS - here) << first, unmet;
		struct frame_word *word = word_of(set, frame);

		if (!word || (!word->current && vec_append(&set->touched, word)))
			return -ENOMEM;
		unmet = bits & ~word->current;
		word->current |= bits;
		fresh->in_process += (uint64_t)__builtin_popcountll(unmet);
		fresh->in_all += (uint64_t)__builtin_popcountll(unmet & ~word->earlier);
		frame += here;
		count -= here;
	}
	return 0;
}

void frame_set_end_process(struct frame_set *set, bool keep)
{
	vec_foreach(word, &set->touched) {
		if (keep)
			(*word)->earlier |= (*word)->current;
		(*word)->current = 0;
	}
	set->touched.count = 0;
}

void frame_set_free(struct frame_set *set)
{
	hash_foreach(struct frame_chunk, chunk, &set->chunks)
		free(chunk->words);
	hash_free(&set->chunks);
	vec_free(&set->touched);
}
