#include "features/inspect/view_info.h"

#include "features/inspect/view_recording.h"

#define BRIEF_EVENT_ROWS 10

static const char *const record_names[RECORD_TYPES_COUNTED] = {
#define PERF_RECORD(number, name) [number] = (name),
#include "perf_records.def"
};

static const char *const payload_names[PAYLOAD_KINDS] = {
#define PAYLOAD(kind, number, name) [kind] = (name),
#include "payloads.def"
};

static void add_summary(struct doc_node *root, const struct recording *recording)
{
	static const char *const maps[] = { "none: give one with --iomem", "in the recording",
					    "given", "none, but this machine's applies" };
	const char *form = recording->is_directory ? "directory"
			   : recording->is_pipe	   ? "pipe"
						   : "file";

	doc_field(root, NULL, "Span",
		  value_if(recording_end(recording),
			   value_text(doc_format(root, "%.6f,%.6f (for --time)",
						 (double)recording_start(recording) / NS_PER_SEC,
						 (double)recording_end(recording) / NS_PER_SEC))));
	doc_field(root, NULL, "Written by",
		  value_text(recording->is_ours
				     ? doc_format(root, "memtype %s", recording->session.version)
				     : "perf, or another tool"));
	doc_field(root, "format_version", NULL,
		  value_if(recording->is_ours, value_count(RECORDING_FORMAT_VERSION)));
	doc_field(root, "form", "Form", value_text(form));
	doc_field(root, "compressed", "Compressed",
		  value_bool(recording->streams.items[recording->streams.count - 1]->packed_bytes));
	doc_field(root, "bytes", "Size", value_if(recording->bytes, value_bytes(recording->bytes)));
	doc_field(root, NULL, "Memory map", value_text(maps[recording->map_origin]));
	doc_field(root, "samples", "Samples", value_count(recording->samples));
	doc_field(root, NULL, "Lost", value_count(losses_total(&recording->losses)));
	doc_field(root, NULL, "Complete", value_bool(!recording->damage));
}

static void add_events(struct doc_node *root, const struct recording *recording)
{
	static const struct doc_column columns[] = {
		{ "name", "Event", DOC_SHRINKS },      { "samples", "samples" },
		{ "period", "period", DOC_OPTIONAL },  { "frequency", "Hz", DOC_OPTIONAL },
		{ "physical_addresses", "addresses" }, { "source", "source", DOC_OPTIONAL },
		{ "access", "access", DOC_OPTIONAL },  { "measurement" },
	};
	struct doc_node *table = doc_table(root, "events", "Events", columns);

	doc_brief_rows(table, BRIEF_EVENT_ROWS);
	for (size_t i = 0; i < recording->events.count; i++) {
		const struct event *event = recording->events.items[i];
		const struct measurement *measured =
			event->measurement < 0 ? NULL
					       : &recording->measurements.items[event->measurement];
		struct value rate =
			value_if(event->attr.sample_period, value_count(event->attr.sample_period));

		doc_row(table, value_text(event->name), value_count(event->samples),
			value_if(!event->attr.freq, rate), value_if(event->attr.freq, rate),
			value_bool(measured),
			value_text(measured ? source_name(measured->source) : NULL),
			value_text(measured ? access_name(measured->access) : NULL),
			value_text(measured ? measured->name : NULL));
	}
}

static void add_records(struct doc_node *root, const struct recording *recording)
{
	static const struct doc_column columns[] = { { "name", "Record" },
						     { "type" },
						     { "count", "count" } };
	struct doc_node *table = doc_verbose(doc_table(root, "records", "", columns));

	for (unsigned int type = 0; type < RECORD_TYPES_COUNTED; type++)
		if (recording->record_counts[type])
			doc_row(table,
				value_text(record_names[type]
						   ? record_names[type]
						   : doc_format(table, "unknown (%u)", type)),
				value_id(type), value_count(recording->record_counts[type]));
}

static void add_payloads(struct doc_node *root, const struct payload_counts *counts)
{
	static const struct doc_column columns[] = { { "kind", "Payload" },
						     { "count", "count" },
						     { "bytes", "size" } };
	struct doc_node *table = doc_verbose(doc_table(root, "payloads", "", columns));

	for (size_t kind = PAYLOAD_MACHINE; kind < PAYLOAD_KINDS; kind++)
		if (counts->count[kind])
			doc_row(table, value_text(payload_names[kind]),
				value_count(counts->count[kind]), value_bytes(counts->bytes[kind]));
}

/* An online CPU that gave no sample has a row too, since that is what one looks for here. */
static void add_cpus_of(struct doc_node *table, const struct sample_counts *counts,
			const struct machine *machine)
{
	for (uint32_t cpu = 0; cpu < MAX_OF(counts->by_cpu.count, machine->cpus.count); cpu++) {
		uint64_t samples = cpu < counts->by_cpu.count ? counts->by_cpu.items[cpu] : 0;

		if (samples || idlist_has(&machine->online_cpus, (int)cpu))
			doc_row(table, value_text(counts->measurement->name), value_id(cpu),
				value_id(machine_cpu_node(machine, cpu)), value_count(samples),
				value_share((double)samples / (double)counts->all.samples));
	}
}

static void add_cpus(struct doc_node *root, const struct model *model)
{
	static const struct doc_column columns[] = {
		{ "measurement", "Measurement", DOC_SHRINKS },
		{ "cpu", "CPU" },
		{ "node", "node", DOC_OPTIONAL },
		{ "samples", "samples" },
		{ "share", "of samples" },
	};
	struct doc_node *table = doc_table(root, "cpus", "Samples by CPU", columns);

	vec_foreach(counts, &model->counts)
		if (counts->by_cpu.count)
			add_cpus_of(table, counts, &model->recording->machine);
	if (table && !doc_rows(table))
		doc_paragraph(root,
			      "No sample of a memory access in this recording states its CPU.");
}

void view_info(struct doc_node *root, const struct model *model,
	       const struct payload_counts *counts, bool per_cpu)
{
	const struct recording *recording = model->recording;

	view_recording_quality(root, model);
	view_recording_origin(root, recording, true);
	add_summary(doc_section(root, NULL, "Contents"), recording);
	add_events(root, recording);
	add_records(root, recording);
	add_payloads(root, counts);
	add_cpus(doc_section(root, NULL, per_cpu ? "" : NULL), model);
}
