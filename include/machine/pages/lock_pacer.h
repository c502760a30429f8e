/*
 * Reading a process's pagemap holds its mmap lock, which its mmap and munmap calls need. A waiter
 * spins for 10 us and then sleeps, and a reader that comes straight back takes the lock again
 * before the sleeper is awake, for up to 4 ms. So each read is kept shorter than the spin, and the
 * lock is often left alone for longer than it takes to wake up.
 */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

/* Starts zeroed, for each process. */
struct lock_pacer {
	uint64_t held_ns; /* since the last rest */
	size_t slice;	  /* entries for the next read */
};

/* pagemap_read(), in slices. It takes about three times as long, most of that asleep. */
ssize_t lock_pacer_read(struct lock_pacer *pacer, int fd, uint64_t page, uint64_t *entries,
			size_t count);

/* For any other call that takes the lock: counts its time, and rests if a rest is due. */
void lock_pacer_count(struct lock_pacer *pacer, uint64_t held_ns);
