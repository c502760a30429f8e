/*
 * Predicts the next loads of a 64-bit x86 thread from its registers, by following its code on
 * paper. This header and x86/pick.h are all that other folders use.
 *
 * The walk is pure: it sees the thread only through two callbacks, and keeps its own stores to
 * itself. It never guesses. A value that it cannot compute is unknown, and ends the walk when a
 * branch or the address of a store depends on it. Memory is read only for the values that an
 * address or a branch turns out to need.
 */
#pragma once

#include "capture/timer/x86/thread.h"

/*
 * Scratch space, and a cache of decoded instructions. An entry is used only while the code has the
 * very same bytes, so one walker serves any number of processes, and code that rewrites itself.
 */
struct x86_walker;

/* Returns NULL when out of memory. */
struct x86_walker *x86_walker_new(void);
void x86_walker_free(struct x86_walker *walker);

/* The window belongs to the walker, and holds until its next use. */
const struct x86_window *x86_walk(struct x86_walker *walker, const struct x86_target *target,
				  const struct x86_registers *start, unsigned int max_instructions);

/*
 * The loads just before start->ip, for a walk that stopped at once on a vector register: the tick
 * came between a slow vector load and the branch on its result. It goes back only over
 * instructions that fill vector registers, so the general registers are the ones they used.
 */
const struct x86_window *x86_walk_back(struct x86_walker *walker, const struct x86_target *target,
				       const struct x86_registers *start);

/* The emulated CPU as the last walk left it, for tests that check it against a real one. */
struct x86_cpu *x86_walker_cpu(struct x86_walker *walker);
