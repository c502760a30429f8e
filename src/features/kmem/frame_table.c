#include "features/kmem/frame_table.h"

#include "base/hash_inline.h"

struct frame_run {
	uint64_t number;
	uint32_t *holders; /* for each frame; NULL while one holder has them all */
	uint32_t sole_holder;
	uint32_t live;
};

void frame_table_init(struct frame_table *table)
{
	*table = (struct frame_table){ .runs = HASH_INIT(struct frame_run, sizeof(uint64_t)) };
}

void frame_table_free(struct frame_table *table)
{
	hash_foreach(struct frame_run, run, &table->runs)
		free(run->holders);
	hash_free(&table->runs);
	vec_foreach(spare, &table->spares)
		free(*spare);
	vec_free(&table->spares);
}

static int split_run(struct frame_table *table, struct frame_run *run)
{
	run->holders = table->spares.count ? table->spares.items[--table->spares.count]
					   : calloc(FRAME_RUN, sizeof(*run->holders));
	if (!run->holders)
		return -ENOMEM;
	for (size_t i = 0; run->sole_holder && i < FRAME_RUN; i++)
		run->holders[i] = run->sole_holder;
	return 0;
}

static void drop_run(struct frame_table *table, struct frame_run *run)
{
	if (run->holders && vec_append(&table->spares, run->holders))
		free(run->holders);
	hash_remove_inline(&table->runs, HASH_OF_WORDS(struct frame_run), run);
}

/* Sets *@run, ready for a change to @count of its frames; to NULL if there is nothing to change. */
static ALWAYS_INLINE int open_run(struct frame_table *table, uint64_t first, uint32_t count,
				  uint32_t holder, struct frame_run **run)
{
	uint64_t number = first / FRAME_RUN;

	*run = hash_find_inline(&table->runs, HASH_OF_WORDS(struct frame_run), &number);
	if (!*run && !holder)
		return 0;
	if (!*run && table->runs.count == FRAME_RUNS_MAX)
		return -E2BIG;
	if (!*run &&
	    !(*run = hash_insert_inline(&table->runs, HASH_OF_WORDS(struct frame_run), &number)))
		return -ENOMEM;
	return count < FRAME_RUN && !(*run)->holders ? split_run(table, *run) : 0;
}

int64_t frame_table_give_one(struct frame_table *table, uint64_t frame, uint32_t holder)
{
	struct frame_run *run;
	int ret = open_run(table, frame, 1, holder, &run);
	uint32_t last;

	if (ret || !run)
		return ret;
	last = run->holders[frame % FRAME_RUN];
	run->holders[frame % FRAME_RUN] = holder;
	run->live = run->live + !!holder - !!last;
	if (!run->live)
		drop_run(table, run);
	return last;
}

static uint32_t give_each(uint32_t *holders, uint32_t count, uint32_t holder,
			  frames_released *released, void *context)
{
	uint32_t live = 0;

	for (uint32_t at = 0; at < count;) {
		uint32_t last = holders[at], from = at;

		while (at < count && holders[at] == last)
			holders[at++] = holder;
		if (!last)
			continue;
		released(context, last, at - from);
		live += at - from;
	}
	return live;
}

int64_t frame_table_give(struct frame_table *table, uint64_t first, uint64_t count, uint32_t holder,
			 frames_released *released, void *context)
{
	int64_t total = 0;

	for (uint32_t part, live; count; first += part, count -= part) {
		struct frame_run *run;
		int ret;

		part = (uint32_t)MIN_OF(count, FRAME_RUN - first % FRAME_RUN);
		ret = open_run(table, first, part, holder, &run);
		if (ret)
			return ret;
		if (!run)
			continue;
		live = run->holders ? give_each(run->holders + first % FRAME_RUN, part, holder,
						released, context)
				    : run->live;
		if (!run->holders && live)
			released(context, run->sole_holder, live);
		run->sole_holder = holder;
		run->live = run->live - live + (holder ? part : 0);
		total += live;
		if (!run->live)
			drop_run(table, run);
	}
	return total;
}
