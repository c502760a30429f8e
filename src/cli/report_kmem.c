#include "cli/report.h"

#include "features/kmem/view_kmem.h"

static void free_kmem(void *state)
{
	kmem_free(state);
	free(state);
}

static int begin(struct report *report, void **state)
{
	struct kmem_options options = { .span = report->options->span };
	struct kmem *kmem = malloc(sizeof(*kmem));
	int ret;

	if (!kmem)
		return -ENOMEM;
	ret = kmem_begin(kmem, &report->model, &options, &report->cli->err);
	if (kmem_is_measured(kmem))
		*state = kmem;
	else
		free_kmem(kmem);
	if (ret != -EBADMSG || !report->recording->measurements.count)
		return ret;
	/* The samples of accesses do not need the formats. */
	recording_mark_damaged(report->recording, "the formats of its tracepoints are missing");
	report->cli->err = (struct error){ 0 };
	return 0;
}

static int finish(void *state, struct report *report)
{
	return kmem_finish(state);
}

static void show(const void *state, const struct report *report, struct doc_node *root)
{
	view_kmem_beside_loads(root, state, &report->loads);
}

const struct report_part kmem_part = {
	.begin = begin,
	.finish = finish,
	.show = show,
	.free = free_kmem,
};
