/* Ranks the granules of a hot_set, and reads shares and sizes off the rankings. */
#include <math.h>

#include "features/plan/hot_set/hot_ranking.h"

/* Sums of the same weights in another order may differ in their last bits. */
#define SHARE_SLACK 1e-9

/* The pages from @first up to @end, and the blocks in which they were sampled. */
struct hot_granule {
	size_t first, end;
	double total, first_half; /* of its weight */
	size_t sampled_count;
	struct block_weight {
		size_t block;
		double weight;
	} sampled[HOT_BLOCKS];
};

/* Moves @granule, which starts zeroed, on to the next. False after the last. */
static bool hot_granule_next(struct hot_granule *granule, const struct hot_curve *curve)
{
	const struct hot_set *set = curve->set;
	int shift = __builtin_ctzll(curve->granule) - HOT_PAGE_SHIFT;
	size_t first = granule->end, end = first, count = 0;
	double weights[HOT_BLOCKS] = { 0 }, halves[2] = { 0 };

	if (first == set->pages.count)
		return false;
	do {
#pragma GCC unroll 4
		for (size_t i = 0; i < HOT_BLOCKS; i++)
			weights[i] += hot_weight_real(set->pages.items[end].weights[i]);
	} while (++end < set->pages.count &&
		 set->pages.items[end].key >> shift == set->pages.items[first].key >> shift);
#pragma GCC unroll 16
	for (size_t i = 0; i < HOT_BLOCKS; i++) {
		granule->sampled[count] = (struct block_weight){ i, weights[i] };
		count += weights[i] > 0;
	}
	for (size_t i = 0; i < set->block_count / 2; i++)
		halves[0] += weights[i];
	for (size_t i = set->block_count / 2; i < set->block_count; i++)
		halves[1] += weights[i];
	granule->first = first;
	granule->end = end;
	granule->total = halves[0] + halves[1];
	granule->first_half = halves[0];
	granule->sampled_count = count;
	return true;
}

static inline void rank(struct hot_ranking *ranking, size_t class, double granules, double weight)
{
	ranking->classes[class].granules += granules;
	ranking->classes[class].weight += weight;
}

/*
 * Most granules have no sample in most blocks, and leaving such a block out does not change their
 * score. So a granule is ranked once for all blocks, and then moved in the rankings of those that
 * sampled it. add_common_ranks() puts the two together.
 */
static void rank_granule(struct hot_rankings *rankings, struct hot_ranking by_half[2],
			 const struct hot_granule *granule, size_t blocks)
{
	double total = granule->total, before = 0;
	const double halves[2] = { granule->first_half, total - granule->first_half };
	const size_t half_classes[2] = { hot_class_of(halves[0]), hot_class_of(halves[1]) };
	size_t class = hot_class_of(total), earlier_class = 0;

	rankings->weight += total;
	rank(&rankings->in_sample, class, 1, total);
	rank(&by_half[0], half_classes[0], 1, halves[1]);
	rank(&by_half[1], half_classes[1], 1, halves[0]);
	for (size_t at = 0; at < granule->sampled_count; at++) {
		size_t i = granule->sampled[at].block, half = i >= blocks / 2;
		double weight = granule->sampled[at].weight;
		size_t class_in_half = hot_class_of(halves[half] - weight);

		rankings->block_weights[i] += weight;
		rankings->others[i].classes[class].granules--;
		rank(&rankings->others[i], hot_class_of(total - weight), 1, weight);
		rankings->own_half[i].classes[class_in_half].weight += weight;
		rank(&rankings->other_half[i], half_classes[half], -1, -halves[!half]);
		rank(&rankings->other_half[i], class_in_half, 1, halves[!half]);
		/* Its count here is how the next block's ranking differs from this one's. */
		rank(&rankings->earlier[i], earlier_class, -1, weight);
		before += weight;
		earlier_class = hot_class_of(before);
		rankings->earlier[i].classes[earlier_class].granules++;
	}
}

static void add_common_ranks(struct hot_rankings *rankings, const struct hot_ranking by_half[2],
			     size_t blocks, double granules)
{
	for (size_t class = 0; class < HOT_CLASSES; class ++) {
		double earlier = class ? 0 : granules;

		for (size_t i = 0; i < blocks; i++) {
			struct hot_class common = by_half[i >= blocks / 2].classes[class];
			double change = rankings->earlier[i].classes[class].granules;

			rank(&rankings->others[i], class,
			     rankings->in_sample.classes[class].granules, 0);
			rank(&rankings->other_half[i], class, common.granules, common.weight);
			rankings->own_half[i].classes[class].granules =
				rankings->other_half[i].classes[class].granules;
			rankings->earlier[i].classes[class].granules = earlier;
			earlier += change;
		}
	}
}

