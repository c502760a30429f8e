/* Samples the cycles in which an Intel core does nothing while a load from memory is outstanding.
 */
#include "capture/events/source.h"

#include "capture/events/encode.h"
#include "recording/stall_events.h"

#define CYCLES_PERIOD 10000019 /* about 300 samples a second */
#define CPUS_PER_STEP 64 /* the period grows with so many, which keeps both events under 2 MB/s */

static int add_counter(struct event_list *list, const struct host *host, const char *name,
		       uint32_t type, uint64_t config)
{
	struct capture_event *event = event_list_add(list, name, type, config);

	if (!event)
		return -ENOMEM;
	event->has_rate = true;
	event->attr.sample_period =
		CYCLES_PERIOD *
		(ALIGN_UP(host->machine.online_cpus.count, CPUS_PER_STEP) / CPUS_PER_STEP);
	event->attr.exclude_guest = 1;
	event->attr.sample_type = PERF_SAMPLE_IP;
	event_prepare_sampling(event, 0, 0);
	return 0;
}

int source_add_stalls(const struct host *host, const struct source_request *request,
		      struct event_list *list)
{
	struct error ignored = { 0 };
	size_t first = list->count;
	struct perf_event_attr attr;
	const char *reason;
	int ret;

	/* A hybrid CPU has no PMU of this name, and its small cores have no such event. */
	if (!host_has_online_pmu(host, "cpu") ||
	    libpfm_encode(STALLS_EVENT_NAME, true, &attr, &reason))
		return -ENOTSUP;
	ret = add_counter(list, host, STALLS_EVENT_NAME, attr.type, attr.config);
	if (!ret)
		ret = add_counter(list, host, STALLS_CYCLES_EVENT_NAME, PERF_TYPE_HARDWARE,
				  PERF_COUNT_HW_CPU_CYCLES);
	ret = ret ? ret : event_list_try(list, first, host, request->on_tasks, &ignored);
	if (ret)
		event_list_truncate(list, first);
	return ret;
}
