/* The command line of "stat". */
#pragma once

#include "capture/counting/counter_session.h"
#include "features/stat/display.h"

/* In the order of the command's forms. */
enum stat_mode {
	STAT_LIVE,
	STAT_RECORD,
	STAT_REPORT,
};

struct stat_options {
	enum stat_mode mode;
	struct counter_session_options counters;
	struct stat_display_options display;
	const char *input;
	uint64_t runs;	    /* 0 to go on until interrupted */
	bool syncs;	    /* before each run */
	const char *before; /* shell commands around each run; may be NULL */
	const char *after;
};

/* Parses and checks them. The caller calls stat_options_free() even on failure. */
int stat_options_parse(struct cli *cli, struct stat_options *options, int argc, char **argv);
void stat_options_free(struct stat_options *options);
