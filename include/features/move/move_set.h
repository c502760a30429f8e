/* The pages that are to move, in the order of moving, and what became of them. */
#pragma once

#include "base/names.h"
#include "base/vec.h"

#define PROCESS_NAME_SIZE 16
#define POLICY_TEXT_SIZE 64

struct move_process {
	int pid;
	uint64_t start_ticks; /* with the pid, it names one process of a boot */
	uint64_t stack_start; /* changes at an exec */
	char name[PROCESS_NAME_SIZE];
	int node;			 /* whose CPU it last ran on, or -1 */
	char policy[POLICY_TEXT_SIZE];	 /* for its new memory, if that names nodes: "bind:2" */
	uint64_t dram_bytes, slow_bytes; /* of its resident memory, as the plan places it */
};

struct move_mapping {
	size_t process;
	uint64_t start, end;
	uint64_t inode, offset; /* 0 for anonymous memory */
	const char *name;
};

/* Why pages were not where they should be when they were read back. */
enum move_failure {
#define MOVE_FAILURE(enumerator, ...) enumerator,
#include "move_failures.def"
#undef MOVE_FAILURE
	MOVE_FAILURES,
};

/* Neighbouring resident pages that go from one node to another. */
struct move_run {
	uint64_t start, end;
	uint32_t mapping;
	int from, to;
	bool is_promotion;
	double share; /* of the plan's samples, taken as spread evenly over each range */
	uint64_t moved_bytes, failed_bytes;
	uint64_t page_bytes; /* of its largest page, which cannot be split between two nodes */
};

/* Starts zeroed. */
struct move_set {
	char boot_id[40];
	VEC(struct move_process) processes;
	VEC(struct move_mapping) mappings;
	VEC(struct move_run) runs;
	struct names names;

	uint64_t failed_bytes[MOVE_FAILURES];
	uint64_t in_place_bytes; /* of an undo: they were on their old node already */
};

static inline uint64_t move_run_bytes(const struct move_run *run)
{
	return run->end - run->start;
}

static inline const struct move_mapping *move_run_mapping(const struct move_set *set,
							  const struct move_run *run)
{
	return &set->mappings.items[run->mapping];
}

static inline const struct move_process *move_run_process(const struct move_set *set,
							  const struct move_run *run)
{
	return &set->processes.items[move_run_mapping(set, run)->process];
}

/* Adds @run, or lengthens the last one if it continues that. */
int move_set_add_run(struct move_set *set, struct move_run run);
uint64_t move_set_bytes(const struct move_set *set);
/* Turns the set into the one that undoes it: the last run first, and each the other way. */
void move_set_reverse(struct move_set *set);
void move_set_free(struct move_set *set);
