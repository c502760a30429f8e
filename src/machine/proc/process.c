#include "machine/proc/process.h"

#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_USER = 14,
	STAT_SYSTEM,
	STAT_REAPED_USER,
	STAT_REAPED_SYSTEM,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_VIRTUAL_BYTES,
	STAT_STACK = 28,
	STAT_CPU = 39,
	STAT_GUEST = 43,
	STAT_REAPED_GUEST,
	STAT_FIELDS
};

/* Of a CPU's line in /proc/stat, after its name. */
enum cpu_column {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_GUEST = 8,
	CPU_GUEST_NICE,
	CPU_COLUMNS
};

uint64_t clock_tick_ns(void)
{
	return NS_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SEC + (uint64_t)time.tv_usec * 1000;
}

struct cpu_times cpu_times_of(const struct rusage *usage)
{
	return (struct cpu_times){ timeval_ns(usage->ru_utime), timeval_ns(usage->ru_stime) };
}

/* Returns 0, -ENOMEM or -ESRCH. */
static int read_file(struct buffer *text, const struct sysroot *root, int id, const char *name)
{
	int ret = id == PROCESS_SELF ? sysroot_read(root, text, "/proc/self/%s", name)
				     : sysroot_read(root, text, "/proc/%d/%s", id, name);

	return ret && ret != -ENOMEM ? -ESRCH : ret;
}

static bool parse_stat(struct process_stat *stat, const char *text)
{
	uint64_t tick_ns = clock_tick_ns(), fields[STAT_FIELDS];
	const char *at = strrchr(text, ')'); /* the name before it may hold anything */

	if (!at || strlen(at) < sizeof(") S"))
		return false;
	stat->is_zombie = at[2] == 'Z';
	at += strlen(") S");
	for (size_t i = STAT_PARENT; i < STAT_FIELDS; i++) {
		char *end;

		fields[i] = strtoull(at, &end, 10);
		if (end == at && i <= STAT_START)
			return false;
		at = end;
	}
	stat->parent = (int)fields[STAT_PARENT];
	stat->threads = fields[STAT_THREADS];
	stat->start_ticks = fields[STAT_START];
	stat->stack_start = fields[STAT_STACK];
	stat->cpu = (uint32_t)fields[STAT_CPU];
	stat->has_memory = fields[STAT_VIRTUAL_BYTES];
	stat->own =
		(struct cpu_times){ fields[STAT_USER] * tick_ns, fields[STAT_SYSTEM] * tick_ns };
	stat->reaped = (struct cpu_times){ fields[STAT_REAPED_USER] * tick_ns,
					   fields[STAT_REAPED_SYSTEM] * tick_ns };
	stat->guest_ns = (fields[STAT_GUEST] + fields[STAT_REAPED_GUEST]) * tick_ns;
	return true;
}

int process_stat_read(struct process_stat *stat, const struct sysroot *root, int pid)
{
	struct buffer text = { 0 };
	int ret = read_file(&text, root, pid, "stat");

	*stat = (struct process_stat){ .pid = pid };
	if (!ret && !parse_stat(stat, buffer_string(&text)))
		ret = -ESRCH;
	buffer_free(&text);
	return ret;
}

/* What follows @label up to the end of the text, or "". The kernel escapes newlines in names. */
static const char *status_field(const struct buffer *text, const char *label)
{
	const char *found = strstr(buffer_string(text), label);

	return found ? found + strlen(label) : "";
}

int process_status_read(struct process_status *status, const struct sysroot *root, int id)
{
	struct buffer text = { 0 };
	int ret = read_file(&text, root, id, "status");
	int pid = (int)strtol(status_field(&text, "\nTgid:"), NULL, 10);
	/* It has the number in the namespace of /proc, and then in each one below. */
	const char *pids = status_field(&text, "\nNSpid:\t");
	const char *innermost = memrchr(pids, '\t', strcspn(pids, "\n"));

	*status = (struct process_status){
		.pid = pid > 0 ? pid : id,
		.inner_pid = innermost ? (int)strtol(innermost, NULL, 10) : 0,
		.resident_bytes = labelled_bytes(buffer_string(&text), "\nVmRSS:"),
		.anonymous_bytes = labelled_bytes(buffer_string(&text), "\nRssAnon:"),
		.swapped_bytes = labelled_bytes(buffer_string(&text), "\nVmSwap:"),
		.locked_bytes = labelled_bytes(buffer_string(&text), "\nVmLck:"),
		.page_table_bytes = labelled_bytes(buffer_string(&text), "\nVmPTE:"),
		.ignored_signals = strtoull(status_field(&text, "\nSigIgn:"), NULL, 16),
	};
	buffer_free(&text);
	return ret;
}

/* /proc does not list threads, but has a folder for each. */
int process_name_read(char *name, size_t size, const struct sysroot *root, int id)
{
	return sysroot_read_line(root, name, size, "/proc/%d/comm", id) ? -ESRCH : 0;
}

int process_allowed_nodes(struct idlist *nodes, const struct sysroot *root, int pid)
{
	struct buffer text = { 0 };
	int ret = read_file(&text, root, pid, "status");
	const char *list = status_field(&text, "\nMems_allowed_list:\t");

	if (*list) {
		buffer_truncate(&text, (size_t)(strchrnul(list, '\n') - text.data));
		ret = idlist_parse(nodes, list);
	}
	buffer_free(&text);
	return ret;
}

