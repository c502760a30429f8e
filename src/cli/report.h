/* The report, which "report" and "run" share. */
#pragma once

#include "features/loads/attribution/attribution_query.h"
#include "options/input.h"

struct report_options {
	struct map_options map;
	struct time_span span;
	uint64_t limit;
	const char *by; /* NULL for "type" */
	const char *sort;
	VEC(const char *) filters;
	struct attribution_query query; /* those three, from report_options_settle() */
};

/* --by, --sort, --limit, --filter and --time. */
struct option_group report_options_group(struct report_options *options);
/* Finds mistakes in them before any recording is made or read. */
int report_options_settle(struct cli *cli, struct report_options *options);
void report_options_free(struct report_options *options);

/* Settles @options, and reports on the file at @path, or on the default one for NULL. */
int report_file(struct cli *cli, const char *path, struct report_options *options);

/* Reads @recording through and prints the report. Returns like a command's run(). */
int report_print(struct cli *cli, struct recording *recording,
		 const struct report_options *options);
