/* Makes a recording: opens the events, drains the rings, and writes the file. */
#pragma once

#include "base/progress.h"
#include "capture/events/source.h"

struct record_options {
	struct target_options target;
	const char *output; /* a path, or "-"; NULL to write to @output_fd */
	int output_fd;
	char *const *argv; /* our own command line, for the file */

	bool skips_accesses; /* only kernel allocations are wanted */
	bool has_source;     /* else the best is chosen */
	enum source_kind source;
	enum access access;
	uint64_t min_latency;
	VEC(const char *) events; /* -e arguments, which replace the source */
	uint64_t period;	  /* 0 for each event's default, like the next two */
	uint64_t frequency;
	uint64_t ring_pages;
	bool compress;
	enum privilege_level level;
	bool call_chains;
	bool inherits; /* asked for by name, since -t otherwise implies no_inherit */
	bool is_quiet;

	bool for_plan; /* all that a plan can use on this machine, in place of @access */
	bool kmem_slab, kmem_pages;
	bool no_residency;
	bool no_remaps;
	bool per_task; /* never sample whole CPUs for a command, processes or a cgroup */
	struct overrides overrides;

	uint64_t keep_privileges; /* that the caller needs afterwards: PRIVILEGE() bits */
	struct progress progress;
};

struct record_result {
	uint64_t samples;
	uint64_t lost;
	uint64_t bytes;
	int fd;	       /* of the file that was created for a path, else -1; the caller closes it */
	int exit_code; /* the command's, else 0; on failure 126, 127 or 0 */
	int interruption;   /* the signal that ended it, or 0 */
	struct notes notes; /* also in the file; the caller frees them even on failure */
};

int recorder_run(const struct record_options *options, const struct sysroot *root,
		 struct record_result *result, struct error *err);

void record_options_free(struct record_options *options);
