/* A running process whose pages may be moved: that it is still the same, and what it allows. */
#pragma once

#include "features/move/move_set.h"
#include "machine/machine.h"
#include "machine/proc/maps.h"

/* Fills in @process for @pid as it is now. Returns 0, -ENOMEM or -ESRCH. */
int live_process_identify(struct move_process *process, const struct sysroot *root,
			  const struct machine *machine, int pid);

/* Returns 0, -ENOMEM, or -ESRCH if it has ended or run exec, or another process has its pid. */
int live_process_check(const struct move_process *process, const struct sysroot *root);

/* When it began on the monotonic clock, or a little earlier. */
uint64_t live_process_started(const struct move_process *process);

/* Whether the addresses from @start to @end still hold what they held in @mapping. */
bool live_process_still_maps(const struct proc_maps *maps, const struct move_mapping *mapping,
			     uint64_t start, uint64_t end);

struct memory_policy {
	uint64_t start;		     /* of its mapping */
	char text[POLICY_TEXT_SIZE]; /* as in numa_maps: "bind:2" */
};

/* Starts zeroed. */
struct memory_policies {
	struct memory_policy of_process;       /* from set_mempolicy(2), as numactl sets it */
	VEC(struct memory_policy) of_mappings; /* of all mappings, by address */
};

/* @numa_maps is the text of that file, which is cut up. The only failure is -ENOMEM. */
int memory_policies_parse(struct memory_policies *policies, char *numa_maps);
/* NULL unless the mapping that begins at @start has a policy of its own, from mbind(2). */
const struct memory_policy *memory_policies_find(const struct memory_policies *policies,
						 uint64_t start);
/* Adds the nodes that @policy names; there are none for "default" and "local". */
int memory_policy_nodes(const struct memory_policy *policy, struct idlist *nodes);
