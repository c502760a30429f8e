/* Makes a recording: opens the events, drains the rings, and writes the file. */
#pragma once

#include "base/progress.h"
#include "capture/events/source.h"
#include "machine/privilege.h"
#include "recording/recording.h"

/* All that setting up another recording may need. */
#define PRIVILEGES_RECORDING                                                                       \
	(PRIVILEGES_PAGEMAP | PRIVILEGE(CAP_PERFMON) | PRIVILEGE(CAP_IPC_LOCK) |                   \
	 PRIVILEGE(CAP_SYS_RAWIO) | PRIVILEGE(CAP_SYSLOG) | PRIVILEGE(CAP_SYS_RESOURCE) |          \
	 PRIVILEGE(CAP_DAC_OVERRIDE))

/* When to finish a file and begin the next. All zero for never. */
struct switch_options {
	bool at_signal; /* SIGUSR2 */
	uint64_t bytes, ns;
	uint64_t max_files; /* to keep; 0 for all */
};

/*
 * Looks at an unfinished recording every 5 s or more, and ends it by returning true twice in a row.
 * It takes over @fd, and may write a few words for the progress line to @status.
 */
struct review {
	bool (*is_enough)(void *context, int fd, uint64_t elapsed_ns, char *status, size_t size);
	void *context;
};

struct record_options {
	struct target_options target;
	const char *output; /* a path, or "-"; NULL for a file with no name */
	char *const *argv;  /* our own command line, for the file */

	bool skips_accesses;	     /* only kernel allocations are wanted */
	const struct source *source; /* NULL for the best that works */
	enum access access;
	uint64_t min_latency;
	VEC(const char *) events; /* -e arguments, which replace the source */
	uint64_t period;	  /* 0 for each event's default, like the next two */
	uint64_t frequency;
	uint64_t ring_pages;
	bool compress;
	uint64_t max_size; /* of all files together; 0 for no limit */
	struct switch_options switches;
	enum privilege_level level;
	bool call_chains;
	bool inherits; /* asked for by name, since -t otherwise implies no_inherit */
	bool is_quiet;

	bool for_plan;	       /* all that a plan can use on this machine, in place of @access */
	uint64_t max_pause_ns; /* that reading its accessed bits may cause; 0 for the default */
	struct review review;
	struct touch_scan *touch_scan; /* that earlier recordings have used; may be NULL */
	bool kmem_slab, kmem_pages;
	bool no_residency;
	bool no_remaps;	    /* do not follow munmap and mremap at all */
	bool traces_remaps; /* follow them by their system calls, which slows every task */
	bool no_allocation_sites;
	bool per_task; /* never sample whole CPUs for a command, processes or a cgroup */
	struct overrides overrides;

	uint64_t keep_privileges; /* that the caller needs afterwards: PRIVILEGE() bits */
	struct progress progress;
};

static inline bool record_options_switch(const struct record_options *options)
{
	return options->switches.at_signal || options->switches.bytes || options->switches.ns;
}

struct record_result {
	uint64_t samples;
	uint64_t lost;
	uint64_t bytes;
	uint64_t files;
	uint64_t cpu_ns;    /* the recorder's own */
	int fd;		    /* of the file, or -1 for standard output; the caller closes it */
	int exit_code;	    /* the command's, else 0; on failure 126, 127 or 0 */
	int interruption;   /* the signal that ended it, or 0 */
	struct notes notes; /* also in the file; the caller frees them even on failure */
};

int recorder_run(const struct record_options *options, const struct sysroot *root,
		 struct record_result *result, struct error *err);

/*
 * Records, and opens what it recorded as @recording, which the caller closes even on failure. The
 * notes are in the recording, so @result is left with nothing to free or close.
 */
int recorder_run_and_open(const struct record_options *options, const struct sysroot *root,
			  const struct recording_options *reading, struct recording *recording,
			  struct record_result *result, struct error *err);

/* Whether the output is a pipe or a device, which can be neither read back nor renamed. */
bool record_options_stream(const struct record_options *options);
void record_options_free(struct record_options *options);
