/* The report, which "report" and "run" share.  */
#pragma once

#include "features/loads/attribution/attribution_query.h"
#include "options/input.h"

struct report_options {
	struct map_options map;
	struct time_span span;
	const char *by; /* NULL for "type" */
	const char *sort;
	uint64_t limit;
	VEC(const char *) filters;
};

/* --by, --sort, --limit, --filter and --time. */
struct option_group report_options_group(struct report_options *options);
/* Finds mistakes in them before any recording is made or read. */
int report_options_check(struct cli *cli, const struct report_options *options);
/* The caller frees the query's filters even on failure. */
int report_parse_query(struct attribution_query *query, const struct report_options *options,
		       struct error *err);
void report_options_free(struct report_options *options);

/* Checks @options, and reports on the file at @path, or on the default one for NULL. */
int report_file(struct cli *cli, const char *path, const struct report_options *options);

/* Reads @recording through and prints the report. Returns like a command's run(). */
int report_print(struct cli *cli, struct recording *recording,
		 const struct report_options *options);
