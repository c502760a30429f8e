/* The parts of a walker with which the instructions around a tick are examined. */
#pragma once

#include "capture/timer/x86/instruction.h"
#include "capture/timer/x86/walk.h"

/*
 * Copies the instructions that lie just before @ip in memory, the nearest first, and returns how
 * many. It stops where the start of one is not certain.
 */
unsigned int x86_decode_before(struct x86_walker *walker, const struct x86_target *target,
			       uint64_t ip, struct x86_instruction *before, unsigned int max);

/* The same for those from @ip on, whatever they branch to. */
unsigned int x86_decode_from(struct x86_walker *walker, const struct x86_target *target,
			     uint64_t ip, struct x86_instruction *from, unsigned int max);
