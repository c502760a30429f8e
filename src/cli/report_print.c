/* Runs every analysis of a report over a recording, and puts their views together. */
#include "cli/report.h"

#include "features/inspect/view_recording.h"
#include "features/kmem/view_kmem.h"
#include "features/loads/attribution/view_attribution.h"
#include "features/loads/dashboard/view_dashboard.h"
#include "features/loads/view_event_totals.h"
#include "features/loads/view_loads.h"
#include "features/loads/view_timer.h"
#include "features/usage/tiering_activity.h"
#include "features/usage/view_residency_beside_loads.h"

#define ROWS_FOR_A_SCREEN 30
#define RESIDENT_ROWS 100

/* Starts zeroed, but for the first three. */
struct report {
	struct cli *cli;
	const struct report_options *options;
	struct recording *recording;
	struct model model;
	struct loads loads;
	struct locality locality;
	struct attribution_query query;
	struct attribution attribution;
	const struct attribution *rows; /* that, or NULL if it is not wanted */
	struct latencies latencies;
	struct residency_rows resident_rows;
	struct resident_types resident_types;
	struct residency_report resident;
	struct tiering_activity tiering;
	struct kmem kmem;
	struct dashboard dashboard; /* stays zeroed unless the format is HTML */
};

static enum rows_format rows_format_of(const struct cli *cli)
{
	if (cli->format == FORMAT_JSON)
		return ROWS_FOR_JSON;
	return cli->format == FORMAT_CSV ? ROWS_FOR_CSV : ROWS_FOR_PEOPLE;
}

static enum loads_grouping grouping_of(const struct report_options *options)
{
	if (options->sort || options->limit || options->filters.count)
		return LOADS_BY_OTHER;
	if (!options->by || string_equal(options->by, "type"))
		return LOADS_BY_TYPE;
	if (string_equal(options->by, "region"))
		return LOADS_BY_REGION;
	return string_equal(options->by, "node") ? LOADS_BY_NODE : LOADS_BY_OTHER;
}

static bool has_kmem_events(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if ((*event)->measurement == NO_MEASUREMENT &&
		    string_starts((*event)->name, "kmem:"))
			return true;
	return false;
}

static int begin_rows(struct report *report)
{
	const struct report_options *options = report->options;
	struct attribution_query *query = &report->query;
	bool is_timeline = options->query.keys[0] == KEY_TIME && !options->sort;

	*query = options->query;
	if (is_timeline)
		query->sorts[query->sort_count++] = (struct attribution_sort){ SORT_BY_KEY };
	query->limit = options->limit;
	if (!query->limit && !is_timeline && rows_format_of(report->cli) == ROWS_FOR_PEOPLE)
		query->limit = ROWS_FOR_A_SCREEN;
	/* CSV of one of these keys has the intervals of the main table that it replaces. */
	query->wants_block_sums = report->cli->format == FORMAT_CSV && query->key_count == 1 &&
				  (query->keys[0] == KEY_TYPE || query->keys[0] == KEY_NODE ||
				   query->keys[0] == KEY_REGION);
	query->start = options->span.start;
	query->root = &report->cli->root;
	report->rows = &report->attribution;
	return attribution_begin(&report->attribution, &report->model, query);
}

static int begin_kmem(struct report *report)
{
	struct kmem_options options = { .span = report->options->span };
	int ret = kmem_begin(&report->kmem, &report->model, &options, &report->cli->err);

	if (ret != -EBADMSG || !report->recording->measurements.count)
		return ret;
	/* The samples of accesses do not need the formats. */
	recording_mark_damaged(report->recording, "the formats of its tracepoints are missing");
	report->cli->err = (struct error){ 0 };
	return 0;
}

/* Joins to the model each analysis that has work in this recording. */
static int begin_analyses(struct report *report)
{
	struct model *model = &report->model;
	int ret = locality_begin(&report->locality, model);

	if (!ret && grouping_of(report->options) == LOADS_BY_OTHER)
		ret = begin_rows(report);
	ret = ret ? ret : latencies_begin(&report->latencies, model);
	if (!ret && report->recording->is_ours)
		ret = model_add(model, (struct consumer){ .needs = NEEDS_RESIDENCY });
	ret = ret ? ret : tiering_activity_begin(&report->tiering, model);
	ret = ret ? ret : begin_kmem(report);
	if (!ret && report->cli->format == FORMAT_HTML)
		ret = dashboard_begin(&report->dashboard, model);
	return ret;
}

/* Sets resident bytes beside the shares of accesses. */
static int finish_residency(struct report *report)
{
	const struct residency *last = residency_history_last(&report->model.residency);
	struct resident_types *types = &report->resident_types;
	uint64_t end = recording_end(report->recording);

	if (!last)
		return 0;
	if (report->options->span.end)
		end = MIN_OF(end, report->options->span.end);
	report->resident =
		(struct residency_report){ &report->model.residency, &report->resident_rows, types,
					   excess_over(end, last->time) };
	if (residency_rows_build(&report->resident_rows, last) ||
	    resident_types_list(types, recording_map(report->recording, last->time), last))
		return -ENOMEM;
	vec_foreach(table, &report->loads.tables)
		vec_foreach(row, &table->types)
			if (!resident_types_add(types, row->type))
				return -ENOMEM;
	return 0;
}