static void accumulate(struct hot_ranking *ranking)
{
	for (size_t i = HOT_CLASSES; i > 0; i--) {
		ranking->classes[i - 1].granules += ranking->classes[i].granules;
		ranking->classes[i - 1].weight += ranking->classes[i].weight;
	}
}

struct hot_cut hot_ranking_cut(const struct hot_ranking *ranking, uint64_t granules)
{
	const struct hot_class *classes = ranking->classes;
	size_t low = 1, high = HOT_CLASSES;
	double wanted = (double)granules, fraction;

	if (classes[low].granules <= wanted)
		return (struct hot_cut){ low, 1, classes[low].weight };
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(classes[middle].granules > wanted ? &low : &high) = middle;
	}
	fraction = (wanted - classes[high].granules) /
		   (classes[low].granules - classes[high].granules);
	return (struct hot_cut){ low, fraction,
				 classes[high].weight +
					 fraction * (classes[low].weight - classes[high].weight) };
}

/* With drift the first block is not scored, as nothing came before it. */
static size_t first_scored_block(const struct hot_curve *curve)
{
	return curve->drifting;
}

static const struct hot_ranking *headline_ranking(const struct hot_curve *curve, size_t block)
{
	return &(curve->drifting ? curve->rankings->earlier : curve->rankings->others)[block];
}

/*
 * A placement is made from all blocks, and so does a little better than rankings that lack one.
 * Going from half of the blocks to nearly all shows how much: the last block adds no more, for its
 * size, than those before it.
 */
static double gain_of_last_block(const struct hot_curve *curve, uint64_t granules, double share)
{
	double blocks = (double)curve->set->block_count, from_half = 0;

	for (size_t i = 0; i < curve->set->block_count; i++)
		from_half += hot_ranking_cut(&curve->rankings->own_half[i], granules).weight;
	return fmax(share - from_half / curve->rankings->weight, 0) * log2(blocks / (blocks - 1));
}

struct hot_point hot_curve_at(const struct hot_curve *curve, uint64_t bytes)
{
	const struct hot_rankings *rankings = curve->rankings;
	uint64_t granules = bytes / curve->granule;
	struct block_share share = { 0 };
	struct hot_point point = { bytes };

	for (size_t i = first_scored_block(curve); i < curve->set->block_count; i++)
		block_share_add(&share,
				hot_ranking_cut(headline_ranking(curve, i), granules).weight,
				rankings->block_weights[i]);
	point.share = share.part / share.whole;
	point.in_sample = hot_ranking_cut(&rankings->in_sample, granules).weight / rankings->weight;
	/*
	 * Two samples of one page each raise the other's held-out score, so they count as one draw.
	 */
	point.interval = block_share_interval(
		&share, fmin((double)curve->set->draws, (double)curve->set->runs / 2));
	if (point.interval.known)
		point.interval.high = fmin(
			point.interval.high + gain_of_last_block(curve, granules, point.share), 1);
	return point;
}

int hot_curve_make(struct hot_curve *curve, const struct hot_set *set, uint64_t granule_bytes)
{
	struct hot_rankings *rankings = calloc(1, sizeof(*rankings));
	struct hot_ranking by_half[2] = { 0 }; /* ranked on one half, and scored on the other */
	struct hot_granule granule = { 0 };
	double granules = 0;

	*curve = (struct hot_curve){ .set = set, .granule = granule_bytes, .rankings = rankings };
	if (!rankings)
		return -ENOMEM;
	while (hot_granule_next(&granule, curve)) {
		rank_granule(rankings, by_half, &granule, set->block_count);
		curve->sampled_bytes = add_saturating(curve->sampled_bytes, granule_bytes);
		granules++;
	}
	add_common_ranks(rankings, by_half, set->block_count, granules);
	accumulate(&rankings->in_sample);
	for (size_t i = 0; i < set->block_count; i++) {
		accumulate(&rankings->others[i]);
		accumulate(&rankings->earlier[i]);
		accumulate(&rankings->own_half[i]);
		accumulate(&rankings->other_half[i]);
	}
	curve->coverage = hot_curve_at(curve, curve->sampled_bytes).share;
	curve->drifting = hot_curve_finds_drift(curve);
	return 0;
}

