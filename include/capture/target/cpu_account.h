/* The CPU time that the kernel has charged to a target, its ended descendants included. */
#pragma once

#include "base/hash.h"
#include "capture/target/target.h"

struct cpu_account {
	const struct target *target;
	/* Since the first update. */
	uint64_t target_ns;
	uint64_t left_out_ns; /* of descendants that are no part of the target */

	uint64_t updates;
	uint64_t updated_ticks; /* since boot, as /proc/PID/stat counts */
	uint64_t last_total_ns; /* of a cgroup or of CPUs */
	bool by_process;
	struct hash processes;
};

void cpu_account_init(struct cpu_account *account, const struct target *target);
void cpu_account_free(struct cpu_account *account);

/*
 * Brings the totals up to date. @pids are the target's processes, needed only if @by_process is
 * set. A process that nobody in the target waits for counts only up to the last update that saw it.
 * Returns 0 or -ENOMEM.
 */
int cpu_account_update(struct cpu_account *account, const struct idlist *pids,
		       const struct idlist *left_out);
