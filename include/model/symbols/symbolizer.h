/*
 * Names the code at a sample's instruction pointer. A file on this machine is used only if it is
 * provably the one that ran: by its build id, or else by its inode and age in the recorded boot.
 * Code with no such proof keeps its address.
 */
#pragma once

#include "model/processes.h"
#include "recording/kernel_symbols.h"

/* The functions of one file or of one process's JIT; or the variables of one file. */
struct code {
	const struct mapping *mapping; /* NULL for a JIT */
	struct symbol_table table;
	enum symbol_kind kind;
	bool was_found;
	unsigned int attempts;
	uint32_t last_process; /* the serial of the one through which it was last looked for */
};

/* Equal for all addresses of a function, but for the kernel's, whose symbols come last. */
struct code_location {
	const struct code *code;
	uint64_t address; /* in a file, the offset */
};

#define RECENT_LOCATIONS 4096

/* Loads come from few instructions, so most need no search. */
struct recent_location {
	struct code_location location;
	uint64_t function;
};

struct symbolizer {
	const struct recording *recording;
	const struct sysroot *root; /* NULL to look for nothing */
	bool is_same_boot;
	uint64_t wall_at_zero;	      /* the real time in nanoseconds at time 0 of the samples */
	VEC(struct code *) codes;     /* all of them */
	VEC(struct code *) files;     /* by the index of their mapping */
	VEC(struct code *) variables; /* likewise */
	struct hash jits;	      /* by pid */
	struct kernel_symbols kernel;
	struct recent_location recent[RECENT_LOCATIONS];
};

void symbolizer_init(struct symbolizer *symbolizer, const struct recording *recording,
		     const struct sysroot *root);
void symbolizer_free(struct symbolizer *symbolizer);

/* @range holds the instruction pointer of @sample in @process. */
int symbolizer_locate(struct symbolizer *symbolizer, const struct process *process,
		      const struct mapped_range *range, const struct sample *sample,
		      struct code_location *location);

/* The same for the byte at @offset of @file, which @process had mapped at @time. */
int symbolizer_locate_in_file(struct symbolizer *symbolizer, const struct process *process,
			      const struct mapping *file, uint64_t offset, uint64_t time,
			      struct code_location *location);

/*
 * Finds the global variable at @address, which @range holds. The location's code stays NULL if the
 * address is not in the data of a program or library.
 */
int symbolizer_locate_variable(struct symbolizer *symbolizer, const struct process *process,
			       const struct mapped_range *range, uint64_t address, uint64_t time,
			       struct code_location *location);
/* The mangled name for such a location, whose code has the mapping @file; or NULL. */
const char *symbolizer_variable_name(const struct symbolizer *symbolizer,
				     const struct mapping *file, uint64_t offset);

/* After the replay, and before asking for names. Says which files were not to be had. */
int symbolizer_finish(struct symbolizer *symbolizer, struct notes *notes);

/* A function, "FILE+0xOFFSET" or an address, added to @names. NULL when out of memory. */
const char *symbolizer_name(struct symbolizer *symbolizer, struct code_location location,
			    struct names *names);

/* For symbolizer_locate(): they look for the symbols of @code, which ran in @process at @time. */
int symbolizer_find_file(const struct symbolizer *symbolizer, struct code *code,
			 const struct process *process, uint64_t time);
int symbolizer_find_jit(const struct symbolizer *symbolizer, struct code *code,
			const struct process *process);
