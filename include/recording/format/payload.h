/*
 * Our own data in a perf.data file. It travels in the body of FINISHED_ROUND records, which perf
 * ignores, cut into chunks that each have an envelope. memtype-recording(5) has the formats.
 */
#pragma once

#include "base/vec.h"
#include "recording/format/record.h"

#define RECORDING_FORMAT_VERSION 1
#define PAYLOAD_SIZE_MAX (128 * MIB)

/* These numbers are part of the format. Readers skip those that they do not know. */
enum payload_kind {
	PAYLOAD_MACHINE = 1,	     /* first of all, and again when the memory map changes */
	PAYLOAD_SESSION = 2,	     /* what was recorded, and how events form measurements */
	PAYLOAD_END = 3,	     /* last of all: the recording is complete */
	PAYLOAD_NOTE = 4,	     /* a caveat that the recorder came upon */
	PAYLOAD_TRACING_DATA = 5,    /* as perf's feature, which a killed recording lacks */
	PAYLOAD_KERNEL_SYMBOLS = 6,  /* of the recorded boot */
	PAYLOAD_KERNEL_LAYOUT = 7,   /* where the kernel maps physical memory; its slab caches */
	PAYLOAD_KERNEL_COUNTERS = 8, /* the kernel's own memory statistics */
	PAYLOAD_COUNTERS = 9,	     /* readings of the sampled events */
	PAYLOAD_MAPPINGS = 10,	     /* changes of address spaces that the kernel does not record */
	PAYLOAD_RESIDENCY = 11,	     /* what the target had resident */
	PAYLOAD_TIMER = 12,	     /* what became of the timer source's ticks */
	PAYLOAD_CPU_TIME = 13,	     /* the target's CPU time, and how much of it was sampled */
	PAYLOAD_TIERING = 15,	     /* the kernel's tiering settings and counters */
	PAYLOAD_WORKING_SET = 17,    /* what the target has touched */
	PAYLOAD_MEMORY_SPEED = 18,   /* the measured latency of each node */
	PAYLOAD_ALLOCATIONS = 22,    /* the call chains that asked for large blocks */
	PAYLOAD_PAGE_CACHE = 23,     /* the files behind frames that the kernel read */
	PAYLOAD_STALLS = 24,	     /* cycles, and those stalled on memory */
	PAYLOAD_TOUCHES = 30,	     /* what each service has touched; it replaces WORKING_SET */
	PAYLOAD_WATCHED_PAGES = 31,  /* single pages that were touched, and how soon */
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
