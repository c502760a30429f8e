/* The counts and times of a command that is run several times: their means and their spread. */
#pragma once

#include "capture/target/workload.h"
#include "features/stat/counter_values.h"

/* A running mean, and the sum of the squared distances from it. */
struct moments {
	size_t count;
	double mean;
	double squares;
};

/* The standard error as a fraction of the mean, as perf prints after +-; NAN for one value. */
double moments_spread(const struct moments *moments);

/* A zeroed series is empty. */
struct run_series {
	VEC(uint64_t) elapsed_ns; /* of each run */
	struct moments elapsed;
	struct cpu_time cpu_time; /* the sum over the runs */
	struct hash rows, totals; /* of struct row_history, by a row's order */
};

/* @values has been finished. */
int run_series_add(struct run_series *series, const struct counter_values *values,
		   struct cpu_time cpu_time);
/* Replaces the figures of @values, which are those of the last run, with the means of all runs. */
void run_series_average(const struct run_series *series, struct counter_values *values);
/* Leaves it empty. */
void run_series_free(struct run_series *series);
