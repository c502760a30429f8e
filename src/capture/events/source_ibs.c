/* AMD's Instruction-Based Sampling. It tags ops of every kind, and readers keep those asked for. */
#include "capture/events/source.h"

#include <stdio.h>

#include "capture/events/encode.h"

#define PMU "ibs_op"
#define DEFAULT_FREQUENCY 8000 /* about one op in three is a load */

static int add_events(const struct host *host, const struct source_request *request,
		      struct event_list *list, struct measurement *measurement, struct error *err)
{
	bool counts_ops = pmu_has(host, PMU, "format", "cnt_ctl");
	bool misses_only = (request->access == ACCESS_MISSES || request->access == ACCESS_WAITS) &&
			   pmu_has(host, PMU, "format", "l3missonly");
	struct capture_event *event;

	if (!string_equal(host->machine.cpu.vendor, "AuthenticAMD"))
		return error_set(err, ENODEV, "the CPU is not AMD's");
	if (!machine_pmu_by_name(&host->machine, PMU))
		return error_set(
			err, ENODEV, "%s",
			host->machine.is_virtual
				? "the hypervisor does not pass IBS on"
				: "the kernel has no ibs_op PMU: enable IBS in the firmware");
	if (request->access == ACCESS_SLOW_LOADS)
		return error_set(
			err, ENOTSUP,
			"IBS gives a latency with every load, and needs no threshold: use --access loads or misses");
	snprintf(measurement->name, sizeof(measurement->name), PMU "/%s%s%s/",
		 counts_ops ? "cnt_ctl=1" : "", counts_ops && misses_only ? "," : "",
		 misses_only ? "l3missonly=1" : "");
	event = event_list_add_on_pmu(list, host, measurement->name, PMU,
				      (counts_ops ? IBS_COUNT_OPS : 0) |
					      (misses_only ? IBS_MISSES_ONLY : 0));
	if (!event)
		return -ENOMEM;
	/* No exclude bit is set: the driver refuses them all. */
	event->attr.sample_type = SAMPLE_MEMORY | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	/* Older kernels leave those fields empty. The self-test drops this if they are filled. */
	event->attr.sample_type |= PERF_SAMPLE_RAW;
	event_set_default_frequency(event, host, DEFAULT_FREQUENCY);
	return 0;
}

const struct source ibs_source = {
	.kind = SOURCE_IBS,
	.summary = "loads, misses or stores, by AMD's hardware",
	.add_events = add_events,
};
