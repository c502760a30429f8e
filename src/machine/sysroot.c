#include "machine/sysroot.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

#define FILE_SIZE_MAX (256 * MIB) /* kallsyms and smaps reach tens of MiB */

struct path {
	char text[PATH_MAX];
};

/* A path that is too long becomes one that cannot be opened. */
static PRINTF_LIKE(3, 0) void path_vformat(struct path *path, const struct sysroot *root,
					   const char *format, va_list args)
{
	size_t used;

	string_copy(path->text, sizeof(path->text), root->path ? root->path : "");
	used = strlen(path->text);
	if ((size_t)vsnprintf(path->text + used, sizeof(path->text) - used, format, args) >=
	    sizeof(path->text) - used)
		path->text[0] = '\0';
}

#define PATH_FROM_ARGUMENTS(path, root, format)                                                    \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		path_vformat(path, root, format, args);                                            \
		va_end(args);                                                                      \
	} while (0)

static int open_path(const struct path *path, int flags)
{
	int fd = open(path->text, flags | O_CLOEXEC);

	return fd < 0 ? errno_result() : fd;
}

int sysroot_open(const struct sysroot *root, int flags, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return open_path(&path, flags);
}

bool sysroot_exists(const struct sysroot *root, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return faccessat(AT_FDCWD, path.text, F_OK, AT_EACCESS) == 0;
}

int sysroot_read(const struct sysroot *root, struct buffer *out, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return file_read_path(AT_FDCWD, path.text, out, FILE_SIZE_MAX);
}

static int read_line(const struct path *path, char *line, size_t size)
{
	int fd = open_path(path, O_RDONLY);
	ssize_t got = fd < 0 ? fd : file_read(fd, line, size - 1);

	file_close(&fd);
	line[MAX_OF(got, 0)] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return got < 0 ? (int)got : 0;
}

int sysroot_read_line(const struct sysroot *root, char *line, size_t size, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return read_line(&path, line, size);
}

int sysroot_read_link(const struct sysroot *root, char *target, size_t size, const char *format,
		      ...)
{
	struct path path;
	ssize_t got;

	PATH_FROM_ARGUMENTS(&path, root, format);
	got = readlink(path.text, target, size - 1);
	target[MAX_OF(got, 0)] = '\0';
	return got < 0 ? errno_result() : 0;
}

int64_t sysroot_read_number(const struct sysroot *root, int64_t fallback, const char *format, ...)
{
	struct path path;
	char line[32], *end;
	int64_t number;

	PATH_FROM_ARGUMENTS(&path, root, format);
	read_line(&path, line, sizeof(line));
	if (string_starts(line, "true") || string_starts(line, "false"))
		return string_starts(line, "true");
	number = strtoll(line, &end, string_starts(line, "0x") ? 16 : 10);
	return end == line ? fallback : number;
}

int64_t sysroot_read_labelled(const struct sysroot *root, const char *label, const char *format,
			      ...)
{
	struct buffer text = { 0 };
	struct path path;
	int64_t number = -1;

	PATH_FROM_ARGUMENTS(&path, root, format);
	if (!file_read_path(AT_FDCWD, path.text, &text, FILE_SIZE_MAX))
		number = labelled_number(buffer_string(&text), label);
	buffer_free(&text);
	return number;
}

int sysroot_read_ids(const struct sysroot *root, struct idlist *ids, const char *format, ...)
{
	struct buffer text = { 0 };
	struct path path;
	int ret;

	PATH_FROM_ARGUMENTS(&path, root, format);
	ret = file_read_path(AT_FDCWD, path.text, &text, FILE_SIZE_MAX);
	if (!ret)
		ret = idlist_parse(ids, buffer_string(&text));
	buffer_free(&text);
	return ret;
}

static int compare_entries(const void *a, const void *b)
{
	return strverscmp(((const struct folder_entry *)a)->name,
			  ((const struct folder_entry *)b)->name);
}

static int list(const struct path *path, struct folder *folder, bool with_files)
{
	DIR *dir = opendir(path->text);
	const struct dirent *found;
	int ret = 0;

	folder->count = 0;
	if (!dir)
		return errno == ENOMEM ? -ENOMEM : 0;
	while (!ret && (found = readdir(dir))) {
		struct folder_entry entry;

		if (string_equal(found->d_name, ".") || string_equal(found->d_name, "..") ||
		    (found->d_type == DT_REG && !with_files))
			continue;
		string_copy(entry.name, sizeof(entry.name), found->d_name);
		ret = vec_append(folder, entry);
	}
	closedir(dir);
	vec_sort(folder, compare_entries);
	return ret;
}

int sysroot_list(const struct sysroot *root, struct folder *folder, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return list(&path, folder, true);
}

int sysroot_list_folders(const struct sysroot *root, struct folder *folder, const char *format, ...)
{
	struct path path;

	PATH_FROM_ARGUMENTS(&path, root, format);
	return list(&path, folder, false);
}

int sysroot_list_numbers(const struct sysroot *root, struct idlist *ids, const char *prefix,
			 const char *format, ...)
{
	struct folder folder = { 0 };
	struct path path;
	int ret;

	PATH_FROM_ARGUMENTS(&path, root, format);
	ret = list(&path, &folder, true);
	vec_foreach(entry, &folder)
		if (!ret && name_number(entry->name, prefix) >= 0)
			ret = idlist_add(ids, name_number(entry->name, prefix));
	vec_free(&folder);
	return ret;
}

int name_number(const char *name, const char *prefix)
{
	char *end;
	long number;

	if (!string_starts(name, prefix) || !isdigit((unsigned char)name[strlen(prefix)]))
		return -1;
	number = strtol(name + strlen(prefix), &end, 10);
	return *end || number > INT_MAX ? -1 : (int)number;
}

int64_t labelled_number(const char *text, const char *label)
{
	for (const char *at = text; (at = strstr(at, label)); at++) {
		const char *number = at + strlen(label);
		bool is_whole_word =
			at == text || isspace((unsigned char)at[-1]) || isspace((unsigned char)*at);

		number += strspn(number, " \t:");
		if (is_whole_word && isdigit((unsigned char)*number))
			return strtoll(number, NULL, 10);
	}
	return -1;
}

uint64_t labelled_bytes(const char *text, const char *label)
{
	int64_t kib = labelled_number(text, label);

	return kib < 0 ? 0 : (uint64_t)kib * KIB;
}
