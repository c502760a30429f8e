/*
 * The readings of the accessed bits and the sampled waits, as they come in a replay: sorted into
 * services, rounds and pools, with shared pages counted once.
 */
#pragma once

#include "base/hash.h"
#include "base/names.h"
#include "features/plan/curve/evidence.h"
#include "model/hot_set/page_table.h"
#include "recording/payloads/working_set.h"

#define NO_POOL POOLS /* for pinned memory */
#define OVERLAP_GRANULES 2

/*
 * Page tables tell how much of a shared object each process has touched, and not which pages. What
 * all have touched lies between @if_alike and @if_apart.
 */
struct pool_reading {
	double if_alike, if_apart;
	double visits; /* if apart */
};

struct round_point {
	double seconds, cpu_seconds; /* since the bits were cleared */
	double waits_left;
	struct pool_reading pools[POOLS];
};

/* Sums of the weights of samples. */
struct wait_sums {
	double on_dram[POOLS + 1], on_slow[POOLS + 1]; /* by where the memory was when recorded */
	double unread[POOLS + 1];
	double unplaced;
	double steps, lead; /* over three waits of an instruction; those up, less those down */
	double lap_rates;   /* the sum of 1 / seconds over those steps in which it started over */
};

struct round {
	uint32_t number;
	uint64_t start, end;
	double cpu_seconds;
	VEC(struct round_point) points;
	bool is_disturbed; /* something else cleared bits, so its later readings are left out */
	double held_bytes[POOLS], pinned_bytes[PINNED_KINDS]; /* at its largest reading */

	/* These cover the time from its first reading to its last. */
	struct wait_sums waits;
	double cpu_seconds_before, bits_set;
};

/* Pairs of samples that fell on one granule of shared memory. */
struct overlap {
	double samples, same_process_pairs;
	double met[OVERLAP_GRANULES], met_in_one_process[OVERLAP_GRANULES];
};

struct service_history {
	const char *name;
	uint64_t started; /* 0 if unknown */
	VEC(struct round) rounds;
	struct round long_round;  /* see READING_LONG */
	struct wait_sums pending; /* since the last reading */
	struct overlap overlap;
	double shared_bytes, kernel_bytes;
	bool has_guests;
	struct cached_files files;

	/* Of the last reading. */
	double held_bytes[POOLS], visits[POOLS];
};

struct known_range {
	uint64_t start, end;
	enum pool_kind pool;
	bool is_shared;	      /* with other processes of its service */
	double touched_share; /* NAN if its bits were not read */
};

struct known_ranges {
	VEC(struct known_range);
};

struct known_process {
	uint64_t pid;
	size_t service;
	struct known_ranges latest, first; /* of the readings of its last round */
	uint64_t shared_samples, last_shared_offset;

	/* Of its last reading. */
	uint32_t round;
	double cpu_seconds, resident_bytes, touched_bytes;
};

struct history {
	VEC(struct service_history) services;
	struct hash processes;	  /* of known_process */
	struct hash file_pools;	  /* the pool of a file or of shared memory, by its inode */
	struct hash shared_pages; /* the samples of each granule, in each process and in all */
	enum touch_method method;
	double bit_setting_ns;
	struct names names;
};

#define HISTORY_INIT                                                                               \
	{                                                                                          \
		.processes = HASH_INIT(struct known_process, sizeof(uint64_t))                     \
	}
void history_free(struct history *history);

/* These two return 0 or -ENOMEM. */
int history_add_reading(struct history *history, const struct working_set_reading *reading,
			uint64_t time);
int history_add_shared_sample(struct history *history, struct known_process *process,
			      uint64_t object, uint64_t offset);

/* These give NULL for what no reading has. */
struct known_process *history_process(const struct history *history, uint32_t pid);
const struct known_range *known_ranges_find(const struct known_ranges *ranges, uint64_t address);

/* From 0 if each process has shared pages of its own, to 1 if they all use them alike. */
double overlap_likeness(const struct overlap *overlap);
/*
 * Of the huge granules that one service's @pages lie in, the share that is in @sampled, a set of
 * page_key from the services before it. Adds the others, and returns 0 or -ENOMEM.
 */
int overlap_with_earlier(double *share, struct hash *sampled, struct page_slice pages);
