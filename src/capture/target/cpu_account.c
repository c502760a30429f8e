#include "capture/target/cpu_account.h"

#include <unistd.h>

#include "base/units.h"
#include "machine/proc/process.h"

#define GENERATIONS_MAX 64 /* stale parent pids could form a circle */

/*
 * When a process is reaped, its whole time is added to its parent's reaped time. The part that was
 * counted while it lived becomes a debt of the parent, which that increase pays off. The two are
 * not read at the same instant, so a debt stands for two updates.
 */
struct charged_process {
	uint64_t pid;
	struct process_stat stat;
	uint64_t update; /* the last one that found it alive */
	uint64_t newly_reaped_ns;
	uint64_t debt_ns, older_debt_ns;
	bool is_left_out;
	bool reaped_left_out; /* so the last moments of that child are in @newly_reaped_ns */
};

static uint64_t total_ns(struct cpu_times times)
{
	return times.user_ns + times.system_ns;
}

void cpu_account_init(struct cpu_account *account, const struct target *target)
{
	*account = (struct cpu_account){
		.target = target,
		.by_process = target_is_tasks(target) ||
			      (target->kind == TARGET_CGROUP &&
			       (!target_is_one_cgroup(target) ||
				cgroup_cpu_time(target->root, target->cgroup_path) < 0)),
		.processes = HASH_INIT(struct charged_process, sizeof(uint64_t)),
	};
}

void cpu_account_free(struct cpu_account *account)
{
	hash_free(&account->processes);
}

/* Such a process counts from its birth; one that joined, from when it was first seen. */
static bool was_born_in_target(const struct cpu_account *account, const struct process_stat *stat)
{
	return account->updates > 1 &&
	       (target_is_tasks(account->target) || stat->start_ticks >= account->updated_ticks);
}

static int charge(struct cpu_account *account, const struct process_stat *stat, bool is_left_out)
{
	uint64_t pid = (uint64_t)stat->pid;
	struct charged_process *process = hash_insert(&account->processes, &pid);

	if (!process)
		return -ENOMEM;
	if (!process->update || process->stat.start_ticks != stat->start_ticks) {
		*process = (struct charged_process){ pid };
		if (is_left_out || !was_born_in_target(account, stat))
			process->stat = *stat;
	}
	*(is_left_out ? &account->left_out_ns : &account->target_ns) +=
		excess_over(total_ns(stat->own), total_ns(process->stat.own));
	process->newly_reaped_ns =
		excess_over(total_ns(stat->reaped), total_ns(process->stat.reaped));
	process->stat = *stat;
	process->update = account->updates;
	process->is_left_out = is_left_out;
	return 0;
}

static int charge_pid(struct cpu_account *account, int pid, bool is_left_out)
{
	struct process_stat stat;
	int ret = process_stat_read(&stat, account->target->root, pid);
	uint64_t exact_ns = process_cpu_clock_ns(pid);

	if (ret)
		return ret == -ENOMEM ? ret : 0;
	/* /proc rounds down to hundredths of a second, which adds up over many processes. */
	stat.own.user_ns += excess_over(exact_ns, total_ns(stat.own));
	return charge(account, &stat, is_left_out);
}

/* We are the parent of a command, and get its last moments when we reap it. */
static int charge_own_children(struct cpu_account *account)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_CHILDREN, &usage);
	return charge(account, &(struct process_stat){ getpid(), .reaped = cpu_times_of(&usage) },
		      false);
}

static void bequeath(struct cpu_account *account, const struct charged_process *ended)
{
	const struct charged_process *child = ended;

	for (int generation = 0; child && generation < GENERATIONS_MAX; generation++) {
		struct charged_process *parent =
			hash_find(&account->processes, &(uint64_t){ (uint64_t)child->stat.parent });

		if (parent && parent->update == account->updates) {
			parent->debt_ns += total_ns(ended->stat.own) + total_ns(ended->stat.reaped);
			parent->reaped_left_out |= ended->is_left_out;
			return;
		}
		child = parent;
	}
}

static void settle(struct cpu_account *account, struct charged_process *process)
{
	uint64_t owed = process->debt_ns + process->older_debt_ns;
	uint64_t unpaid = excess_over(owed, process->newly_reaped_ns);

	*(process->is_left_out || process->reaped_left_out ? &account->left_out_ns
							   : &account->target_ns) +=
		excess_over(process->newly_reaped_ns, owed);
	process->older_debt_ns = MIN_OF(unpaid, process->debt_ns);
	process->reaped_left_out &= process->older_debt_ns > 0;
	process->debt_ns = 0;
}

static bool has_ended(void *entry, void *account)
{
	return ((struct charged_process *)entry)->update !=
	       ((struct cpu_account *)account)->updates;
}

static int update_processes(struct cpu_account *account, const struct idlist *pids,
			    const struct idlist *left_out)
{
	uint64_t now = clock_ns(CLOCK_BOOTTIME) / clock_tick_ns();
	int ret = account->target->kind == TARGET_COMMAND ? charge_own_children(account) : 0;

	/*
	 * In order of pid, which mostly reads a parent first. Read after its child, it may have
	 * reaped that child meanwhile.
	 */
	vec_foreach(pid, pids)
		ret = ret ? ret : charge_pid(account, *pid, false);
	vec_foreach(pid, left_out)
		if (!ret && !idlist_has(pids, *pid) &&
		    (account->updates == 1 ||
		     hash_find(&account->processes, &(uint64_t){ (uint64_t)*pid })))
			ret = charge_pid(account, *pid, true);
	account->updated_ticks = now;
	if (ret)
		return ret;
	hash_foreach(struct charged_process, process, &account->processes)
		if (has_ended(process, account))
			bequeath(account, process);
	hash_remove_if(&account->processes, has_ended, account);
	hash_foreach(struct charged_process, process, &account->processes)
		settle(account, process);
	return 0;
}

/* A negative errno if it cannot be read. */
static int64_t busy_time(const struct target *target)
{
	struct system_stat cpus;
	int ret = system_stat_read(&cpus, target->root, &target->cpus);

	return ret ? ret : cpus.busy_ns ? (int64_t)cpus.busy_ns : -ENODATA;
}

int cpu_account_update(struct cpu_account *account, const struct idlist *pids,
		       const struct idlist *left_out)
{
	const struct target *target = account->target;
	int64_t total;

	account->updates++;
	if (account->by_process)
		return update_processes(account, pids, left_out);
	total = target->kind == TARGET_CGROUP ? cgroup_cpu_time(target->root, target->cgroup_path)
					      : busy_time(target);
	if (total < 0) {
		if (target->kind == TARGET_CGROUP &&
		    !sysroot_exists(target->root, "%s", target->cgroup_path))
			account->last_total_ns = 0;
		return total == -ENOMEM ? -ENOMEM : 0;
	}
	/* A cgroup that is made anew begins at 0. */
	if (target->kind == TARGET_CGROUP && (uint64_t)total < account->last_total_ns)
		account->last_total_ns = 0;
	if (account->updates > 1)
		account->target_ns += excess_over((uint64_t)total, account->last_total_ns);
	account->last_total_ns = (uint64_t)total;
	return 0;
}
