/*
 * A view of one running process's memory and page tables, for the length of one tick.
 *
 * It never stops the process or writes to it, and reads a page only after pagemap has shown that it
 * is mapped, so that nothing is faulted in. Device memory is absent from pagemap, and so never
 * read.
 */
#pragma once

#include "capture/timer/code_history.h"

#define TIMER_PAGE_SIZE 4096

struct timer_memory;

/* NULL when out of memory. */
struct timer_memory *timer_memory_new(const struct sysroot *root);
void timer_memory_free(struct timer_memory *memory);

/*
 * Turns to a process, and forgets all that was read. Reads fail once @effort is
 * used up: a cache line takes 1 and a system call 3, which makes a unit about a microsecond.
 * Returns 0, -ESRCH if the process is gone, or why it cannot be opened.
 */
int timer_memory_begin(struct timer_memory *memory, uint32_t pid, uint32_t tid,
		       unsigned int effort);

/*
 * While @history is not NULL, the process is taken to be gone. Its code is then read from the files
 * that it had mapped at @time, and it has no data and no physical addresses.
 */
void timer_memory_use_history(struct timer_memory *memory, struct code_history *history,
			      uint64_t time);

/* Whether the address space of the last timer_memory_begin() is gone, by an exit or an exec. */
bool timer_memory_has_vanished(const struct timer_memory *memory);

/* To be told when a pid comes to mean another address space, or none. */
void timer_memory_forget(struct timer_memory *memory, uint32_t pid);

/* Copies up to the end of the page at most. Returns how many bytes, which is 0 on failure. */
size_t timer_memory_read(struct timer_memory *memory, uint64_t address, void *bytes, size_t size);

/* Whether a read has failed for want of effort. */
bool timer_memory_is_spent(const struct timer_memory *memory);

/* The physical address, or 0. */
uint64_t timer_memory_translate(struct timer_memory *memory, uint64_t address);

/* The thread's fs base, which no sample carries, or 0 if it cannot be found. */
uint64_t timer_memory_fs_base(struct timer_memory *memory, uint32_t tid);
