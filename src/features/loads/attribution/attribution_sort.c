/* The order of rows. It is total, so that a report is the same every time. */
#include "features/loads/attribution/attribution_cells.h"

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

static double weight_on_types(const struct attribution *attribution,
			      const struct attribution_row *row, const char *pattern)
{
	double weight = 0;

	vec_foreach(split, &row->splits) {
		const char *name = memory_type_name(&attribution->recording->types, split->type);

		if (label_matches(KEY_TYPE, &(struct label){ name, split->type }, pattern))
			weight += split->amount.weight;
	}
	return weight;
}

static int compare_by(const struct attribution *attribution, const struct attribution_sort *sort,
		      const struct attribution_row *a, const struct attribution_row *b)
{
	switch (sort->kind) {
	case SORT_BY_KEY:
		return compare_labels(attribution->query->keys[sort->position],
				      &a->labels[sort->position], &b->labels[sort->position]);
	case SORT_BY_SAMPLES:
		return COMPARE(b->amount.samples, a->amount.samples);
	case SORT_BY_TYPE:
		return COMPARE(weight_on_types(attribution, b, sort->type),
			       weight_on_types(attribution, a, sort->type));
	default:
		return COMPARE(b->amount.weight, a->amount.weight);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct attribution_row *a = left, *b = right;
	const struct attribution *attribution = context;
	const struct attribution_query *query = attribution->query;
	int order = 0;

	for (size_t i = 0; !order && i < query->sort_count; i++)
		order = query->sorts[i].is_reversed
				? compare_by(attribution, &query->sorts[i], b, a)
				: compare_by(attribution, &query->sorts[i], a, b);
	order = order ? order : COMPARE(b->amount.weight, a->amount.weight);
	for (size_t i = 0; !order && i < query->key_count; i++)
		order = compare_labels(query->keys[i], &a->labels[i], &b->labels[i]);
	return order;
}

/*
 * Only the rows within the limit need an order. They are taken from a window of twice that many,
 * which only rows that beat the last one so far may enter.
 */
void attribution_sort_rows(struct attribution *attribution, struct attribution_row *rows,
			   size_t count)
{
	size_t limit = attribution->query->limit ? MIN_OF(attribution->query->limit, count) : count;
	size_t filled = limit;

	qsort_r(rows, limit, sizeof(*rows), compare_rows, attribution);
	for (size_t i = limit; i < count; i++) {
		struct attribution_row row = rows[i];

		if (compare_rows(&row, &rows[limit - 1], attribution) > 0)
			continue;
		rows[i] = rows[filled];
		rows[filled++] = row;
		if (filled < 2 * limit)
			continue;
		qsort_r(rows, filled, sizeof(*rows), compare_rows, attribution);
		filled = limit;
	}
	if (filled > limit)
		qsort_r(rows, filled, sizeof(*rows), compare_rows, attribution);
}
