/* The part of a report that sets the counters against the samples. */
#include "cli/report.h"

#include "features/loads/view_event_totals.h"

static void free_totals(void *state)
{
	if (state)
		event_totals_free(state);
	free(state);
}

static int begin(struct report *report, struct consumer *consumer)
{
	struct event_totals *totals = malloc(sizeof(*totals));
	int ret = totals ? event_totals_begin(totals, report->recording, report->options->span,
					      consumer)
			 : -ENOMEM;

	if (ret || !consumer->state) {
		free_totals(totals);
		*consumer = (struct consumer){ 0 };
	}
	return ret;
}

static int finish(void *state, struct report *report)
{
	event_totals_apply(state, &report->loads);
	return 0;
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	view_event_totals(section, state, measurement);
}

const struct report_part counters_part = {
	.begin = begin,
	.finish = finish,
	.show_measurement = show_measurement,
	.free = free_totals,
};
