#include "machine/namespaces.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"

#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU /* fixed since Linux 3.8 */

bool pid_namespace_is_initial(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

/*
 * The NSpid line has a process's number in the namespace of /proc, and then in each one below.
 * Returns the last of several, else 0.
 */
static int innermost_pid(const struct buffer *status)
{
	const char *line = strstr(buffer_string(status), "\nNSpid:\t"), *last;

	if (!line)
		return 0;
	line += strlen("\nNSpid:\t");
	last = memrchr(line, '\t', strcspn(line, "\n"));
	return last ? (int)strtol(last, NULL, 10) : 0;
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
	struct buffer status = { 0 };
	bool is_foreign = is_live_proc(root) &&
			  (sysroot_read(root, &status, "/proc/self/status") == -ENOENT ||
			   innermost_pid(&status));

	buffer_free(&status);
	return is_foreign;
}

int pid_namespace_find_inner(const struct sysroot *root, int inner, struct idlist *pids)
{
	struct folder all = { 0 };
	struct buffer status = { 0 };
	int ret = sysroot_list(root, &all, "/proc");

	vec_foreach(entry, &all) {
		int pid = name_number(entry->name, "");

		if (!ret && pid > 0 && !sysroot_read(root, &status, "/proc/%d/status", pid) &&
		    innermost_pid(&status) == inner)
			ret = idlist_add(pids, pid);
	}
	vec_free(&all);
	buffer_free(&status);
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
