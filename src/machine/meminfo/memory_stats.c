#include "machine/meminfo/memory_stats.h"

#include <stdio.h>

#include "machine/machine.h"

#define NODES "/sys/devices/system/node"
#define STATS_MAX 1024 /* in a payload of a later version */

static const struct {
	const char *name, *title;
} words[MEMSTATS] = {
#define STAT(stat, ...) [stat] = { __VA_ARGS__ },
#include "memory_stats.def"
};

const char *memory_stat_name(enum memory_stat stat)
{
	return words[stat].name;
}

const char *memory_stat_title(enum memory_stat stat)
{
	return words[stat].title;
}

static void parse_meminfo(struct memory_counters *counters, const char *text)
{
	uint64_t *bytes = counters->bytes;
	uint64_t cached = labelled_bytes(text, "Cached") + labelled_bytes(text, "Buffers");

	if (strstr(text, "FilePages:"))
		cached = excess_over(labelled_bytes(text, "FilePages"),
				     labelled_bytes(text, "SwapCached"));
	bytes[MEMSTAT_TOTAL] = labelled_bytes(text, "MemTotal");
	bytes[MEMSTAT_FREE] = labelled_bytes(text, "MemFree");
	bytes[MEMSTAT_ANONYMOUS] = labelled_bytes(text, "AnonPages");
	bytes[MEMSTAT_SHMEM] = labelled_bytes(text, "Shmem");
	bytes[MEMSTAT_PAGE_CACHE] = excess_over(cached, bytes[MEMSTAT_SHMEM]);
	bytes[MEMSTAT_SLAB_RECLAIMABLE] = labelled_bytes(text, "SReclaimable");
	bytes[MEMSTAT_SLAB_UNRECLAIMABLE] = labelled_bytes(text, "SUnreclaim");
	bytes[MEMSTAT_PAGE_TABLES] =
		labelled_bytes(text, "PageTables") + labelled_bytes(text, "SecPageTables");
	bytes[MEMSTAT_KERNEL_STACKS] = labelled_bytes(text, "KernelStack");
	bytes[MEMSTAT_LOCKED] = labelled_bytes(text, "Mlocked");
	bytes[MEMSTAT_UNEVICTABLE] = labelled_bytes(text, "Unevictable");
	bytes[MEMSTAT_VMALLOC] = labelled_bytes(text, "VmallocUsed");
	bytes[MEMSTAT_PER_CPU] = labelled_bytes(text, "Percpu");
}

/* meminfo counts only huge pages of the default size. */
static int read_hugetlb(struct memory_counters *counters, const struct sysroot *root,
			const char *parent)
{
	struct folder pools = { 0 };
	int ret = sysroot_list(root, &pools, "%s/hugepages", parent);

	vec_foreach(pool, &pools) {
		int64_t kib = labelled_number(pool->name, "hugepages-");
		int64_t pages = sysroot_read_number(root, 0, "%s/hugepages/%s/nr_hugepages", parent,
						    pool->name);
		int64_t unused =
			pages ? sysroot_read_number(root, 0, "%s/hugepages/%s/free_hugepages",
						    parent, pool->name)
			      : 0;

		if (kib <= 0)
			continue;
		counters->bytes[MEMSTAT_HUGETLB] += (uint64_t)pages * (uint64_t)kib * KIB;
		counters->bytes[MEMSTAT_HUGETLB_FREE] += (uint64_t)unused * (uint64_t)kib * KIB;
	}
	vec_free(&pools);
	return ret;
}

static int read_node(struct memory_stats *stats, const struct sysroot *root, int node,
		     struct buffer *text, struct error *err)
{
	struct memory_counters counters = { .node = node };
	char folder[64];
	int ret;

	snprintf(folder, sizeof(folder), NODES "/node%d", node);
	ret = sysroot_read(root, text, "%s/meminfo", folder);
	if (ret == -ENOENT && !root->path)
		return 0; /* it has just been unplugged */
	if (ret)
		return error_system(err, -ret, "cannot read %s/meminfo", folder);
	if (!text->size)
		return error_set(err, EINVAL, "%s/meminfo is empty", folder);
	parse_meminfo(&counters, buffer_string(text));
	ret = read_hugetlb(&counters, root, folder);
	return ret ? ret : vec_append(&stats->nodes, counters);
}

static int read_nodes(struct memory_stats *stats, const struct sysroot *root, struct buffer *text,
		      struct error *err)
{
	struct idlist ids = { 0 };
	int ret = sysroot_list_numbers(root, &ids, "node", NODES);

