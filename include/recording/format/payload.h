/*
 * Our own data in a perf.data file. It travels in the body of FINISHED_ROUND records, which perf
 * ignores, cut into chunks that each have an envelope. memtype-recording(5) has the formats.
 */
#pragma once

#include "base/vec.h"
#include "recording/format/record.h"

#define RECORDING_FORMAT_VERSION 1
#define PAYLOAD_SIZE_MAX (128 * MIB)

enum payload_kind {
#define PAYLOAD(kind, number, name) kind = (number),
#include "payloads.def"
#undef PAYLOAD
	PAYLOAD_KINDS,
};

struct payload {
	enum payload_kind kind;
	uint64_t time;
	const char *data; /* need not be aligned */
	size_t size;
};

/* Chunks that wait to be written. A zeroed queue is empty. */
struct payload_queue {
	struct buffer chunks;
	size_t taken;
};

void payload_queue_add(struct payload_queue *queue, enum payload_kind kind, uint64_t time,
		       const struct buffer *data);
/* Moves chunks into the record begun at @begun_at in @out, for as long as they fit. */
void payload_queue_take(struct payload_queue *queue, struct buffer *out, size_t begun_at);
/* Appends all that waits, in as many records as it takes. Only for before the first sample. */
void payload_queue_flush(struct payload_queue *queue, struct buffer *out);

static inline bool payload_queue_is_empty(const struct payload_queue *queue)
{
	return !queue->chunks.size;
}

/* A payload with its own copy of the data, which a NUL follows. */
struct whole_payload {
	enum payload_kind kind;
	uint64_t time;
	struct buffer data;
};

/* Puts chunks together again. Chunks of different kinds may alternate. Starts zeroed. */
struct payload_assembler {
	struct buffer partial[PAYLOAD_KINDS];
	VEC(struct whole_payload) whole; /* the caller takes these over */
};

/*
 * Takes in a FINISHED_ROUND record. Returns 0, -ENOMEM, -EBADMSG for a damaged chunk, or -ENOTSUP
 * for one of a later format version.
 */
int payload_assemble(struct payload_assembler *assembler, const struct record *record);
void payload_assembler_free(struct payload_assembler *assembler);
