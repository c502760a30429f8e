/* The part of a report that only its HTML page has. */
#include "cli/report.h"

#include "features/loads/dashboard/view_dashboard.h"

static int begin(struct report *report, void **state)
{
	struct dashboard *dashboard = NULL;
	int ret = report->cli->format == FORMAT_HTML ? dashboard_begin(&dashboard, &report->model)
						     : 0;

	if (dashboard)
		dashboard->uses_last_snapshot = true; /* as the tables do */
	*state = dashboard;
	return ret;
}

static int finish(void *state, struct report *report)
{
	if (report->options->filters.count)
		notes_add(
			&report->model.notes, NOTE_INFO, "filter_not_in_charts",
			"The summary and the charts are of all samples: --filter applies only to the rows.");
	return dashboard_finish(state);
}

static void introduce(const void *state, const struct report *report, struct doc_node *root)
{
	view_dashboard_summary(root, state, 0);
	view_dashboard_types(root, state, 0);
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	if (!state)
		return;
	if (measurement)
		view_dashboard_types(section, state, measurement);
	view_dashboard_activity(section, state, measurement);
}

static void show(const void *state, const struct report *report, struct doc_node *root)
{
	if (state)
		view_dashboard_kernel(root, state);
}

static void free_dashboard(void *state)
{
	dashboard_free(state);
}

const struct report_part charts_part = {
	.begin = begin,
	.finish = finish,
	.introduce = introduce,
	.show_measurement = show_measurement,
	.show = show,
	.free = free_dashboard,
};
