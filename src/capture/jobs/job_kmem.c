/* Records the kernel's allocation tracepoints, and what is needed to read them elsewhere. */
#include <sys/ioctl.h>

#include "base/units.h"
#include "capture/recorder/job.h"
#include "machine/meminfo/memory_stats.h"
#include "machine/symbols/kernel_layout.h"
#include "recording/kmem_event.h"

/* Enough to get out of the allocator, and to the code that tells whose page it is. */
#define CALLCHAIN_FRAMES 12
/* A busy CPU traces some 200 MB a second. */
#define RING_BYTES (8 * MIB)

static bool is_wanted(const struct record_options *options, enum kmem_action action)
{
	return KMEM_PAGE_ACTIONS >> action & 1 ? options->kmem_pages : options->kmem_slab;
}

static int add_tracepoint(struct recorder *recorder, const struct kmem_tracepoint *tracepoint)
{
	struct error absent = { 0 };
	struct capture_event *event;
	int ret = event_list_add_tracepoint(&recorder->events, &recorder->host, "kmem",
					    tracepoint->name,
					    tracepoint->is_legacy ? &absent : recorder->err);

	if (ret)
		return ret == -ENOENT && tracepoint->is_legacy ? 0 : ret;
	event = vec_last(&recorder->events);
	event->measurement = NO_MEASUREMENT;
	event->has_rate = true;
	event->attr.sample_period = 1;
	event->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
	if (tracepoint->action == KMEM_PAGE_ALLOC) {
		event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		event->attr.exclude_callchain_user = 1;
		event->attr.sample_max_stack = CALLCHAIN_FRAMES;
	}
	return 0;
}

static int prepare(struct recorder *recorder, void **state)
{
	const struct kmem_tracepoint *tracepoint;
	int ret = 0;

	for (size_t i = 0; !ret && (tracepoint = kmem_tracepoint_at(i)); i++) {
		if (!is_wanted(recorder->options, tracepoint->action))
			continue;
		ret = add_tracepoint(recorder, tracepoint);
		recorder->ring_bytes = MAX_OF(recorder->ring_bytes, RING_BYTES);
		*state = recorder;
	}
	return ret;
}

/* Most calls of kfree() free nothing. If the kernel refuses the filter, the file is just larger. */
static void filter_empty_frees(const struct recorder *recorder)
{
	vec_foreach(event, &recorder->events) {
		if (event->measurement != NO_MEASUREMENT ||
		    !string_equal(event->name, "kmem:kfree"))
			continue;
		vec_foreach(descriptor, &event->descriptors)
			ioctl(descriptor->fd, PERF_EVENT_IOC_SET_FILTER, "ptr != 0");
	}
}

static int post_layout(struct recorder *recorder)
{
	struct kernel_layout layout = { 0 };
	struct buffer data = { 0 };
	int ret = kernel_layout_read(&layout, recorder->host.root);

	kernel_layout_encode(&layout, &data);
	if (!ret)
		recorder_post(recorder, PAYLOAD_KERNEL_LAYOUT, 0, &data);
	vec_free(&layout.caches);
	buffer_free(&data);
	return ret;
}

/* Each CPU keeps some freed pages to itself, up to gigabytes in all, and they count as used. */
static int add_pages_kept_by_cpus(const struct recorder *recorder, struct buffer *data)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(recorder->host.root, &text, "/proc/zoneinfo");
	uint64_t pages = 0;

	for (const char *at = buffer_string(&text); (at = strstr(at, " count:")); at++)
		pages += strtoull(at + strlen(" count:"), NULL, 10);
	buffer_add_u64(data, pages * recorder->host.machine.page_size);
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

/* The kernel's counters are comparable only with a recording of the whole machine. */
static int post_counters(struct recorder *recorder)
{
	struct memory_stats stats = { 0 };
	struct buffer data = { 0 };
	int ret;

	if (recorder->target.kind != TARGET_MACHINE)
		return 0;
	ret = memory_stats_read(&stats, recorder->host.root, recorder->err);
	ret = ret ? ret : add_pages_kept_by_cpus(recorder, &data);
	if (!ret) {
		memory_stats_encode(&stats, &data);
		recorder_post(recorder, PAYLOAD_KERNEL_COUNTERS, monotonic_ns(), &data);
	}
	memory_stats_free(&stats);
	buffer_free(&data);
	return ret;
}

static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = state;
	int ret = recorder->options->kmem_slab ? post_layout(recorder) : 0;

	filter_empty_frees(recorder);
	return ret ? ret : post_counters(recorder);
}

static int finish(void *state, struct buffer *out)
{
	return post_counters(state);
}

const struct recorder_job kmem_job = { .prepare = prepare, .start = start, .finish = finish };
