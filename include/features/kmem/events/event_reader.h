/*
 * Turns samples of the allocation tracepoints into changes. It does all that needs no time order,
 * while a sample is still in the CPU's cache.
 */
#pragma once

#include "base/names.h"
#include "features/kmem/events/catalog.h"
#include "features/kmem/events/tasks.h"
#include "machine/symbols/kallsyms.h"
#include "model/condenser.h"
#include "recording/kmem_event.h"

#define RECENT_CACHES 256
#define RECENT_SITES 512
#define RECENT_CHAIN_WORDS 16

/* A cache's name as its length and a few words, so that names compare without strcmp(). */
struct name_words {
	uint64_t first, last;
	uint64_t second, third; /* 0 unless it has more than 16 bytes */
};

struct recent_cache {
	struct name_words words;
	uint32_t size, number;
};

/* The origin of the last slab allocation with these fields. */
struct recent_site {
	uint64_t call_site;
	uint64_t form; /* the sizes of the object and of the name, the tracepoint and the owner */
	struct name_words words;
	uint32_t origin;
};

/* The origin of the last page allocation, and all that decided it. */
struct recent_chain {
	uint32_t form; /* its order, its migrate type and whether it was the recorder's */
	int origin;
	uint64_t gfp_flags;
	size_t size;   /* of the start of its call chain, as far as that was read */
	bool is_whole; /* so a longer chain might tell more */
	uint64_t words[RECENT_CHAIN_WORDS];
};

struct kmem_reader {
	/* The caller sets these after kmem_reader_init(). */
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
	struct recent_site recent_sites[RECENT_SITES];
	struct kmem_catalog catalog;
};

/* The caller calls kmem_reader_free() even on failure. */
int kmem_reader_init(struct kmem_reader *reader, const struct recording *recording,
		     struct error *err);
void kmem_reader_free(struct kmem_reader *reader);

/* Passes over the tracepoints of these actions from now on. */
void kmem_reader_skip(struct kmem_reader *reader, unsigned int actions);

/*
 * Fills in @change, whose time is set. Returns 1, or 0 if the sample changes nothing; else -ENOMEM,
 * -E2BIG, or -EBADMSG if it makes no sense. With @reader->tasks, the change's process is a task for
 * kmem_tasks_resolve().
 */
int kmem_reader_read(struct kmem_reader *reader, const struct sample *sample,
		     struct kmem_change *change);

/* The same for many samples. It stops after one that fails, and else returns 0. */
int kmem_reader_condense(struct kmem_reader *reader, struct condenser *condenser);
