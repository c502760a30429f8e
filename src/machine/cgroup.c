#include "machine/cgroup.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define DEPTH_MAX 64
#define UNIT_DEPTH_MAX 6 /* user.slice/user-1.slice/user@1.service/app.slice/app-a.slice/UNIT */
#define NS_PER_MICROSECOND 1000

/*
 * Version 1's perf_event controller, version 2 alone or beside version 1, and then hierarchies of
 * version 1 that perf events cannot follow. systemd makes its units in the first of those.
 */
static const char *const hierarchies[] = {
	"/sys/fs/cgroup/perf_event", "/sys/fs/cgroup",	      "/sys/fs/cgroup/unified",
	"/sys/fs/cgroup/systemd",    "/sys/fs/cgroup/memory", "/sys/fs/cgroup/cpuacct",
	"/sys/fs/cgroup/cpu",	     "/sys/fs/cgroup/cpuset", "/sys/fs/cgroup/pids",
};

static bool is_cgroup(const struct sysroot *root, const char *path)
{
	return sysroot_exists(root, "%s/cgroup.procs", path);
}

static bool find_below(const struct sysroot *root, const char *top, const char *name,
		       char path[PATH_MAX])
{
	size_t length;

	snprintf(path, PATH_MAX, "%s/%s", top, name + strspn(name, "/"));
	for (length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	return is_cgroup(root, path);
}

/* One that is too long is cut, and then names nothing. */
static void child_path(char path[PATH_MAX], const char *parent, const struct folder_entry *child)
{
	snprintf(path, PATH_MAX, "%.3800s/%s", parent, child->name);
}

/* Puts the first cgroup called @unit below @folder in @found, and any later one in @other. */
static int search_unit(const struct sysroot *root, const char *folder, unsigned int levels,
		       const char *unit, char *found, char *other)
{
	struct folder children = { 0 };
	int ret = sysroot_list_folders(root, &children, "%s", folder);
	char path[PATH_MAX];

	vec_foreach(child, &children) {
		/* Units lie in slices, and a user's in the service that manages them. */
		bool holds_units =
			strstr(child->name, ".slice") || string_starts(child->name, "user@");

		child_path(path, folder, child);
		if (string_equal(child->name, unit) && is_cgroup(root, path))
			string_copy(*found ? other : found, PATH_MAX, path);
		else if (!ret && levels && holds_units)
			ret = search_unit(root, path, levels - 1, unit, found, other);
	}
	vec_free(&children);
	return ret;
}

/* A system unit is preferred to users' units of the same name. */
static int find_unit(const struct sysroot *root, const char *top, const char *unit,
		     char path[PATH_MAX], struct error *err)
{
	char system[64], other[PATH_MAX] = "";

	snprintf(system, sizeof(system), "%s/system.slice", top);
	if (find_below(root, system, unit, path))
		return 0;
	if (strchr(unit, '/') || !is_cgroup(root, top))
		return -ENOENT;
	*path = '\0';
	if (search_unit(root, top, UNIT_DEPTH_MAX, unit, path, other))
		return -ENOMEM;
	if (*other)
		return error_set(
			err, EINVAL,
			"several cgroups are called '%s', such as %s and %s: give the path", unit,
			path, other);
	return *path ? 0 : -ENOENT;
}

int cgroup_find(const struct sysroot *root, const char *name, char path[PATH_MAX],
		struct error *err)
{
	char service[NAME_MAX + 1];
	int ret = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++)
		if (find_below(root, hierarchies[i], name, path))
			return 0;
	if (find_below(root, "", name, path))
		return 0;
	snprintf(service, sizeof(service), "%s.service", name);
	for (size_t i = 0; ret == -ENOENT && i < 2 * ARRAY_SIZE(hierarchies); i++)
		ret = find_unit(root, hierarchies[i % ARRAY_SIZE(hierarchies)],
				i < ARRAY_SIZE(hierarchies) ? name : service, path, err);
	if (ret != -ENOENT)
		return ret;
	return error_set(
		err, ENOENT,
		"there is no cgroup '%s': give its path below /sys/fs/cgroup, as /proc/PID/cgroup shows it, or the name of a running systemd unit",
		name);
}

/* Adds the processes of @folder, and of the cgroups down to @levels below it. */
static int list_processes(const struct sysroot *root, const char *folder, unsigned int levels,
			  struct idlist *pids)
{
	struct folder children = { 0 };
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "%s/cgroup.procs", folder);
	struct lines lines = { text.data };
	char path[PATH_MAX];

	/* Processes outside our PID namespace are listed as 0. */
	for (const char *line; !ret && (line = lines_next(&lines));)
		if (name_number(line, "") > 0)
			ret = idlist_add(pids, name_number(line, ""));
	buffer_free(&text);
	if (!ret && levels)
		ret = sysroot_list_folders(root, &children, "%s", folder);
	for (size_t i = 0; !ret && i < children.count; i++) {
		child_path(path, folder, &children.items[i]);
		ret = list_processes(root, path, levels - 1, pids);
		/* It is a plain file, a threaded cgroup or one that has just been removed. */
		if (ret == -ENOTDIR || ret == -EOPNOTSUPP || ret == -ENOENT)
			ret = 0;
	}
	vec_free(&children);
	return ret == -ENODEV ? -ENOENT : ret;
}

