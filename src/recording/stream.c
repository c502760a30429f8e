#include "recording/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

/* Room for any record, yet small enough to stay in the L2 cache between the copy and the walk. */
#define WINDOW_SIZE (192 * KIB)

#define CUT_SHORT "it is cut short"

void stream_init(struct stream *stream, int fd, bool seekable, uint64_t offset)
{
	*stream = (struct stream){
		.fd = fd, .seekable = seekable, .offset = offset, .limit = STREAM_TO_END
	};
	stream->current = &stream->file;
}

void stream_free(struct stream *stream)
{
	file_close(&stream->fd);
	free(stream->file.bytes);
	free(stream->inflated.bytes);
	ZSTD_freeDCtx(stream->zstd);
}

/* Moves what is unread to the front. */
static int make_room(struct window *window)
{
	if (!window->bytes)
		window->bytes = malloc(WINDOW_SIZE);
	if (!window->bytes)
		return -ENOMEM;
	memmove(window->bytes, window->bytes + window->at, window->end - window->at);
	window->end -= window->at;
	window->at = 0;
	return 0;
}

/* Returns the count of new bytes. */
static ssize_t refill(struct stream *stream)
{
	struct window *window = &stream->file;
	ssize_t got = make_room(window);
	size_t wanted = MIN_OF(WINDOW_SIZE - window->end, stream->limit - stream->offset);

	if (got)
		return got;
	got = stream->seekable ? file_read_at(stream->fd, window->bytes + window->end, wanted,
					      stream->offset)
			       : file_read(stream->fd, window->bytes + window->end, wanted);
	if (got > 0) {
		window->end += (size_t)got;
		stream->offset += (uint64_t)got;
	}
	return got;
}

static int inflate_more(struct stream *stream)
{
	struct window *window = &stream->inflated;
	int ret = make_room(window);
	ZSTD_outBuffer out = { window->bytes, WINDOW_SIZE, window->end };
	size_t result;

	if (ret)
		return ret;
	errno = 0;
	result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	if (ZSTD_isError(result) && errno == ENOMEM)
		return -ENOMEM;
	if (ZSTD_isError(result)) {
		stream->damage = "its compressed data is damaged";
		return 0;
	}
	stream->inflated_bytes += out.pos - window->end;
	window->end = out.pos;
	stream->zstd_has_more = out.pos == out.size || stream->packed.pos < stream->packed.size;
	if (stream->inflated_bytes >
	    INFLATED_BYTES_FREE + INFLATED_RATIO_MAX * stream->packed_bytes)
		return -E2BIG;
	return 0;
}

/* All compressed records of a file are one zstd stream, and a record may span two of them. */
static int begin_inflating(struct stream *stream, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;

	if (!stream->zstd)
		stream->zstd = ZSTD_createDCtx();
	if (!stream->zstd)
		return -ENOMEM;
	stream->packed = (ZSTD_inBuffer){ cursor_take(&body, size), size, 0 };
	if (body.failed) {
		stream->damage = "a compressed record states an impossible size";
		return 0;
	}
	stream->packed_bytes += size;
	stream->zstd_has_more = true;
	return 0;
}

static const struct record *take_record(struct stream *stream, struct window *window)
{
	const struct record *record;

	if (window->end - window->at < sizeof(*record))
		return NULL;
	record = (const struct record *)(window->bytes + window->at);
	if (record->size < sizeof(*record) || !record->type) {
		stream->damage = "it holds something that is not a record";
		return NULL;
	}
	if (record->size > window->end - window->at)
		return NULL;
	window->at += record->size;
	stream->current = window;
	return record;
}

static int reach_end(struct stream *stream)
{
	if (stream->file.at < stream->file.end || stream->inflated.at < stream->inflated.end ||
	    (stream->limit != STREAM_TO_END && stream->offset < stream->limit))
		stream->damage = CUT_SHORT;
	return 0;
}

int stream_next(struct stream *stream, const struct record **record)
{
	ssize_t ret = 0;

	while (ret >= 0 && !stream->damage) {
		*record = take_record(stream, &stream->inflated);
		if (*record)
			return 1;
		if (stream->damage)
			break;
		if (stream->zstd_has_more) {
			ret = inflate_more(stream);
			continue;
		}
		*record = take_record(stream, &stream->file);
		if (*record && (*record)->type != RECORD_COMPRESSED &&
		    (*record)->type != RECORD_COMPRESSED2)
			return 1;
		if (*record)
			ret = begin_inflating(stream, *record);
		else if (!stream->damage && !(ret = refill(stream)))
			return reach_end(stream);
	}
	/* Nothing after damage can be trusted, so leave nothing for window_peek_sample(). */
	stream->current->at = stream->current->end;
	return (int)MIN_OF(ret, 0);
}

int stream_take_bytes(struct stream *stream, uint64_t size, struct buffer *out)
{
	struct window *window = &stream->file;

	if (stream->current != window) {
		stream->damage = "trace data lies inside compressed data";
		return 0;
	}
	while (size) {
		size_t part = MIN_OF(size, window->end - window->at);
		ssize_t got;

		if (out)
			buffer_add(out, window->bytes + window->at, part);
		window->at += part;
		size -= part;
		got = size ? refill(stream) : 1;
		if (!got)
			stream->damage = CUT_SHORT;
		if (got <= 0)
			return (int)got;
	}
	return out ? buffer_status(out) : 0;
}
