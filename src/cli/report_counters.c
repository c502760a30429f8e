/* The part of a report that sets the counters against the samples. */
#include "cli/report.h"

#include "features/loads/view_event_totals.h"

static void free_counted(void *state)
{
	if (state)
		counted_free(state);
	free(state);
}

static int begin(struct report *report, struct consumer *consumer)
{
	struct counted *counted = malloc(sizeof(*counted));
	int ret =
		counted ? counted_begin(counted, report->recording, report->options->span, consumer)
			: -ENOMEM;

	if (ret || !consumer->state) {
		free_counted(counted);
		*consumer = (struct consumer){ 0 };
	}
	return ret;
}

static int finish(void *state, struct report *report)
{
	counted_apply(state, &report->loads);
	return 0;
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	view_counted(section, state, measurement);
}

const struct report_part counters_part = {
	.begin = begin,
	.finish = finish,
	.show_measurement = show_measurement,
	.free = free_counted,
};
