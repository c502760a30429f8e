#include "model/hot_set/rankings.h"

#define MEAN_SAMPLE_SCORE 16 /* so that lighter samples still differ in class */

/* The pages from @first up to @end, and their weight. */
struct granule {
	const struct sampled_page *first, *end;
	double weights[PAGE_BLOCKS], halves[2], total;
	unsigned int sampled; /* a bit for each block with weight; branches would be mispredicted */
};

/* Moves on from @granule->end. False after the last. */
static bool next_granule(struct granule *granule, struct page_slice pages, uint64_t bytes)
{
	int shift = __builtin_ctzll(bytes) - SMALL_PAGE_SHIFT;
	const struct page_table *table = pages.table;
	const struct sampled_page *first = granule->end, *end = first;
	double all = 0, early = 0;
	unsigned int sampled = 0;

	while (end != pages.end && end->key.object == first->key.object &&
	       end->key.number >> shift == first->key.number >> shift)
		end++;
	for (size_t block = 0; end != first && block < table->block_count; block++) {
		const float *weights = &table->weights[block].items[first - table->pages.items];
		double weight = weights[0];

		for (ptrdiff_t i = 1; i < end - first; i++)
			weight += weights[i];
		granule->weights[block] = weight;
		sampled |= (unsigned int)(weight > 0) << block;
		all += weight;
		early = block < table->block_count / 2 ? all : early;
	}
	granule->first = first;
	granule->end = end;
	granule->halves[0] = early;
	granule->halves[1] = all - early;
	granule->total = all;
	granule->sampled = sampled;
	return end != first;
}

static size_t class_of(const struct rankings *rankings, double weight)
{
	double score = MAX_OF(weight * rankings->scale, 1);
	uint64_t bits;

	/* The exponent of a double, and the first two bits of its fraction. */
	memcpy(&bits, &score, sizeof(bits));
	return weight > 0 ? MIN_OF((bits >> 50) - (1023 << 2) + 1, RANK_CLASSES - 1) : 0;
}

static void rank(struct ranking *ranking, size_t class, double granules, double weight)
{
	ranking->classes[class].granules += granules;
	ranking->classes[class].weight += weight;
}

/*
 * Most granules have no sample in most blocks, and leaving such a block out does not change their
 * score. So a granule is ranked once for all blocks, and then moved in the rankings of those that
 * sampled it. add_common_ranks() puts the two together.
 */
static void rank_granule(struct rankings *rankings, struct ranking by_half[2],
			 const struct granule *granule)
{
	size_t class = class_of(rankings, granule->total), earlier_class = 0, half_classes[2];
	const double *halves = granule->halves;
	double before = 0;

	for (size_t half = 0; half < 2; half++) {
		half_classes[half] = class_of(rankings, halves[half]);
		rank(&by_half[half], half_classes[half], 1, halves[!half]);
	}
	rankings->weight += granule->total;
	rank(&rankings->in_sample, class, 1, granule->total);
	for (unsigned int sampled = granule->sampled; sampled; sampled &= sampled - 1) {
		size_t block = (size_t)__builtin_ctz(sampled), half = block >= rankings->blocks / 2;
		double weight = granule->weights[block];
		size_t class_in_half = class_of(rankings, halves[half] - weight);

		rankings->block_weights[block] += weight;
		rank(&rankings->others[block], class, -1, 0);
		rank(&rankings->others[block], class_of(rankings, granule->total - weight), 1,
		     weight);
		rank(&rankings->own_half[block], class_in_half, 0, weight);
		rank(&rankings->other_half[block], half_classes[half], -1, -halves[!half]);
		rank(&rankings->other_half[block], class_in_half, 1, halves[!half]);
		/* The counts here are how the next block's ranking differs from this one's. */
		rank(&rankings->earlier[block], earlier_class, -1, weight);
		before += weight;
		earlier_class = class_of(rankings, before);
		rank(&rankings->earlier[block], earlier_class, 1, 0);
	}
}

static void add_common_ranks(struct rankings *rankings, const struct ranking by_half[2])
{
	for (size_t at = 1; at < RANK_CLASSES; at++) {
		double earlier = 0;

		for (size_t block = 0; block < rankings->blocks; block++) {
			struct rank_class common =
				by_half[block >= rankings->blocks / 2].classes[at];
			double change = rankings->earlier[block].classes[at].granules;

			rank(&rankings->others[block], at, rankings->in_sample.classes[at].granules,
			     0);
			rank(&rankings->other_half[block], at, common.granules, common.weight);
			rankings->own_half[block].classes[at].granules =
				rankings->other_half[block].classes[at].granules;
			rankings->earlier[block].classes[at].granules = earlier;
			earlier += change;
		}
	}
}

static void accumulate(struct ranking *ranking)
{
	for (size_t at = RANK_CLASSES - 1; at > 0; at--)
		rank(ranking, at, ranking->classes[at + 1].granules,
		     ranking->classes[at + 1].weight);
}

struct rankings *rankings_make(struct page_slice pages, uint64_t granule_bytes)
{
	struct rankings *rankings = calloc(1, sizeof(*rankings));
	struct ranking by_half[2] = { 0 }; /* ranked on one half, and scored on the other */
	struct granule granule = { .end = pages.first };

	if (!rankings)
		return NULL;
	rankings->granule = granule_bytes;
	rankings->blocks = pages.table->block_count;
	rankings->scale = MEAN_SAMPLE_SCORE * (double)pages.table->samples / pages.table->weight;
	while (next_granule(&granule, pages, granule_bytes)) {
		rank_granule(rankings, by_half, &granule);
		rankings->sampled_bytes = add_saturating(rankings->sampled_bytes, granule_bytes);
	}
	add_common_ranks(rankings, by_half);
	accumulate(&rankings->in_sample);
	for (size_t block = 0; block < rankings->blocks; block++) {
		accumulate(&rankings->others[block]);
		accumulate(&rankings->earlier[block]);
		accumulate(&rankings->own_half[block]);
		accumulate(&rankings->other_half[block]);
	}
	return rankings;
}

/* A placement has all classes above the result, and *@fraction of that one. */
static size_t cut(const struct ranking *ranking, double granules, double *fraction)
{
	const struct rank_class *classes = ranking->classes;
	size_t low = 1, high = RANK_CLASSES;

	*fraction = 1;
	if (classes[low].granules <= granules)
		return low;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(classes[middle].granules > granules ? &low : &high) = middle;
	}
	*fraction = (granules - classes[high].granules) /
		    (classes[low].granules - classes[high].granules);
	return low;
}

double ranking_serves(const struct rankings *rankings, const struct ranking *ranking, double bytes)
{
	double fraction;
	const struct rank_class *last =
		&ranking->classes[cut(ranking, bytes / (double)rankings->granule, &fraction)];

	return last[1].weight + fraction * (last->weight - last[1].weight);
}

void rankings_place(const struct rankings *rankings, struct page_slice pages, double bytes,
		    double *bytes_by_tag)
{
	struct granule granule = { .end = pages.first };
	double fraction;
	size_t last = cut(&rankings->in_sample, bytes / (double)rankings->granule, &fraction);

	while (next_granule(&granule, pages, rankings->granule)) {
		size_t class = class_of(rankings, granule.total);
		double placed = class == last ? fraction : class > last;

		for (const struct sampled_page *page = granule.first; page != granule.end; page++)
			bytes_by_tag[page->tag] += placed * (double)rankings->granule /
						   (double)(granule.end - granule.first);
	}
}
