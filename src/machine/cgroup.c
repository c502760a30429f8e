#include "machine/cgroup.h"

#include <dirent.h>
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

/* Calls @visit with @path grown by the name of each cgroup directly below it. */
static int visit_children(const struct sysroot *root, struct buffer *path,
			  int (*visit)(void *context, const char *name), void *context)
{
	int fd = sysroot_open(root, O_RDONLY | O_DIRECTORY, "%s", path->data), ret = 0;
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	size_t length = path->size;
	const struct dirent *entry;

	if (!folder)
		return fd < 0 ? 0 : (close(fd), -ENOMEM);
	while (!ret && (entry = readdir(folder))) {
		if (entry->d_type == DT_REG || string_equal(entry->d_name, ".") ||
		    string_equal(entry->d_name, ".."))
			continue;
		buffer_printf(path, "/%s", entry->d_name);
		ret = path->failed ? -ENOMEM : visit(context, entry->d_name);
		buffer_truncate(path, length);
	}
	closedir(folder);
	return ret;
}

struct unit_search {
	const struct sysroot *root;
	const char *unit;
	struct buffer path;
	unsigned int depth;
	char *found, other[PATH_MAX];
};

static int search_unit(void *context, const char *name)
{
	struct unit_search *search = context;
	int ret;

	if (string_equal(name, search->unit) && is_cgroup(search->root, search->path.data)) {
		string_copy(*search->found ? search->other : search->found, PATH_MAX,
			    search->path.data);
		return 0;
	}
	/* Units lie in slices, and a user's in the service that manages them. */
	if (search->depth == UNIT_DEPTH_MAX ||
	    (!strstr(name, ".slice") && !string_starts(name, "user@")))
		return 0;
	search->depth++;
	ret = visit_children(search->root, &search->path, search_unit, search);
	search->depth--;
	return ret;
}

/* A system unit is preferred to users' units of the same name. */
static int find_unit(const struct sysroot *root, const char *top, const char *unit,
		     char path[PATH_MAX], struct error *err)
{
	struct unit_search search = { root, unit, .found = path };
	int ret;

	snprintf(search.other, PATH_MAX, "%s/system.slice", top);
	if (find_below(root, search.other, unit, path))
		return 0;
	if (strchr(unit, '/') || !is_cgroup(root, top))
		return -ENOENT;
	*path = *search.other = '\0';
	buffer_add_string(&search.path, top);
	ret = search.path.failed ? -ENOMEM
				 : visit_children(root, &search.path, search_unit, &search);
	buffer_free(&search.path);
	if (!ret && *search.other)
		return error_set(
			err, EINVAL,
			"several cgroups are called '%s', such as %s and %s: give the path", unit,
			path, search.other);
	return ret || *path ? ret : -ENOENT;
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

struct process_search {
	const struct sysroot *root;
	struct idlist *pids;
	struct buffer path, text;
	unsigned int depth, depth_max;
};

static int add_processes(void *context, const char *name)
{
	struct process_search *search = context;
	int ret = sysroot_read(search->root, &search->text, "%s/cgroup.procs", search->path.data);
	struct lines lines = { search->text.data };
	const char *line;

	/* Below the top cgroup, skip plain files, threaded cgroups and those just removed. */
	if (search->depth &&
	    (ret == -ENOTDIR || ret == -EOPNOTSUPP || ret == -ENOENT || ret == -ENODEV))
		return 0;
	/* Processes outside our PID namespace are listed as 0. */
	while (!ret && search->text.size && (line = lines_next(&lines)))
		if (name_number(line, "") > 0)
			ret = idlist_add(search->pids, name_number(line, ""));
	if (ret || search->depth == search->depth_max)
		return ret;
	search->depth++;
	ret = visit_children(search->root, &search->path, add_processes, search);
	search->depth--;
	return ret;
}

static int list_processes(const struct sysroot *root, const char *path, unsigned int depth,
			  struct idlist *pids)
{
	struct process_search search = { root, pids, .depth_max = depth };
	int ret;

	buffer_add_string(&search.path, path);
	ret = search.path.failed ? -ENOMEM : add_processes(&search, "");
	buffer_free(&search.path);
	buffer_free(&search.text);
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
	struct buffer path;
	unsigned int depth;
};

/* What systemd, Docker, Kubernetes, LXC and libvirt put services in. */
static bool holds_services(const char *name)
{
	return !fnmatch(
		"@(*.slice|user@*.service|docker|kubepods|burstable|besteffort|pod*-*|lxc|machine|libpod_parent)",
		name, FNM_EXTMATCH);
}

/* A process that an earlier service has stays with that one. */
static int add_service(struct service_search *search, unsigned int depth)
{
	struct cgroup_service *service =
		cgroup_services_add(search->services, cgroup_name(search->path.data));
	int ret = service ? list_processes(search->root, search->path.data, depth, &service->pids)
			  : -ENOMEM;
	size_t kept = 0;

	if (ret == -ENOMEM)
		return ret;
	vec_foreach(pid, &service->pids) {
		bool is_taken = *pid == getpid();

		for (const struct cgroup_service *other = search->services->items;
		     !search->depth && other != service; other++)
			is_taken |= idlist_has(&other->pids, *pid);
		if (!is_taken)
			service->pids.items[kept++] = *pid;
	}
	service->pids.count = kept;
	return 0;
}

static int add_services(void *context, const char *name)
{
	struct service_search *search = context;
	int ret;

	if (search->depth && (!holds_services(name) || search->depth == DEPTH_MAX))
		return add_service(search, DEPTH_MAX);
	ret = add_service(search, 0);
	search->depth++;
	ret = ret ? ret : visit_children(search->root, &search->path, add_services, search);
	search->depth--;
	return ret;
}

static int note_child(void *has_child, const char *name)
{
	*(bool *)has_child = true;
	return 1;
}

/* The first hierarchy that has any cgroups, but for perf_event's, in which systemd makes none. */
static const char *hierarchy_of_services(const struct sysroot *root, struct buffer *path)
{
	for (size_t i = 1; i < ARRAY_SIZE(hierarchies); i++) {
		bool has_child = false;

		buffer_truncate(path, 0);
		buffer_add_string(path, hierarchies[i]);
		if (!path->failed && is_cgroup(root, hierarchies[i]))
			visit_children(root, path, note_child, &has_child);
		if (has_child)
			return hierarchies[i];
	}
	return NULL;
}

int cgroup_list_services(const struct sysroot *root, const char *path, bool splits,
			 struct cgroup_services *services)
{
	struct service_search search = { root, services };
	int ret = 0;

	if (path)
		buffer_add_string(&search.path, path);
	else
		path = hierarchy_of_services(root, &search.path);
	if (search.path.failed)
		ret = -ENOMEM;
	else if (path && splits && fnmatch("@(*.scope|*.service)", path, FNM_EXTMATCH))
		ret = add_services(&search, "");
	else if (path)
		ret = add_service(&search, DEPTH_MAX);
	buffer_free(&search.path);
	return ret;
}

int64_t cgroup_cpu_time(const struct sysroot *root, const char *path)
{
	char line[64];
	int64_t microseconds;

	/* Version 1 has a file of this name too, with other lines. */
	sysroot_read_line(root, line, sizeof(line), "%s/cpu.stat", path);
	microseconds = labelled_number(line, "usage_usec");
	return microseconds >= 0 ? microseconds * NS_PER_MICROSECOND
				 : sysroot_read_number(root, -1, "%s/cpuacct.usage", path);
}
