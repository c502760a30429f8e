/* Turns rows into a ranked list of moves, each with its addresses. */
#include "features/plan/plan_steps.h"

#include "model/small_mappings.h"

/* A move that gains less, or frees less by both measures, is not worth anybody's time. */
#define GAIN_MIN 0.001
#define FREED_PART_MIN 0.01
#define FREED_BYTES_MIN (64 * MIB)
/* Moving a whole mapping is simpler, and is advised unless it costs this much more. */
#define WHOLE_BYTES_FACTOR 2
#define WHOLE_EXTRA_LOSS 0.005

struct plan_rows {
	struct plan_row *items;
	size_t count;
	size_t capacity;
};

/* A process's small anonymous mappings on one type of memory. */
struct small_group {
	uint64_t pid, type, role;
	size_t mappings;
	size_t row; /* that stands for all of them, plus 1 */
};

static bool is_small(const struct placement_mapping *mapping)
{
	return mapping && mapping_is_small(mapping->name, mapping->end - mapping->start);
}

static bool is_small_row(const struct placement *placement, const struct plan_row *row)
{
	return row->start && !row->is_code &&
	       is_small(placement_find(placement, (int)row->pid, row->start));
}

static struct small_group *group_of(struct hash *groups, const struct plan_row *row)
{
	return hash_insert(groups, &(struct small_group){ (uint64_t)row->pid, (uintptr_t)row->type,
							  row->role });
}

static void add_to_row(struct plan_row *sum, const struct plan_row *row)
{
	sum->mapping = RESIDENCY_OTHER_MAPPINGS;
	sum->start = 0;
	sum->bytes += row->bytes;
	sum->hot_bytes += row->hot_bytes;
	sum->share += row->share;
	sum->hot_share += row->hot_share;
	sum->store_share += row->store_share;
}

/* A runtime's heap may be hundreds of mappings, each too small to matter and all to one purpose. */
static int join_small_rows(struct plan_rows *rows, const struct plan_placement *all,
			   const struct placement *placement)
{
	struct hash groups = HASH_INIT(struct small_group, offsetof(struct small_group, mappings));
	int ret = 0;

	vec_foreach(row, &all->rows) {
		struct small_group *group;

		if (!is_small_row(placement, row))
			continue;
		group = group_of(&groups, row);
		if (group)
			group->mappings++;
		ret = group ? ret : -ENOMEM;
	}
	for (size_t i = 0; !ret && i < all->rows.count; i++) {
		const struct plan_row *row = &all->rows.items[i];
		struct small_group *group =
			is_small_row(placement, row) ? group_of(&groups, row) : NULL;

		if (group && group->row && rows->items) {
			add_to_row(&rows->items[group->row - 1], row);
			continue;
		}
		ret = vec_append(rows, *row);
		if (group && group->mappings >= MANY_SMALL_MAPPINGS)
			group->row = rows->count;
	}
	hash_free(&groups);
	return ret;
}

/* The kernel's tiering leaves hugetlb pages alone, and only it can move unmapped page cache. */
static enum move_mechanism mechanism_for(const struct plan_row *row, bool whole_will_do)
{
	if (row->role == ROLE_STORAGE)
		return BY_APPLICATION;
	return row->is_hugetlb || (whole_will_do && row->is_sized) ? BY_NUMACTL : BY_TIERING;
}

/* A program's file belongs in DRAM whole, with the globals that are loaded from it. */
static struct plan_move promotion(const struct plan_row *given, bool is_sized_plan)
{
	struct plan_row copy = *given, *row = &copy;

	if (is_sized_plan && row->is_code) {
		row->hot_bytes = row->bytes;
		row->hot_share = row->share;
	}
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

static bool is_of_row(const struct placement_mapping *mapping, const struct plan_row *row)
{
	size_t length = strlen(row->mapping);

	if (mapping->pid != row->pid)
		return false;
	if (string_equal(row->mapping, RESIDENCY_OTHER_MAPPINGS))
		return is_small(mapping) && !mapping->is_code;
	if (row->start && *row->mapping != '/')
		return mapping->start == row->start;
	/* A row's name lacks " (deleted)". Shared memory is told apart by its first address. */
	return strncmp(mapping->name, row->mapping, length) == 0 &&
	       (!mapping->name[length] || string_equal(mapping->name + length, " (deleted)")) &&
	       (!row->start || (row->start >= mapping->start && row->start < mapping->end));
}

static int add_ranges(struct plan_detail *detail, struct plan_move *move)
{
	const struct placement *placement = &detail->placement;
	bool in_dram = move->action != MOVE_DEMOTE;

	move->first_range = detail->move_ranges.count;
	vec_foreach(mapping, &placement->mappings) {
		if (!is_of_row(mapping, &move->row))
			continue;
		for (size_t i = 0; i < mapping->range_count; i++) {
			struct placement_range range =
				placement->ranges.items[mapping->first_range + i];

			if (range.in_dram != in_dram)
				continue;
			if (move->range_count && vec_last(&detail->move_ranges)->end == range.start)
				vec_last(&detail->move_ranges)->end = range.end;
			else if (vec_append(&detail->move_ranges, range))
				return -ENOMEM;
			move->range_count = detail->move_ranges.count - move->first_range;
		}
	}
	return 0;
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

static int choose_moves(struct plan_detail *detail, const struct plan_rows *rows)
{
	double dram_bytes = 1;

	vec_foreach(row, rows) {
		detail->share_by_role[row->role] += row->share;
		if (row->role != ROLE_DRAM)
			continue;
		dram_bytes += (double)row->bytes;
		detail->stores.share_in_dram += row->store_share;
	}
	vec_foreach(row, rows) {
		struct plan_move move = row->role == ROLE_DRAM
						? demotion(row, dram_bytes)
						: promotion(row, detail->sizing.has_curve);

		if (row->role == ROLE_UNKNOWN || role_stays(row->role))
			continue;
		/* Samples alone do not show that memory is cold. */
		if (move.action == MOVE_DEMOTE && !detail->sizing.has_curve)
			continue;
		if (move.stake > 0 && vec_append(&detail->moves, move))
			return -ENOMEM;
	}
	return 0;
}

int plan_list_moves(struct plan_detail *detail, const struct plan_placement *placement,
		    const struct recording *recording, size_t moves_max)
{
	struct plan_rows rows = { 0 };
	int ret = join_small_rows(&rows, placement, &detail->placement);

	ret = ret ? ret : choose_moves(detail, &rows);
	vec_free(&rows);
	vec_sort(&detail->moves, compare_moves);
	detail->moves_left_out = detail->moves.count - MIN_OF(detail->moves.count, moves_max);
	detail->moves.count -= detail->moves_left_out;
	vec_foreach(move, &detail->moves)
		ret = ret ? ret : add_ranges(detail, move);
	find_nodes(detail, recording);
	return ret;
}
