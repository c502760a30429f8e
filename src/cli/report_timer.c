/* The part of a report that says how much of the time the timer source could account for. */
#include "cli/report.h"

#include "features/loads/view_timer.h"

struct timer_report {
	struct report *report;
	struct timer_stats stats;
};

static int add_payload(void *state, const struct payload *payload)
{
	struct timer_report *timer = state;
	int result = timer_stats_add(&timer->stats, payload, timer->report->options->span);

	if (result != -EBADMSG)
		return result;
	recording_mark_damaged(timer->report->recording, "a count of timer ticks is damaged");
	return 0;
}

static int begin(struct report *report, struct consumer *consumer)
{
	vec_foreach(measurement, &report->recording->measurements) {
		struct timer_report *timer;

		if (measurement->source != SOURCE_TIMER)
			continue;
		timer = calloc(1, sizeof(*timer));
		if (!timer)
			return -ENOMEM;
		timer->report = report;
		*consumer = (struct consumer){ .state = timer, .payload = add_payload };
		break;
	}
	return 0;
}

static int finish(void *state, struct report *report)
{
	const struct timer_report *timer = state;

	view_timer_caveats(&timer->stats, &report->loads.notes);
	return 0;
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	const struct timer_report *timer = state;
	bool is_timer = report->recording->measurements.items[measurement].source == SOURCE_TIMER;

	view_timer(section, timer && is_timer ? &timer->stats : NULL);
}

const struct report_part timer_part = {
	.begin = begin,
	.finish = finish,
	.show_measurement = show_measurement,
	.free = free,
};