int cgroup_list_processes(const struct sysroot *root, const char *path, struct idlist *pids)
{
	return list_processes(root, path, DEPTH_MAX, pids);
}

int cgroup_write(const struct sysroot *root, const char *path, const char *file, const char *value)
{
	int fd = sysroot_open(root, O_WRONLY, "%s/%s", path, file);
	int ret = fd < 0 ? fd : write(fd, value, strlen(value)) < 0 ? errno_result() : 0;

	file_close(&fd);
	return ret;
}

int cgroup_add_process(const struct sysroot *root, const char *path, int pid)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", pid);
	return cgroup_write(root, path, "cgroup.procs", number);
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
	size_t length;

	ancestor += *ancestor == '/';
	length = strlen(ancestor);
	length -= length && ancestor[length - 1] == '/';
	return *path == '/' && strncmp(path + 1, ancestor, length) == 0 &&
	       (!length || !path[1 + length] || path[1 + length] == '/');
}

const char *cgroup_name(const char *path)
{
	size_t top = 0;

	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++)
		if (string_starts(path, hierarchies[i]) &&
		    strchr("/", path[strlen(hierarchies[i])]))
			top = MAX_OF(top, strlen(hierarchies[i]));
	return path[top] ? path + top : "/";
}

struct cgroup_service *cgroup_services_add(struct cgroup_services *services, const char *name)
{
	char *copy = strdup(name);

	if (copy && !vec_append(services, (struct cgroup_service){ copy }))
		return vec_last(services);
	free(copy);
	return NULL;
}

void cgroup_services_free(struct cgroup_services *services)
{
	vec_foreach(service, services) {
		free(service->name);
		vec_free(&service->pids);
	}
	vec_free(services);
}

struct service_search {
	const struct sysroot *root;
	struct cgroup_services *services;
	size_t earlier; /* how many there were before this search */
};

/* What systemd, Docker, Kubernetes, LXC and libvirt put services in. */
static bool holds_services(const char *name)
{
	return !fnmatch(
		"@(*.slice|user@*.service|docker|kubepods|burstable|besteffort|pod*-*|lxc|machine|libpod_parent)",
		name, FNM_EXTMATCH);
}

/* A process that an earlier service has stays with that one. */
static int add_service(const struct service_search *search, const char *folder, unsigned int levels)
{
	struct cgroup_service *service = cgroup_services_add(search->services, cgroup_name(folder));
	size_t kept = 0;

	if (!service || list_processes(search->root, folder, levels, &service->pids) == -ENOMEM)
		return -ENOMEM;
	vec_foreach(pid, &service->pids) {
		bool is_taken = *pid == getpid();

		for (size_t i = 0; i < search->earlier; i++)
			is_taken |= idlist_has(&search->services->items[i].pids, *pid);
		if (!is_taken)
			service->pids.items[kept++] = *pid;
	}
	service->pids.count = kept;
	return 0;
}

/* Adds a service for the processes of @folder itself, and then those that are below it. */
static int split(const struct service_search *search, const char *folder, unsigned int levels)
{
	struct folder children = { 0 };
	int ret = add_service(search, folder, 0);
	char path[PATH_MAX];

	ret = ret ? ret : sysroot_list_folders(search->root, &children, "%s", folder);
	for (size_t i = 0; !ret && i < children.count; i++) {
		child_path(path, folder, &children.items[i]);
		ret = levels && holds_services(children.items[i].name)
			      ? split(search, path, levels - 1)
			      : add_service(search, path, DEPTH_MAX);
	}
	vec_free(&children);
	return ret;
}

/* The first hierarchy that has any cgroups, but for perf_event's, in which systemd makes none. */
static int find_hierarchy_of_services(const struct sysroot *root, const char **path)
{
	struct folder children = { 0 };
	int ret = 0;

	for (size_t i = 1; !ret && !*path && i < ARRAY_SIZE(hierarchies); i++) {
		if (is_cgroup(root, hierarchies[i]))
			ret = sysroot_list_folders(root, &children, "%s", hierarchies[i]);
		*path = children.count ? hierarchies[i] : NULL;
	}
	vec_free(&children);
	return ret;
}

int cgroup_list_services(const struct sysroot *root, const char *path, bool splits,
			 struct cgroup_services *services)
{
	const struct service_search search = { root, services, services->count };
	int ret = path ? 0 : find_hierarchy_of_services(root, &path);

	if (ret || !path)
		return ret;
	if (splits && fnmatch("@(*.scope|*.service)", path, FNM_EXTMATCH))
		return split(&search, path, DEPTH_MAX);
	return add_service(&search, path, DEPTH_MAX);
}

int64_t cgroup_cpu_time(const struct sysroot *root, const char *path)
{
	/* Version 1 has a file of this name too, with other lines. */
	int64_t microseconds = sysroot_read_labelled(root, "usage_usec", "%s/cpu.stat", path);

	return microseconds >= 0 ? microseconds * NS_PER_MICROSECOND
				 : sysroot_read_number(root, -1, "%s/cpuacct.usage", path);
}
