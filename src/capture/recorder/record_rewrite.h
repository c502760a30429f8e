/* Corrects the ids and times of the kernel's records, where the file could not use them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "recording/format/event.h"

struct record_rewriter {
	/* Our clock less the kernel's: perf events know nothing of time namespaces. */
	int64_t clock_offset;
	pthread_mutex_t lock;
	/* Of events that were opened anew, the last time and the time before; under the lock. */
	struct hash aliases, older_aliases;
	_Atomic uint64_t passes; /* over the rings, since the last time; the caller counts them */
};

void record_rewriter_init(struct record_rewriter *rewriter, int64_t clock_offset);
void record_rewriter_free(struct record_rewriter *rewriter);

/* From any thread, before the events are opened anew, and then for each new descriptor. */
void record_rewriter_age_aliases(struct record_rewriter *rewriter);
int record_rewriter_add_alias(struct record_rewriter *rewriter, uint64_t id, uint64_t listed_id);

/* Rewrites, in place, the records in @out from @from on. Malformed ones are left alone. */
void record_rewriter_apply(struct record_rewriter *rewriter, const struct events *events,
			   struct buffer *out, size_t from);
