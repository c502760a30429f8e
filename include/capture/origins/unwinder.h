/*
 * Turns a copy of the top of a thread's stack into a call chain, by the unwind tables (.eh_frame)
 * of its files. C libraries have no frame pointers, so the kernel's own call chains end at malloc.
 *
 * libdwfl would do this too, but it maps the files, and stops the process with ptrace to read one
 * that has been deleted.
 */
#pragma once

#include "base/names.h"
#include "machine/proc/maps.h"
#include "recording/payloads/data_origins.h"

#define STACK_COPY_BYTES 2048

struct stack_registers {
	uint64_t ip, sp, frame_pointer;
	uint64_t link; /* where the CPU has a register for the return address */
};

struct stack_copy {
	struct stack_registers registers;
	size_t size;
	uint8_t bytes[STACK_COPY_BYTES]; /* from the stack pointer up */
};

/* Starts zeroed, but for @root. The thread needs PRIVILEGES_PAGEMAP. */
struct unwinder {
	const struct sysroot *root;
	pid_t pid;
	struct proc_maps maps;
	VEC(struct unwind_file) files;
	struct names paths;
};

/* Reads the mappings of @pid as they are now. A process that has ended has none. */
int unwinder_select(struct unwinder *unwinder, pid_t pid);

/* Fills in the frames of @site, as far as they can be told. Its paths last as long as @unwinder. */
int unwinder_walk(struct unwinder *unwinder, const struct stack_copy *stack,
		  struct allocation_site *site);

void unwinder_free(struct unwinder *unwinder);
