/* The SESSION, END and NOTE payloads: what was recorded, when, and what went wrong meanwhile. */
#pragma once

#include "base/notes.h"
#include "recording/format/measurement.h"

enum target_kind {
	TARGET_UNKNOWN, /* perf's files do not say */
	TARGET_COMMAND,
	TARGET_PROCESSES,
	TARGET_CGROUP,
	TARGET_CPUS,
	TARGET_MACHINE,
};

struct session {
	char version[32]; /* of the memtype that recorded it */
	enum target_kind target;
	char target_text[256]; /* the command line, the pids, the cgroup or the CPUs */
	int recorder_pid;
	uint64_t wall_time; /* of the start, in seconds since 1970; 0 if unknown */
	uint64_t start;	    /* on the samples' clock */
	uint64_t end;	    /* 0 until the END payload */
};

/* NULL for TARGET_UNKNOWN. */
const char *target_kind_name(enum target_kind kind);

/* @events give their names, and the measurement that each belongs to. */
void session_encode(const struct session *session, const struct events *events,
		    const struct measurements *measurements, struct buffer *json);
void session_encode_end(const struct session *session, struct buffer *json);
void session_encode_note(enum note_level level, const char *code, const char *text,
			 struct buffer *json);

/* These return 0, -ENOMEM or -EBADMSG. */
int session_decode(struct session *session, struct events *events,
		   struct measurements *measurements, const struct machine *machine,
		   const struct buffer *json);
int session_decode_end(struct session *session, const struct buffer *json);
int session_decode_note(struct notes *notes, const struct buffer *json);
