/*
 * Writes perf.data. The header follows the data at every write, so that even stock perf reads a
 * file whose recorder was killed. Functions return 0 or a negative errno.
 */
#pragma once

#include <stdatomic.h>
#include <zstd.h>

#include "recording/format/features.h"

struct writer_event {
	struct perf_event_attr attr;
	const char *name;
	const uint64_t *ids;
	size_t id_count;
};

/* The caller zeroes it, sets the first three, and fills the features before writer_begin(). */
struct writer {
	int fd;	      /* stays the caller's */
	bool is_pipe; /* the form that needs no seeking */
	bool compress;
	bool spares_cache; /* may change at any time: large writes then wait for the disk */
	atomic_bool is_interrupted; /* may be set from any thread: see file_write_unless() */
	uint64_t bytes;		    /* written so far */
	struct features features;
	struct file_header header;
	ZSTD_CCtx *zstd;
	struct buffer packed;
};

/* Whether @fd needs the pipe form: all but a regular file does. */
bool writer_needs_pipe_form(int fd);

/* Returns -E2BIG if an event has more ids than the pipe form can hold. */
int writer_begin(struct writer *writer, const struct writer_event *events, size_t count);

/* @records are whole. The kernel's may be compressed; perf's own, and payloads, never are. */
int writer_add(struct writer *writer, const struct buffer *records);
int writer_add_compressible(struct writer *writer, const struct buffer *records);

/* What writer_finish() is going to add. */
uint64_t writer_tail_size(const struct writer *writer);
int writer_finish(struct writer *writer);
void writer_free(struct writer *writer);
