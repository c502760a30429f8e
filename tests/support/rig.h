/* A made-up machine, and a kernel that refuses the events that the real one would. */
#pragma once

#include "capture/events/source.h"
#include "support/fake_root.h"

#define ATOM_TYPE 10
#define IBS_TYPE 11
#define UNKNOWN_CONFIG 0xff

struct rig {
	struct fake_root fake;
	struct host host;
	unsigned int max_precise;
	uint64_t unknown_fields, unknown_formats;
	bool lacks_controller; /* of cgroups */
	bool latency_needs_leader;
	struct event_list events;
	struct measurement measurement;
	struct error err;
};

/* It has CPUs 0 to 3, of which only 2 and 3 take ATOM_TYPE. @rig must not move. */
void rig_begin(struct rig *rig, const char *vendor, int family, int model, const char *release);
/* Reads the fake root, once the test has added to it. Any failure aborts. */
void rig_boot(struct rig *rig);
void rig_end(struct rig *rig);
