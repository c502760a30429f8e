/* One ring buffer for each CPU, into which all events write. */
#pragma once

#include "capture/event_list.h"

struct ring {
	int fd;
	int cpu;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* of the data: a power of two */
	bool was_full; /* when it was last drained */
};

/* Starts zeroed. */
struct rings {
	VEC(struct ring) all;
	int poll_fd;	 /* readable, once, when any ring has filled up to its mark */
	uint8_t *joined; /* for the one record that wraps round a ring's end */
};

/*
 * Maps rings of @bytes each, or as large as may be locked unless @exact, and sends every event's
 * records to them. The caller calls rings_free() even on failure.
 */
int rings_open(struct rings *rings, const struct event_list *events, const struct host *host,
	       const struct idlist *cpus, uint64_t bytes, bool exact, struct error *err);
void rings_free(struct rings *rings);

/* Hands each waiting record to @take, and then gives the space back to the kernel. */
int ring_drain(struct ring *ring, uint8_t *joined,
	       int (*take)(void *context, const struct record *record), void *context);
int rings_drain(struct rings *rings, int (*take)(void *context, const struct record *record),
		void *context);
