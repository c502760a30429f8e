/*
 * Chooses the loads of a window that stand for its tick.
 *
 * Ticks land just after slow loads, so windows keep starting at the same point of a loop. Counting
 * their loads evenly would favour whatever the last, unfinished trip round the loop happens to
 * hold. Here a load's part rises smoothly from nothing at the window's start and falls to nothing
 * at its end, which leaves about a point of bias at most in a pattern that fits in it twice.
 */
#pragma once

#include "capture/timer/x86/walk.h"

#define X86_MAX_PICKS 48

struct x86_pick {
	unsigned int index; /* of the load in its window */
	uint64_t weight;
};

/*
 * Picks among at most X86_MAX_LOADS loads, and returns how many. Their weights add up to exactly
 * the weight given, however few loads there are. *seed is the state of the random choice.
 */
unsigned int x86_pick(const struct x86_load *loads, unsigned int count, uint64_t weight,
		      uint64_t *seed, struct x86_pick picks[X86_MAX_PICKS]);
