/*
 * What the kernel allocated, freed and kept. Slab is made of pages, so the two allocators are
 * accounted apart and never added up.
 */
#pragma once

#include "features/kmem/frame_table.h"
#include "features/kmem/kmem_ledger.h"
#include "machine/meminfo/memory_stats.h"
#include "machine/symbols/kernel_layout.h"
#include "model/model.h"
#include "recording/kernel_symbols.h"
#include "recording/kmem_event.h"

#define KMEM_SORT_KEYS_MAX 16

enum kmem_allocator {
	KMEM_SLAB,
	KMEM_PAGES,
	KMEM_ALLOCATORS,
};

/* The tables that are made only when asked for. */
enum kmem_table {
	KMEM_BY_ADDRESS,
	KMEM_BY_CALLER,
	KMEM_BY_CACHE,
	KMEM_BY_PROCESS,
	KMEM_TABLES,
};

/* Rows are sorted by each key in turn, highest first. */
struct kmem_sort {
	uint8_t keys[KMEM_SORT_KEYS_MAX];
	size_t count; /* 0 for the default */
};

struct kmem_options {
	bool skips[KMEM_ALLOCATORS];
	bool wants[KMEM_TABLES];
	uint64_t lines[KMEM_TABLES]; /* 0 for all */
	struct kmem_sort sorts[KMEM_ALLOCATORS][KMEM_TABLES];
	bool live;	      /* tables hold only what is still allocated */
	bool raw_ip, verbose; /* people see addresses in place of symbols, or beside them */
	const char *kallsyms;
	struct time_span span;
};

/* Adds keys such as "frag,hit,bytes". */
int kmem_sort_parse(struct kmem_sort *sort, enum kmem_allocator allocator, const char *text,
		    struct error *err);

/* A row of any table. The fields that the table is not keyed by are zero. */
struct kmem_row {
	struct kmem_kind kind; /* its owner is KMEM_OWNERS if it has several */
	uint64_t address;
	uint32_t type;
	int node;
	int64_t pid;
	const char *name;
	struct kmem_account account;
	uint64_t older_freed;
};

struct kmem_rows {
	struct kmem_row *items;
	size_t count;
	size_t capacity;
	size_t omitted; /* by the limit on lines */
};

struct kmem_growth_row {
	struct kmem_row row;
	struct growth growth;
};

struct kmem_result {
	bool is_measured;
	struct kmem_ledger ledger;
	uint64_t frees;			   /* that matched a live allocation, or a part of one */
	uint64_t older_frees, older_freed; /* that matched none; the bytes are known for pages */
	uint64_t failures, failed_bytes;

	/* From kmem_finish(). */
	struct kmem_account total;
	struct kmem_rows types, nodes, owners, grid;
	struct kmem_rows tables[KMEM_TABLES];
	VEC(struct kmem_growth_row)
	growth; /* ranked; all that keep growing, and the largest others */
	size_t growing_sites;
};

/* One of the kernel's own counters, beside what was traced. */
struct kmem_check {
	const char *name;
	uint64_t start, end;
	bool is_traced;
	int64_t traced;
};

/* A live page allocation, or a link in the list of unused ones. */
struct kmem_block {
	struct kmem_entry entry;
	uint32_t frames_left;
	uint64_t first_frame;
};

struct kmem {
	struct model *model;
	struct recording *recording;
	struct kmem_options options;
	struct kmem_result results[KMEM_ALLOCATORS];
	uint64_t cross_node;	/* slab allocations that asked for another node than their CPU's */
	bool lacks_cpu_nodes;	/* so that count is unknown */
	bool lacks_call_chains; /* some page allocation had none */
	uint64_t start, end;
	VEC(struct kmem_check) checks;
	struct notes notes; /* the model has the rest */

	/* For the analysis's own files. */
	struct error *err;
	struct kmem_decoder decoder;
	struct kernel_symbols symbols;
	struct kernel_layout layout;
	struct names names;
	struct memory_counters counters[2]; /* the first and the latest */
	size_t counter_readings;
	bool has_begun;
	struct hash objects;
	const char *kmalloc_name;
	const struct memory_map *sole_location_map; /* the map that the next two were found for */
	uint32_t sole_type;
	int sole_node;
	struct frame_table frames;
	VEC(struct kmem_block) blocks;
	uint32_t unused_block; /* its index plus 1 */
	struct hash frame_roles;
	struct {
		uint64_t reclaimable, zero, write, no_retry, no_reserves;
	} gfp;
};

/*
 * Joins the model unless the recording has nothing of the allocators asked for. The caller calls
 * kmem_free() even on failure. @kmem must not move, and @err must be the replay's.
 */
int kmem_begin(struct kmem *kmem, struct model *model, const struct kmem_options *options,
	       struct error *err);
/* After the replay. */
int kmem_finish(struct kmem *kmem);
void kmem_free(struct kmem *kmem);

static inline bool kmem_is_measured(const struct kmem *kmem)
{
	return kmem->results[KMEM_SLAB].is_measured || kmem->results[KMEM_PAGES].is_measured;
}

/* What a row stands for: all that was allocated, or with --live what is left of it. */
struct kmem_figures {
	uint64_t hits, bytes, requested;
	double fragmentation; /* NAN without bytes */
};

struct kmem_figures kmem_figures(const struct kmem_account *account, bool live);
