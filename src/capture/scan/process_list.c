#include "capture/scan/process_list.h"

#include <unistd.h>

#include "capture/scan/residency_scanner.h"

int process_list_add(struct idlist *pids, const struct sysroot *root, const char *cgroup_path)
{
	const struct residency_request request = { .root = root, .cgroup_path = cgroup_path };
	struct folder folder = { 0 };
	pid_t self = root->path ? 0 : getpid();
	int ret = cgroup_path ? scanner_list_cgroup(&request, pids)
			      : sysroot_list(root, &folder, "/proc");

	vec_foreach(entry, &folder) {
		pid_t pid = name_number(entry->name, "");

		if (!ret && pid > 0 && pid != self)
			ret = idlist_add(pids, pid);
	}
	vec_free(&folder);
	return ret;
}
