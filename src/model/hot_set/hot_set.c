/* Reads shares and sizes off the rankings, and refuses what the samples cannot support. */
#include <math.h>

#include "base/units.h"
#include "model/hot_set/hot_set.h"
#include "model/hot_set/rankings.h"

/* A coarser granule is named only if it serves this much more, or noise would choose it. */
#define COARSER_GAIN_MIN 0.005
/* With this coverage, whatever was never sampled cannot add much to a share. */
#define COVERAGE_NEARLY_ALL 0.95
#define NOISE_MAX 0.02
#define DRAWS_MIN 50 /* with fewer, the blocks are too small to tell anything */
#define RUNS_MIN 400
#define RECORD_MORE "Record for longer, and while the workload is busy"

int hot_set_make(struct hot_set *set, struct page_slice pages, uint64_t finest, uint64_t coarsest)
{
	const struct page_table *table = pages.table;

	*set = (struct hot_set){ pages };
	coarsest = MAX_OF(coarsest ? coarsest : HUGE_PAGE_BYTES, finest);
	for (uint64_t granule = finest; granule <= coarsest; granule *= 8) {
		struct rankings *rankings = rankings_make(pages, granule);

		if (!rankings)
			return -ENOMEM;
		set->rankings[set->granules++] = rankings;
		set->sampled_bytes = set->rankings[0]->sampled_bytes;
		set->reach_bytes = rankings->sampled_bytes;
		/* Drift is a property of the workload, even if a coarser granule hides it. */
		set->drifting |=
			rankings_show_drift(rankings, (double)MIN_OF(table->draws, table->runs));
	}
	return 0;
}

void hot_set_free(struct hot_set *set)
{
	while (set->granules)
		free(set->rankings[--set->granules]);
}

/* With drift the first block is not scored, as nothing came before it. */
static struct block_share score(const struct hot_set *set, const struct rankings *rankings,
				double bytes)
{
	const struct ranking *by_block = set->drifting ? rankings->earlier : rankings->others;
	struct block_share share = { 0 };

	for (size_t block = set->drifting; block < rankings->blocks; block++)
		block_share_add(&share, ranking_serves(rankings, &by_block[block], bytes),
				rankings->block_weights[block]);
	return share;
}

static double share_of(struct block_share share)
{
	return share.whole > 0 ? share.part / share.whole : 0;
}

/*
 * A placement is made from all blocks, and so does a little better than rankings that lack one.
 * Going from half of the blocks to nearly all shows how much: the last block adds no more, for its
 * size, than those before it.
 */
static double gain_of_last_block(const struct rankings *rankings, double bytes, double share)
{
	double blocks = (double)rankings->blocks, from_half = 0;

	for (size_t block = 0; block < rankings->blocks; block++)
		from_half += ranking_serves(rankings, &rankings->own_half[block], bytes);
	return fmax(share - from_half / rankings->weight, 0) * log2(blocks / (blocks - 1));
}

/* Leaves out the interval and the coverage, which cost more. */
static struct hot_point best_point(const struct hot_set *set, uint64_t bytes)
{
	struct hot_point point = { bytes, set->rankings[0]->granule };
	double of_granule = 0;

	for (size_t i = 0; i < set->granules && (!i || set->rankings[i]->granule <= bytes); i++) {
		const struct rankings *rankings = set->rankings[i];
		double share = share_of(score(set, rankings, (double)bytes));

		point.share = fmax(point.share, share);
		point.in_sample =
			fmax(point.in_sample,
			     ranking_serves(rankings, &rankings->in_sample, (double)bytes) /
				     rankings->weight);
		if (i && share <= of_granule + COARSER_GAIN_MIN)
			continue;
		point.granule = rankings->granule;
		point.ranking = i;
		of_granule = share;
	}
	return point;
}

struct hot_point hot_set_at(const struct hot_set *set, uint64_t bytes)
{
	const struct page_table *table = set->pages.table;
	struct hot_point point = best_point(set, bytes);
	const struct rankings *rankings = set->rankings[point.ranking];
	struct block_share share = score(set, rankings, (double)bytes);
	double high;

	point.sampled_bytes = rankings->sampled_bytes;
	point.coverage = share_of(score(set, rankings, (double)rankings->sampled_bytes));
	/* Two samples of one page each raise the other's score, so they count as one draw. */
	point.interval =
		block_share_interval(&share, fmin((double)table->draws, (double)table->runs / 2));
	if (!point.interval.known)
		return point;
	high = point.interval.high + gain_of_last_block(rankings, (double)bytes, point.share);
	point.interval.high = fmin(fmax(high, point.share), 1);
	return point;
}

double hot_set_block_share(const struct hot_set *set, size_t first, size_t end, double bytes)
{
	double best = NAN;

	for (size_t i = 0; i < set->granules; i++) {
		const struct rankings *rankings = set->rankings[i];
		double served = 0, all = 0;

		for (size_t block = first; block < end; block++) {
			served += ranking_serves(rankings, &rankings->others[block], bytes);
			all += rankings->block_weights[block];
		}
		best = fmax(best, served / all);
	}
	return best;
}