/* Each line is "ID:CONTROLLER,...:PATH", and that of version 2 names no controller. */
int process_cgroup(char path[PATH_MAX], const struct sysroot *root, int pid, const char *controller)
{
	struct buffer text = { 0 };
	int ret = read_file(&text, root, pid, "cgroup");
	bool has_controller = false;

	*path = '\0';
	for (char *rest = text.data; !ret && rest && !has_controller;) {
		char *line = strsep(&rest, "\n"), *names;

		strsep(&line, ":");
		names = strsep(&line, ":");
		if (!line)
			continue;
		has_controller = controller && strstr(names, controller);
		if (has_controller || !*names)
			string_copy(path, PATH_MAX, line);
	}
	buffer_free(&text);
	return ret;
}

uint64_t process_cpu_clock_ns(int pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : clock_ns(clock);
}

int process_list_all(struct idlist *ids, const struct sysroot *root)
{
	int ret = sysroot_list_numbers(root, ids, "", "/proc"), own = getpid();

	if (!root->path && idlist_has(ids, own))
		vec_remove(ids, vec_lower_bound(ids, &own, compare_int), 1);
	return ret;
}

int process_list_threads(struct idlist *ids, const struct sysroot *root, int pid)
{
	return sysroot_list_numbers(root, ids, "", "/proc/%d/task", pid);
}

int process_live_thread(const struct sysroot *root, int pid)
{
	struct idlist threads = { 0 };
	struct process_stat stat;
	int ret = process_stat_read(&stat, root, pid);

	/* A snapshot of /proc may lack the file. If the process is gone, the caller finds out. */
	if (ret || stat.has_memory)
		return ret == -ENOMEM ? ret : pid;
	ret = stat.threads > 1 ? process_list_threads(&threads, root, pid) : 0;
	vec_foreach(thread, &threads) {
		if (ret)
			break;
		if (process_stat_read(&stat, root, *thread) == -ENOMEM)
			ret = -ENOMEM;
		else if (stat.has_memory)
			ret = *thread;
	}
	vec_free(&threads);
	return ret ? ret : -ESRCH;
}

static int compare_parent(const void *a, const void *b)
{
	const struct process_stat *left = a, *right = b;

	return COMPARE(left->parent, right->parent);
}

/* Not every kernel has /proc/PID/task/TID/children, and it skips entries while children exit. */
static int read_all_others(struct process_stats *all, const struct sysroot *root,
			   const struct idlist *pids)
{
	struct idlist listed = { 0 };
	int ret = process_list_all(&listed, root);

	vec_foreach(pid, &listed) {
		struct process_stat stat;

		if (ret || idlist_has(pids, *pid))
			continue;
		ret = process_stat_read(&stat, root, *pid);
		ret = ret ? ret : vec_append(all, stat);
		if (ret == -ESRCH)
			ret = 0;
	}
	vec_free(&listed);
	vec_sort(all, compare_parent);
	return ret;
}

static int add_children(struct process_stats *found, const struct process_stats *all, int parent)
{
	size_t at =
		vec_lower_bound(all, &(struct process_stat){ .parent = parent }, compare_parent);

	for (; at < all->count && all->items[at].parent == parent; at++)
		if (vec_append(found, all->items[at]))
			return -ENOMEM;
	return 0;
}

int process_tree_find(struct process_stats *found, const struct sysroot *root,
		      const struct idlist *pids)
{
	struct process_stats all = { 0 };
	int ret = read_all_others(&all, root, pids);

	found->count = 0;
	vec_foreach(pid, pids)
		ret = ret ? ret : add_children(found, &all, *pid);
	for (size_t i = 0; !ret && i < found->count; i++)
		ret = add_children(found, &all, found->items[i].pid);
	vec_free(&all);
	return ret;
}

int process_tree_extend(struct idlist *pids, const struct sysroot *root)
{
	struct process_stats found = { 0 };
	int ret = process_tree_find(&found, root, pids);

	vec_foreach(process, &found)
		ret = ret ? ret : idlist_add(pids, process->pid);
	vec_free(&found);
	return ret;
}

int system_stat_read(struct system_stat *stat, const struct sysroot *root,
		     const struct idlist *cpus)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "/proc/stat");
	struct lines lines = { text.data };

	*stat = (struct system_stat){ 0 };
	for (char *line; !ret && text.size && (line = lines_next(&lines));) {
		const char *name = strsep(&line, " ");
		uint64_t ticks[CPU_COLUMNS];

		if (line && string_equal(name, "btime"))
			stat->boot_time = strtoull(line, NULL, 10);
		if (!line || !cpus || !idlist_has(cpus, name_number(name, "cpu")))
			continue;
		for (size_t i = 0; i < CPU_COLUMNS; i++)
			ticks[i] = strtoull(line, &line, 10);
		stat->busy_ns +=
			(ticks[CPU_USER] + ticks[CPU_NICE] + ticks[CPU_SYSTEM]) * clock_tick_ns();
		stat->guest_ns += (ticks[CPU_GUEST] + ticks[CPU_GUEST_NICE]) * clock_tick_ns();
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}
