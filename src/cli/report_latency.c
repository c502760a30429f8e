#include "cli/report.h"

#include "features/loads/view_loads.h"

static int begin(struct report *report, void **state)
{
	if (!latencies_are_recorded(report->recording))
		return 0;
	*state = malloc(sizeof(struct latencies));
	return *state ? latencies_begin(*state, &report->model) : -ENOMEM;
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
