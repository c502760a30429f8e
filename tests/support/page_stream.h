/* Seeded streams of page numbers, whose true distribution is known. Any failure aborts. */
#pragma once

#include "base/macros.h"

enum stream_shape {
	STREAM_UNIFORM,
	STREAM_BURSTY,	 /* uniform, in runs of 5 to 15 on one page */
	STREAM_80_10,	 /* 80% go to a tenth of the pages */
	STREAM_ZIPF,	 /* with exponent 0.9 */
	STREAM_SHIFTING, /* like 80/10, but each phase has another tenth */
	STREAM_SHAPES,
};

struct page_stream {
	enum stream_shape shape;
	size_t pages;
	bool scattered; /* else the hottest pages are the first, as in one table */
	uint64_t seed;
	size_t phase; /* of a shifting stream; the caller advances it */

	double *cumulative; /* by rank */
	size_t *page_of_rank;
	size_t burst_rank, burst_left;
};

const char *stream_shape_name(enum stream_shape shape);

/* After the first four members are set. */
void page_stream_begin(struct page_stream *stream);
size_t page_stream_next(struct page_stream *stream);
void page_stream_free(struct page_stream *stream);

/*
 * The oracle: the true share of a steady stream that goes to the @granules groups of
 * @granule_pages with the highest @counts, which are by page. Ties are broken at random, and a
 * group with no count is never taken.
 */
double page_stream_achieved(const struct page_stream *stream, const uint32_t *counts,
			    size_t granule_pages, size_t granules);
