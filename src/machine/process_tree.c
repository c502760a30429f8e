#include "machine/process_tree.h"

#include <unistd.h>

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_USER = 14,
	STAT_SYSTEM,
	STAT_REAPED_USER,
	STAT_REAPED_SYSTEM,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_STACK = 28,
	STAT_CPU = 39,
	STAT_GUEST = 43,
	STAT_REAPED_GUEST,
	STAT_FIELDS
};

static bool parse_stat(struct process_stat *stat, const char *text)
{
	uint64_t tick_ns = NS_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK), fields[STAT_FIELDS];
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
	stat->own_ns = (fields[STAT_USER] + fields[STAT_SYSTEM]) * tick_ns;
	stat->reaped_ns = (fields[STAT_REAPED_USER] + fields[STAT_REAPED_SYSTEM]) * tick_ns;
	stat->guest_ns = (fields[STAT_GUEST] + fields[STAT_REAPED_GUEST]) * tick_ns;
	return true;
}

int process_stat_read(struct process_stat *stat, const struct sysroot *root, int pid)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "/proc/%d/stat", pid);

	*stat = (struct process_stat){ .pid = pid };
	if (ret != -ENOMEM && (ret || !parse_stat(stat, buffer_string(&text))))
		ret = -ESRCH;
	buffer_free(&text);
	return ret;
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
	struct folder folder = { 0 };
	int self = root->path ? 0 : getpid(), ret = sysroot_list(root, &folder, "/proc");

	vec_foreach(entry, &folder) {
		int pid = name_number(entry->name, "");
		struct process_stat stat;

		if (ret || pid <= 0 || pid == self || idlist_has(pids, pid))
			continue;
		ret = process_stat_read(&stat, root, pid);
		ret = ret ? ret : vec_append(all, stat);
		if (ret == -ESRCH)
			ret = 0;
	}
	vec_free(&folder);
	vec_sort(all, compare_parent);
	return ret;
}

static int add_children(struct process_stats *found, const struct process_stats *all, int parent)
{
	struct process_stat key = { .parent = parent };
	const struct process_stat *child =
		all->count ? bsearch(&key, all->items, all->count, sizeof(key), compare_parent)
			   : NULL;

	if (!child)
		return 0;
	while (child > all->items && child[-1].parent == parent)
		child--;
	for (; child < all->items + all->count && child->parent == parent; child++)
		if (vec_append(found, *child))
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
