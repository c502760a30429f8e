/* What a plan takes from the replay of one recording, and the step that makes evidence of it. */
#pragma once

#include "features/plan/evidence/history.h"
#include "features/plan/evidence/sockets.h"
#include "model/hot_set/hot_set.h"
#include "model/model.h"
#include "model/stalls.h"
#include "recording/payloads/memory_speed.h"

#define STREAM_SLOTS 1024
/* The groups of the page table are a pool of a service, or one of these two. */
#define GROUP_UNSORTED (PAGE_GROUP_LAST - 1)
#define GROUP_STAYS PAGE_GROUP_LAST /* no amount of DRAM changes where it is */

/* The circumstances of a sample. Its index is the tag of the page. */
struct site {
	struct site_key {
		uint64_t space : 32, mapping : 32;
		uint64_t type : 32, role : 8;
		uint64_t socket : 23;	 /* of the CPU */
		uint64_t is_address : 1; /* the page's offset is an address in the process */
	} key;
	uint32_t pid;
	const char *process;
};

/* The samples of one measurement. */
struct measured_pages {
	struct page_table table;
	double weight, unnamed_weight;
	uint64_t in_files; /* samples of storage, and of page cache that the kernel read */
	uint64_t by_frame; /* samples of user code that had no virtual address */
};

/* Where one instruction of one thread last waited. */
struct last_wait {
	uint64_t key, time, page, page_before; /* 0 for none */
};

struct collector {
	struct model *model;
	struct recording *recording;
	VEC(struct measured_pages) pages; /* for each measurement */
	VEC(struct site) sites;
	struct hash site_tags, code;
	struct site *last_site;

	bool is_planned; /* by record --plan */
	struct history history;
	struct working_set_reading reading;
	struct memory_speed speed;
	VEC(struct watched_page) watched;

	const struct measurement *waits; /* that tells how long they are; NULL if none does */
	double wait_samples, wait_weight, slow_wait_weight;
	struct last_wait streams[STREAM_SLOTS];
	struct stalls stalls;
};

/*
 * Joins the model before its replay. Fails if the recording has nothing to make a curve from. The
 * caller calls collector_free() even then. @collector must not move.
 */
int collector_begin(struct collector *collector, struct model *model, struct error *err);
void collector_free(struct collector *collector);

/*
 * After the replay. @pages is the finished table of the measurement that tells where the waits are,
 * and @slow_factor how much slower the recorded machine's own slow tier is. The evidence's names
 * last as long as @collector. The caller frees it even on failure, which is -ENOMEM.
 */
int evidence_from_readings(struct evidence *evidence, const struct collector *collector,
			   const struct page_table *pages, double slow_factor);
/* @held_bytes is 0 if unknown. */
int evidence_from_samples(struct evidence *evidence, const struct hot_set *set, double held_bytes);

/* For the first of those: the samples of one pool, and what they show from @start to @end. */
struct pool_samples {
	double samples, repeated_bytes, spread_bytes, cached_bytes;
	struct hot_set set;
	struct line least; /* the least share of the waits that lies outside each size */
};
int pool_samples_make(struct pool_samples *samples, struct page_slice pages, uint64_t page_bytes,
		      const struct measurement *waits);
int pool_samples_draw(struct pool_use *use, const struct pool_samples *samples, uint64_t start,
		      uint64_t end);

/* Whether that was mapped executable. */
bool collector_is_code(const struct collector *collector, int64_t pid, uint64_t start,
		       const char *name);
