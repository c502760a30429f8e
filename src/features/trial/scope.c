/* Finds or makes the target's memory cgroup, and keeps other trials away from it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "features/trial/trial.h"
#include "machine/proc/process.h"

/* Version 2 limits the children only of a cgroup with no processes, so memtype steps aside. */
static int make_folder(struct trial *trial)
{
	char own[PATH_MAX];
	int ret = cgroup_memory_find(own, trial->root, getpid());

	own[strlen(own) - (own[strlen(own) - 1] == '/')] = '\0';
	snprintf(trial->folder, PATH_MAX, "%.4000s/memtype-trial-%d", own, getpid());
	if (ret || mkdir(trial->folder, 0755))
		return error_system(&trial->cli->err, ret ? -ret : errno,
				    "cannot make the cgroup %s", trial->folder);
	if (trial->moves_pages || sysroot_exists(trial->root, "%s/memory.stat", trial->folder))
		return 0;
	snprintf(trial->shelter, PATH_MAX, "%.4000s/memtype-%d", own, getpid());
	if (mkdir(trial->shelter, 0755) ||
	    cgroup_add_process(trial->root, trial->shelter, getpid()) ||
	    cgroup_write(trial->root, own, "cgroup.subtree_control", "+memory"))
		return error_set(
			&trial->cli->err, EBUSY,
			"cannot limit a command's memory below %s, which has other processes or no memory controller. Give memtype a cgroup of its own: systemd-run --scope -p Delegate=yes memtype trial ...",
			own);
	return 0;
}

int scope_remove(const struct trial *trial)
{
	struct idlist pids = { 0 };
	char own[PATH_MAX];

	if (!trial->target_options.command || !*trial->folder)
		return 0;
	if (rmdir(trial->folder) && errno == EBUSY)
		return -EBUSY;
	if (!*trial->shelter || cgroup_list_processes(trial->root, trial->shelter, &pids))
		return 0;
	string_copy(own, sizeof(own), trial->folder);
	*strrchr(own, '/') = '\0';
	cgroup_write(trial->root, own, "cgroup.subtree_control", "-memory");
	vec_foreach(pid, &pids)
		cgroup_add_process(trial->root, own, *pid);
	vec_free(&pids);
	rmdir(trial->shelter);
	return 0;
}

int scope_list_processes(const struct trial *trial, struct idlist *pids)
{
	int ret = 0;

	if (!trial->target_options.pids.count)
		return cgroup_list_processes(trial->root,
					     trial->target.cgroup_path ? trial->target.cgroup_path
								       : trial->folder,
					     pids);
	vec_foreach(pid, &trial->target.pids)
		ret = ret ? ret : idlist_add(pids, *pid);
	return ret ? ret : process_tree_extend(pids, trial->root);
}

/* The one that was named, or else the lowest that has all of @pids. */
static int find_folder(struct trial *trial, const struct idlist *pids)
{
	const char *named = trial->target.cgroup_path;
	char *folder = trial->folder, own[PATH_MAX];

	if (named && sysroot_exists(trial->root, "%s/memory.stat", named)) {
		string_copy(folder, PATH_MAX, named);
		return 0;
	}
	vec_foreach(pid, pids) {
		if (cgroup_memory_find(own, trial->root, *pid))
			continue;
		if (!*folder)
			string_copy(folder, PATH_MAX, own);
		while (!string_starts(own, folder) || !strchr("/", own[strlen(folder)]))
			*strrchr(folder, '/') = '\0';
	}
	return *folder ? 0 : error_set(&trial->cli->err, ESRCH, "the target has no processes");
}

static int check_for_strangers(struct trial *trial, const struct idlist *pids)
{
	struct idlist members = { 0 }, later = { 0 };
	int ret = cgroup_list_processes(trial->root, trial->folder, &members);

	/* A process that was born between the two lists is no stranger. */
	ret = ret ? ret : scope_list_processes(trial, &later);
	vec_foreach(pid, &members)
		if (!ret &&
		    (*pid == getpid() || (!idlist_has(pids, *pid) && !idlist_has(&later, *pid) &&
					  sysroot_exists(trial->root, "/proc/%d", *pid))))
			ret = error_set(
				&trial->cli->err, EBUSY,
				"a limit on the cgroup %s would also squeeze process %d%s. Start the service in a cgroup of its own, or name all of one with -G",
				cgroup_name(trial->folder), *pid,
				*pid == getpid() ? ", which is memtype" : "");
	vec_free(&members);
	vec_free(&later);
	return ret;
}

/* Shared locks on those above it keep a parent's trial out. All last until the guardian ends. */
static int lock(struct trial *trial)
{
	char path[PATH_MAX];

	if (!realpath(trial->folder, path))
		return error_system(&trial->cli->err, errno, "cannot open %s", trial->folder);
	string_copy(trial->folder, PATH_MAX, path);
	for (int kind = LOCK_EX; sysroot_exists(trial->root, "%s/cgroup.procs", path);
	     kind = LOCK_SH) {
		int fd = sysroot_open(trial->root, O_RDONLY | O_DIRECTORY, "%s", path);

		if (fd < 0)
			return error_system(&trial->cli->err, -fd, "cannot open %s", path);
		if (flock(fd, kind | LOCK_NB))
			return error_set(
				&trial->cli->err, EBUSY,
				"another trial is running in the cgroup %s: wait for its end",
				cgroup_name(path));
		if (kind == LOCK_EX)
			snprintf(trial->pinned, sizeof(trial->pinned), "/proc/self/fd/%d", fd);
		*strrchr(path, '/') = '\0';
	}
	return 0;
}

int scope_claim(struct trial *trial)
{
	struct idlist pids = { 0 };
	int ret;

	if (trial->target_options.command) {
		ret = make_folder(trial);
		return ret ? ret : lock(trial);
	}
	ret = scope_list_processes(trial, &pids);
	ret = ret ? ret : find_folder(trial, &pids);
	if (!ret && !trial->moves_pages)
		ret = check_for_strangers(trial, &pids);
	vec_free(&pids);
	return ret ? ret : lock(trial);
}
