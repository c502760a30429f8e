/*
 * The last few seconds of changes to processes' code: forks, execs and executable mappings. It
 * tells whether the code that a tick landed in is still there, and finds it in its file if it is
 * not.
 */
#pragma once

#include "machine/sysroot.h"
#include "recording/format/record.h"

struct code_history;

/* NULL when out of memory. */
struct code_history *code_history_new(const struct sysroot *root);
void code_history_free(struct code_history *history);

/* The pid whose code @record changes, or 0 if it changes none. */
uint32_t code_history_subject(const struct record *record);

/* Takes such a record, in any order. Returns 0 or -ENOMEM. */
int code_history_add(struct code_history *history, const struct record *record, uint64_t time);

/* Drops the processes that have not changed since @time, and closes the files. */
void code_history_forget_before(struct code_history *history, uint64_t time);

/* Whether what @pid had at @address at @time has been replaced since. */
bool code_history_has_changed(const struct code_history *history, uint32_t pid, uint64_t time,
			      uint64_t address);

/*
 * Reads what @pid had at @address at @time, from the very file that it had mapped there. Returns
 * how many bytes, which is 0 for code that came from no file.
 */
size_t code_history_read(struct code_history *history, uint32_t pid, uint64_t time,
			 uint64_t address, void *bytes, size_t size);
