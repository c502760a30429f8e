#include "analysis/frame_table.h"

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
	if (run->holders)
		return 0;
	run->holders = table->spares.count ? table->spares.items[--table->spares.count]
					   : calloc(FRAME_RUN, sizeof(*run->holders));
	if (!run->holders)
		return -ENOMEM;
	for (size_t i = 0; run->sole_holder && i < FRAME_RUN; i++)
		run->holders[i] = run->sole_holder;
	return 0;
}

/* How many of the frames lie in the run of the first. */
static uint32_t part_in_run(uint64_t first, uint64_t count)
{
	return (uint32_t)MIN_OF(count, FRAME_RUN - first % FRAME_RUN);
}

int frame_table_claim(struct frame_table *table, uint64_t first, uint64_t count, uint32_t holder)
{
	for (uint32_t part; count; first += part, count -= part) {
		uint64_t number = first / FRAME_RUN;
		struct frame_run *run;

		part = part_in_run(first, count);
		if (table->runs.count == FRAME_RUNS_MAX)
			return -E2BIG;
		run = hash_insert(&table->runs, &number);
		if (!run || (part < FRAME_RUN && split_run(table, run)))
			return -ENOMEM;
		run->live += part;
		if (!run->holders)
			run->sole_holder = holder;
		for (size_t i = 0; run->holders && i < part; i++)
			run->holders[first % FRAME_RUN + i] = holder;
	}
	return 0;
}

static uint32_t release_each(uint32_t *holders, uint32_t count, frames_released *released,
			     void *context)
{
	uint32_t live = 0;

	for (uint32_t at = 0; at < count;) {
		uint32_t holder = holders[at], from = at;

		while (at < count && holders[at] == holder)
			holders[at++] = 0;
		if (!holder)
			continue;
		released(context, holder, at - from);
		live += at - from;
	}
	return live;
}

static void drop_run(struct frame_table *table, struct frame_run *run)
{
	if (run->holders && vec_append(&table->spares, run->holders))
		free(run->holders);
	hash_remove(&table->runs, run);
}

int64_t frame_table_release(struct frame_table *table, uint64_t first, uint64_t count,
			    frames_released *released, void *context)
{
	int64_t total = 0;

	for (uint32_t part; count; first += part, count -= part) {
		uint64_t number = first / FRAME_RUN;
		struct frame_run *run = hash_find(&table->runs, &number);
		uint32_t live = part = part_in_run(first, count);

		if (!run)
			continue;
		if (part < FRAME_RUN && split_run(table, run))
			return -ENOMEM;
		if (run->holders)
			live = release_each(run->holders + first % FRAME_RUN, part, released,
					    context);
		else
			released(context, run->sole_holder, FRAME_RUN);
		total += live;
		run->live -= live;
		if (!run->live)
			drop_run(table, run);
	}
	return total;
}