	vec_foreach(id, &ids)
		ret = ret ? ret : read_node(stats, root, *id, text, err);
	vec_free(&ids);
	if (ret || stats->nodes.count)
		return ret;
	if (vec_append(&stats->nodes, stats->machine))
		return -ENOMEM;
	stats->nodes.items[0].node = 0;
	return 0;
}

int memory_stats_read(struct memory_stats *stats, const struct sysroot *root, struct error *err)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "/proc/meminfo");

	stats->machine = (struct memory_counters){ .node = -1 };
	stats->nodes.count = 0;
	parse_meminfo(&stats->machine, buffer_string(&text));
	if (ret)
		ret = error_system(err, -ret, "cannot read /proc/meminfo");
	else if (!stats->machine.bytes[MEMSTAT_TOTAL])
		ret = error_set(err, EINVAL, "/proc/meminfo has no MemTotal line");
	ret = ret ? ret : memory_stats_read_holders(stats, root, buffer_string(&text), err);
	ret = ret ? ret : read_hugetlb(&stats->machine, root, "/sys/kernel/mm");
	ret = ret ? ret : read_nodes(stats, root, &text, err);
	buffer_free(&text);
	return ret;
}

void memory_stats_free(struct memory_stats *stats)
{
	vec_free(&stats->nodes);
	*stats = (struct memory_stats){ 0 };
}

const struct memory_counters *memory_stats_node(const struct memory_stats *stats, int node)
{
	vec_foreach(counters, &stats->nodes)
		if (counters->node == node)
			return counters;
	return NULL;
}

void memory_counters_add(struct memory_counters *sum, const struct memory_counters *more)
{
	for (size_t i = 0; i < MEMSTATS; i++)
		sum->bytes[i] = add_saturating(sum->bytes[i], more->bytes[i]);
	sum->zone_free = add_saturating(sum->zone_free, more->zone_free);
	sum->zone_error = add_saturating(sum->zone_error, more->zone_error);
}

uint64_t memory_counters_sum(const struct memory_counters *counters, enum memory_stat first,
			     enum memory_stat last)
{
	uint64_t sum = 0;

	for (size_t i = first; i <= last; i++)
		sum = add_saturating(sum, counters->bytes[i]);
	return sum;
}

uint64_t memory_counters_used(const struct memory_counters *counters)
{
	return excess_over(counters->bytes[MEMSTAT_TOTAL], counters->bytes[MEMSTAT_FREE]);
}

uint64_t memory_counters_kernel(const struct memory_counters *counters)
{
	return memory_counters_sum(counters, MEMSTAT_SLAB_RECLAIMABLE, MEMSTAT_KERNEL_STACKS);
}

uint64_t memory_counters_other(const struct memory_counters *counters)
{
	return excess_over(memory_counters_used(counters),
			   memory_counters_sum(counters, MEMSTAT_ANONYMOUS, MEMSTAT_KERNEL_STACKS));
}

uint64_t memory_counters_unnamed(const struct memory_counters *counters)
{
	struct memory_counters corrected = *counters;

	if (counters->zone_free)
		corrected.bytes[MEMSTAT_FREE] = counters->zone_free;
	return memory_counters_other(&corrected);
}

static void encode_counters(const struct memory_counters *counters, struct buffer *out)
{
	buffer_add_u32(out, (uint32_t)counters->node);
	buffer_add(out, counters->bytes, sizeof(counters->bytes));
}

void memory_stats_encode(const struct memory_stats *stats, struct buffer *out)
{
	buffer_add_u32(out, MEMSTATS);
	buffer_add_u32(out, (uint32_t)stats->nodes.count);
	encode_counters(&stats->machine, out);
	vec_foreach(counters, &stats->nodes)
		encode_counters(counters, out);
}

static struct memory_counters decode_counters(struct cursor *cursor, uint32_t count)
{
	struct memory_counters counters = { .node = (int)cursor_u32(cursor) };
	const void *values = cursor_take_array(cursor, count, sizeof(uint64_t));

	if (values)
		memcpy(counters.bytes, values, MIN_OF(count, MEMSTATS) * sizeof(uint64_t));
	return counters;
}

int memory_stats_decode(struct memory_stats *stats, struct cursor *cursor)
{
	uint32_t count = cursor_u32(cursor), nodes = cursor_u32(cursor);

	stats->nodes.count = 0;
	stats->dying_cgroups = -1;
	if (count < MEMSTAT_FIRST_HOLDER || count > STATS_MAX || nodes > MACHINE_NODES_MAX)
		return -EBADMSG;
	stats->machine = decode_counters(cursor, count);
	while (nodes-- && !cursor->failed)
		if (vec_append(&stats->nodes, decode_counters(cursor, count)))
			return -ENOMEM;
	return cursor->failed ? -EBADMSG : 0;
}
