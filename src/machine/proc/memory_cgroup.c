/* Finds the memory controller's folder for a process. */
#include <stdio.h>

#include "machine/cgroup_memory.h"
#include "machine/proc/process.h"

int cgroup_memory_find(char folder[PATH_MAX], const struct sysroot *root, int pid)
{
	bool is_v1 = sysroot_exists(root, "/sys/fs/cgroup/memory/memory.usage_in_bytes");
	char name[PATH_MAX];
	int ret = process_cgroup(name, root, pid, "memory");

	snprintf(folder, PATH_MAX, "/sys/fs/cgroup%s%.4000s", is_v1 ? "/memory" : "",
		 ret ? "" : name);
	return ret;
}
