/* The part of a report that sets resident bytes beside the shares of accesses. */
#include "cli/report.h"

#include "features/usage/view_residency_beside_loads.h"

#define DEFAULT_ROWS 100

struct residency_state {
	struct residency_rows rows;
	struct resident_types types;
	struct residency_report resident;
};

static int begin(struct report *report, void **state)
{
	if (!report->recording->is_ours)
		return 0;
	*state = calloc(1, sizeof(struct residency_state));
	return *state ? model_add(&report->model, (struct consumer){ .needs = NEEDS_RESIDENCY })
		      : -ENOMEM;
}

static int finish(void *state, struct report *report)
{
	struct residency_state *part = state;
	const struct residency *last = residency_history_last(&report->model.residency);
	uint64_t end = recording_end(report->recording);

	if (!last)
		return 0;
	if (report->options->span.end)
		end = MIN_OF(end, report->options->span.end);
	part->resident = (struct residency_report){ &report->model.residency, &part->rows,
						    &part->types, end - MIN_OF(end, last->time) };
	if (residency_rows_build(&part->rows, last) ||
	    resident_types_list(&part->types, recording_map(report->recording, last->time), last))
		return -ENOMEM;
	vec_foreach(table, &report->loads.tables)
		vec_foreach(row, &table->types)
			if (!resident_types_add(&part->types, row->type))
				return -ENOMEM;
	return 0;
}

static const struct residency_report *report_of(const struct residency_state *part)
{
	return part ? &part->resident : NULL;
}

static void show_measurement(const void *state, const struct report *report, size_t measurement,
			     struct doc_node *section)
{
	view_residency_beside_loads(section, report_of(state),
				    &report->loads.tables.items[measurement]);
}

static void show(const void *state, const struct report *report, struct doc_node *root)
{
	view_residency_snapshot(root, report_of(state),
				report->options->limit ? report->options->limit : DEFAULT_ROWS);
}

static void free_part(void *state)
{
	struct residency_state *part = state;

	vec_free(&part->types);
	residency_rows_free(&part->rows);
	free(part);
}

const struct report_part residency_part = { begin, finish, show_measurement, show, free_part };
