/* Fills each service's DRAM with its best cells, and cuts the mappings into ranges by that. */
#include <math.h>

#include "features/plan/placement/placer.h"

#define CELLS_MAX (UINT64_C(1) << 18) /* in all that is resident, unless --granule is given */

/* A ranking is made from the even blocks of samples, from the odd ones, or from both. */
enum ranked_on {
	ON_EVEN,
	ON_ODD,
	ON_ALL,
};

/* A service's cells of one rank, or else the rest of an area. */
struct candidate {
	float rank;
	size_t service;
	double bytes;
	struct area *area; /* NULL for cells */
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->area, b->area);
}

/* The top bits of its score a byte, which keep the order and leave few ranks to sort; or 0. */
static float rank_of(const struct cell *cell, enum ranked_on half)
{
	float score = half == ON_ALL ? cell->scores[0] + cell->scores[1] : cell->scores[half];
	float density = cell->area->is_pinned ? 0 : score / (float)MAX_OF(cell->resident, 1);

	return (float)(load_u32(&density) >> 16);
}

/* The rest of an area is ranked from -2 to -1, after every cell. It takes the cells of no rank. */
static int list_candidates(struct placer *placer, enum ranked_on half)
{
	struct hash numbers = { 0 };
	int ret = vec_reserve(&placer->candidates, placer->areas.count);

	placer->candidates.count = ret ? 0 : placer->areas.count;
	for (size_t i = 0; i < placer->candidates.count; i++) {
		struct area *area = &placer->areas.items[i];
		float rank = area->is_pinned ? INFINITY : (float)(area->touched_share - 2);

		placer->candidates.items[i] =
			(struct candidate){ rank, area->service, area->rest, area };
	}
	for (size_t i = 0; !ret && i < placer->cells.count; i++) {
		const struct cell *cell = &placer->cells.items[i];
		const struct candidate like = { rank_of(cell, half), cell->area->service };
		const uint64_t key = like.service << 16 | (uint16_t)like.rank;
		struct candidate *found =
			like.rank > 0 ? vec_find_or_add(&placer->candidates, &numbers, &key, like)
				      : &placer->candidates.items[cell->area - placer->areas.items];

		if (found)
			found->bytes += cell->resident;
		ret = found ? 0 : -ENOMEM;
	}
	hash_free(&numbers);
	vec_sort(&placer->candidates, compare_candidates);
	return ret;
}

/* Finds the last rank of cells that each budget reaches, and what it leaves the areas. */
static int spend_budgets(struct placer *placer, enum ranked_on half)
{
	int ret = list_candidates(placer, half);

	vec_foreach(budget, &placer->budgets)
		*budget = (struct budget){ budget->bytes, budget->bytes, .last_rank = INFINITY };
	vec_foreach(candidate, &placer->candidates) {
		struct budget *budget = &placer->budgets.items[candidate->service];
		struct area *area = candidate->area;
		double share = fmin(fmax(budget->left, 0) / fmax(candidate->bytes, 1), 1);

		/* Samples alone size only the hot set, so nothing is placed blindly. */
		if (area)
			area->rest_in_dram = area->is_pinned ? 1 : placer->knows_cold ? share : 0;
		if (!area && budget->left > 0) {
			budget->last_rank = candidate->rank;
			budget->for_last_rank = budget->left;
		}
		budget->left -= !area || placer->knows_cold ? candidate->bytes : 0;
	}
	return ret;
}

/* Each half of the samples is scored on a placement that was made from the other. */
static void fill_and_score(struct placer *placer, enum ranked_on half)
{
	vec_foreach(cell, &placer->cells) {
		struct area *area = cell->area;
		struct budget *budget = &placer->budgets.items[area->service];
		float rank = rank_of(cell, half);

		cell->in_dram =
			rank > 0 ? (float)(rank > budget->last_rank) : (float)area->rest_in_dram;
		if (rank == budget->last_rank && budget->for_last_rank >= cell->resident) {
			cell->in_dram = 1;
			budget->for_last_rank -= cell->resident;
		}
		if (half == ON_ALL)
			area->placed_weight +=
				cell->in_dram * (cell->weights[0] + cell->weights[1]);
		else
			area->served_weight += cell->in_dram * cell->weights[!half];
	}
}

static int add_range(struct placement *placement, struct placement_mapping *mapping,
		     struct placement_range range)
{
	struct placement_range *last = mapping->range_count ? vec_last(&placement->ranges) : NULL;

	range.in_dram |= mapping->is_pinned;
	if (range.start >= range.end)
		return 0;
	if (last && last->in_dram == range.in_dram) {
		last->end = range.end;
		last->share += range.share;
		return 0;
	}
	mapping->range_count++;
	return vec_append(&placement->ranges, range);
}

