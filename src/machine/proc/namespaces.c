#include "machine/proc/namespaces.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "machine/proc/process.h"

#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU /* fixed since Linux 3.8 */

bool pid_namespace_is_initial(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

static bool is_live_proc(const struct sysroot *root)
{
	int fd = sysroot_open(root, O_PATH | O_DIRECTORY, "/proc");
	struct statfs system;
	bool is_live = fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;

	file_close(&fd);
	return is_live;
}

bool pid_namespace_is_foreign(const struct sysroot *root)
{
	struct process_status own;

	return is_live_proc(root) &&
	       (process_status_read(&own, root, PROCESS_SELF) == -ESRCH || own.inner_pid);
}

int pid_namespace_find_inner(const struct sysroot *root, int inner, struct idlist *pids)
{
	struct process_status status;
	struct idlist all = { 0 };
	int ret = process_list_all(&all, root);

	vec_foreach(pid, &all)
		if (!ret && !process_status_read(&status, root, *pid) && status.inner_pid == inner)
			ret = idlist_add(pids, *pid);
	vec_free(&all);
	return ret;
}

int64_t time_namespace_offset(void)
{
	char line[128], *end; /* "monotonic SECONDS NANOSECONDS"; at first the clock was a number */
	int64_t seconds;

	if (sysroot_read_line(&(struct sysroot){ 0 }, line, sizeof(line),
			      "/proc/self/timens_offsets"))
		return 0;
	seconds = strtoll(line + strcspn(line, " "), &end, 10);
	return seconds * (int64_t)NS_PER_SEC + strtoll(end, NULL, 10);
}
