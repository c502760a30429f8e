/*
 * Tells when making pages look old would get the wrong ones reclaimed or demoted. Stalls alone do
 * not show that: compaction and the first reads of files cause them on a machine that is empty.
 */
#include "capture/touch/scanner.h"
#include "machine/cgroup_memory.h"

#define STALLED_PERCENT_MAX 1.0 /* of the last ten seconds */
/* One part in so many of the memory must be to spare: always, and while there are stalls. */
#define SPARE_PARTS 20
#define SPARE_PARTS_STALLED 5
#define STALL_LABEL "some avg10="

static int64_t spare_parts(const struct sysroot *root, const char *folder, const char *file)
{
	char line[128];

	sysroot_read_line(root, line, sizeof(line), "%s/%s", folder, file);
	return string_starts(line, STALL_LABEL) &&
			       strtod(line + strlen(STALL_LABEL), NULL) >= STALLED_PERCENT_MAX
		       ? SPARE_PARTS_STALLED
		       : SPARE_PARTS;
}

static bool cgroup_is_full(const struct sysroot *root, int pid)
{
	struct cgroup_memory memory;
	char folder[PATH_MAX];

	if (cgroup_memory_find(folder, root, pid))
		return false;
	for (; strlen(folder) >= strlen("/sys/fs/cgroup"); *strrchr(folder, '/') = '\0')
		if (!cgroup_memory_read(&memory, root, folder) &&
		    memory.usage >
			    memory.limit - memory.limit / (uint64_t)spare_parts(root, folder,
										"memory.pressure"))
			return true;
	return false;
}

static bool is_full(const struct buffer *meminfo, const char *spare, int64_t parts)
{
	int64_t bytes = labelled_number(buffer_string(meminfo), spare);

	return bytes >= 0 && bytes < labelled_number(buffer_string(meminfo), "MemTotal") / parts;
}

/* The machine then has memory to spare, but the kernel demotes what looks old in that node. */
static bool dram_node_is_full(const struct sysroot *root, struct buffer *text)
{
	struct idlist nodes = { 0 };
	bool has_full = false;
	char setting[8];

	sysroot_read_line(root, setting, sizeof(setting), "/sys/kernel/mm/numa/demotion_enabled");
	if (string_equal(setting, "true"))
		sysroot_read_ids(root, &nodes, "/sys/devices/system/node/has_cpu");
	vec_foreach(node, &nodes)
		has_full |= !sysroot_read(root, text, "/sys/devices/system/node/node%d/meminfo",
					  *node) &&
			    is_full(text, "MemFree", SPARE_PARTS);
	vec_free(&nodes);
	return has_full;
}

bool memory_is_short(const struct sysroot *root, const struct watched_service *service)
{
	struct buffer text = { 0 };
	bool is_short =
		!sysroot_read(root, &text, "/proc/meminfo") &&
		is_full(&text, "MemAvailable", spare_parts(root, "/proc/pressure", "memory"));

	is_short = is_short || dram_node_is_full(root, &text) ||
		   cgroup_is_full(root, service->processes.items[0].thread) ||
		   cgroup_is_full(root, vec_last(&service->processes)->thread);
	buffer_free(&text);
	return is_short;
}

uint64_t reclaim_scans(const struct sysroot *root)
{
	int64_t pages = sysroot_read_labelled(root, "pgscan_anon", "/proc/vmstat");

	return (uint64_t)MAX_OF(pages, 0);
}
