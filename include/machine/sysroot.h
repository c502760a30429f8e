/*
 * Every read of /proc and /sys goes through here, so that --sysroot can stand a folder in for a
 * machine. Paths are printf formats, and begin with "/". Failures are negative errnos.
 */
#pragma once

#include "base/buffer.h"
#include "base/idlist.h"

struct sysroot {
	const char *path; /* NULL for this machine */
};

/* Returns a descriptor. O_CLOEXEC is added to @flags. */
int sysroot_open(const struct sysroot *root, int flags, const char *format, ...) PRINTF_LIKE(3, 4);
bool sysroot_exists(const struct sysroot *root, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces what @out holds with the whole file. */
int sysroot_read(const struct sysroot *root, struct buffer *out, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The first line of a short file, or the target of a link. Both give "" on failure. */
int sysroot_read_line(const struct sysroot *root, char *line, size_t size, const char *format, ...)
	PRINTF_LIKE(4, 5);
int sysroot_read_link(const struct sysroot *root, char *target, size_t size, const char *format,
		      ...) PRINTF_LIKE(4, 5);

/* A decimal or 0x number, or 1 and 0 for "true" and "false"; @fallback if there is none. */
int64_t sysroot_read_number(const struct sysroot *root, int64_t fallback, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* labelled_number() of the whole file; -1 if it cannot be read. */
int64_t sysroot_read_labelled(const struct sysroot *root, const char *label, const char *format,
			      ...) PRINTF_LIKE(3, 4);

/* Adds a list such as "0-3,8" to @ids. */
int sysroot_read_ids(const struct sysroot *root, struct idlist *ids, const char *format, ...)
	PRINTF_LIKE(3, 4);

struct folder_entry {
	char name[256];
};

struct folder {
	struct folder_entry *items;
	size_t count;
	size_t capacity;
};

/*
 * Replaces @folder with the entries, sorted, numbers in their order. A folder that is missing or
 * unreadable is empty, so the only failure is -ENOMEM. The caller calls vec_free().
 */
int sysroot_list(const struct sysroot *root, struct folder *folder, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The same without regular files. */
int sysroot_list_folders(const struct sysroot *root, struct folder *folder, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Adds N to @ids for each entry whose name is @prefix and then the number N. It fails likewise. */
int sysroot_list_numbers(const struct sysroot *root, struct idlist *ids, const char *prefix,
			 const char *format, ...) PRINTF_LIKE(4, 5);

/* N, if @name is @prefix and then the number N; else -1. */
int name_number(const char *name, const char *prefix);

/*
 * The number after @label in text such as /proc/meminfo, or -1. The label must be a whole word:
 * "Cached" is not found in "SwapCached", nor "slab" in "slab_reclaimable".
 */
int64_t labelled_number(const char *text, const char *label);
/* The same in bytes, for a number in kB; 0 if there is none. */
uint64_t labelled_bytes(const char *text, const char *label);
