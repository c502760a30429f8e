/* Whole reads and writes, and creating files safely as root. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Reads until @size bytes or the end of the file. Returns the count, or a negative errno. */
ssize_t file_read(int fd, void *bytes, size_t size);
ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Appends all that is left to read. Returns -EFBIG once that is more than @limit bytes. */
int file_read_all(int fd, struct buffer *out, size_t limit);

/* Replaces what @out holds with the file at @path, which openat() looks for from @folder. */
int file_read_path(int folder, const char *path, struct buffer *out, size_t limit);

/* Appends the file at a path, or standard input for "-". */
int file_load(struct buffer *out, const char *path, size_t limit, struct error *err);

/* SIGINT, SIGTERM or SIGHUP: a command that measures blocks these, so as to end in good order. */
bool interruption_is_pending(void);

/*
 * A write to a pipe, socket or terminal gives up with -EINTR when its reader takes nothing for a
 * second while a blocked SIGINT, SIGTERM or SIGHUP is pending, or while *@is_interrupted is set.
 */
int file_write(int fd, const void *bytes, size_t size);
int file_write_unless(int fd, const void *bytes, size_t size, const atomic_bool *is_interrupted);
int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/*
 * file_write() for a regular file that stands at @offset, with the whole blocks going straight to
 * the disk where the filesystem allows it. That waits for the disk, but takes no memory and far
 * less CPU than the page cache does.
 */
int file_write_uncached(int fd, const void *bytes, size_t size, uint64_t offset);

/*
 * Creates @path with @mode and returns its descriptor. A file that is there is kept as PATH.old.
 * A symbolic link is refused. A character device or a FIFO is opened as it is; the wait for a
 * FIFO's reader yields to the signals that file_write() does.
 */
int file_create(const char *path, mode_t mode, struct error *err);

/* A descriptor of a new file with no name, in $TMPDIR or /var/tmp. */
int file_create_unnamed(struct error *err);

/* Replaces @path in one step, so that a reader sees all of the old content or all of the new. */
int file_replace(const char *path, mode_t mode, const struct buffer *content, struct error *err);

/* Closes *@fd unless it is negative, and sets it to -1. */
void file_close(int *fd);
