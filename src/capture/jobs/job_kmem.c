/* Records the kernel's allocation tracepoints, and what is needed to read them elsewhere. */

#include "base/units.h"
#include "capture/recorder/job.h"
#include "machine/meminfo/memory_stats.h"
#include "machine/symbols/kernel_layout.h"
#include "recording/kmem_event.h"

/* A busy CPU traces some 200 MB a second. */
#define RING_BYTES (8 * MIB)

static bool is_wanted(const struct record_options *options, enum kmem_action action)
{
	return KMEM_PAGE_ACTIONS >> action & 1 ? options->kmem_pages : options->kmem_slab;
}

/* A free needs none of this, since it is matched to its allocation by address. */
static void ask_for_origin(const struct recorder *recorder, struct perf_event_attr *attr,
			   enum kmem_action action)
{
	bool wants_stacks = recorder->options->call_chains;

	attr->sample_type |= PERF_SAMPLE_CGROUP;
	if (!wants_stacks && action != KMEM_PAGE_ALLOC)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = 1;
	/* 0 stands for the most that the kernel allows. */
	attr->sample_max_stack = wants_stacks ? 0 : KMEM_SHORT_CHAIN_FRAMES;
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
	event->has_rate = true;
	event->attr.sample_period = 1;
	event->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW;
	if (KMEM_ALLOC_ACTIONS >> tracepoint->action & 1)
		ask_for_origin(recorder, &event->attr, tracepoint->action);
	return 0;
}

static int prepare(struct recorder *recorder, void *state)
{
	const struct kmem_tracepoint *tracepoint;
	int ret = 0;

	if (!recorder->options->kmem_slab && !recorder->options->kmem_pages)
		return JOB_IDLE;
	/* Its records give the cgroups' paths. */
	recorder->events.items[recorder->tracking_event].attr.cgroup = 1;
	recorder->ring_bytes = MAX_OF(recorder->ring_bytes, RING_BYTES);
	for (size_t i = 0; !ret && (tracepoint = kmem_tracepoint_at(i)); i++)
		if (is_wanted(recorder->options, tracepoint->action))
			ret = add_tracepoint(recorder, tracepoint);
	return ret;
}

static int post_layout(struct recorder *recorder)
{
	struct kernel_layout layout = { 0 };
	struct buffer data = { 0 };
	int ret = kernel_layout_read(&layout, recorder->host.root);

	if (!ret) {
		kernel_layout_encode(&layout, &data);
		recorder_post(recorder, PAYLOAD_KERNEL_LAYOUT, 0, &data);
	}
	vec_free(&layout.caches);
	return ret;
}

/* The kernel's counters are comparable only with a recording of the whole machine. */
static int post_counters(struct recorder *recorder)
{
	struct memory_stats stats = { 0 };
	struct buffer data = { 0 };
	int ret;

	if (recorder->target.kind != TARGET_MACHINE)
		return 0;
	ret = memory_stats_read_with_zones(&stats, recorder->host.root,
					   recorder->host.machine.page_size, recorder->err);
	if (!ret) {
		uint64_t free_bytes = stats.machine.bytes[MEMSTAT_FREE];

		/* The free pages on the per-CPU lists. */
		buffer_add_u64(&data, excess_over(stats.machine.zone_free, free_bytes));
		memory_stats_encode(&stats, &data);
		recorder_post(recorder, PAYLOAD_KERNEL_COUNTERS, monotonic_ns(), &data);
	}
	memory_stats_free(&stats);
	return ret;
}

static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = state;
	int ret = recorder->options->kmem_slab ? post_layout(recorder) : 0;

	/* Most calls of kfree() free nothing. A refused filter only makes the file larger. */
	vec_foreach(event, &recorder->events)
		if (event->measurement == NO_MEASUREMENT && string_equal(event->name, "kmem:kfree"))
			event_control(event, PERF_EVENT_IOC_SET_FILTER, "ptr != 0");
	return ret ? ret : post_counters(recorder);
}

static int finish(void *state, struct buffer *out)
{
	return post_counters(state);
}

const struct recorder_job kmem_job = { .prepare = prepare, .start = start, .finish = finish };
