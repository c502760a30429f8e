#include "cli/report.h"

#include "features/loads/view_loads.h"

static int begin(struct report *report, struct consumer *consumer)
{
	struct latencies *latencies;

	if (!latencies_are_recorded(report->recording))
		return 0;
	latencies = malloc(sizeof(*latencies));
	return latencies ? latencies_begin(latencies, report->recording, consumer) : -ENOMEM;
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	view_latency(section, state, measurement);
}

static void free_latencies(void *state)
{
	latencies_free(state);
	free(state);
}

const struct report_part latency_part = {
	.begin = begin,
	.show_measurement = show_measurement,
	.free = free_latencies,
};
