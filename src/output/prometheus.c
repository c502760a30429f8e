#include "output/prometheus.h"

#include <math.h>

void metric_begin(struct metric_writer *writer, const char *name, const char *help)
{
	writer->name = name;
	writer->help = help;
	writer->has_series = false;
}

static void write_labels(struct buffer *out, const struct metric_label *label, char *separator)
{
	for (; label && label->name; label++) {
		if (!label->value || !*label->value)
			continue;
		buffer_printf(out, "%c%s=\"", *separator, label->name);
		for (const char *at = label->value; *at; at++) {
			if (strchr("\\\"\n", *at))
				buffer_printf(out, "\\%c", *at == '\n' ? 'n' : *at);
			else
				buffer_add_char(out, *at);
		}
		buffer_add_char(out, '"');
		*separator = ',';
	}
}

void metric_series(struct metric_writer *writer, const struct metric_label *labels,
		   const struct metric_label *more_labels, double value)
{
	struct buffer *out = writer->out;
	char separator = '{';

	if (!isfinite(value))
		return;
	if (!writer->has_series)
		buffer_printf(out, "# HELP %s %s\n# TYPE %s gauge\n", writer->name, writer->help,
			      writer->name);
	writer->has_series = true;
	buffer_add_string(out, writer->name);
	write_labels(out, writer->common, &separator);
	write_labels(out, labels, &separator);
	write_labels(out, more_labels, &separator);
	buffer_add_string(out, separator == ',' ? "} " : " ");
	buffer_printf(out, value == floor(value) ? "%.0f\n" : "%.9g\n", value);
}
