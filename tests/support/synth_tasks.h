/* The records of tasks and mappings, appended to a synth's records or to any other buffer. */
#pragma once

#include "recording/format/sideband.h"

void synth_name(struct buffer *out, uint64_t time, uint32_t pid, uint32_t tid, const char *name);
void synth_exec(struct buffer *out, uint64_t time, uint32_t pid, const char *name);
/* A thread if @pid is @parent, else a process. */
void synth_fork(struct buffer *out, uint64_t time, uint32_t parent, uint32_t pid, uint32_t tid);
void synth_exit(struct buffer *out, uint64_t time, uint32_t pid, uint32_t tid);
/* The thread is the leader unless @map names one. */
void synth_map(struct buffer *out, uint64_t time, struct mmap_record map);
void synth_cgroup(struct buffer *out, uint64_t id, const char *path);
