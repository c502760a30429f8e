/*
 * Adds the free pages that each CPU keeps to itself, from /proc/zoneinfo, to MemFree. The zones'
 * own counts of free pages will not do: they lack memory that the kernel has yet to initialize.
 */
#include "machine/meminfo/memory_stats.h"

#include "base/text.h"

#define TRIES 5 /* on a busy machine, MemFree may never stand still */

/* The number after @label, if @line begins with that; else 0. */
static uint64_t number_after(const char *line, const char *label)
{
	return string_starts(line, label) ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static int add_zones(struct memory_stats *stats, const struct sysroot *root, uint64_t page_size)
{
	struct memory_counters *node = NULL;
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "/proc/zoneinfo");
	struct lines lines = { text.data };

	for (const char *line; !ret && (line = lines_next(&lines));) {
		struct memory_counters part = {
			.zone_free = number_after(line, "count:") * page_size,
			/* A CPU's changes reach a counter only once they pass this many pages. */
			.zone_error = number_after(line, "vm stats threshold:") * page_size,
		};

		if (string_starts(line, "Node "))
			node = (struct memory_counters *)memory_stats_node(
				stats, (int)number_after(line, "Node "));
		if (node)
			memory_counters_add(node, &part);
		memory_counters_add(&stats->machine, &part);
	}
	if (!ret && text.size) {
		stats->machine.zone_free += stats->machine.bytes[MEMSTAT_FREE];
		vec_foreach(counters, &stats->nodes)
			counters->zone_free += counters->bytes[MEMSTAT_FREE];
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

int memory_stats_read_with_zones(struct memory_stats *stats, const struct sysroot *root,
				 uint64_t page_size, struct error *err)
{
	for (int tries = 1;; tries++) {
		int ret = memory_stats_read(stats, root, err);
		int64_t moved;

		ret = ret ? ret : add_zones(stats, root, page_size);
		/* A CPU that refills its list between the reads has megabytes counted twice. */
		moved = sysroot_read_labelled(root, "MemFree", "/proc/meminfo") * (int64_t)KIB -
			(int64_t)stats->machine.bytes[MEMSTAT_FREE];
		if (ret || tries == TRIES || (uint64_t)llabs(moved) <= stats->machine.zone_error)
			return ret;
	}
}
