/*
 * Finds which open file holds a physical frame. The kernel offers no way from a frame to its file,
 * so each file's cached pages are mapped here for a moment, and pagemap gives their frames. Nothing
 * is read from a disk, and the pages do not look more recently used afterwards.
 */
#pragma once

#include <sys/types.h>

#include "base/names.h"
#include "machine/sysroot.h"
#include "recording/payloads/data_origins.h"

/* To open another process's files, and to learn which pages of a stranger's file are cached. */
#define PRIVILEGES_FILE_FRAMES (PRIVILEGES_PAGEMAP | PRIVILEGE(CAP_FOWNER))

/* Starts zeroed, but for @root. It remembers files, since one may be closed before it is searched.
 */
struct file_frames {
	const struct sysroot *root;
	struct hash files;
	struct names paths;
};

struct frame_search {
	const uint64_t *frames; /* without repeats */
	size_t count;
	bool lists_others; /* add the frames that are not page cache, as NO_CACHED_FILE */
	bool (*goes_on)(void *context); /* asked often; false ends the search */
	void *context;
};

/* Adds the regular files that @pid has open. The only failure of these two is -ENOMEM. */
int file_frames_add_process(struct file_frames *files, pid_t pid);
/* Adds the frames that it finds to @found, whose paths last as long as @files. */
int file_frames_search(struct file_frames *files, const struct frame_search *search,
		       struct cached_frames *found);
void file_frames_free(struct file_frames *files);
