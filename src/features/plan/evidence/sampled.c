/* The evidence of samples: what share of the waits lies outside a placement of each size. */
#include <math.h>

#include "features/plan/evidence/collector.h"

#define POOL_SAMPLES_MIN 10
#define SIZES_A_DOUBLING 8

/*
 * The pages that were sampled once stand for at least once^2 / (2 twice) that never were (Chao,
 * 1984), and get once / samples of the waits together (Good, 1953).
 */
int pool_samples_make(struct pool_samples *samples, struct page_slice pages, uint64_t page_bytes,
		      const struct measurement *waits)
{
	struct page_counts counts = page_slice_count(pages, page_bytes);
	double repeated = counts.twice + counts.more;
	double unsampled = pow(counts.once, 2) / (2 * pow(sqrt(counts.twice) + Z_95 / 2, 2));

	*samples = (struct pool_samples){ counts.samples, repeated * (double)page_bytes };
	/* Samples of all loads rank no waits. They do show busy pages, which a TLB may hide. */
	if (!waits || samples->samples < POOL_SAMPLES_MIN)
		return 0;
	samples->spread_bytes = unsampled * (double)page_bytes;
	samples->cached_bytes =
		waits->weight == WEIGHT_TIME ? counts.cached * (double)page_bytes : 0;
	if (hot_set_make(&samples->set, pages, page_bytes, 0))
		return -ENOMEM;
	/* No placement serves more than the best pages' own samples. */
	for (double bytes = 0; bytes < samples->repeated_bytes; bytes = line_next_size(bytes, 2))
		line_add(&samples->least, bytes,
			 1 - hot_set_at(&samples->set, (uint64_t)bytes).in_sample);
	line_add(&samples->least, samples->repeated_bytes, counts.once / samples->samples);
	line_add(&samples->least, (repeated + counts.once + unsampled) * (double)page_bytes, 0);
	return line_status(&samples->least);
}

/* Memory that no sample ranks is placed blindly, so its share falls in a straight line. */
int pool_samples_draw(struct pool_use *use, const struct pool_samples *samples, uint64_t start,
		      uint64_t end)
{
	struct line *estimate = &use->sampled[NEED_ESTIMATE], *low = &use->sampled[NEED_LOW];
	const struct hot_set *set = &samples->set;
	const struct page_table *table = set->pages.table;
	size_t first = 0, last = 0;
	double reach = fmin((double)set->reach_bytes, use->held_bytes);

	use->samples = samples->samples;
	use->spread_bytes = samples->spread_bytes;
	use->cached_bytes = fmin(samples->cached_bytes, use->held_bytes);
	use->sampled_bytes =
		fmin(fmax((double)set->sampled_bytes, samples->repeated_bytes), use->held_bytes);
	if (set->granules) {
		while (first + 1 < table->block_count && table->blocks[first].end < start)
			first++;
		for (last = first; last + 1 < table->block_count && table->blocks[last].end < end;)
			last++;
	}
	for (double bytes = use->cached_bytes; bytes < reach;
	     bytes = line_next_size(bytes, SIZES_A_DOUBLING)) {
		double served = fmax(hot_set_block_share(set, first, last + 1, bytes), 0);

		/* No sample outside is no proof that nothing is. */
		line_add(estimate, bytes, 1 - served * samples->samples / (samples->samples + 1));
	}
	line_add(estimate, 0, 1);
	line_add(estimate, use->held_bytes, 0);
	line_keep_lower_hull(estimate);
	for (double bytes = use->cached_bytes; bytes < use->held_bytes;
	     bytes = line_next_size(bytes, SIZES_A_DOUBLING))
		line_add(low, bytes,
			 fmin(line_at(estimate, bytes), line_at(&samples->least, bytes)));
	line_add(low, use->held_bytes, 0);
	return estimate->failed || low->failed ? -ENOMEM : 0;
}

int evidence_from_samples(struct evidence *evidence, const struct hot_set *set, double held_bytes)
{
	double reach = (double)set->reach_bytes;
	struct service_evidence *service = vec_push(&evidence->services);
	struct stretch *stretch = service ? vec_push(&service->stretches) : NULL;
	struct pool_use *use;
	int ret = 0;

	if (!stretch)
		return -ENOMEM;
	service->name = "";
	service->wait_share = NAN;
	*stretch = (struct stretch){ .cpu_seconds = 1, .draws = INFINITY };
	use = &stretch->pools[POOL_UNTRACKED];
	*use = (struct pool_use){ held_bytes > 0 ? held_bytes : reach, { 1, 1, 1 } };
	for (double bytes = 0; bytes < use->held_bytes || !(held_bytes > 0);
	     bytes = fmin(line_next_size(bytes, 2 * SIZES_A_DOUBLING), reach)) {
		struct hot_point point = hot_set_at(set, (uint64_t)bytes);
		bool has_interval = point.interval.known && bytes > 0;

		line_add(&use->sampled[NEED_ESTIMATE], bytes, 1 - point.share);
		line_add(&use->sampled[NEED_LOW], bytes,
			 1 - (has_interval ? point.interval.high : point.share));
		line_add(&use->sampled[NEED_HIGH], bytes,
			 1 - (has_interval ? point.interval.low : point.share));
		if (bytes >= reach)
			break;
	}
	for (enum edge edge = 0; edge < EDGES; edge++) {
		line_add(&use->sampled[edge], held_bytes, 0);
		ret |= line_status(&use->sampled[edge]);
	}
	return ret;
}
