/* The order of rows. It is total, so that a report is the same every time. */
#include "features/loads/attribution/attribution_cells.h"

struct sorter {
	const struct attribution_query *query;
	size_t type_count;
	bool *is_chosen; /* for each of the query's sorts and each type */
};

/* Steps of time, CPUs and the like go by their number, and all else by its name. */
static int compare_labels(enum attribution_key key, const struct label *a, const struct label *b)
{
	if (key == KEY_TYPE)
		return memory_type_compare((uint32_t)a->number, (uint32_t)b->number);
	if (a->name != b->name && (key != KEY_REGION || a->number == b->number))
		return strcmp(a->name, b->name);
	if (key_names_data(key) && a->number == b->number && a->extra && b->extra)
		return strcmp(label_file(a), label_file(b));
	return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a->extra, b->extra);
}

static double weight_on_chosen(const struct attribution_row *row, const bool *is_chosen)
{
	double weight = 0;

	for (size_t i = 0; i < row->split_count; i++)
		weight += is_chosen[row->splits[i].type] ? row->splits[i].amount.weight : 0;
	return weight;
}

static int compare_by(const struct sorter *sorter, size_t index, const struct attribution_row *a,
		      const struct attribution_row *b)
{
	const struct attribution_sort *sort = &sorter->query->sorts[index];
	const bool *is_chosen = &sorter->is_chosen[index * sorter->type_count];

	switch (sort->kind) {
	case SORT_BY_KEY:
		return compare_labels(sorter->query->keys[sort->position],
				      &a->labels[sort->position], &b->labels[sort->position]);
	case SORT_BY_SAMPLES:
		return COMPARE(b->amount.samples, a->amount.samples);
	case SORT_BY_TYPE:
		return COMPARE(weight_on_chosen(b, is_chosen), weight_on_chosen(a, is_chosen));
	default:
		return COMPARE(b->amount.weight, a->amount.weight);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct attribution_row *a = left, *b = right;
	const struct sorter *sorter = context;
	const struct attribution_query *query = sorter->query;
	int order = 0;

	for (size_t i = 0; !order && i < query->sort_count; i++)
		order = query->sorts[i].is_reversed ? compare_by(sorter, i, b, a)
						    : compare_by(sorter, i, a, b);
	order = order ? order : COMPARE(b->amount.weight, a->amount.weight);
	for (size_t i = 0; !order && i < query->key_count; i++)
		order = compare_labels(query->keys[i], &a->labels[i], &b->labels[i]);
	return order;
}

/*
 * Moves the first @limit rows in order to the front. It takes them from a window of twice that
 * many, which only rows that beat the last one so far may enter.
 */
static void sort_first(struct sorter *sorter, struct attribution_row *rows, size_t count,
		       size_t limit)
{
	size_t filled = limit;

	qsort_r(rows, limit, sizeof(*rows), compare_rows, sorter);
	for (size_t i = limit; i < count; i++) {
		struct attribution_row row = rows[i];

		if (compare_rows(&row, &rows[limit - 1], sorter) > 0)
			continue;
		rows[i] = rows[filled];
		rows[filled++] = row;
		if (filled < 2 * limit)
			continue;
		qsort_r(rows, filled, sizeof(*rows), compare_rows, sorter);
		filled = limit;
	}
	if (filled > limit)
		qsort_r(rows, filled, sizeof(*rows), compare_rows, sorter);
}

int attribution_sort_rows(const struct attribution *attribution, struct attribution_row *rows,
			  size_t count)
{
	const struct memory_types *types = &attribution->recording->types;
	const struct attribution_query *query = attribution->query;
	struct sorter sorter = { query, memory_type_count(types) };

	sorter.is_chosen = calloc(query->sort_count + 1, sorter.type_count * sizeof(bool));
	if (!sorter.is_chosen)
		return -ENOMEM;
	for (size_t i = 0; i < query->sort_count; i++)
		for (uint32_t type = 0; type < sorter.type_count; type++)
			sorter.is_chosen[i * sorter.type_count + type] = label_matches(
				KEY_TYPE, &(struct label){ memory_type_name(types, type), type },
				query->sorts[i].type);
	sort_first(&sorter, rows, count, query->limit ? MIN_OF(query->limit, count) : count);
	free(sorter.is_chosen);
	return 0;
}
