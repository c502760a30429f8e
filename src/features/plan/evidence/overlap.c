/*
 * Whether the processes that share memory use the same parts of it. If they do, two samples from
 * different processes meet on a page as often as two from one process.
 */
#include <math.h>

#include "base/stats.h"
#include "features/plan/evidence/history.h"

#define SAMPLES_MAX 100000 /* of a service; more would only take memory */

/* Returns how many samples were there before, or -1 when out of memory. @pid is 0 for all. */
static double count_sample(struct history *history, uint64_t object, uint64_t offset, uint64_t size,
			   uint64_t pid)
{
	const uint64_t key[] = { object, offset / size, size, pid };
	size_t *count = hash_number(&history->shared_pages, key, sizeof(key));

	return count ? (double)(*count)++ : -1;
}

int history_add_shared_sample(struct history *history, struct known_process *process,
			      uint64_t object, uint64_t offset)
{
	static const uint64_t sizes[OVERLAP_GRANULES] = { SMALL_PAGE_BYTES, HUGE_PAGE_BYTES };
	struct overlap *overlap = &history->services.items[process->service].overlap;

	/* A process that is held up at one address gives one draw, however often it is sampled. */
	if (overlap->samples >= SAMPLES_MAX || offset == process->last_shared_offset)
		return 0;
	process->last_shared_offset = offset;
	overlap->samples++;
	overlap->same_process_pairs += (double)process->shared_samples++;
	for (uint32_t i = 0; i < OVERLAP_GRANULES; i++) {
		double in_all = count_sample(history, object, offset, sizes[i], 0);
		double in_process = count_sample(history, object, offset, sizes[i], process->pid);

		if (in_all < 0 || in_process < 0)
			return -ENOMEM;
		overlap->met[i] += in_all;
		overlap->met_in_one_process[i] += in_process;
	}
	return 0;
}

/*
 * Samples meet often on huge pages, and with no evidence there the processes count as apart, which
 * needs the most DRAM. They meet seldom on small ones, which can only prove them further apart, so
 * both counts there are taken at the far end of their noise. The root of a count varies by 1/2.
 */
double overlap_likeness(const struct overlap *overlap)
{
	double other_pairs =
		overlap->samples * (overlap->samples - 1) / 2 - overlap->same_process_pairs;
	double pairs_ratio = other_pairs / fmax(overlap->same_process_pairs, 1);
	const double *met = overlap->met, *in_one = overlap->met_in_one_process;
	double on_huge = (met[1] - in_one[1]) / (pairs_ratio * in_one[1] + 1);
	double on_small = pow(sqrt(met[0] - in_one[0]) + Z_95, 2) /
			  fmax(pairs_ratio * pow(fdim(sqrt(in_one[0]), Z_95 / 2), 2), 1);

	return fmin(fmin(on_huge, on_small), 1);
}

/* A granule counts from its second sample on, since a single one may fall on anything. */
int overlap_with_earlier(double *share, struct hash *sampled, struct page_slice pages)
{
	double all = 0, common = 0, samples = 0;
	struct page_key last = { 0 };

	for (const struct sampled_page *page = pages.first; page != pages.end; page++) {
		struct page_key key = { page->key.object % (UINT64_C(1) << PAGE_GROUP_SHIFT),
					page->key.number / (HUGE_PAGE_BYTES / SMALL_PAGE_BYTES) };
		double before = page_key_compare(&key, &last) ? 0 : samples;

		samples = before + page->samples;
		last = key;
		if (before >= 2 || samples < 2)
			continue;
		all++;
		common += hash_find(sampled, &key) != NULL;
		if (key.object < PAGE_OBJECT_PRIVATE && !hash_insert(sampled, &key))
			return -ENOMEM;
	}
	*share = common / fmax(all, 1);
	return 0;
}
