#include "features/move/move_result.h"

/* A process with less than this part of its memory on the other tier is started on one tier. */
#define NEGLIGIBLE_PART 0.02

static void add_amounts(struct move_amounts *amounts, const struct move_run *run)
{
	amounts->bytes += move_run_bytes(run);
	amounts->moved_bytes += run->moved_bytes;
	amounts->failed_bytes += run->failed_bytes;
	amounts->gain += run->is_promotion ? run->share : 0 - run->share;
}

/* The runs of a mapping are together, so its rows are the last ones. */
static struct move_row *row_for(struct move_result *result, const struct move_run *run)
{
	const struct move_mapping *mapping = move_run_mapping(result->set, run);

	for (size_t i = result->rows.count; i-- && result->rows.items[i].mapping == mapping;)
		if (result->rows.items[i].from == run->from && result->rows.items[i].to == run->to)
			return &result->rows.items[i];
	if (vec_append(&result->rows,
		       (struct move_row){ move_run_process(result->set, run), mapping, run->from,
					  run->to, run->is_promotion }))
		return NULL;
	return vec_last(&result->rows);
}

static int compare_rows(const void *left, const void *right)
{
	const struct move_row *a = left, *b = right;

	if (a->is_promotion != b->is_promotion)
		return COMPARE(a->is_promotion, b->is_promotion);
	if (a->amounts.bytes != b->amounts.bytes)
		return COMPARE(b->amounts.bytes, a->amounts.bytes);
	return a->mapping != b->mapping ? COMPARE(a->mapping, b->mapping)
					: COMPARE(a->from, b->from);
}

static int nearest_node(const struct memory_map *map, enum memory_tier tier, int origin, int *node)
{
	const struct idlist any = { 0 };
	struct node_choice nodes = { 0 };
	int ret = node_choice_list(&nodes, map, tier, &any, &any, origin);

	*node = nodes.count ? nodes.items[0] : -1;
	vec_free(&nodes);
	return ret;
}

static uint64_t process_bytes(const struct move_process *process)
{
	return process->dram_bytes + process->slow_bytes;
}

static int add_next_start(struct move_result *result, const struct move_process *process)
{
	double negligible = NEGLIGIBLE_PART * (double)process_bytes(process);
	struct next_start start = { process };
	int slow_node;

	if (nearest_node(result->map, TIER_DRAM, process->node, &start.dram_node) ||
	    nearest_node(result->map, TIER_SLOW, process->node, &slow_node))
		return -ENOMEM;
	if (!process_bytes(process) || start.dram_node < 0 || slow_node < 0)
		return 0;
	start.node = (double)process->slow_bytes > negligible ? slow_node : start.dram_node;
	if (start.node == start.dram_node || !process->dram_bytes)
		start.dram_node = -1;
	vec_foreach(other, &result->next_starts) {
		if (!string_equal(other->process->name, process->name))
			continue;
		if (process_bytes(process) > process_bytes(other->process))
			*other = start;
		return 0;
	}
	return vec_append(&result->next_starts, start);
}

static int compare_starts(const void *left, const void *right)
{
	const struct next_start *a = left, *b = right;

	return COMPARE(process_bytes(b->process), process_bytes(a->process));
}

int move_result_finish(struct move_result *result)
{
	vec_foreach(run, &result->set->runs) {
		struct move_row *row = row_for(result, run);

		if (!row)
			return -ENOMEM;
		add_amounts(&row->amounts, run);
		add_amounts(&result->all, run);
		add_amounts(run->is_promotion ? &result->promotions : &result->demotions, run);
		result->moved_gain += (run->is_promotion ? run->share : -run->share) *
				      (double)run->moved_bytes / (double)move_run_bytes(run);
	}
	vec_sort(&result->rows, compare_rows);
	vec_foreach(process, &result->set->processes)
		if (result->plan && add_next_start(result, process))
			return -ENOMEM;
	vec_sort(&result->next_starts, compare_starts);
	return 0;
}

void move_result_free(struct move_result *result)
{
	vec_free(&result->rows);
	vec_free(&result->next_starts);
}

const char *move_failure_name(enum move_failure failure)
{
	static const char *const names[MOVE_FAILURES] = {
		[FAILURE_BUSY] = "busy",
		[FAILURE_SHARED] = "shared",
		[FAILURE_NO_MEMORY] = "no_memory",
		[FAILURE_NOT_RESIDENT] = "not_resident",
		[FAILURE_ELSEWHERE] = "elsewhere",
		[FAILURE_MAPPING_CHANGED] = "mapping_changed",
		[FAILURE_PROCESS_ENDED] = "process_ended",
		[FAILURE_OTHER] = "other",
	};

	return names[failure];
}

const char *move_hold_name(enum hold hold)
{
	static const char *const names[HOLDS] = {
		[HOLD_DAX] = "dax",
		[HOLD_POLICY] = "policy",
		[HOLD_CPUSET] = "cpuset",
		[HOLD_UNPROVEN] = "unproven",
		[HOLD_SHARED_FILE] = "shared_file",
		[HOLD_MAPPING_CHANGED] = "mapping_changed",
	};

	return names[hold];
}