/* What has no cell goes to DRAM for as long as *@room, a number of addresses, lasts. */
static int add_gap(struct placement *placement, struct placement_mapping *mapping, uint64_t start,
		   uint64_t end, uint64_t *room)
{
	uint64_t limit = start + MIN_OF(*room, end - MIN_OF(start, end));

	*room -= limit - start;
	if (add_range(placement, mapping, (struct placement_range){ start, limit, true }))
		return -ENOMEM;
	return add_range(placement, mapping, (struct placement_range){ limit, end, false });
}

/* The samples that DRAM got by luck will fall on the rest of the mapping, evenly. */
static void spread_luck(struct placement *placement, const struct placement_mapping *mapping,
			double share)
{
	struct placement_range *ranges = &placement->ranges.items[mapping->first_range];
	double outside = 0;

	for (size_t i = 0; i < mapping->range_count; i++)
		outside += ranges[i].in_dram ? 0 : range_bytes(ranges[i]);
	for (size_t i = 0; i < mapping->range_count; i++)
		if (!ranges[i].in_dram)
			ranges[i].share += share * range_bytes(ranges[i]) / outside;
}

static int cut_mapping(struct placer *placer, struct area *area)
{
	struct placement *placement = placer->placement;
	struct placement_mapping *mapping = area->mapping;
	uint64_t room = round_saturating(area->rest_in_dram * area->gaps) & -SMALL_PAGE_BYTES;
	uint64_t done = mapping->start;
	double in_dram = area->rest * area->rest_in_dram, all = placer->pages->weight;
	int ret = 0;

	mapping->first_range = placement->ranges.count;
	for (const struct cell *cell = area->first_cell; cell != area->end_cell; cell++)
		if (cell->in_dram >= 1)
			in_dram +=
				area->density * range_bytes(placer_cell_range(placer, area, cell));
	mapping->dram_bytes = MIN_OF(round_saturating(in_dram), mapping->resident_bytes);
	if (mapping->dram_bytes == mapping->resident_bytes)
		area->served_weight = area->placed_weight;
	for (const struct cell *cell = area->first_cell; !ret && cell != area->end_cell; cell++) {
		struct placement_range range = placer_cell_range(placer, area, cell);

		/* A cell's samples count once, for the first mapping that has it. */
		if (cell->area == area && cell->pages > 0)
			range.share = (cell->weights[0] + cell->weights[1]) / all *
				      (range.in_dram ? area_repeat_share(area) : 1);
		ret = add_gap(placement, mapping, done, range.start, &room);
		ret = ret ? ret : add_range(placement, mapping, range);
		done = range.end;
	}
	ret = ret ? ret : add_gap(placement, mapping, done, mapping->end, &room);
	if (!ret && area->placed_weight > 0)
		spread_luck(placement, mapping,
			    area->placed_weight * (1 - area_repeat_share(area)) / all);
	return ret;
}

static int fill_dram(struct placer *placer)
{
	struct placement *placement = placer->placement;
	int ret = 0;

	for (enum ranked_on half = ON_EVEN; !ret && half <= ON_ALL; half++) {
		ret = spend_budgets(placer, half);
		fill_and_score(placer, half);
	}
	for (size_t i = 0; !ret && i < placement->mappings.count; i++)
		ret = cut_mapping(placer, &placer->areas.items[i]);
	vec_foreach(area, &placer->areas)
		placement->share +=
			area->placed_weight * area_repeat_share(area) / placer->pages->weight;
	/* Hot data should be local to the CPUs that use it, wherever it is now. */
	vec_foreach(cell, &placer->cells)
		if (cell->socket != PLAN_UNKNOWN_SOCKET)
			placement->dram_by_socket[cell->socket] += cell->in_dram * cell->resident;
	return ret;
}

int placement_make(struct placer *placer)
{
	const struct residency *snapshot =
		residency_history_typical(&placer->collector->model->residency);
	uint64_t bytes = residency_bytes(snapshot, RESIDENCY_ANY_TYPE);
	int ret;

	placer->snapshot = snapshot;
	placer->placement->time = snapshot->time;
	while (!placer->granule_is_given && bytes / placer->placement->granule > CELLS_MAX)
		placer->placement->granule *= 2;
	ret = placer_list_areas(placer);
	ret = ret ? ret : placer_count_cells(placer);
	ret = ret ? ret : fill_dram(placer);
	ret = ret ? ret : placer_list_rows(placer);
	ret = ret ? ret : placer_list_moves(placer);
	vec_free(&placer->budgets);
	vec_free(&placer->areas);
	vec_free(&placer->cells);
	vec_free(&placer->candidates);
	hash_free(&placer->rows);
	return ret;
}

void placement_free(struct placement *placement)
{
	vec_free(&placement->mappings);
	vec_free(&placement->ranges);
	vec_free(&placement->rows);
	vec_free(&placement->moves);
	vec_free(&placement->move_ranges);
	names_free(&placement->names);
}
