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

/* A cell, or else the rest of an area. */
struct candidate {
	double rank, bytes;
	size_t order;
	struct cell *cell;
	struct area *area;
};

struct candidates {
	VEC(struct candidate);
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->order, b->order);
}

static double score_of(const struct cell *cell, enum ranked_on ranked_on)
{
	return ranked_on == ON_ALL ? cell->scores[0] + cell->scores[1] : cell->scores[ranked_on];
}

/* Scores are above 0, so the rest of an area, ranked from -2 to -1, comes after every cell. */
static int list_candidates(struct candidates *all, struct placer *placer, enum ranked_on ranked_on)
{
	int ret = vec_reserve(all, placer->areas.count + placer->cells.count);

	all->count = 0;
	for (size_t i = 0; !ret && i < placer->areas.count; i++) {
		struct area *area = &placer->areas.items[i];

		all->items[all->count++] =
			(struct candidate){ area->is_pinned ? INFINITY : area->touched_share - 2,
					    area->rest, i, NULL, area };
	}
	for (size_t i = 0; !ret && i < placer->cells.count; i++) {
		struct cell *cell = &placer->cells.items[i];
		struct area *area = &placer->areas.items[cell->area];
		double score = score_of(cell, ranked_on);

		if (area->is_pinned || !(score > 0))
			all->items[cell->area].bytes += cell->resident;
		else
			all->items[all->count++] =
				(struct candidate){ score / fmax(cell->resident, 1), cell->resident,
						    i, cell, area };
	}
	vec_sort(all, compare_candidates);
	return ret;
}

static void fill(struct placer *placer, const struct candidates *all, double *rooms,
		 enum ranked_on ranked_on)
{
	memcpy(rooms, placer->goal->bytes, placer->goal->services * sizeof(*rooms));
	vec_foreach(candidate, all) {
		struct area *area = candidate->area;
		double *room = &rooms[area->service];
		double share = fmin(fmax(*room, 0) / fmax(candidate->bytes, 1), 1);

		if (candidate->cell) {
			candidate->cell->in_dram = share >= 1;
			*room -= candidate->cell->in_dram * candidate->bytes;
		} else if (placer->goal->knows_cold) {
			area->rest_in_dram = area->is_pinned ? 1 : share;
			*room -= area->rest_in_dram * candidate->bytes;
		} else {
			/* Samples alone size only the hot set, so nothing is placed blindly. */
			area->rest_in_dram = area->is_pinned;
		}
	}
	vec_foreach(cell, &placer->cells) {
		const struct area *area = &placer->areas.items[cell->area];

		if (area->is_pinned || !(score_of(cell, ranked_on) > 0))
			cell->in_dram = area->rest_in_dram;
	}
}

/* Each half of the samples is scored on a placement that was made from the other. */
static int fill_and_score(struct placer *placer)
{
	double *rooms = calloc(placer->goal->services, sizeof(*rooms));
	struct candidates all = { 0 };
	int ret = rooms ? 0 : -ENOMEM;

	for (enum ranked_on ranked_on = ON_EVEN; !ret && ranked_on <= ON_ALL; ranked_on++) {
		ret = list_candidates(&all, placer, ranked_on);
		if (!ret)
			fill(placer, &all, rooms, ranked_on);
		vec_foreach(cell, &placer->cells) {
			struct area *area = &placer->areas.items[cell->area];

			if (ranked_on == ON_ALL)
				area->placed_weight +=
					cell->in_dram * (cell->weights[0] + cell->weights[1]);
			else
				area->served_weight += cell->in_dram * cell->weights[!ranked_on];
		}
	}
	vec_free(&all);
	free(rooms);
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
		outside += ranges[i].in_dram ? 0 : (double)(ranges[i].end - ranges[i].start);
	for (size_t i = 0; i < mapping->range_count; i++)
		if (!ranges[i].in_dram)
			ranges[i].share +=
				share * (double)(ranges[i].end - ranges[i].start) / outside;
}

static int cut_mapping(struct placer *placer, size_t index)
{
	struct placement *placement = placer->placement;
	struct placement_mapping *mapping = &placement->mappings.items[index];
	struct area *area = &placer->areas.items[index];
	uint64_t room = round_saturating(area->rest_in_dram * area->gaps) & -SMALL_PAGE_BYTES;
	uint64_t done = mapping->start;
	double in_dram = area->rest * area->rest_in_dram, all = placer->goal->pages->weight;
	int ret = 0;

	mapping->first_range = placement->ranges.count;
	for (size_t i = area->first_cell; i < area->end_cell; i++) {
		struct placement_range range =
			placer_cell_range(placer, index, &placer->cells.items[i]);

		in_dram += range.in_dram ? area->density * (double)(range.end - range.start) : 0;
	}
	mapping->dram_bytes = MIN_OF(round_saturating(in_dram), mapping->resident_bytes);
	if (mapping->dram_bytes == mapping->resident_bytes)
		area->served_weight = area->placed_weight;
	for (size_t i = area->first_cell; !ret && i < area->end_cell; i++) {
		const struct cell *cell = &placer->cells.items[i];
		struct placement_range range = placer_cell_range(placer, index, cell);

		/* A cell's samples count once, for the first mapping that has it. */
		if (cell->area == index && cell->pages > 0)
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
	placement->dram_bytes += mapping->dram_bytes;
	return ret;
}

int placer_fill_dram(struct placer *placer)
{
	struct placement *placement = placer->placement;
	int ret = fill_and_score(placer);

	for (size_t i = 0; !ret && i < placement->mappings.count; i++)
		ret = cut_mapping(placer, i);
	vec_foreach(area, &placer->areas)
		placement->share +=
			area->placed_weight * area_repeat_share(area) / placer->goal->pages->weight;
	/* Hot data should be local to the CPUs that use it, wherever it is now. */
	vec_foreach(cell, &placer->cells)
		if (cell->socket != PLAN_UNKNOWN_SOCKET)
			placement->dram_by_socket[cell->socket] += cell->in_dram * cell->resident;
	return ret;
}

/* The last is nearest to how the pages were last sampled, unless the workload was winding down. */
static const struct residency *choose_snapshot(const struct residency_history *history)
{
	const struct residency *last = residency_history_last(history);
	const struct residency *peak = residency_history_peak(history);

	return last && residency_bytes(last, RESIDENCY_ANY_TYPE) >=
				       residency_bytes(peak, RESIDENCY_ANY_TYPE) / 4 * 3
		       ? last
		       : peak;
}

int placement_make(struct placement *placement, const struct collector *collector,
		   const struct placement_goal *goal)
{
	struct placer placer = { collector, goal, choose_snapshot(&collector->model->residency),
				 placement };
	int ret;

	placement->time = placer.snapshot ? placer.snapshot->time : 0;
	placement->granule = goal->granule;
	while (!goal->granule_is_given && placer.snapshot &&
	       residency_bytes(placer.snapshot, RESIDENCY_ANY_TYPE) / placement->granule >
		       CELLS_MAX)
		placement->granule *= 2;
	ret = placer_list_areas(&placer);
	ret = ret ? ret : placer_count_cells(&placer);
	ret = ret ? ret : placer_fill_dram(&placer);
	ret = ret ? ret : placer_list_rows(&placer);
	ret = ret ? ret : placer_list_moves(&placer);
	vec_free(&placer.areas);
	vec_free(&placer.cells);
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
