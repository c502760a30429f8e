/*
 * Tells when making pages look old would get the wrong ones reclaimed. Stalls alone do not show
 * that: compaction and the first reads of files cause them on a machine that is nearly empty.
 */
#include "capture/scan/touch_scan.h"

#include "machine/proc/process.h"

#define STALLED_PERCENT_MAX 1.0 /* of the last ten seconds */
/* One part in so many of all memory must be available: always, and while there are stalls. */
#define AVAILABLE_PARTS 20
#define AVAILABLE_PARTS_STALLED 5
#define STALL_LABEL "some avg10="

static bool shows_stalls(const char *pressure)
{
	return string_starts(pressure, STALL_LABEL) &&
	       strtod(pressure + strlen(STALL_LABEL), NULL) >= STALLED_PERCENT_MAX;
}

/* Cuts @path up. A file that holds "max" gives no number. */
static bool has_limit(const struct sysroot *root, char *path)
{
	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		if (sysroot_read_number(root, 0, "/sys/fs/cgroup/%s/memory.max", path) > 0 ||
		    sysroot_read_number(root, 0, "/sys/fs/cgroup/%s/memory.high", path) > 0)
			return true;
	}
	return false;
}

static bool cgroup_stalls(const struct sysroot *root, int pid)
{
	char line[128], cgroup[PATH_MAX], *path = cgroup + 1;

	if (process_cgroup(cgroup, root, pid, NULL) || !*cgroup)
		return false;
	sysroot_read_line(root, line, sizeof(line), "/sys/fs/cgroup/%s/memory.pressure", path);
	return shows_stalls(line) && has_limit(root, path);
}

static bool machine_is_short(const struct sysroot *root, struct buffer *text)
{
	int64_t available;
	char line[128];

	sysroot_read_line(root, line, sizeof(line), "/proc/pressure/memory");
	if (sysroot_read(root, text, "/proc/meminfo"))
		return false;
	available = labelled_number(buffer_string(text), "MemAvailable");
	return available >= 0 &&
	       available < labelled_number(buffer_string(text), "MemTotal") /
				   (shows_stalls(line) ? AVAILABLE_PARTS_STALLED : AVAILABLE_PARTS);
}

bool memory_is_under_pressure(const struct sysroot *root, const struct idlist *pids)
{
	struct buffer text = { 0 };
	bool is_short = machine_is_short(root, &text);

	vec_foreach(pid, pids)
		is_short = is_short || cgroup_stalls(root, *pid);
	buffer_free(&text);
	return is_short;
}
