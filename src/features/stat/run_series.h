/* The counts and times of a command that is run several times: their means and their spread. */
#pragma once

#include "capture/target/workload.h"
#include "features/stat/counter_values.h"

/* A running mean, and the sum of the squared distances from it. */
struct moments {
	double mean;
	double squares;
};

/* A zeroed series is empty. */
struct run_series {
	VEC(uint64_t) elapsed_ns; /* of each run */
	struct moments elapsed;
	struct cpu_time cpu_time; /* the sum over the runs */
	struct hash rows, totals; /* of struct row_history, by a row's order */
};

/* What a result says about time. With several runs, each figure is their mean. */
struct run_times {
	size_t runs;
	const uint64_t *each_elapsed_ns;
	double elapsed_spread; /* as in a count_row; NAN for one run */
	struct cpu_time cpu_time;
};

/* @values has been finished. */
int run_series_add(struct run_series *series, const struct counter_values *values,
		   struct cpu_time cpu_time);
/* Replaces the figures of @values, which are those of the last run, with the means of all runs. */
struct run_times run_series_average(const struct run_series *series, struct counter_values *values);
/* Leaves it empty. */
void run_series_free(struct run_series *series);
