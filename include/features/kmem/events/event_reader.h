/*
 * Turns samples of the allocation tracepoints into changes. It does all that needs no time order,
 * while a sample is still in the CPU's cache.
 */
#pragma once

#include "base/names.h"
#include "features/kmem/events/catalog.h"
#include "features/kmem/events/tasks.h"
#include "machine/symbols/kallsyms.h"
#include "recording/kmem_event.h"

#define RECENT_CACHES 256
#define CACHE_NAME_WORDS 4
#define RECENT_CHAIN_WORDS 8

/* The name of a slab cache, as words that are quick to compare. */
struct recent_cache {
	uint64_t words[CACHE_NAME_WORDS];
	uint32_t size;
	uint32_t number;
	const char *name;
};

/* The start of the last page allocation's call chain, as far as it was read, and what it gave. */
struct recent_chain {
	uint64_t words[RECENT_CHAIN_WORDS];
	size_t count;
	bool is_movable;
	int role;
	uint64_t call_site;
};

struct kmem_reader {
	/* The caller sets these after kmem_reader_init(). */
	bool reads[KMEM_ALLOCATORS];
	bool wants_stacks;
	const struct kallsyms *symbols;
	struct kmem_tasks *tasks; /* NULL unless processes are told apart or filtered */

	const struct recording *recording;
	struct kmem_decoder decoder;
	struct names names;
	VEC(const char *) caches; /* by their number less 1 */
	uint64_t earliest;	  /* the time of the first event; UINT64_MAX before any */
	bool lacks_cpu_nodes;	  /* so cross-node allocations are unknown */
	bool lacks_call_chains;	  /* some page allocation had none */
	struct {
		uint64_t reclaimable, zero, write, no_retry, no_reserves;
	} gfp;

	const char *kmalloc_name;
	struct hash cache_numbers, frames;
	struct recent_chain recent_chain;
	struct recent_cache recent_caches[RECENT_CACHES];
	struct kmem_catalog catalog;
};

/* The caller calls kmem_reader_free() even on failure. */
int kmem_reader_init(struct kmem_reader *reader, const struct recording *recording,
		     struct error *err);
void kmem_reader_free(struct kmem_reader *reader);

/*
 * Fills in @change, whose time is set. Returns 1, or 0 if the sample changes nothing; else -ENOMEM,
 * -E2BIG, or -EBADMSG if it makes no sense. With @reader->tasks, the change's process is a task for
 * kmem_tasks_resolve().
 */
int kmem_reader_read(struct kmem_reader *reader, const struct sample *sample,
		     struct kmem_change *change);