void hot_curve_free(struct hot_curve *curve)
{
	free(curve->rankings);
	curve->rankings = NULL;
}

enum edge {
	EDGE_NONE,
	EDGE_LOW,
	EDGE_HIGH,
	EDGE_IN_SAMPLE,
};

static bool reaches(const struct hot_curve *curve, uint64_t granules, enum edge edge, double share)
{
	struct hot_point point = hot_curve_at(curve, granules * curve->granule);
	const double shares[] = { point.share, point.interval.low, point.interval.high,
				  point.in_sample };

	return shares[edge] >= share - SHARE_SLACK;
}

static uint64_t least_size(const struct hot_curve *curve, enum edge edge, double share)
{
	uint64_t low = 0, high = curve->sampled_bytes / curve->granule;

	if (!reaches(curve, high, edge, share))
		return 0;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(reaches(curve, middle, edge, share) ? &high : &low) = middle;
	}
	return high * curve->granule;
}

uint64_t hot_curve_reach(const struct hot_curve *curve, double share)
{
	return least_size(curve, EDGE_NONE, share);
}

struct hot_size hot_curve_size(const struct hot_curve *curve, double share)
{
	struct hot_size size = {
		.bytes = least_size(curve, EDGE_NONE, share),
		.low = least_size(curve, EDGE_HIGH, share),
		.high = least_size(curve, EDGE_LOW, share),
		.optimistic = least_size(curve, EDGE_IN_SAMPLE, share),
	};

	/* The edges need not rise steadily, so a search may miss the first crossing. */
	if (size.bytes)
		size.low = MIN_OF(size.low, size.bytes);
	return size;
}

static double placed_fraction(struct hot_cut cut, double score)
{
	size_t class = hot_class_of(score);

	return class == cut.class ? cut.fraction : class > cut.class;
}

/* @placed is how much of the granule each block's ranking takes; the last is the full ranking. */
static void credit_pages(const struct hot_curve *curve, const struct hot_granule *granule,
			 const double *placed, double scored_weight, struct hot_part *parts)
{
	const struct hot_set *set = curve->set;
	double bytes = (double)curve->granule / (double)(granule->end - granule->first);
	size_t unscored =
		granule->sampled_count && granule->sampled[0].block < first_scored_block(curve);

	for (size_t at = granule->first; at < granule->end; at++) {
		const struct hot_page *page = &set->pages.items[at];
		struct hot_part *part = &parts[page->tag];
		double all = 0, hot = 0;

		for (size_t entry = unscored; entry < granule->sampled_count; entry++) {
			size_t i = granule->sampled[entry].block;
			double weight = hot_weight_real(page->weights[i]);

			all += weight;
			hot += weight * placed[i];
		}
		part->share += all / scored_weight;
		part->hot_share += hot / scored_weight;
		part->sampled_bytes += bytes;
		part->hot_bytes += bytes * placed[HOT_BLOCKS];
	}
}

void hot_curve_place(const struct hot_curve *curve, uint64_t bytes, struct hot_part *parts)
{
	const struct hot_rankings *rankings = curve->rankings;
	size_t blocks = curve->set->block_count;
	struct hot_cut cuts[HOT_BLOCKS] = { 0 };
	struct hot_cut full = hot_ranking_cut(&rankings->in_sample, bytes / curve->granule);
	struct hot_granule granule = { 0 };
	double scored_weight = 0, placed[HOT_BLOCKS + 1] = { 0 };

	for (size_t i = first_scored_block(curve); i < blocks; i++) {
		cuts[i] = hot_ranking_cut(headline_ranking(curve, i), bytes / curve->granule);
		scored_weight += rankings->block_weights[i];
	}
	while (hot_granule_next(&granule, curve)) {
		double before = 0;

		for (size_t at = 0; at < granule.sampled_count; at++) {
			struct block_weight entry = granule.sampled[at];

			placed[entry.block] = placed_fraction(
				cuts[entry.block],
				curve->drifting ? before : granule.total - entry.weight);
			before += entry.weight;
		}
		placed[HOT_BLOCKS] = placed_fraction(full, granule.total);
		credit_pages(curve, &granule, placed, scored_weight, parts);
	}
}
