#include "features/inspect/view_recording.h"

#include "base/units.h"

void view_recording_quality(struct doc_node *parent, const struct model *model)
{
	const struct recording *recording = model->recording;

	doc_csv_field(parent, "complete", NULL, value_bool(!recording->damage));
	doc_csv_field(parent, "lost", NULL, value_count(losses_total(&recording->losses)));
	doc_csv_field(parent, "throttled", NULL, value_count(recording->losses.throttles));
	doc_field(parent, "cpu_time_covered", NULL,
		  value_share(cpu_coverage_share(&model->coverage)));
	doc_field(parent, "cpu_time", NULL,
		  value_if(model->coverage.target_ns, value_seconds(model->coverage.target_ns)));
	if (parent)
		notes_add_all(&parent->doc->notes, &model->notes);
}

void view_measurement(struct doc_node *section, const struct measurement *measurement)
{
	doc_csv_field(section, "name", NULL, value_text(measurement->name));
	doc_csv_field(section, "source", NULL, value_text(source_name(measurement->source)));
	doc_csv_field(section, "access", NULL, value_text(access_name(measurement->access)));
	doc_csv_field(section, "weight", NULL, value_text(weight_name(measurement->weight)));
}

const char *view_share_noun(const struct measurement *measurement)
{
	return measurement->weight == WEIGHT_TIME ? "time" : access_noun(measurement->access);
}

static struct value text_if_any(const char *text)
{
	return value_text(*text ? text : NULL);
}

void view_recording_origin(struct doc_node *parent, const struct recording *recording,
			   bool is_shown)
{
	static const char *const map_origins[] = { NULL, "recorded", "given", "live" };
	struct doc_node *section = doc_section(parent, "recording", is_shown ? "" : NULL);
	const struct session *session = &recording->session;
	uint64_t start = recording_start(recording), end = recording_end(recording);

	doc_field(section, "host", "Host", text_if_any(recording->machine.hostname));
	doc_field(section, "kernel", "Kernel", text_if_any(recording->machine.release));
	doc_field(section, "cpu", "CPU", text_if_any(recording->machine.cpu.name));
	/* A file of perf's has only its modification time, which is not the recording's date. */
	doc_field(section, "date", "Date",
		  value_if(recording->is_ours, value_text(format_date(session->wall_time).text)));
	doc_field(section, "target_kind", NULL, value_text(target_kind_name(session->target)));
	doc_field(section, "target", NULL, text_if_any(session->target_text));
	doc_field(section, NULL, "Target",
		  value_text(doc_format(section, "%s%s%s",
					session->target ? target_kind_name(session->target) : "",
					session->target ? " " : "", session->target_text)));
	doc_field(section, "start", NULL, value_if(start, value_seconds(start)));
	doc_field(section, "end", NULL, value_if(end, value_seconds(end)));
	doc_field(section, "duration", "Duration", value_if(end, value_seconds(end - start)));
	doc_field(section, "end_reason", NULL, value_text(end_reason_name(session->end_reason)));
	doc_field(section, "recorder_cpu_seconds", NULL,
		  value_if(session->bytes, value_seconds(session->recorder_cpu_ns)));
	doc_field(section, "written_bytes", NULL,
		  value_if(session->bytes, value_bytes(session->bytes)));
	if (session->bytes)
		doc_field(
			section, NULL, "Cost",
			value_text(doc_format(section, "%s of the recorder's CPU time, %s written",
					      format_duration(session->recorder_cpu_ns).text,
					      format_size(session->bytes).text)));
	doc_field(section, "map", NULL, value_text(map_origins[recording->map_origin]));
}

unsigned int view_type_colour(uint32_t type)
{
	if (type == MEMORY_UNKNOWN)
		return CHART_GREY;
	if (type < MEMORY_UNKNOWN)
		return type;
	return MEMORY_UNKNOWN + (type - MEMORY_UNKNOWN - 1) % (CHART_GREY - MEMORY_UNKNOWN);
}
