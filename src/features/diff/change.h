/* Whether a share differs between two recordings by more than their sampling noise. */
#pragma once

#include "model/block_sums.h"

enum side {
	OLD,
	NEW,
	SIDES,
};

/* The total of one recording, of which its rows are shares. */
struct change_whole {
	struct block_sums sums;
	double draws;  /* how many independent samples they are worth, at most */
	bool is_exact; /* every event is in it, so how they fell in time is no noise */
};

/* The parameters that are common to all rows of one comparison. */
struct change_test {
	struct change_whole wholes[SIDES];
	double degrees; /* of freedom, of the noise that the blocks of time show */
	double t_95;
};

struct change {
	double shares[SIDES];
	double difference;
	struct interval interval; /* 95%, of the difference, for this row alone */
	/* The chance of so large a difference if the true one were no more than the margin. */
	double p_value;
};

/* After the wholes are set. Neither may be empty. */
void change_test_prepare(struct change_test *test);
struct change change_measure(const struct change_test *test, const struct block_sums parts[SIDES],
			     double margin);

/* Holm's method: raises the values, so that the chance of any false alarm is within their level. */
void change_adjust(double **p_values, size_t count);
