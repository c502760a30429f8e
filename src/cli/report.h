/* The report, which "report" and "run" share. Beside the main tables it is made of parts. */
#pragma once

#include "features/loads/loads.h"
#include "options/input.h"

struct report_options {
	struct map_options map;
	struct time_span span;
	const char *by; /* NULL for "type" */
	const char *sort;
	uint64_t limit;
	VEC(const char *) filters;
};

struct report {
	struct cli *cli;
	const struct report_options *options;
	struct recording *recording;
	struct model model;
	struct loads loads;
	/* The attribution part sets this in begin(): for people, "rows" is the main table. */
	bool shows_rows;
};

/* Callbacks may be NULL. Failures set the message in report->cli->err. */
struct report_part {
	/* Sets *@state and joins the model, if the part has work in this recording. */
	int (*begin)(struct report *report, void **state);
	/* After the replay, and after report->loads is finished. Only if there is a state. */
	int (*finish)(void *state, struct report *report);
	/* These two are also called with no state, to keep the JSON in one shape: add nulls. */
	void (*show_measurement)(const void *state, const struct report *report, size_t measurement,
				 struct doc_node *section);
	void (*show)(const void *state, const struct report *report, struct doc_node *root);
	void (*free)(void *state);
	/* Adds what opens the document, for people. Only if there is a state. */
	void (*introduce)(const void *state, const struct report *report, struct doc_node *root);
};

extern const struct report_part attribution_part, latency_part, residency_part, tiering_part,
	kmem_part, charts_part;

/* --by, --sort, --limit, --filter and --time. */
struct option_group report_options_group(struct report_options *options);
/* Finds mistakes in them before any recording is made or read. */
int report_options_check(struct cli *cli, const struct report_options *options);
void report_options_free(struct report_options *options);

/* Checks @options, and reports on the file at @path, or on the default one for NULL. */
int report_file(struct cli *cli, const char *path, const struct report_options *options);

/* Reads @recording through and prints the report. Returns like a command's run(). */
int report_print(struct cli *cli, struct recording *recording,
		 const struct report_options *options);
