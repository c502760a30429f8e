/*
 * Finds the load or store that a thread was waiting for when a tick came.
 *
 * An interrupt is taken when the oldest instruction retires. So the time for which a load holds up
 * the CPU shows as ticks on the instruction just after it.
 */
#pragma once

#include "capture/timer/x86/walk.h"

enum x86_wait_kind {
	X86_WAIT_NO_CODE, /* the instruction before the tick cannot be told */
	X86_WAIT_NONE,	  /* it uses no memory but the stack and globals, which stay in the cache */
	X86_WAIT_LOAD,
	X86_WAIT_STORE,
	X86_WAIT_COPY, /* the tick interrupted a repeated move */
};

struct x86_wait {
	enum x86_wait_kind kind;
	uint64_t ip;
	/*
	 * A load that overwrote its own address, as in pointer chasing, gives that of its next trip
	 * or else the pointer that it loaded. 0 if there is neither.
	 */
	uint64_t address;
	uint64_t destination; /* of a copy, whose @address is its source */
};

struct x86_wait x86_find_wait(struct x86_walker *walker, const struct x86_target *target,
			      const struct x86_registers *registers);
