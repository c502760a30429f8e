/* Runs the main analysis and every part over a recording, and puts their views together. */
#include "cli/report.h"

#include "features/inspect/view_recording.h"
#include "features/loads/view_loads.h"

/* In the order that they are shown. The first may stand in for the main table. */
static const struct report_part *const parts[] = {
	&attribution_part, &counters_part, &timer_part,	 &latency_part,
	&residency_part,   &kmem_part,	   &charts_part,
};

#define PART_COUNT ARRAY_SIZE(parts)

struct analyses {
	struct consumer consumers[PART_COUNT + 1]; /* of the parts, then of the loads */
};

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

static int analyse(struct report *report, struct analyses *analyses)
{
	struct recording *recording = report->recording;
	struct consumer *consumers = analyses->consumers;
	int ret = 0;

	if (recording->measurements.count)
		ret = recording_require_map(recording, &report->cli->err);
	else if (!has_kmem_events(recording))
		ret = recording_require_addresses(recording, &report->cli->err);
	ret = ret ? ret : loads_begin(&report->loads, recording, &consumers[PART_COUNT]);
	for (size_t i = 0; !ret && i < PART_COUNT; i++)
		if (parts[i]->begin)
			ret = parts[i]->begin(report, &consumers[i]);
	ret = ret ? ret
		  : input_replay(report->cli, recording, consumers, PART_COUNT + 1,
				 report->options->span);
	ret = ret ? ret : loads_finish(&report->loads, report->options->span);
	for (size_t i = 0; !ret && i < PART_COUNT; i++)
		if (consumers[i].state && parts[i]->finish)
			ret = parts[i]->finish(consumers[i].state, report);
	return ret;
}

/* A table that is all N/A, or empty, would only look like a result. */
static int check_measured(const struct report *report)
{
	const struct recording *recording = report->recording;
	struct error *err = &report->cli->err;
	uint64_t samples = 0, untranslated = 0;

	vec_foreach(table, &report->loads.tables) {
		samples += table->all.samples;
		untranslated += table->untranslated;
	}
	if (samples > untranslated || has_kmem_events(recording) || (!samples && recording->damage))
		return 0;
	if (samples)
		return error_set(
			err, ENODATA,
			"no sample of %s has a physical address: that event carries none, or not on this CPU or hypervisor. Record with an event that does: sudo memtype record -- COMMAND",
			recording->measurements.items[0].name);
	if (!time_span_is_all(report->options->span))
		return error_set(
			err, ENODATA,
			"there are no samples in that --time; 'memtype info' shows the recording's span");
	return error_set(err, ENODATA, NO_SAMPLES_MESSAGE);
}

static void show_measurement(const struct report *report, const struct analyses *analyses,
			     size_t index, struct doc_node *events)
{
	bool for_programs = report->cli->format == FORMAT_JSON || report->cli->format == FORMAT_CSV;
	struct doc_node *section =
		view_loads(events, &report->loads, index, grouping_of(report), for_programs);

	for (size_t i = 0; i < PART_COUNT; i++) {
		if (parts[i]->show_measurement)
			parts[i]->show_measurement(analyses->consumers[i].state, report, index,
						   section);
		if (i == 0)
			view_loads_meaning(section, &report->loads, index);
	}
}

static int print(struct report *report, const struct analyses *analyses)
{
	static const char *const csv_tables[] = { "types", "regions", "nodes", "rows" };
	enum loads_grouping grouping = grouping_of(report);
	const struct recording *recording = report->recording;
	struct doc doc;
	struct doc_node *root = doc_init(&doc, "Memory use by type", csv_tables[grouping]), *events;

	for (size_t i = 0; i < PART_COUNT; i++)
		if (analyses->consumers[i].state && parts[i]->introduce)
			parts[i]->introduce(analyses->consumers[i].state, report, root);
	view_recording_quality(root, recording);
	view_recording_origin(root, recording, report->cli->format == FORMAT_HTML);
	events = doc_list(root, "events");
	for (size_t index = 0; index < report->loads.tables.count; index++)
		show_measurement(report, analyses, index, events);
	for (size_t i = 0; i < PART_COUNT; i++)
		if (parts[i]->show)
			parts[i]->show(analyses->consumers[i].state, report, root);
	notes_add_all(&doc.notes, &report->loads.notes);
	return cli_print(report->cli, &doc);
}

int report_print(struct cli *cli, struct recording *recording, const struct report_options *options)
{
	struct report report = { .cli = cli, .options = options, .recording = recording };
	struct analyses analyses = { 0 };
	int ret = analyse(&report, &analyses);

	ret = ret ? ret : check_measured(&report);
	ret = ret ? ret : print(&report, &analyses);
	for (size_t i = PART_COUNT; i--;)
		if (analyses.consumers[i].state && parts[i]->free)
			parts[i]->free(analyses.consumers[i].state);
	loads_free(&report.loads);
	return ret ? ret : input_exit_code(recording);
}
