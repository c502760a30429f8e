/* A folder of recordings, such as "record --switch-output" leaves, as the input of a command. */
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "base/vec.h"

/* Starts zeroed. */
struct input_paths {
	const char **items;
	size_t count;
	size_t capacity;
	struct names names; /* owns those that were found in folders */
};

/*
 * Adds @path, which may be NULL for the default, to a struct input_paths; or if it is a folder, the
 * recordings in it, by name. FILE.old is left out, and so is a FILE beside FILE.DATE, which is
 * still being written. A folder that is one recording of "perf record --threads" is added as it is.
 */
int option_input_paths(void *member, const char *path, struct error *err);
void input_paths_free(struct input_paths *paths);

/* What follows "--" is a command, unless it is a file that cannot be run. Call it before parsing.
 */
size_t input_count_command_words(int argc, char **argv);
