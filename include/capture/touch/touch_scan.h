/*
 * Finds how much memory services touch, from accessed bits: a round clears them once, and they are
 * then read again and again. It uses page_idle where the kernel has it, and else clear_refs, which
 * stops a process's faults for a moment and makes its pages look old to reclaim.
 *
 * All that a service holds is in every reading. What cannot be watched is flagged so. Functions
 * that return int fail only with -ENOMEM.
 */
#pragma once

#include "capture/origins/file_frames.h"
#include "capture/touch/file_reads.h"
#include "machine/cgroup.h"
#include "machine/privilege.h"
#include "recording/payloads/memory_speed.h"
#include "recording/payloads/working_set.h"

/* Another user's clear_refs can be written only by overriding its mode. */
#define PRIVILEGES_TOUCH_SCAN (PRIVILEGES_FILE_FRAMES | PRIVILEGE(CAP_DAC_OVERRIDE))
#define TOUCH_PAUSE_DEFAULT (100 * NS_PER_MS)

/* A frame that a process was sampled waiting for. */
struct waited_frame {
	uint64_t frame;
	int pid;
};

struct round_request {
	uint64_t max_pause_ns;
	struct file_reads *reads; /* NULL if reads cannot be traced */
	const struct waited_frame *waits;
	size_t wait_count;
};

/* Why some memory had its bits left alone in this round. */
struct round_limits {
	uint64_t pause_ns; /* the longest that clear_refs would have caused, if over the limit */
	bool memory_is_short;
};

struct touch_scan;

/* NULL when out of memory. One scan may serve a series of recordings, and so see longer spans. */
struct touch_scan *touch_scan_new(const struct sysroot *root);
void touch_scan_free(struct touch_scan *scan);

/* Where a series of recordings keeps what it has probed. That is emptied once an hour. */
struct memory_speed *touch_scan_speed(struct touch_scan *scan);

/* Before each of the next two: who belongs to which service now. */
int touch_scan_follow(struct touch_scan *scan, const struct cgroup_services *services);
int touch_scan_begin_round(struct touch_scan *scan, const struct round_request *request,
			   struct round_limits *limits);
int touch_scan_read(struct touch_scan *scan, struct working_set_reading *reading);

/*
 * With page_idle, after a reading: what was touched in several of the last rounds together. Start
 * with an *@span_ns of 0. Each call about doubles it, and returns 0 once that is impossible,
 * else 1.
 */
int touch_scan_read_long(struct touch_scan *scan, struct working_set_reading *reading,
			 uint64_t *span_ns);
/* Appends a struct watched_page for each page that page_idle saw touched in this round. */
void touch_scan_list_pages(const struct touch_scan *scan, struct buffer *out);

/* Times direct reads of the services' largest open file. Returns whether there is one. */
bool touch_scan_probe_disk(const struct touch_scan *scan, struct memory_speed *speed);
