#include "features/stat/run_series.h"

#include <math.h>

struct row_history {
	uint64_t order;
	struct moments value; /* a run in which its thread was idle or not yet there adds none */
	struct count raw;     /* the sums */
	enum count_status status;
};

/* Welford's update. */
static void moments_add(struct moments *moments, uint64_t value)
{
	double distance = (double)value - moments->mean;

	moments->mean += distance / (double)++moments->count;
	moments->squares += distance * ((double)value - moments->mean);
}

double moments_spread(const struct moments *moments)
{
	double count = (double)moments->count;

	if (count < 2)
		return NAN;
	if (moments->mean == 0)
		return 0;
	return sqrt(moments->squares / (count - 1) / count) / moments->mean;
}

/* One estimate makes the mean an estimate. A run in which a thread only slept counts as 0. */
static enum count_status combine(enum count_status before, enum count_status now)
{
	return before > COUNT_SCALED || now > COUNT_SCALED ? MIN_OF(before, now)
							   : MAX_OF(before, now);
}

static int add_rows(struct hash *histories, const struct count_rows *rows)
{
	if (!histories->entry_size)
		*histories = HASH_INIT(struct row_history, sizeof(uint64_t));
	vec_foreach(row, rows) {
		struct row_history *history = hash_insert(histories, &row->order);

		if (!history)
			return -ENOMEM;
		history->status =
			history->value.count ? combine(history->status, row->status) : row->status;
		moments_add(&history->value, row->value);
		history->raw.value += row->raw.value;
		history->raw.enabled_ns += row->raw.enabled_ns;
		history->raw.running_ns += row->raw.running_ns;
	}
	return 0;
}

int run_series_add(struct run_series *series, const struct counter_values *values,
		   struct cpu_time cpu_time)
{
	if (vec_append(&series->elapsed_ns, values->elapsed_ns) ||
	    add_rows(&series->rows, &values->rows) || add_rows(&series->totals, &values->totals))
		return -ENOMEM;
	moments_add(&series->elapsed, values->elapsed_ns);
	series->cpu_time.is_known =
		cpu_time.is_known && (series->cpu_time.is_known || series->elapsed_ns.count == 1);
	series->cpu_time.user_ns += cpu_time.user_ns;
	series->cpu_time.system_ns += cpu_time.system_ns;
	return 0;
}

static void average_rows(const struct hash *histories, struct count_rows *rows)
{
	vec_foreach(row, rows) {
		const struct row_history *history = hash_find(histories, &row->order);
		size_t runs = history ? history->value.count : 0;

		if (!runs) {
			row->status = COUNT_NOT_COUNTED;
			continue;
		}
		row->status = history->status;
		row->value = round_saturating(history->value.mean);
		row->raw = (struct count){ (history->raw.value + runs / 2) / runs,
					   history->raw.enabled_ns / runs,
					   history->raw.running_ns / runs };
		row->has_spread = runs > 1;
		row->spread = moments_spread(&history->value);
	}
}

void run_series_average(const struct run_series *series, struct counter_values *values)
{
	average_rows(&series->rows, &values->rows);
	average_rows(&series->totals, &values->totals);
	values->elapsed_ns = round_saturating(series->elapsed.mean);
}

void run_series_free(struct run_series *series)
{
	vec_free(&series->elapsed_ns);
	hash_free(&series->rows);
	hash_free(&series->totals);
	*series = (struct run_series){ 0 };
}
