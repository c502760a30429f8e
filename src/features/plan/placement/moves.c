/* Turns a placement's rows into a ranked list of moves, each with its addresses. */
#include "features/plan/placement/placer.h"

/* A move that gains less, or frees less by both measures, is not worth listing. */
#define GAIN_MIN 0.001
#define FREED_PART_MIN 0.01
#define FREED_BYTES_MIN (64 * MIB)
/* Moving a whole mapping is simpler, and is advised unless it costs this much more. */
#define WHOLE_BYTES_FACTOR 2
#define WHOLE_EXTRA_LOSS 0.005

/* The kernel's tiering leaves hugetlb pages alone, and only it can move unmapped page cache. */
static enum move_mechanism mechanism_for(const struct plan_row *row, bool whole_will_do)
{
	if (row->role == ROLE_STORAGE)
		return BY_APPLICATION;
	return row->is_hugetlb || (whole_will_do && row->is_sized) ? BY_NUMACTL : BY_TIERING;
}

static struct plan_move promotion(const struct plan_row *row)
{
	return (struct plan_move){
		.row = *row,
		.action = row->role == ROLE_STORAGE ? MOVE_CACHE : MOVE_PROMOTE,
		.mechanism = mechanism_for(row, row->bytes / WHOLE_BYTES_FACTOR <= row->hot_bytes),
		.bytes = round_saturating(row->hot_bytes),
		.gain = row->hot_share,
		.whole_gain = row->share,
		.stake = row->hot_bytes >= 1 && row->hot_share >= GAIN_MIN ? row->hot_share : 0,
	};
}

static struct plan_move demotion(const struct plan_row *row, double dram_bytes)
{
	double bytes = row->bytes - row->hot_bytes;
	bool is_worth_it = bytes >= FREED_PART_MIN * dram_bytes || bytes >= FREED_BYTES_MIN;

	return (struct plan_move){
		.row = *row,
		.action = MOVE_DEMOTE,
		.mechanism = mechanism_for(row, row->hot_share <= WHOLE_EXTRA_LOSS),
		.bytes = round_saturating(bytes),
		.gain = MIN_OF(row->hot_share - row->share, 0),
		.whole_gain = 0 - row->share,
		.stake = is_worth_it && !row->is_pinned ? bytes / dram_bytes : 0,
	};
}

static int compare_moves(const void *left, const void *right)
{
	const struct plan_move *a = left, *b = right;

	if (a->stake != b->stake)
		return COMPARE(b->stake, a->stake);
	if (a->row.pid != b->row.pid)
		return COMPARE(a->row.pid, b->row.pid);
	return a->row.start != b->row.start ? COMPARE(a->row.start, b->row.start)
					    : strcmp(a->row.mapping, b->row.mapping);
}

static int add_ranges(struct placement *placement, struct plan_move *move,
		      const struct placement_mapping *mapping)
{
	for (size_t i = 0; i < mapping->range_count; i++) {
		struct placement_range range = placement->ranges.items[mapping->first_range + i];

		if (range.in_dram == (move->action == MOVE_DEMOTE))
			continue;
		if (move->range_count && vec_last(&placement->move_ranges)->end == range.start)
			vec_last(&placement->move_ranges)->end = range.end;
		else if (vec_append(&placement->move_ranges, range))
			return -ENOMEM;
		move->range_count = placement->move_ranges.count - move->first_range;
	}
	return 0;
}

int placer_list_moves(struct placer *placer)
{
	struct placement *placement = placer->placement;
	double dram_bytes = 1;
	int ret = 0;

	vec_foreach(row, &placement->rows)
		dram_bytes += row->role == ROLE_DRAM ? row->bytes : 0;
	vec_foreach(row, &placement->rows) {
		struct plan_move move = { 0 };

		if (row->role == ROLE_SLOW || row->role == ROLE_STORAGE)
			move = promotion(row);
		else if (row->role == ROLE_DRAM && placer->knows_cold && placer->has_slow_tier)
			move = demotion(row, dram_bytes);
		ret |= move.stake > 0 ? vec_append(&placement->moves, move) : 0;
	}
	vec_sort(&placement->moves, compare_moves);
	placement->moves_left_out = excess_over(placement->moves.count, placer->moves_max);
	placement->moves.count -= placement->moves_left_out;
	vec_foreach(move, &placement->moves) {
		move->first_range = placement->move_ranges.count;
		vec_foreach(area, &placer->areas)
			if (area->row_mapping == move->row.mapping &&
			    area->row_start == move->row.start &&
			    area->mapping->pid == move->row.pid)
				ret |= add_ranges(placement, move, area->mapping);
	}
	return ret;
}
