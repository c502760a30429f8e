#include "features/move/live_process.h"

#include <time.h>

#include "base/units.h"
#include "machine/proc/process.h"

static int read_running(struct process_stat *stat, const struct sysroot *root, int pid)
{
	int ret = process_stat_read(stat, root, pid);

	return !ret && stat->is_zombie ? -ESRCH : ret;
}

int live_process_identify(struct move_process *process, const struct sysroot *root,
			  const struct machine *machine, int pid)
{
	struct process_stat stat;
	int ret = read_running(&stat, root, pid);

	*process = (struct move_process){
		.pid = pid,
		.start_ticks = stat.start_ticks,
		.stack_start = stat.stack_start,
		.node = machine_cpu_node(machine, stat.cpu),
	};
	process_name_read(process->name, sizeof(process->name), root, pid);
	return ret;
}

int live_process_check(const struct move_process *process, const struct sysroot *root)
{
	struct process_stat stat;
	int ret = read_running(&stat, root, process->pid);

	if (ret)
		return ret;
	return stat.start_ticks == process->start_ticks && stat.stack_start == process->stack_start
		       ? 0
		       : -ESRCH;
}

/* /proc counts from the boot, and the monotonic clock leaves out the time spent suspended. */
uint64_t live_process_started(const struct move_process *process)
{
	uint64_t started = process->start_ticks * clock_tick_ns();
	uint64_t awake = monotonic_ns(), suspended = clock_ns(CLOCK_BOOTTIME) - awake;

	return excess_over(started, suspended);
}

/* mprotect() may have split the mapping, or the kernel merged it with a neighbour. */
bool live_process_still_maps(const struct proc_maps *maps, const struct move_mapping *mapping,
			     uint64_t start, uint64_t end)
{
	while (start < end) {
		const struct proc_map *map = proc_maps_find(maps, start);

		if (!map || map->inode != mapping->inode ||
		    (map->inode && map->offset - map->start != mapping->offset - mapping->start))
			return false;
		start = map->end;
	}
	return true;
}

/* The names "prefer (many)" and "weighted interleave" hold a space. */
static size_t policy_length(const char *text)
{
	size_t skip = string_starts(text, "prefer (") || string_starts(text, "weighted ")
			      ? strcspn(text, " ") + 1
			      : 0;

	return skip + strcspn(text + skip, " ");
}

/*
 * numa_maps shows the process's policy for each mapping that has none of its own. Programs do not
 * bind their main stack, so the stack tells which that is.
 */
int memory_policies_parse(struct memory_policies *policies, char *numa_maps)
{
	policies->of_process = (struct memory_policy){ .text = "default" };
	policies->of_mappings.count = 0;
	while (numa_maps) {
		char *line = strsep(&numa_maps, "\n"), *text;
		struct memory_policy policy = { .start = strtoull(line, &text, 16) };
		size_t length;

		if (text == line || *text++ != ' ')
			continue;
		length = policy_length(text);
		string_copy(policy.text, MIN_OF(length + 1, sizeof(policy.text)), text);
		if (string_starts(text + length, " stack"))
			policies->of_process = policy;
		if (vec_append(&policies->of_mappings, policy))
			return -ENOMEM;
	}
	return 0;
}

const struct memory_policy *memory_policies_find(const struct memory_policies *policies,
						 uint64_t start)
{
	const struct memory_policy *policy =
		vec_search(&policies->of_mappings, &start, compare_u64);

	return policy && !string_equal(policy->text, policies->of_process.text) ? policy : NULL;
}

int memory_policy_nodes(const struct memory_policy *policy, struct idlist *nodes)
{
	const char *colon = strrchr(policy->text, ':');

	return colon && idlist_parse(nodes, colon + 1) == -ENOMEM ? -ENOMEM : 0;
}
