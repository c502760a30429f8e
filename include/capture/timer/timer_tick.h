/* Turns one tick into the loads that stand for it, with their physical addresses. */
#pragma once

#include "capture/timer/timer_memory.h"
#include "capture/timer/x86/pick.h"
#include "machine/symbols/kcore.h"
#include "recording/payloads/timer_stats.h"

#define TIMER_COPIED_PAGES 256

struct timer_tick {
	uint32_t pid, tid;
	uint64_t period; /* nanoseconds */
	bool in_kernel;
	struct x86_registers registers;
	const uint8_t *stack; /* as it was at the tick, from the stack pointer up */
	size_t stack_size;
};

struct timer_load {
	uint64_t ip;
	uint64_t address;  /* 0 if unknown */
	uint64_t physical; /* likewise */
	uint64_t period;
};

/* The periods add up to the tick's. */
struct timer_loads {
	struct timer_load items[X86_MAX_PICKS];
	unsigned int count;
};

struct timer_follower {
	struct x86_walker *walker;
	struct timer_memory *memory;
	int kcore; /* negative if the kernel cannot be read */
	struct kcore_layout kernel;
	uint64_t seed;
	/* Then a tick gives the one access that it waited for, if any, and not those ahead of it.
	 */
	bool finds_waits;
	uint64_t copied_pages[TIMER_COPIED_PAGES]; /* the latest that copies went from or to */
};

/* Needs CAP_SYS_RAWIO. Returns a descriptor, or a negative errno. */
int timer_open_kcore(const struct sysroot *root, struct kcore_layout *layout);

/* The caller frees it even after -ENOMEM. Ticks in a kernel that cannot be read give no loads. */
int timer_follower_init(struct timer_follower *follower, const struct sysroot *root);
void timer_follower_free(struct timer_follower *follower);

enum tick_outcome timer_follow(struct timer_follower *follower, const struct timer_tick *tick,
			       struct timer_loads *loads);
