#include "support/page_stream.h"

#include <math.h>

#include "support/synth.h"

struct group {
	uint64_t count, lot;
	double chance;
};

static void *allocate(size_t count, size_t size)
{
	void *items = calloc(count, size);

	if (!items)
		abort();
	return items;
}

const char *stream_shape_name(enum stream_shape shape)
{
	static const char *const names[] = { "uniform", "bursty", "80-10", "zipf", "shifting" };

	return names[shape];
}

static double rank_weight(const struct page_stream *stream, size_t rank)
{
	if (stream->shape == STREAM_ZIPF)
		return pow((double)rank + 1, -0.9);
	if (stream->shape == STREAM_80_10 || stream->shape == STREAM_SHIFTING)
		return rank < stream->pages / 10 ? 80.0 / 10 : 20.0 / 90;
	return 1;
}

void page_stream_begin(struct page_stream *stream)
{
	double total = 0;

	stream->cumulative = allocate(stream->pages, sizeof(*stream->cumulative));
	stream->page_of_rank = allocate(stream->pages, sizeof(*stream->page_of_rank));
	for (size_t rank = 0; rank < stream->pages; rank++) {
		size_t other = stream->scattered ? synth_random(&stream->seed) % (rank + 1) : rank;

		total += rank_weight(stream, rank);
		stream->cumulative[rank] = total;
		stream->page_of_rank[rank] = stream->page_of_rank[other];
		stream->page_of_rank[other] = rank;
	}
}

static size_t draw_rank(struct page_stream *stream)
{
	double point = synth_uniform(&stream->seed) * stream->cumulative[stream->pages - 1];
	size_t low = 0, high = stream->pages - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (stream->cumulative[middle] > point)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

size_t page_stream_next(struct page_stream *stream)
{
	size_t shift = stream->shape == STREAM_SHIFTING ? stream->phase * (stream->pages / 10) : 0;

	if (!stream->burst_left) {
		stream->burst_rank = draw_rank(stream);
		stream->burst_left =
			stream->shape == STREAM_BURSTY ? 5 + synth_random(&stream->seed) % 11 : 1;
	}
	stream->burst_left--;
	return stream->page_of_rank[(stream->burst_rank + shift) % stream->pages];
}

void page_stream_free(struct page_stream *stream)
{
	free(stream->cumulative);
	free(stream->page_of_rank);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->lot, b->lot);
}

double page_stream_achieved(const struct page_stream *stream, const uint32_t *counts,
			    size_t granule_pages, size_t granules)
{
	size_t count = stream->pages / granule_pages + 1;
	struct group *groups = allocate(count, sizeof(*groups));
	uint64_t seed = stream->seed;
	double achieved = 0;

	for (size_t rank = 0; rank < stream->pages; rank++) {
		size_t page = stream->page_of_rank[rank];
		struct group *group = &groups[page / granule_pages];

		group->count += counts[page];
		group->chance += rank_weight(stream, rank) / stream->cumulative[stream->pages - 1];
		group->lot = synth_random(&seed);
	}
	qsort(groups, count, sizeof(*groups), compare_groups);
	for (size_t i = 0; i < MIN_OF(granules, count) && groups[i].count; i++)
		achieved += groups[i].chance;
	free(groups);
	return achieved;
}
