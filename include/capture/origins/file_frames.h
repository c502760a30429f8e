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

struct open_file {
	uint64_t device, inode;
	pid_t pid; /* the last that was seen with it */
	int fd;	   /* in that process */
	const char *path;
	uint64_t size;
	bool is_in_memory; /* on tmpfs */
	bool is_write_only;
};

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

/* A descriptor for reading, or a negative number. */
int open_file_open(const struct file_frames *files, const struct open_file *file);
/* Asks about one part in @stride of the file. If it gets no answer, all counts as cached. */
uint64_t file_cached_bytes(int fd, uint64_t stride);

/* Pages, and windows of some MiB, go by their number in the file. Only @take must be set. */
struct page_taker {
	bool (*wants_window)(void *context, uint64_t window);
	bool (*wants)(void *context, uint64_t page);
	int (*take)(void *context, uint64_t page, uint64_t frame);
	void *context;
};

/* Gives the frames of the cached pages that are wanted, and returns the first failure of take(). */
int file_cache_frames(const struct sysroot *root, int fd, const struct page_taker *taker);
