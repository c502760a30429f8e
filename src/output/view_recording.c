#include "output/view_recording.h"

void view_recording_quality(struct doc_node *parent, const struct recording *recording)
{
	doc_csv_field(parent, "complete", NULL, value_bool(!recording->damage));
	doc_csv_field(parent, "lost", NULL, value_count(losses_total(&recording->losses)));
	doc_csv_field(parent, "throttled", NULL, value_count(recording->losses.throttles));
	if (parent)
		recording_caveats(recording, &parent->doc->notes);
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