static int finish_analyses(struct report *report)
{
	const struct recording *recording = report->recording;
	int ret = loads_build(&report->loads, &report->model);

	ret = ret ? ret : locality_finish(&report->locality, &report->model);
	if (!ret && report->rows)
		ret = attribution_finish(&report->attribution);
	ret = ret ? ret : finish_residency(report);
	tiering_activity_finish(&report->tiering, recording_map(recording, UINT64_MAX),
				recording->machine.page_size);
	if (!ret && kmem_is_measured(&report->kmem))
		ret = kmem_finish(&report->kmem);
	if (ret || report->cli->format != FORMAT_HTML)
		return ret;
	if (report->options->filters.count)
		notes_add(
			&report->model.notes, NOTE_INFO, "filter_not_in_charts",
			"The summary and the charts are of all samples: --filter applies only to the rows.");
	return dashboard_finish(&report->dashboard);
}

static int analyse(struct report *report)
{
	struct recording *recording = report->recording;
	int ret = 0;

	if (recording_has_physical_addresses(recording))
		ret = recording_require_map(recording, &report->cli->err);
	else if ((!recording->measurements.count || recording->has_arm_spe) &&
		 !has_kmem_events(recording))
		ret = recording_require_addresses(recording, &report->cli->err);
	ret = ret ? ret : model_init(&report->model, recording, report->options->span);
	ret = ret ? ret : begin_analyses(report);
	ret = ret ? ret : input_replay(report->cli, &report->model);
	return ret ? ret : finish_analyses(report);
}

/* Fails if the tables would be empty or all N/A, since that would look like a result. */
static int check_measured(const struct report *report)
{
	const struct recording *recording = report->recording;
	struct error *err = &report->cli->err;
	const char *silence = coverage_explain_silence(&report->model.notes);
	uint64_t samples = 0, untranslated = 0;

	vec_foreach(table, &report->loads.tables) {
		samples += table->counts->all.samples;
		untranslated += table->counts->untranslated;
	}
	if (samples > untranslated || has_kmem_events(recording) || (!samples && recording->damage))
		return 0;
	if (samples && !recording_has_physical_addresses(recording))
		return 0; /* a warning says that the types are unknown */
	if (samples)
		return error_set(
			err, ENODATA,
			"no sample of %s has a physical address: that event carries none, or not on this CPU or hypervisor. Record with an event that does: sudo memtype record -- COMMAND",
			recording->measurements.items[0].name);
	if (!time_span_is_all(report->options->span))
		return error_set(
			err, ENODATA,
			"there are no samples in that --time; 'memtype info' shows the recording's span");
	return silence ? error_set(err, ENODATA, "nothing was measured. %s", silence)
		       : error_set(err, ENODATA, NO_SAMPLES_MESSAGE);
}

/* A view of what was not measured still adds nulls, which keeps the JSON in one shape. */
static void show_measurement(const struct report *report, size_t index, struct doc_node *events)
{
	const struct model *model = &report->model;
	const struct loads_table *table = &report->loads.tables.items[index];
	bool by_timer = measurement_has(table->measurement, TRAIT_FROM_TICKS);
	enum rows_format format = rows_format_of(report->cli);
	struct doc_node *section =
		view_loads(events, &report->loads, index, grouping_of(report->options),
			   format != ROWS_FOR_PEOPLE);

	view_attribution(section, report->rows, table, index, format);
	/* Locality is counted over all samples, so it is hidden beside filtered rows. */
	view_locality(section, &report->locality, index, !report->options->filters.count);
	view_loads_meaning(section, &report->loads, index);
	view_event_totals(section, &model->totals, index);
	view_timer(section, by_timer ? &model->ticks : NULL);
	view_latency(section, &report->latencies, index);
	view_residency_beside_loads(section, &report->resident, table);
	if (index)
		view_dashboard_types(section, &report->dashboard, index);
	view_dashboard_activity(section, &report->dashboard, index);
}

static int print(struct report *report)
{
	static const char *const csv_tables[] = { "types", "regions", "nodes", "rows" };
	enum loads_grouping grouping = grouping_of(report->options);
	const struct recording *recording = report->recording;
	struct doc doc;
	struct doc_node *root = doc_init(&doc, "Memory use by type", csv_tables[grouping]), *events;

	view_dashboard_summary(root, &report->dashboard);
	view_dashboard_types(root, &report->dashboard, 0);
	quality_ignore_sizing(&report->model.notes);
	view_recording_quality(root, &report->model);
	view_recording_origin(root, recording, report->cli->format == FORMAT_HTML);
	events = doc_list(root, "events");
	for (size_t index = 0; index < report->loads.tables.count; index++)
		show_measurement(report, index, events);
	view_attribution_query(root, report->rows);
	view_residency_snapshot(root, &report->resident,
				report->options->limit ? report->options->limit : RESIDENT_ROWS);
	view_tiering(root, &report->tiering);
	view_kmem_beside_loads(root, &report->kmem, &report->loads);
	view_dashboard_kernel(root, &report->dashboard);
	return cli_print(report->cli, &doc);
}

int report_print(struct cli *cli, struct recording *recording, const struct report_options *options)
{
	struct report report = { .cli = cli, .options = options, .recording = recording };
	int ret = analyse(&report);

	ret = ret ? ret : check_measured(&report);
	ret = ret ? ret : print(&report);
	dashboard_free(&report.dashboard);
	kmem_free(&report.kmem);
	vec_free(&report.resident_types);
	residency_rows_free(&report.resident_rows);
	latencies_free(&report.latencies);
	attribution_free(&report.attribution);
	locality_free(&report.locality);
	loads_free(&report.loads);
	model_free(&report.model);
	return ret ? ret : input_exit_code(recording);
}
