#include "features/move/move_set.h"

int move_set_add_run(struct move_set *set, struct move_run run)
{
	struct move_run *last = set->runs.count ? vec_last(&set->runs) : NULL;

	if (!last || last->end != run.start || last->mapping != run.mapping ||
	    last->from != run.from || last->to != run.to)
		return vec_append(&set->runs, run);
	last->end = run.end;
	last->share += run.share;
	last->page_bytes = MAX_OF(last->page_bytes, run.page_bytes);
	return 0;
}

uint64_t move_set_bytes(const struct move_set *set)
{
	uint64_t bytes = 0;

	vec_foreach(run, &set->runs)
		bytes = add_saturating(bytes, move_run_bytes(run));
	return bytes;
}

void move_set_reverse(struct move_set *set)
{
	for (size_t low = 0, high = set->runs.count; low + 1 < high; low++, high--) {
		struct move_run kept = set->runs.items[low];

		set->runs.items[low] = set->runs.items[high - 1];
		set->runs.items[high - 1] = kept;
	}
	vec_foreach(run, &set->runs) {
		int from = run->from;

		run->from = run->to;
		run->to = from;
		run->is_promotion = !run->is_promotion;
	}
}

void move_set_free(struct move_set *set)
{
	vec_free(&set->processes);
	vec_free(&set->mappings);
	vec_free(&set->runs);
	names_free(&set->names);
}
