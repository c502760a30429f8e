/*
 * Tracepoints that fire inside the system calls that change mappings. A call's arguments are read
 * from the user registers, since a tracepoint's own fields lack them or need more privilege.
 */
#pragma once

#include "capture/recorder/job.h"
#include "recording/format/sideband.h"

/* The kernel has found free addresses for mmap or mremap. It slows no other system call. */
#define PLACEMENT_SYSTEM "mmap"
#define PLACEMENT_TRACEPOINT "vm_unmapped_area"

enum call_register {
	CALL_ADDRESS,	  /* the first argument */
	CALL_LENGTH,	  /* the second */
	CALL_THIRD,	  /* mmap's protection, and mremap's new length */
	CALL_FLAGS,	  /* the fourth */
	CALL_RESULT,	  /* on the way out */
	CALL_INSTRUCTION, /* the rest are for unwinding */
	CALL_STACK,
	CALL_FRAME,
	CALL_LINK,
	CALL_REGISTERS
};

/* Some of the recorder's events. */
struct call_events {
	struct recorder *recorder;
	size_t first, count;
};

/*
 * Adds these tracepoints of @system, or none if one is missing or mappings are not to be followed:
 * a recording is good without them. @names ends with NULL. The only failure is -ENOMEM.
 */
int call_events_add(struct call_events *calls, struct recorder *recorder, const char *system,
		    const char *const *names);

static inline struct capture_event *call_event(const struct call_events *calls, size_t index)
{
	return &calls->recorder->events.items[calls->first + index];
}

/* For a job's start(): whether all events could be opened. If not, it forgets them. */
bool call_events_start(struct call_events *calls);

/* Whether @sample is of these events and has user registers. Sets *@index to which event. */
bool call_events_have(const struct call_events *calls, const struct sample *sample, size_t *index);

uint64_t call_register(const struct sample *sample, enum call_register which);

/* Appends @map as an MMAP2 record of the thread and the time of @sample. */
void call_record_add(const struct call_events *calls, const struct sample *sample,
		     struct mmap_record map, struct buffer *out);

/*
 * Closing the last event of a tracepoint makes the kernel wait some 50 ms for every CPU to leave
 * it. Where that would show, after a short recording or between two files, this leaves a process
 * behind that holds the tracepoints for a fraction of a second. Closing ours then costs nothing.
 */
void call_events_release(const struct call_events *calls);
