/*
 * What the kernel allocated, freed and kept. Slab is made of pages, so the two allocators are
 * accounted apart and never added up.
 */
#pragma once

#include "features/kmem/accounts/tracker.h"
#include "features/kmem/events/event_reader.h"
#include "machine/meminfo/memory_stats.h"
#include "machine/symbols/kernel_layout.h"
#include "model/model.h"
#include "recording/kernel_symbols.h"

#define KMEM_SORT_KEYS_MAX 16
#define KMEM_TOP_SITES 5
/* A shorter recording gets no such verdict. */
#define KMEM_GROWING_MIN_NS NS_PER_SEC
#define KMEM_LEVEL_MIN_NS (5 * NS_PER_SEC)

/* The tables that are made only when asked for. */
enum kmem_table {
	KMEM_BY_ADDRESS,
	KMEM_BY_CALLER,
	KMEM_BY_CACHE,
	KMEM_BY_PROCESS,
	KMEM_BY_STACK, /* of the kernel's own memory */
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
	bool is_brief;	      /* they see one screen */
	const char *kallsyms;
	bool wants_recorded_stacks; /* that table too, if the recording has whole call chains */
	const struct attribution_query *filters; /* by process and cgroup; NULL for none */
	struct time_span span;
};

/* Adds keys such as "frag,hit,bytes". */
int kmem_sort_parse(struct kmem_sort *sort, enum kmem_allocator allocator, const char *text,
		    struct error *err);

/* A row of any table. The fields that the table is not keyed by are zero. */
struct kmem_row {
	struct kmem_kind kind;	       /* its owner is KMEM_OWNERS if it has several */
	enum kmem_allocator allocator; /* of a call site or a stack */
	uint32_t stack;
	const struct growth_series *site; /* the kernel's own live bytes from that call site */
	uint64_t address;
	uint32_t type;
	int node;
	int64_t pid;
	const char *name;
	struct kmem_account account;
	uint64_t kernel_live, older_freed; /* of a type or a node */
};

struct kmem_rows {
	struct kmem_row *items;
	size_t count;
	size_t capacity;
	size_t omitted; /* by the limit on lines */
	uint64_t omitted_live;
};

struct kmem_growth_row {
	struct kmem_row row;
	struct growth growth;
};

/* From kmem_finish(), but for the first. */
struct kmem_result {
	bool is_measured;
	struct kmem_account total;
	struct kmem_rows types, nodes, owners, grid;
	struct kmem_rows tables[KMEM_TABLES];
	/* Ranked: all sites that keep growing, and the largest others. */
	VEC(struct kmem_growth_row) growth;
	size_t growing_sites;
};

/* One of the kernel's own counters, beside what was traced. */
struct kmem_check {
	const char *name;
	uint64_t start, end;
	bool is_traced;
	int64_t traced;
};

enum kmem_state {
	KMEM_TOO_BRIEF,
	KMEM_LEVEL,
	KMEM_GROWING,
	KMEM_UNSTEADY, /* live bytes rose, though no call site kept growing */
	KMEM_UNTRACED, /* only the kernel's counters rose */
	KMEM_EVENTS_MISSING,
};

struct kmem_verdict {
	enum kmem_state state;
	enum kmem_allocator allocator; /* whose growing sites are the faster */
	double per_second;	       /* of those together */
	uint64_t untraced;	       /* bytes */
	/* The first KMEM_TOP_SITES of both allocators; the rest is room for ranking them. */
	struct kmem_growth_row sites[KMEM_ALLOCATORS * KMEM_TOP_SITES];
	size_t site_count;
	const struct kmem_row *stack; /* with the most live bytes; NULL if there is none */
};

struct kmem {
	struct model *model;
	struct recording *recording;
	struct kmem_options options;
	struct kmem_result results[KMEM_ALLOCATORS];
	struct kmem_verdict verdict;
	uint64_t start, end;
	VEC(struct kmem_check) checks;
	struct notes notes; /* the model has the rest */

	struct error *err;
	struct kernel_symbols symbols;
	struct kernel_layout layout;
	struct memory_counters counters[2]; /* the first and the latest */
	size_t counter_readings;
	struct kmem_tasks tasks;
	struct kmem_locator locator; /* of the batch at hand; it has no map before the first */
	size_t origins_submitted;
	struct kmem_reader reader;
	struct kmem_tracker tracker; /* it has the accounts */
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

/* Whether a row of pages is memory that the slab tables show too. */
static inline bool kmem_row_repeats_slab(const struct kmem *kmem, enum kmem_allocator allocator,
					 const struct kmem_row *row)
{
	return allocator == KMEM_PAGES && kmem->results[KMEM_SLAB].is_measured &&
	       kmem_owner_is_slab(row->kind.owner);
}

/* What a row stands for: all that was allocated, or with --live what is left of it. */
struct kmem_figures {
	uint64_t hits, bytes, requested;
	double fragmentation; /* NAN without bytes */
};

struct kmem_figures kmem_figures(const struct kmem_account *account, bool live);
