/* The part of a report that shows the kernel's own tiering. */
#include "cli/report.h"

#include "features/usage/tiering_activity.h"

static int begin(struct report *report, void **state)
{
	*state = malloc(sizeof(struct tiering_activity));
	return *state ? tiering_activity_begin(*state, &report->model) : -ENOMEM;
}

static int finish(void *state, struct report *report)
{
	tiering_activity_finish(state, recording_map(report->recording, UINT64_MAX),
				report->recording->machine.page_size);
	return 0;
}

static void show(const void *state, const struct report *report, struct doc_node *root)
{
	view_tiering(root, state);
}

const struct report_part tiering_part = {
	.begin = begin,
	.finish = finish,
	.show = show,
	.free = free,
};
