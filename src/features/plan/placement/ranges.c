/* Fills each service's DRAM with its best cells, and cuts the mappings into ranges by that. */
#include <math.h>

#include "features/plan/placement/placer.h"

/* In all that is resident, unless --granule says otherwise. */
#define CELLS_MAX (UINT64_C(1) << 18)

/* A ranking is made from the even blocks of samples, from the odd ones, or from both. */
enum ranked_on {
	ON_EVEN,
	ON_ODD,
	ON_ALL,
};

/* A service's cells of one rank, or else the rest of an area. */
struct candidate {
	uint32_t service;
	float rank; /* with the service, the key of a candidate of cells */
	double bytes, granted;
	struct area *area; /* NULL for cells */
};

struct candidates {
	VEC(struct candidate) all; /* those of the areas come first */
	struct hash numbers;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = *(void *const *)left, *b = *(void *const *)right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a, b);
}

/* Score a byte, to 8 significant bits, so that there are few ranks to sort. */
static float rank_of(const struct cell *cell, enum ranked_on ranked_on)
{
	double score =
		ranked_on == ON_ALL ? cell->scores[0] + cell->scores[1] : cell->scores[ranked_on];
	float rank = (float)(score / MAX_OF(cell->resident, 1));
	uint32_t bits;

	memcpy(&bits, &rank, sizeof(bits));
	bits &= 0xffff0000;
	memcpy(&rank, &bits, sizeof(rank));
	return rank;
}

/* Ranks are above 0, so the rest of an area, ranked from -2 to -1, comes after every cell. */
static int list_candidates(struct candidates *list, struct placer *placer, enum ranked_on ranked_on)
{
	vec_foreach(area, &placer->areas) {
		float rank = area->is_pinned ? INFINITY : (float)(area->touched_share - 2);

		if (vec_append(&list->all, (struct candidate){ (uint32_t)area->service, rank,
							       area->rest, 0, area }))
			return -ENOMEM;
	}
	vec_foreach(cell, &placer->cells) {
		const struct candidate like = { (uint32_t)cell->area->service,
						rank_of(cell, ranked_on) };
		uint64_t key = load_u64(&like);
		struct candidate *candidate =
			cell->area->is_pinned || !(like.rank > 0)
				? &list->all.items[cell->area - placer->areas.items]
				: vec_find_or_add(&list->all, &list->numbers, &key, like);

		if (!candidate)
			return -ENOMEM;
		candidate->bytes += cell->resident;
		cell->candidate = (uint32_t)(candidate - list->all.items);
	}
	return 0;
}

static int grant_by_rank(struct candidates *list, struct placer *placer)
{
	VEC(struct candidate *) ranked = { 0 };

	if (vec_reserve(&ranked, list->all.count))
		return -ENOMEM;
	vec_foreach(candidate, &list->all)
		ranked.items[ranked.count++] = candidate;
	vec_sort(&ranked, compare_candidates);
	vec_foreach(budget, &placer->budgets)
		budget->left = budget->bytes;
	vec_foreach(each, &ranked) {
		struct candidate *candidate = *each;
		struct area *area = candidate->area;
		double *room = &placer->budgets.items[candidate->service].left;

		candidate->granted = fmax(*room, 0);
		/* Samples alone size only the hot set, so nothing is placed blindly. */
		if (area && (area->is_pinned || !placer->knows_cold))
			area->rest_in_dram = area->is_pinned;
		else if (area)
			area->rest_in_dram =
				fmin(candidate->granted / fmax(candidate->bytes, 1), 1);
		*room -= !area || placer->knows_cold ? candidate->bytes : 0;
	}
	vec_free(&ranked);
	return 0;
}

/* Cells of one rank get DRAM in the order of their addresses. */
static int fill(struct placer *placer, enum ranked_on ranked_on)
{
	struct candidates list = { 0 };
	int ret = list_candidates(&list, placer, ranked_on);

	ret = ret ? ret : grant_by_rank(&list, placer);
	for (size_t i = 0; !ret && i < placer->cells.count; i++) {
		struct cell *cell = &placer->cells.items[i];
		struct candidate *candidate = &list.all.items[cell->candidate];

		cell->in_dram = candidate->area ? (float)cell->area->rest_in_dram
						: candidate->granted >= MAX_OF(cell->resident, 1);
		candidate->granted -= cell->in_dram * cell->resident;
		/* Each half of the samples is scored on a placement made from the other. */
		if (ranked_on == ON_ALL)
			cell->area->placed_weight +=
				cell->in_dram * (cell->weights[0] + cell->weights[1]);
		else
			cell->area->served_weight += cell->in_dram * cell->weights[!ranked_on];
	}
	vec_free(&list.all);
	hash_free(&list.numbers);
	return ret;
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

	for (enum ranked_on ranked_on = ON_EVEN; !ret && ranked_on <= ON_ALL; ranked_on++)
		ret = fill(placer, ranked_on);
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
