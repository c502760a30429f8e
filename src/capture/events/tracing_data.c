#include "capture/events/tracing_data.h"

#include <stdio.h>

#include "base/file.h"
#include "machine/tracefs.h"
#include "recording/format/tracepoints.h"

struct builder {
	int tracefs;
	struct buffer *out;
	struct error *err;
};

static bool is_listed_tracepoint(const struct capture_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && !event->is_private;
}

static bool is_first_of_its_kind(const struct event_list *list, const struct capture_event *event)
{
	for (const struct capture_event *other = list->items; other < event; other++)
		if (is_listed_tracepoint(other) && other->attr.config == event->attr.config)
			return false;
	return is_listed_tracepoint(event);
}

static int add_file(struct builder *builder, const char *path)
{
	struct buffer file = { 0 };
	int ret = tracefs_read(builder->tracefs, path, &file);

	buffer_add_u64(builder->out, file.size);
	buffer_add(builder->out, file.data, file.size);
	buffer_free(&file);
	return ret ? error_system(builder->err, -ret, "cannot read %s in tracefs", path) : 0;
}

static int add_header(struct builder *builder, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "events/%s", name);
	buffer_add(builder->out, name, strlen(name) + 1);
	return add_file(builder, path);
}

/* Readers accept each tracepoint as a system of its own, which saves grouping them. */
static int add_tracepoint(struct builder *builder, const struct capture_event *event)
{
	char copy[sizeof(event->name)], path[2 * sizeof(copy)], *rest = copy;
	const char *system, *name;

	string_copy(copy, sizeof(copy), event->name);
	system = strsep(&rest, ":");
	name = strsep(&rest, ":/");
	if (!name)
		return error_usage(builder->err, "name the tracepoint '%s' as SYSTEM:NAME",
				   event->name);
	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	buffer_add(builder->out, system, strlen(system) + 1);
	buffer_add_u32(builder->out, 1);
	return add_file(builder, path);
}

int tracing_data_add(struct features *features, const struct event_list *list,
		     const struct host *host, struct error *err)
{
	struct builder builder = { .err = err };
	struct buffer *out;
	uint32_t count = 0;
	int ret;

	vec_foreach(event, list)
		count += is_first_of_its_kind(list, event);
	if (!count)
		return 0;
	builder.out = out = features_begin(features, FEATURE_TRACING_DATA);
	builder.tracefs = tracefs_open(host->root, err);
	if (builder.tracefs < 0)
		return builder.tracefs;
	tracing_data_add_start(out, host->machine.page_size);
	ret = add_header(&builder, "header_page");
	ret = ret ? ret : add_header(&builder, "header_event");
	buffer_add_u32(out, 0); /* ftrace's own events */
	buffer_add_u32(out, count);
	vec_foreach(event, list)
		if (!ret && is_first_of_its_kind(list, event))
			ret = add_tracepoint(&builder, event);
	tracing_data_add_end(out);
	file_close(&builder.tracefs);
	return ret ? ret : buffer_status(out);
}
