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

enum end_reason {
	END_UNKNOWN,
	END_TARGET_ENDED,
	END_DURATION,
	END_SIGNAL,
	END_MAX_SIZE,
	END_FILE_SYSTEM_FULL,
	END_SWITCHED,
	END_REASONS,
};

struct session {
	char version[32]; /* of the memtype that recorded it */
	enum target_kind target;
	char target_text[256]; /* the command line, the pids, the cgroup or the CPUs */
	int recorder_pid;
	uint64_t wall_time; /* of the start, in seconds since 1970; 0 if unknown */
	uint64_t start;	    /* on the samples' clock */
	uint64_t end;	    /* 0 until the END payload */

	/* Also from the END payload; 0 if it does not tell. */
	enum end_reason end_reason;
	uint64_t recorder_cpu_ns;
	uint64_t bytes; /* of the whole file */
};

static inline bool target_kind_is_tasks(enum target_kind kind)
{
	return kind == TARGET_COMMAND || kind == TARGET_PROCESSES;
}

/* NULL for TARGET_UNKNOWN. */
const char *target_kind_name(enum target_kind kind);

/* NULL for END_UNKNOWN. */
const char *end_reason_name(enum end_reason reason);

/* @events give their names, and the measurement that each belongs to. */
void session_encode(const struct session *session, const struct events *events,
		    const struct measurements *measurements, struct buffer *json);
/* Its size does not depend on the figures, so it can state the size of its own file. */
void session_encode_end(const struct session *session, struct buffer *json);
void session_encode_note(enum note_level level, const char *code, const char *text,
			 struct buffer *json);

struct json_t;

/* These take the parsed payload. The first returns 0, -ENOMEM or -EBADMSG. */
int session_decode(struct session *session, struct events *events,
		   struct measurements *measurements, const struct machine *machine,
		   const struct json_t *object);
void session_decode_end(struct session *session, const struct json_t *object);
void session_decode_note(struct notes *notes, const struct json_t *object);
