/* Expands a pattern such as kmem:* into the tracepoints that it matches. */
#include "capture/events/encode.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "machine/tracefs.h"

struct expansion {
	struct event_list *list;
	int tracefs;
	const char *name_pattern;
	const char *suffix;
	struct error *err;
};

/* Calls @visit for each entry of @folder that matches @pattern, in the order of their names. */
static int
for_each_match(const struct expansion *expansion, const char *folder, const char *pattern,
	       int (*visit)(const struct expansion *, const char *folder, const char *entry))
{
	struct dirent **entries;
	int count = scandirat(expansion->tracefs, folder, &entries, NULL, alphasort), ret = 0;

	if (count < 0)
		return errno == ENOTDIR
			       ? 0
			       : error_system(expansion->err, errno,
					      "cannot list /sys/kernel/tracing/%s", folder);
	for (int i = 0; i < count; i++) {
		if (!ret && fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
			ret = visit(expansion, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return ret;
}

static int add_tracepoint(const struct expansion *expansion, const char *folder, const char *name)
{
	const char *system = folder + strlen("events/");
	int id = tracefs_event_id(expansion->tracefs, system, name);
	char full_name[sizeof(expansion->list->items->name)];

	/* A system's folder also holds control files, and ftrace's own events have no id. */
	if (id == -ENOTDIR || id == -ENOENT)
		return 0;
	if (id < 0)
		return error_system(expansion->err, -id, "cannot look up the tracepoint %s:%s",
				    system, name);
	if (expansion->list->count >= EVENTS_MAX / 2)
		return error_usage(expansion->err, "the limit is %d events: narrow the pattern",
				   EVENTS_MAX / 2);
	snprintf(full_name, sizeof(full_name), "%s:%s%s", system, name, expansion->suffix);
	return event_list_add(expansion->list, full_name, PERF_TYPE_TRACEPOINT, (uint64_t)id)
		       ? 0
		       : -ENOMEM;
}

static int add_system(const struct expansion *expansion, const char *events, const char *system)
{
	char folder[sizeof("events/") + NAME_MAX];

	snprintf(folder, sizeof(folder), "%s/%s", events, system);
	return for_each_match(expansion, folder, expansion->name_pattern, add_tracepoint);
}

int tracepoints_add_matching(struct event_list *list, const struct host *host, const char *pattern,
			     const char *suffix, struct error *err)
{
	size_t first = list->count, length = strcspn(pattern, ":");
	struct expansion expansion = { list, tracefs_open(host->root, err), pattern + length + 1,
				       suffix, err };
	char system_pattern[NAME_MAX + 1];
	int ret;

	if (expansion.tracefs < 0)
		return expansion.tracefs;
	string_copy(system_pattern, MIN_OF(length + 1, sizeof(system_pattern)), pattern);
	ret = for_each_match(&expansion, "events", system_pattern, add_system);
	close(expansion.tracefs);
	if (!ret && list->count == first)
		return error_set(
			err, ENOENT,
			"no tracepoint of this kernel matches; /sys/kernel/tracing/available_events lists them");
	return ret;
}
