/*
 * Counts the distinct pages that services read from files, by the tracepoint that Linux 6.12 has in
 * read(). A filter in the kernel keeps a fixed part of the pages, so that the cost has a bound
 * however fast they read (Waldspurger and others, SHARDS, 2015). Any thread may call these.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "capture/events/event_list.h"
#include "recording/format/sample.h"

#define READ_CHUNK_BYTES (64 * KIB) /* the pages of a chunk pass the filter together */

struct file_reads {
	struct event_list *events;
	size_t first_event; /* one for each filter follows */
	pthread_mutex_t lock;
	unsigned int filter; /* the one that is enabled */
	uint64_t since;
	uint64_t strangers; /* other processes' reads that passed it since then */
	struct hash owners; /* of pids */
	struct hash chunks, files;

	/* These two may be read without the lock. */
	_Atomic uint64_t work;	/* the chunks that reads have covered since then */
	atomic_bool is_overrun; /* reads came too fast for the filter, and it was turned off */
};

/* Scaled up to all pages. */
struct file_read_count {
	uint64_t service, inode;
	uint64_t bytes, visits;
};

/* Adds its events, for a recorder. Returns -ENOENT if the kernel has no such tracepoint. */
int file_reads_init(struct file_reads *reads, struct event_list *events, const struct host *host);
/* Once those are open: returns whether they work. */
bool file_reads_start(struct file_reads *reads);
void file_reads_free(struct file_reads *reads);

int file_reads_take_sample(struct file_reads *reads, const struct sample *sample);
/* After a pass over the rings: others' reads count towards the rate, since they are slowed too. */
void file_reads_count_strangers(struct file_reads *reads);
int file_reads_take_fork(struct file_reads *reads, uint32_t parent, uint32_t child);

/* By the rate so far. Returns the part that it keeps, as one in so many; 0 if none will do. */
uint64_t file_reads_choose_filter(struct file_reads *reads);
/* Forgets the reads and the owners so far. A pid with no owner is of service 0. */
void file_reads_restart(struct file_reads *reads);
int file_reads_set_owner(struct file_reads *reads, int pid, size_t service);

struct file_read_counts {
	struct file_read_count *items;
	size_t count;
	size_t capacity;
};

int file_reads_count(struct file_reads *reads, struct file_read_counts *counts);
