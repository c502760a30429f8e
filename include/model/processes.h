/*
 * Who a sample belongs to, and what was mapped at its addresses at that moment. Follows fork,
 * exec, renames, reuse of ids, mmap, munmap and mremap.
 *
 * The model feeds it records in time order. Names and mappings last until processes_free(), and
 * equal names have one address.
 */
#pragma once

#include "model/address_space.h"
#include "recording/format/sideband.h"
#include "recording/recording.h"

#define UNKNOWN_NAME "[unknown]"
/* Also of every task outside the recorder's pid namespace, so it gets no name and no mappings. */
#define IDLE_PID 0

enum mapping_kind {
	MAPPING_UNKNOWN,
	MAPPING_KERNEL,
	MAPPING_ANONYMOUS,
	MAPPING_HEAP,
	MAPPING_STACK,
	MAPPING_FILE,	 /* a device or shared memory too */
	MAPPING_SPECIAL, /* "[vdso]" and the like */
};

/*
 * A file, in whichever processes and places it is mapped; all heaps; all main stacks; or one
 * anonymous range, which stays the same mapping when mremap moves it. Read its kind, name and size
 * after the replay: a range may grow, or turn out to be a heap.
 */
struct mapping {
	enum mapping_kind kind;
	uint32_t index;	  /* mappings are numbered from 0 */
	const char *name; /* a path, "[anon]", "[heap]", "[stack]", "[kernel]", "[unknown]"... */

	/* Memory with no path of its own: MAP_SHARED | MAP_ANONYMOUS, System V or memfd. */
	bool is_shared_memory;
	/*
	 * Of that or an anonymous range, else 0: where it was first mapped, and its largest size.
	 */
	uint64_t start;
	uint64_t bytes;

	/* Of a file: what tells it from another with the same path. Either may be missing. */
	const char *build_id; /* in hex; NULL if unknown */
	uint64_t inode;
};

struct process {
	uint64_t pid;	 /* UINT32_MAX if the sample has none */
	uint32_t serial; /* tells apart processes that had one pid; never 0 */
	uint32_t space;	 /* the same for address spaces: new at each fork and exec */
	const char *name;
	struct range_node *ranges;
	uint64_t version; /* new, and unique, at each change of its ranges; 0 before any */

	struct range_node *anonymous; /* the same addresses as its anonymous ranges, in long runs */
	struct range_node *blocks;    /* the large ones whose allocation was recorded */
	uint64_t heap_end;	      /* that it last asked brk for, or 0 */
	uint32_t live_threads;
	uint64_t started; /* the time of its fork or last exec; 0 if before the recording */
};

struct thread {
	uint64_t tid;
	uint32_t serial;
	uint32_t process_serial;
	const char *name;
	bool is_live;

	/* While it is inside mremap: the range that it named, and the address space as it was. */
	uint64_t move_start, move_bytes;
	struct range_node *before_move;
	uint32_t moved_block;

	/* While it is inside a recorded call of mmap or brk: its number, and mmap's length. */
	uint32_t allocation;
	uint64_t allocation_bytes;
};

#define RECENT_RANGES 1024
#define RECENT_RANGE_BYTES (16 * MIB) /* of addresses that share a slot */

struct recent_range {
	uint64_t version; /* of its process */
	struct mapped_range range;
};

struct processes {
	const struct recording *recording;
	enum remap_following remaps;
	bool has_data_mappings; /* and not only those of code */
	struct hash processes, threads, cgroups;
	struct names names;
	struct range_pool pool;
	VEC(struct mapping *) mappings;
	struct range_node *shared_memory; /* where any process had some last */
	struct hash known_mappings;
	struct hash listed_build_ids; /* by path, from perf's own table */
	struct mapped_range unknown, kernel;
	uint32_t serials;
	uint64_t versions;
	struct recent_range recent[RECENT_RANGES];
};

/* The caller calls processes_free() even on failure. */
int processes_init(struct processes *processes, const struct recording *recording);
void processes_free(struct processes *processes);

int processes_record(struct processes *processes, const struct record *record,
		     const struct origin *origin);
int processes_payload(struct processes *processes, const struct payload *payload);

/* These two return NULL when out of memory. The result lasts until the next call or record. */
struct process *processes_find(struct processes *processes, uint32_t pid);
struct thread *processes_find_thread(struct processes *processes, struct process *process,
				     uint32_t tid);

/* The path of the cgroup that sample_cgroup() gave, or NULL. */
const char *processes_cgroup(const struct processes *processes, uint64_t id);

/* Never NULL: the kernel's addresses and unknown ones have a range too. It lasts until a record. */
static inline const struct mapped_range *
processes_range(const struct processes *processes, const struct process *process, uint64_t address)
{
	const struct mapped_range *range;

	if (address >= processes->kernel.start)
		return &processes->kernel;
	range = address_space_find(process->ranges, address);
	return range ? range : &processes->unknown;
}

/* The same through a cache, for use on every sample: searches of the tree mispredict branches. */
static inline const struct mapped_range *
processes_recent_range(struct processes *processes, const struct process *process, uint64_t address)
{
	uint64_t key = address / RECENT_RANGE_BYTES + (process->version << 40);
	struct recent_range *recent = &processes->recent[hash_cache_slot(key, RECENT_RANGES)];

	if (recent->version != process->version ||
	    address - recent->range.start >= recent->range.end - recent->range.start)
		*recent = (struct recent_range){ process->version,
						 *processes_range(processes, process, address) };
	return &recent->range;
}

/*
 * The shared memory of this @name that @pid has at @address, or had there before it ended; or NULL.
 * Residency snapshots hold only names, and many objects have the same one.
 */
const struct mapping *processes_shared_memory(const struct processes *processes, uint32_t pid,
					      uint64_t address, const char *name);

/* The number of the recorded call that allocated the large block at @address, or 0. */
uint32_t processes_block(const struct process *process, uint64_t address);

/* The mapping of the file that @map names, wherever it is mapped. NULL when out of memory. */
const struct mapping *processes_file(struct processes *processes, const struct mmap_record *map);

/* The virtual address of a sample's data; 0 if it has none. */
static inline uint64_t sample_data_address(const struct measurement *measurement,
					   const struct sample *sample)
{
	return unlikely(measurement_has(measurement, TRAIT_EVERY_OP))
		       ? data_source_of(sample, true).virtual_address
		       : sample_addr(sample);
}

/* Adds the reasons why this recording's mappings may be missing or out of date. */
void processes_mapping_caveats(const struct processes *processes, struct notes *notes);

/* For processes.c: the part that deals with mappings. */
int mappings_init(struct processes *processes);
/* @thread may be NULL, unless @map tells of a call of mremap or of an allocation. */
int mappings_change(struct processes *processes, struct process *process, struct thread *thread,
		    const struct mmap_record *map);
int mappings_list_build_id(struct processes *processes, const struct record *record);

/* For processes_mappings.c: the part that deals with large blocks. */
void blocks_announce(struct thread *thread, const struct mmap_record *map);
int blocks_take_mapping(struct processes *processes, struct process *process, struct thread *thread,
			uint64_t start, uint64_t end);
int blocks_end_move(struct processes *processes, struct process *process, struct thread *thread,
		    uint64_t start, uint64_t end);
