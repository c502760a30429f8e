#include "features/move/move_result.h"

#include <math.h>

#include "model/small_mappings.h"

/* A process with less than this part of its memory on the other tier is started on one tier. */
#define NEGLIGIBLE_PART 0.02

struct row_key {
	uint64_t process, name, identity, nodes;
};

static void add_amounts(struct move_amounts *amounts, const struct move_run *run)
{
	amounts->bytes += move_run_bytes(run);
	amounts->moved_bytes += run->moved_bytes;
	amounts->failed_bytes += run->failed_bytes;
	amounts->gain += run->is_promotion ? run->share : 0 - run->share;
}

/* A file's mappings are one row, and so are a process's small anonymous ones. */
static struct move_row *row_for(struct move_result *result, struct hash *numbers,
				const struct move_run *run)
{
	const struct move_mapping *mapping = move_run_mapping(result->set, run);
	bool is_small = mapping_is_small(mapping->name, mapping->end - mapping->start);
	struct move_row row = { move_run_process(result->set, run),
				is_small ? RESIDENCY_OTHER_MAPPINGS : mapping->name,
				run->start,
				run->end,
				run->from,
				run->to,
				run->is_promotion };
	struct row_key key = { mapping->process, (uintptr_t)row.mapping,
			       is_small || mapping->inode ? mapping->inode : mapping->start,
			       (uint64_t)run->from << 32 | (uint32_t)run->to };

	return vec_find_or_add(&result->rows, numbers, &key, row);
}

static int add_runs(struct move_result *result)
{
	struct hash numbers = { 0 };
	int ret = 0;

	vec_foreach(run, &result->set->runs) {
		struct move_row *row = row_for(result, &numbers, run);

		if (!row) {
			ret = -ENOMEM;
			break;
		}
		row->start = MIN_OF(row->start, run->start);
		row->end = MAX_OF(row->end, run->end);
		add_amounts(&row->amounts, run);
		add_amounts(&result->all, run);
		add_amounts(run->is_promotion ? &result->promotions : &result->demotions, run);
		result->gain += (run->is_promotion ? run->share : -run->share) *
				(double)run->moved_bytes / (double)move_run_bytes(run);
	}
	hash_free(&numbers);
	return ret;
}

static int compare_rows(const void *left, const void *right)
{
	const struct move_row *a = left, *b = right;

	if (a->is_promotion != b->is_promotion)
		return COMPARE(a->is_promotion, b->is_promotion);
	if (a->amounts.bytes != b->amounts.bytes)
		return COMPARE(b->amounts.bytes, a->amounts.bytes);
	return a->process != b->process ? COMPARE(a->process, b->process)
					: COMPARE(a->start, b->start);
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

/* Fixed addresses serve no more than the tiering of the plan's curve does, and often less. */
static void find_outcome(struct move_result *result)
{
	const struct move_amounts *up = &result->promotions, *down = &result->demotions;
	double left = fmin(fmax(result->survey->slow_share - result->gain, 0), 1);

	result->dram_bytes = result->survey->dram_bytes;
	result->dram_bytes += result->is_applied ? up->moved_bytes : up->bytes;
	result->dram_bytes -= result->is_applied ? down->moved_bytes : down->bytes;
	result->dram_share = 1 - left;
	result->slowdown =
		fmax(plan_forecast(result->plan, 0).slowdown.estimate * left,
		     plan_forecast(result->plan, (double)result->dram_bytes).slowdown.estimate);
}

int move_result_finish(struct move_result *result)
{
	if (add_runs(result))
		return -ENOMEM;
	vec_sort(&result->rows, compare_rows);
	if (!result->plan)
		return 0;
	if (!result->is_applied)
		result->gain = result->all.gain;
	find_outcome(result);
	vec_foreach(process, &result->set->processes)
		if (add_next_start(result, process))
			return -ENOMEM;
	vec_sort(&result->next_starts, compare_starts);
	return 0;
}

void move_result_free(struct move_result *result)
{
	vec_free(&result->rows);
	vec_free(&result->next_starts);
}
