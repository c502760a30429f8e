/* A way of sampling memory accesses. Each is one file, and a line of data/sources.def. */
#pragma once

#include "capture/events/self_test.h"
#include "recording/format/measurement.h"

struct source_request {
	enum access access;
	uint32_t min_latency; /* for ACCESS_SLOW_LOADS, in core cycles; 0 for the default */
	bool on_tasks;	      /* the target is a command or processes, not CPUs */
	bool on_cgroup;
	struct self_test *self_test;   /* if not NULL, gets the result for a hardware source */
	struct node_tests *node_tests; /* likewise, for its misses or waits */
};

struct source {
	enum source_kind kind;
	const char *summary; /* what it measures, for check */
	/*
	 * Adds its events with their default rate, and names the measurement that they form; or
	 * says why it cannot work here, or cannot give this access. SAMPLE_ORIGIN is added for it,
	 * and -c or -F replace the rate. Whether the kernel accepts the events is tried afterwards.
	 */
	int (*add_events)(const struct host *host, const struct source_request *request,
			  struct event_list *list, struct measurement *measurement,
			  struct error *err);
};

#define SOURCE(kind, name, traits) extern const struct source name##_source;
#define NAMED_ONLY(kind, name, traits)
#include "sources.def"

/* By enum source_kind, the order in which --source auto tries them; NULL after the last. */
const struct source *source_at(size_t index);

/*
 * Adds the events of @source if they can be opened here and, for hardware, do not fail the
 * self-test. Otherwise it leaves @list as it was.
 */
int source_add(const struct source *source, const struct host *host,
	       const struct source_request *request, struct event_list *list,
	       struct measurement *measurement, struct error *err);

/* The same for the first source that works. Notes say why better ones did not. */
int source_add_best(const struct host *host, const struct source_request *request,
		    struct event_list *list, struct measurement *measurement, struct notes *notes,
		    struct error *err);
