/* Prometheus's text format, as node_exporter's textfile collector reads it. All are gauges. */
#pragma once

#include "base/buffer.h"

struct metric_label {
	const char *name;  /* NULL ends a list */
	const char *value; /* UTF-8; the label is left out for NULL and "" */
};

/* The caller sets the first two. */
struct metric_writer {
	struct buffer *out;
	const struct metric_label *common; /* of every series */
	const char *name, *help;
	bool has_series;
};

/* Begins a metric. One that gets no series is left out. */
void metric_begin(struct metric_writer *writer, const char *name, const char *help);

/* Either list may be NULL. A value that is not finite is not known, and is left out. */
void metric_series(struct metric_writer *writer, const struct metric_label *labels,
		   const struct metric_label *more_labels, double value);

#define METRIC_LABELS(...) ((const struct metric_label[]){ __VA_ARGS__, { NULL } })
