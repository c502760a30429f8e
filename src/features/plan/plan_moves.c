/* Turns rows into a ranked list of moves. */
#include "features/plan/plan_steps.h"

/* A move that gains less, or frees less by both measures, is not worth anybody's time. */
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
		.bytes = row->hot_bytes,
		.gain = row->hot_share,
		.whole_gain = row->share,
		.stake = row->hot_bytes && row->hot_share >= GAIN_MIN ? row->hot_share : 0,
	};
}

static struct plan_move demotion(const struct plan_row *row, double dram_bytes)
{
	struct plan_move move = {
		.row = *row,
		.action = MOVE_DEMOTE,
		.mechanism = mechanism_for(row, row->hot_share <= WHOLE_EXTRA_LOSS),
		.bytes = row->bytes - row->hot_bytes,
		.gain = MIN_OF(row->hot_share - row->share, 0),
		.whole_gain = 0 - row->share,
	};
	double freed = (double)move.bytes / dram_bytes;

	if (freed < FREED_PART_MIN && move.bytes < FREED_BYTES_MIN)
		return move;
	/*
	 * A mapping that only just missed the hot set is not called cold. The kernel's own memory
	 * cannot leave DRAM.
	 */
	if (-move.gain < freed / 2 && !row->is_code && !row->is_kernel)
		move.stake = freed;
	return move;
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

/* The first slow node, and the DRAM that is nearest to it. */
static void find_nodes(struct plan_detail *detail, const struct recording *recording)
{
	detail->dram_node = detail->slow_node = -1;
	vec_foreach(segment, &recording_map(recording, UINT64_MAX)->segments) {
		enum memory_role role = plan_role_of(&segment->class);

		if (role == ROLE_DRAM && detail->dram_node < 0)
			detail->dram_node = segment->node;
		if (role == ROLE_SLOW && detail->slow_node < 0 && segment->node >= 0) {
			detail->slow_node = segment->node;
			if (segment->home >= 0 && segment->home != segment->node)
				detail->dram_node = segment->home;
		}
	}
	detail->numa_balancing = recording->is_ours ? recording->machine.numa_balancing : -1;
	detail->demotion_enabled = recording->is_ours ? recording->machine.demotion_enabled : -1;
}

int plan_list_moves(struct plan_detail *detail, const struct plan_placement *placement,
		    const struct recording *recording, size_t moves_max)
{
	double dram_bytes = 1;

	vec_foreach(row, &placement->rows) {
		detail->share_by_role[row->role] += row->share;
		if (row->role != ROLE_DRAM)
			continue;
		dram_bytes += (double)row->bytes;
		detail->stores.share_in_dram += row->store_share;
	}
	vec_foreach(row, &placement->rows) {
		struct plan_move move =
			row->role == ROLE_DRAM ? demotion(row, dram_bytes) : promotion(row);

		if (row->role == ROLE_UNKNOWN || role_stays(row->role))
			continue;
		/* Samples alone do not show that memory is cold. */
		if (move.action == MOVE_DEMOTE && !detail->sizing.has_curve)
			continue;
		if (move.stake > 0 && vec_append(&detail->moves, move))
			return -ENOMEM;
	}
	vec_sort(&detail->moves, compare_moves);
	detail->moves_left_out = detail->moves.count - MIN_OF(detail->moves.count, moves_max);
	detail->moves.count -= detail->moves_left_out;
	find_nodes(detail, recording);
	return 0;
}
