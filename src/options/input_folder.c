#include "options/input_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "recording/format/record.h"

static bool is_recording(const char *path)
{
	char magic[sizeof(PERF_MAGIC)] = "";
	struct stat status;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return true; /* so that the reason is told, and no figure silently lacks it */
	file_read(fd, magic, strlen(PERF_MAGIC));
	file_close(&fd);
	return string_equal(magic, PERF_MAGIC);
}

static bool is_directory_form(const char *folder)
{
	char header[PATH_MAX], first[PATH_MAX];
	struct stat status;

	snprintf(header, sizeof(header), "%s/data", folder);
	snprintf(first, sizeof(first), "%s/data.0", folder);
	return is_recording(header) && !stat(first, &status) && !is_recording(first);
}

/* The size of its data is written last. */
static bool is_unfinished(const char *path)
{
	struct file_header header = { 0 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	file_read(fd, &header, sizeof(header));
	file_close(&fd);
	return header.size == sizeof(header) && !header.data.size;
}

/* Beside dated files, an unfinished one is that which their recorder is still writing. */
static bool is_superseded(struct dirent *const *entries, int count, int index, const char *path)
{
	const char *name = entries[index]->d_name, *suffix = strrchr(name, '.');
	size_t length = strlen(name);

	for (int i = index + 1; i < count && string_starts(entries[i]->d_name, name); i++)
		if (entries[i]->d_name[length] == '.' &&
		    strspn(entries[i]->d_name + length + 1, "0123456789") ==
			    strlen("YYYYMMDDhhmmsscc"))
			return is_unfinished(path);
	return suffix && string_equal(suffix, ".old");
}

static int add_folder(struct input_paths *paths, const char *folder, struct error *err)
{
	size_t before = paths->count;
	struct dirent **entries; /* in the order of their bytes, since LC_COLLATE is never set */
	int count = scandir(folder, &entries, NULL, alphasort), ret = 0;

	if (count < 0)
		return error_system(err, errno, "cannot list %s", folder);
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];
		const char *kept;

		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (!ret && is_recording(path) && !is_superseded(entries, count, i, path)) {
			kept = names_add(&paths->names, path);
			ret = kept ? vec_append(paths, kept) : -ENOMEM;
		}
		free(entries[i]);
	}
	free(entries);
	if (!ret && paths->count == before)
		return error_set(err, ENOENT, "the folder %s holds no recording", folder);
	return ret;
}

int option_input_paths(void *member, const char *path, struct error *err)
{
	struct input_paths *paths = member;
	struct stat status;

	if (!path || stat(path, &status) || !S_ISDIR(status.st_mode) || is_directory_form(path))
		return vec_append(paths, path);
	return add_folder(paths, path, err);
}

void input_paths_free(struct input_paths *paths)
{
	names_free(&paths->names);
	vec_free(paths);
}

static bool is_data_file(const char *path)
{
	struct stat status;

	return string_equal(path, "-") ||
	       (!stat(path, &status) && S_ISREG(status.st_mode) && !(status.st_mode & S_IXUSR));
}

size_t input_count_command_words(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (string_equal(argv[i], "--"))
			return is_data_file(argv[i + 1]) ? 0 : (size_t)(argc - i - 1);
	return 0;
}
