/* Joins the lines of all pools into one curve. */
#include "features/plan/sizing/pool.h"

#include <math.h>

/* Each piece is so many more bytes of DRAM, and the wait that they save. */
static int add_pieces(struct need_line *pieces, const struct pool *pool,
		      const struct pool_conditions *conditions, enum need_edge edge)
{
	struct need_line line = { 0 };
	int ret = pool->resident_bytes > 0 ? pool_line(&line, pool, conditions, edge) : 0;

	for (size_t i = 1; !ret && i < line.count; i++)
		ret = vec_append(pieces,
				 (struct need_point){
					 line.items[i].bytes - line.items[i - 1].bytes,
					 fmax(line.items[i - 1].wait - line.items[i].wait, 0) });
	vec_free(&line);
	return ret;
}

static int compare_savings(const void *left, const void *right)
{
	const struct need_point *a = left, *b = right;

	return COMPARE(b->wait / b->bytes, a->wait / a->bytes);
}

/* Memory that no pool has, such as code that never ran, saves nothing and comes last. */
static int lay_out(struct need_line *line, const struct need_line *pieces, double code_bytes,
		   double all_bytes)
{
	double pooled = 0, scale, wait = 0;

	vec_foreach(piece, pieces)
		pooled += piece->bytes;
	scale = pooled > all_bytes - code_bytes ? (all_bytes - code_bytes) / pooled : 1;
	if (vec_extend(line, pieces->count + 2))
		return -ENOMEM;
	line->items[1].bytes = code_bytes;
	for (size_t i = 0; i < pieces->count; i++)
		line->items[i + 2].bytes =
			line->items[i + 1].bytes + scale * pieces->items[i].bytes;
	for (size_t i = pieces->count; i--;) {
		wait += pieces->items[i].wait;
		line->items[i + 1].wait = wait;
	}
	line->items[0].wait = wait;
	/* Pools whose waits were not measured may each have claimed all of the time. */
	vec_foreach(point, line)
		point->wait /= fmax(wait, 1);
	return 0;
}

int pools_join(struct need_curve *curve, const struct pool *pools, size_t count,
	       const struct pool_conditions *conditions, uint64_t code_bytes, uint64_t all_bytes)
{
	struct need_line pieces = { 0 };
	int ret = 0;

	curve->all_bytes = all_bytes;
	for (enum need_edge edge = 0; !ret && edge < NEED_EDGES; edge++) {
		pieces.count = 0;
		for (size_t i = 0; !ret && i < count; i++)
			ret = add_pieces(&pieces, &pools[i], conditions, edge);
		vec_sort(&pieces, compare_savings);
		if (!ret)
			ret = lay_out(&curve->lines[edge], &pieces,
				      (double)MIN_OF(code_bytes, all_bytes), (double)all_bytes);
	}
	vec_free(&pieces);
	return ret;
}
