#include "model/range_prefetch.h"

#include "base/hash_inline.h"

#define SEEN_SLOTS 128

struct walks {
	struct walk {
		uint64_t pid, address;
		const struct range_node *node;
	} items[2 * RANGE_PREFETCH_SAMPLES];
	size_t count;
	uint64_t seen[SEEN_SLOTS];
};

/* Nearby addresses of one process take the same path, so one of them will do. */
static inline void add_walk(struct walks *walks, uint64_t pid, uint64_t address)
{
	uint64_t key = address / RECENT_RANGE_BYTES + (pid << 40);
	uint64_t *seen = &walks->seen[hash_cache_slot(key, SEEN_SLOTS)];

	walks->items[walks->count] = (struct walk){ pid, address };
	walks->count += *seen != key;
	*seen = key;
}

/* Takes each walk one node down, and drops those that have arrived. */
static void step(struct walks *walks)
{
	size_t left = 0;

	for (size_t i = 0; i < walks->count; i++) {
		struct walk walk = walks->items[i];
		const struct mapped_range *range = &walk.node->range;
		bool has_arrived = walk.address - range->start < range->end - range->start;

		walk.node = walk.node->child[walk.address > range->start];
		__builtin_prefetch(has_arrived ? (const void *)range->mapping : walk.node);
		walks->items[left] = walk;
		left += !has_arrived & (walk.node != NULL);
	}
	walks->count = left;
}

void range_prefetch(const struct processes *processes, const struct sample_run *run, size_t first)
{
	struct hash_shape shape = HASH_OF_WORDS(struct process);
	size_t end = MIN_OF(first + RANGE_PREFETCH_SAMPLES, run->count), found = 0;
	struct walks walks;

	walks.count = 0;
	memset(walks.seen, 0, sizeof(walks.seen));
	for (size_t i = first; i < end; i++) {
		struct sample sample = sample_run_at(run, i);

		add_walk(&walks, sample_pid(&sample), sample_addr(&sample));
		add_walk(&walks, sample_pid(&sample), sample_ip(&sample));
	}
	for (size_t i = 0; i < walks.count; i++)
		hash_prefetch(&processes->processes,
			      hash_key(shape, (uint8_t *)&walks.items[i].pid));
	for (size_t i = 0; i < walks.count; i++) {
		struct walk walk = walks.items[i];
		const struct process *process =
			hash_find_inline(&processes->processes, shape, &walk.pid);

		walk.node = process ? process->ranges : NULL;
		__builtin_prefetch(walk.node);
		if (walk.node)
			walks.items[found++] = walk;
	}
	for (walks.count = found; walks.count;)
		step(&walks);
}
