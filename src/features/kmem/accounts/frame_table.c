#include "features/kmem/accounts/frame_table.h"

void frame_table_free(struct frame_table *table)
{
	hash_foreach(struct frame_run, run, &table->runs)
		free(run->holders);
	hash_free(&table->runs);
}

static int split_run(struct frame_run *run)
{
	uint32_t *holders = malloc(FRAME_RUN * sizeof(*holders));

	for (size_t i = 0; holders && i < FRAME_RUN; i++)
		holders[i] = run->sole_holder;
	run->holders = holders;
	return holders ? 0 : -ENOMEM;
}

/* Sets *@run to the one that has @frame; to NULL if there is none and @holder needs none. */
static ALWAYS_INLINE int find_run(struct frame_table *table, uint64_t frame, uint32_t holder,
				  struct frame_run **run)
{
	uint64_t number = frame / FRAME_RUN;

	if (!holder) {
		*run = hash_find(&table->runs, &number);
		return 0;
	}
	*run = hash_insert(&table->runs, &number);
	if (unlikely(!*run))
		return -ENOMEM;
	return unlikely(table->runs.count > FRAME_RUNS_MAX) ? -E2BIG : 0;
}

static ALWAYS_INLINE uint64_t mask_of(size_t at, size_t count)
{
	return UINT64_MAX >> (FRAME_RUN - count) << at;
}

/* Gives @count frames of @run, from its frame @at on. @run is gone if that leaves it empty. */
static ALWAYS_INLINE int set_holder(struct frame_table *table, struct frame_run *run, size_t at,
				    size_t count, uint32_t holder)
{
	run->live &= ~mask_of(at, count);
	if (!run->live && run->holders) {
		free(run->holders);
		run->holders = NULL;
	}
	if (!holder) {
		if (!run->live)
			hash_remove(&table->runs, run);
		return 0;
	}
	if (!run->live)
		run->sole_holder = holder;
	if (!run->holders && run->sole_holder != holder && split_run(run))
		return -ENOMEM;
	for (size_t i = at; run->holders && i < at + count; i++)
		run->holders[i] = holder;
	run->live |= mask_of(at, count);
	return 0;
}

int64_t frame_table_give_one(struct frame_table *table, uint64_t frame, uint32_t holder)
{
	size_t at = frame % FRAME_RUN;
	struct frame_run *run;
	int ret = find_run(table, frame, holder, &run);
	uint32_t last = 0;

	if (ret || !run)
		return ret;
	if (run->live >> at & 1)
		last = run->holders ? run->holders[at] : run->sole_holder;
	ret = set_holder(table, run, at, 1, holder);
	return ret ? ret : (int64_t)last;
}

static void tell_holders(const struct frame_run *run, uint64_t taken, frames_released *released,
			 void *context)
{
	if (taken && !run->holders)
		released(context, run->sole_holder, (uint64_t)__builtin_popcountll(taken));
	while (taken && run->holders) {
		uint32_t holder = run->holders[__builtin_ctzll(taken)];
		uint64_t count = 0;

		for (; taken && run->holders[__builtin_ctzll(taken)] == holder; taken &= taken - 1)
			count++;
		released(context, holder, count);
	}
}

int64_t frame_table_give(struct frame_table *table, uint64_t first, uint64_t count, uint32_t holder,
			 frames_released *released, void *context)
{
	int64_t total = 0;

	for (size_t part; count; first += part, count -= part) {
		size_t at = first % FRAME_RUN;
		struct frame_run *run;
		int ret = find_run(table, first, holder, &run);

		part = MIN_OF(count, FRAME_RUN - at);
		if (!ret && run) {
			uint64_t taken = run->live & mask_of(at, part);

			tell_holders(run, taken, released, context);
			total += __builtin_popcountll(taken);
			ret = set_holder(table, run, at, part, holder);
		}
		if (ret)
			return ret;
	}
	return total;
}
