/* Records, one after another, from a file or a pipe. Compressed ones are unpacked on the way. */
#pragma once

#include <zstd.h>

#include "recording/format/record.h"

#define STREAM_TO_END UINT64_MAX

/* Compressed data may expand to this, plus this many times its size. */
#define INFLATED_BYTES_FREE (128 * MIB)
#define INFLATED_RATIO_MAX 1000

struct window {
	uint8_t *bytes;
	size_t at;
	size_t end;
};

struct stream {
	int fd;
	bool seekable;
	uint64_t offset; /* in the file, of the next read */
	uint64_t limit;	 /* where the records end, or STREAM_TO_END */
	struct window file;
	struct window inflated;
	struct window *current; /* where the last record came from */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	bool zstd_has_more;
	uint64_t packed_bytes, inflated_bytes;
	const char *damage; /* why the records stopped early, if they did */
	uint64_t last_time; /* for the reader that merges several streams */
};

/* Takes over @fd. @stream must not move. */
void stream_init(struct stream *stream, int fd, bool seekable, uint64_t offset);
void stream_free(struct stream *stream);

/*
 * Returns 1 and a record that lasts until the next call, 0 at the end or at damage, or a negative
 * errno: -E2BIG for data that expands past the limit.
 */
int stream_next(struct stream *stream, const struct record **record);

/*
 * Takes the @size bytes that follow the last record outside its stated size, into @out if that is
 * not NULL. The last record is gone afterwards. Too few bytes are damage, not an error.
 */
int stream_take_bytes(struct stream *stream, uint64_t size, struct buffer *out);

/* The next record if it is a sample that is already in memory; else NULL. */
static inline const struct record *window_peek_sample(const struct window *window)
{
	const struct record *record;

	if (unlikely(window->end - window->at < sizeof(*record)))
		return NULL;
	record = (const struct record *)(window->bytes + window->at);
	if (unlikely(record->type != PERF_RECORD_SAMPLE || record->size < sizeof(*record) ||
		     record->size > window->end - window->at))
		return NULL;
	return record;
}
