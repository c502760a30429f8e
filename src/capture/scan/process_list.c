#include "capture/scan/process_list.h"

#include <unistd.h>

int process_list_all(struct idlist *pids, const struct sysroot *root)
{
	struct folder folder = { 0 };
	pid_t self = root->path ? 0 : getpid();
	int ret = sysroot_list(root, &folder, "/proc");

	vec_foreach(entry, &folder) {
		pid_t pid = name_number(entry->name, "");

		if (!ret && pid > 0 && pid != self)
			ret = idlist_add(pids, pid);
	}
	vec_free(&folder);
	return ret;
}
