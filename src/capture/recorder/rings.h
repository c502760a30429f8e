/* One ring buffer for each CPU, into which all events write. */
#pragma once

#include "capture/events/event_list.h"

struct ring {
	int cpu; /* first, for compare_int() */
	int fd;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* of the data: a power of two */
	bool was_full; /* when records were last taken from it */
};

/* Starts zeroed, but for a @poll_fd of -1. */
struct rings {
	VEC(struct ring) all;
	int poll_fd; /* readable, once, when any ring has filled up to its mark */
};

/*
 * Maps rings of @bytes each, or as large as may be locked unless @exact, and sends every event's
 * records to them. The caller calls rings_free() even on failure.
 */
int rings_open(struct rings *rings, const struct event_list *events, const struct host *host,
	       const struct idlist *cpus, uint64_t bytes, bool exact, struct error *err);
/* Sends the records of one more descriptor, on @cpu, to its ring. Safe from any thread. */
int rings_connect(const struct rings *rings, int cpu, int fd);
void rings_free(struct rings *rings);

/* Appends all waiting records to @out, and gives their space back to the kernel. */
void ring_drain(struct ring *ring, struct buffer *out);
