/* Runs the main analysis and every part over a recording, and puts their views together. */
#include "cli/report.h"

#include "features/inspect/view_recording.h"
#include "features/loads/view_event_totals.h"
#include "features/loads/view_loads.h"
#include "features/loads/view_timer.h"

/* In the order that they are shown. The first may stand in for the main table. */
static const struct report_part *const parts[] = {
	&attribution_part, &latency_part, &residency_part, &tiering_part, &kmem_part, &charts_part,
};

#define PART_COUNT ARRAY_SIZE(parts)

static enum loads_grouping grouping_of(const struct report *report)
{
	const char *by = report->options->by ? report->options->by : "type";

	if (report->shows_rows)
		return LOADS_BY_OTHER;
	if (string_equal(by, "region"))
		return LOADS_BY_REGION;
	return string_equal(by, "node") ? LOADS_BY_NODE : LOADS_BY_TYPE;
}

static bool has_kmem_events(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if ((*event)->measurement == NO_MEASUREMENT &&
		    string_starts((*event)->name, "kmem:"))
			return true;
	return false;
}

static int analyse(struct report *report, void **states)
{
	struct recording *recording = report->recording;
	int ret = 0;

	if (recording_has_physical_addresses(recording))
		ret = recording_require_map(recording, &report->cli->err);
	else if ((!recording->measurements.count || recording->has_arm_spe) &&
		 !has_kmem_events(recording))
		ret = recording_require_addresses(recording, &report->cli->err);
	ret = ret ? ret : model_init(&report->model, recording, report->options->span);
	for (size_t i = 0; !ret && i < PART_COUNT; i++)
		if (parts[i]->begin)
			ret = parts[i]->begin(report, &states[i]);
	ret = ret ? ret : input_replay(report->cli, &report->model);
	ret = ret ? ret : loads_build(&report->loads, &report->model);
	for (size_t i = 0; !ret && i < PART_COUNT; i++)
		if (states[i] && parts[i]->finish)
			ret = parts[i]->finish(states[i], report);
	return ret;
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

/* What the main table's figures are, and how much of the work they stand for. */
static void show_meaning(const struct report *report, size_t index, struct doc_node *section)
{
	const struct model *model = &report->model;
	bool by_timer = measurement_has(model->counts.items[index].measurement, TRAIT_FROM_TICKS);

	view_loads_meaning(section, &report->loads, index);
	view_event_totals(section, &model->totals, index);
	view_timer(section, by_timer ? &model->ticks : NULL);
}

static void show_measurement(const struct report *report, void *const *states, size_t index,
			     struct doc_node *events)
{
	bool for_programs = report->cli->format == FORMAT_JSON || report->cli->format == FORMAT_CSV;
	struct doc_node *section =
		view_loads(events, &report->loads, index, grouping_of(report), for_programs);

	for (size_t i = 0; i < PART_COUNT; i++) {
		if (parts[i]->show_measurement)
			parts[i]->show_measurement(states[i], report, index, section);
		if (i == 0)
			show_meaning(report, index, section);
	}
}

static int print(struct report *report, void *const *states)
{
	static const char *const csv_tables[] = { "types", "regions", "nodes", "rows" };
	enum loads_grouping grouping = grouping_of(report);
	const struct recording *recording = report->recording;
	struct doc doc;
	struct doc_node *root = doc_init(&doc, "Memory use by type", csv_tables[grouping]), *events;

	for (size_t i = 0; i < PART_COUNT; i++)
		if (states[i] && parts[i]->introduce)
			parts[i]->introduce(states[i], report, root);
	quality_ignore_sizing(&report->model.notes);
	view_recording_quality(root, &report->model);
	view_recording_origin(root, recording, report->cli->format == FORMAT_HTML);
	events = doc_list(root, "events");
	for (size_t index = 0; index < report->loads.tables.count; index++)
		show_measurement(report, states, index, events);
	for (size_t i = 0; i < PART_COUNT; i++)
		if (parts[i]->show)
			parts[i]->show(states[i], report, root);
	return cli_print(report->cli, &doc);
}

int report_print(struct cli *cli, struct recording *recording, const struct report_options *options)
{
	struct report report = { .cli = cli, .options = options, .recording = recording };
	void *states[PART_COUNT] = { 0 };
	int ret = analyse(&report, states);

	ret = ret ? ret : check_measured(&report);
	ret = ret ? ret : print(&report, states);
	for (size_t i = PART_COUNT; i--;)
		if (states[i] && parts[i]->free)
			parts[i]->free(states[i]);
	loads_free(&report.loads);
	model_free(&report.model);
	return ret ? ret : input_exit_code(recording);
}
