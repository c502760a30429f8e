/*
 * Each measurement's samples grouped by any keys, with each row split by memory type. Rows that
 * are shown, left out by the limit and filtered out add up to the table's total.
 */
#pragma once

#include "features/loads/attribution/attribution_query.h"
#include "model/block_sums.h"
#include "model/model.h"

struct amount {
	uint64_t samples;
	double weight;	     /* the sum of their periods: shares are of this */
	uint64_t page_bytes; /* of the pages that they landed on, times their periods */
};

struct attribution_split {
	uint32_t type;
	struct amount amount;
};

struct attribution_row {
	struct label *labels; /* one for each key of the query, in its order */
	struct amount amount;
	VEC(struct attribution_split) splits; /* in the order of memory_type_compare() */
	struct block_sums *sums;	      /* NULL unless the query wants block sums */
};

struct attribution_table {
	struct amount all;
	struct block_sums sums; /* of all, if the query wants block sums */
	struct amount filtered_out;
	struct amount omitted; /* by the limit */
	size_t omitted_rows;
	VEC(struct attribution_row) rows;
};

/* Once finished, it holds its own labels; only the tables' measurements are the recording's. */
struct attribution {
	const struct recording *recording;
	const struct attribution_query *query;
	VEC(struct attribution_table) tables; /* one for each measurement */
	uint64_t time_origin;		      /* where the first step of KEY_TIME begins */
	uint64_t time_step;
	struct notes notes; /* on what could not be named */

	struct attribution_cells *cells;
	struct names names;
};

/*
 * Asks for time order only if a key needs it. @query must last, and @attribution must not move.
 * The caller calls attribution_free() even on failure.
 */
int attribution_begin(struct attribution *attribution, struct model *model,
		      const struct attribution_query *query);
/* After the replay. */
int attribution_finish(struct attribution *attribution);
void attribution_free(struct attribution *attribution);

static inline void amount_add(struct amount *to, struct amount more)
{
	to->samples += more.samples;
	to->weight += more.weight;
	to->page_bytes = add_saturating(to->page_bytes, more.page_bytes);
}