static bool serves(const struct hot_set *set, uint64_t bytes, double share, bool in_sample)
{
	struct hot_point point = best_point(set, bytes);

	return (in_sample ? point.in_sample : point.share) >= share - SHARE_SLACK;
}

uint64_t hot_set_size(const struct hot_set *set, double share, bool in_sample)
{
	uint64_t unit = set->rankings[0]->granule, low = 0, granule;
	uint64_t high = set->reach_bytes / unit;

	if (!serves(set, high * unit, share, in_sample))
		return 0;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(serves(set, middle * unit, share, in_sample) ? &high : &low) = middle;
	}
	/* A placement has whole granules, so the part of one that the share needs is not enough. */
	granule = in_sample ? unit : best_point(set, high * unit).granule;
	return (high * unit + granule - 1) / granule * granule;
}

/*
 * The standard deviations that must fit within NOISE_MAX. Two samples of one page raise each
 * other's held-out score, so 3.8 is 2.7 of the true ones. Samples that come in bursts are checked
 * by the spread between blocks as well.
 */
static double noise_reach(const struct page_table *table)
{
	return table->draws < table->samples ? Z_95 : 3.8;
}

static bool is_too_noisy(const struct hot_set *set, struct hot_point point)
{
	const struct page_table *table = set->pages.table;
	struct block_share share = score(set, set->rankings[point.ranking], (double)point.bytes);
	/* A share near 0 or 1 may be lucky, which would make the noise look smaller than it is. */
	double lean = fmax(fabs(point.share - 0.5) - NOISE_MAX, 0);

	return noise_reach(table) * sqrt((0.25 - lean * lean) / (double)table->runs) > NOISE_MAX ||
	       (table->draws < RUNS_MIN && Z_95 * sqrt(block_share_variance(&share)) > NOISE_MAX);
}

/* Whether rankings that each lack a block have enough granules of some size to fill @bytes. */
static bool can_fill(const struct hot_set *set, uint64_t bytes)
{
	for (size_t i = 0; i < set->granules; i++) {
		const struct rankings *rankings = set->rankings[i];
		uint64_t wanted = bytes / rankings->granule;
		double granules = 0;

		for (size_t block = 0; block < rankings->blocks; block++)
			granules += rankings->others[block].classes[1].granules;
		if ((double)wanted <= granules / (double)rankings->blocks)
			return true;
	}
	return false;
}

static void explain_reach(const struct hot_set *set, uint64_t bytes, double share,
			  struct error *why)
{
	struct hot_point all = hot_set_at(set, set->reach_bytes);

	if (share >= 1)
		error_format(
			why, false,
			"no number of samples can show what captures 100%%: that takes all resident memory, which 'memtype usage' shows. Ask for less, such as --capture 99");
	else if (bytes)
		error_format(
			why, false,
			"too few samples to tell what %s would capture: they reach only %s, in granules of %s, which captures %s. " RECORD_MORE
			"; or ask about a smaller size",
			format_size(bytes).text, format_size(all.sampled_bytes).text,
			format_size(all.granule).text, format_percent(all.share).text);
	else if (set->drifting)
		error_format(
			why, false,
			"the hot set drifts: no placement made from earlier samples captures %s, and the best captures %s. Ask for less with --capture, or give a size with --fast; or record for longer, to cover the workload's whole cycle",
			format_percent(share).text, format_percent(all.share).text);
	else
		error_format(
			why, false,
			"too few samples to tell what captures %s: in granules of %s they vouch for only %s, and the rest falls on memory that was sampled once or never. " RECORD_MORE
			"; or ask for less with --capture",
			format_percent(share).text, format_size(all.granule).text,
			format_percent(all.share).text);
}

bool hot_set_can_tell(const struct hot_set *set, uint64_t bytes, double share, struct error *why)
{
	const struct page_table *table = set->pages.table;

	if (table->draws >= DRAWS_MIN && table->runs >= RUNS_MIN) {
		struct hot_point point =
			hot_set_at(set, bytes ? bytes : hot_set_size(set, share, false));

		if (bytes ? point.coverage < COVERAGE_NEARLY_ALL && !can_fill(set, bytes)
			  : !point.bytes || share >= 1) {
			explain_reach(set, bytes, share, why);
			return false;
		}
		if (!is_too_noisy(set, point))
			return true;
	}
	/* The noise is greatest at a share of a half. */
	error_format(
		why, false,
		"too few samples for a plan: it has %s with an address, worth %s independent ones, and needs up to about %s. " RECORD_MORE,
		format_count(table->samples).text,
		format_count(MIN_OF(table->draws, table->runs)).text,
		format_count(100 *
			     round_saturating(pow(0.5 * noise_reach(table) / NOISE_MAX, 2) / 100))
			.text);
	return false;
}

void hot_set_place(const struct hot_set *set, struct hot_point point, double *bytes_by_tag)
{
	rankings_place(set->rankings[point.ranking], set->pages, (double)point.bytes, bytes_by_tag);
}
