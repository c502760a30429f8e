#include "features/top/selection.h"

#include "base/units.h"

const char *const top_order_names[TOP_ORDERS] = { "share", "slow", "resident", "name", "pid" };

static bool passes_filter(const struct top_row *row, const char *filter)
{
	uint64_t pid;

	return !filter || strcasestr(row->name, filter) ||
	       (row->cgroup && strcasestr(row->cgroup, filter)) ||
	       (!parse_u64(filter, &pid) && pid == (uint64_t)row->pid);
}

static bool is_chosen(const struct top_row *row, const struct top_choice *choice)
{
	if (choice->list == LIST_MAPPINGS && row->pid != choice->pid)
		return false;
	if (choice->list == LIST_PROCESSES && choice->cgroup &&
	    !string_equal(row->cgroup ? row->cgroup : UNKNOWN_NAME, choice->cgroup))
		return false;
	return passes_filter(row, choice->filter);
}

static int compare_by(enum top_order order, const struct top_row *a, const struct top_row *b)
{
	switch (order) {
	case ORDER_SHARE:
		return COMPARE(b->weight, a->weight);
	case ORDER_SLOW:
		return COMPARE(b->slow_weight, a->slow_weight);
	case ORDER_RESIDENT:
		return COMPARE(b->bytes, a->bytes);
	case ORDER_NAME:
		return strcmp(a->name, b->name);
	default:
		return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
	}
}

/* Ties go by all orders in turn, so that idle rows keep their places from frame to frame. */
static int compare_rows(const void *left, const void *right, void *first_order)
{
	const struct top_row *a = *(const struct top_row *const *)left;
	const struct top_row *b = *(const struct top_row *const *)right;
	int result = compare_by(*(const enum top_order *)first_order, a, b);

	for (enum top_order order = 0; !result && order < TOP_ORDERS; order++)
		result = compare_by(order, a, b);
	return result;
}

int top_select(struct top_selection *selection, const struct top_frame *frame,
	       const struct top_choice *choice)
{
	const struct top_rows *const lists[] = { [LIST_PROCESSES] = &frame->processes,
						 [LIST_CGROUPS] = &frame->cgroups,
						 [LIST_MAPPINGS] = &frame->mappings };
	enum top_order order = choice->order;

	selection->count = 0;
	vec_foreach(row, lists[choice->list])
		if (is_chosen(row, choice) && vec_append(selection, row))
			return -ENOMEM;
	if (selection->count)
		qsort_r(selection->items, selection->count, sizeof(*selection->items), compare_rows,
			&order);
	return 0;
}
