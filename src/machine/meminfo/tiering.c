#include "machine/meminfo/tiering.h"

#include "base/text.h"

/* Demotions have a line for each reclaimer, and new kernels keep adding some. */
static const char *const vmstat_prefixes[TIERING_COUNTERS] = {
	[TIERING_PROMOTED] = "pgpromote_success ",     [TIERING_DEMOTED] = "pgdemote_",
	[TIERING_CANDIDATES] = "pgpromote_candidate ", [TIERING_BALANCED] = "numa_pages_migrated ",
	[TIERING_HINT_FAULTS] = "numa_hint_faults ",
};

static void add_line(struct tiering *tiering, const char *line)
{
	for (size_t i = 0; i < TIERING_COUNTERS; i++) {
		int64_t *counter = &tiering->counters[i], value;

		if (!string_starts(line, vmstat_prefixes[i]))
			continue;
		value = labelled_number(line, " ");
		if (value >= 0 && __builtin_add_overflow(MAX_OF(*counter, 0), value, counter))
			*counter = INT64_MAX;
	}
}

static int read_setting(const struct sysroot *root, const char *path)
{
	return (int)sysroot_read_number(root, TIERING_UNKNOWN, "%s", path);
}

int tiering_read(struct tiering *tiering, const struct sysroot *root)
{
	struct buffer vmstat = { 0 };
	int ret = sysroot_read(root, &vmstat, "/proc/vmstat");
	struct lines lines = { .rest = vmstat.data };
	const char *line;

	*tiering = (struct tiering){
		.numa_balancing = read_setting(root, "/proc/sys/kernel/numa_balancing"),
		.demotion_enabled = read_setting(root, "/sys/kernel/mm/numa/demotion_enabled"),
		.promote_limit_mbs = read_setting(
			root, "/proc/sys/kernel/numa_balancing_promote_rate_limit_MBps"),
		.zone_reclaim_mode = read_setting(root, "/proc/sys/vm/zone_reclaim_mode"),
	};
	for (size_t i = 0; i < TIERING_COUNTERS; i++)
		tiering->counters[i] = TIERING_UNKNOWN;
	while (!ret && vmstat.size && (line = lines_next(&lines)))
		add_line(tiering, line);
	buffer_free(&vmstat);
	return ret == -ENOMEM ? ret : 0;
}

int64_t tiering_increase(const struct tiering *before, const struct tiering *after,
			 enum tiering_counter counter)
{
	int64_t from = before->counters[counter], to = after->counters[counter];

	return from < 0 || to < from ? TIERING_UNKNOWN : to - from;
}

void tiering_encode(const struct tiering *tiering, struct buffer *out)
{
	buffer_add_u32(out, (uint32_t)tiering->numa_balancing);
	buffer_add_u32(out, (uint32_t)tiering->demotion_enabled);
	buffer_add_u32(out, (uint32_t)tiering->promote_limit_mbs);
	buffer_add_u32(out, (uint32_t)tiering->zone_reclaim_mode);
	buffer_add_u32(out, TIERING_COUNTERS);
	buffer_add(out, tiering->counters, sizeof(tiering->counters));
}

int tiering_decode(struct tiering *tiering, struct cursor *cursor)
{
	const void *counters;
	uint32_t count;

	tiering->numa_balancing = (int)cursor_u32(cursor);
	tiering->demotion_enabled = (int)cursor_u32(cursor);
	tiering->promote_limit_mbs = (int)cursor_u32(cursor);
	tiering->zone_reclaim_mode = (int)cursor_u32(cursor);
	count = cursor_u32(cursor);
	counters = cursor_take_array(cursor, count, sizeof(*tiering->counters));
	if (!counters || count < TIERING_COUNTERS)
		return -EBADMSG;
	memcpy(tiering->counters, counters, sizeof(tiering->counters));
	return 0;
}
