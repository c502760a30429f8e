/* Finds the files that name a recording's code, and makes sure that they are the right ones. */
#include "base/units.h"
#include "machine/proc/maps.h"
#include "model/symbols/symbolizer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/proc/process.h"

#define FILE_CLOCK_LAG (20 * NS_PER_MS) /* files are stamped with the time of the last tick */

/* Where a process's paths may lead: into its own root, which may be a container's, or ours. */
struct roots {
	char of_process[PATH_MAX];
	const char *list[4]; /* ends with NULL */
};

static void list_roots(struct roots *roots, const struct symbolizer *symbolizer, uint64_t pid)
{
	const char *sysroot = symbolizer->root->path;
	size_t count = 0;

	snprintf(roots->of_process, sizeof(roots->of_process), "%s/proc/%" PRIu64 "/root",
		 sysroot ? sysroot : "", pid);
	if (sysroot)
		roots->list[count++] = sysroot;
	roots->list[count++] = "";
	if (symbolizer->is_same_boot)
		roots->list[count++] = roots->of_process;
	roots->list[count] = NULL;
}

/* Old versions of perf pad a short build id with zeros. */
static bool has_build_id(const struct elf_file *file, const char *wanted)
{
	struct build_id_text own = build_id_format(&file->build_id);
	size_t length = strlen(own.text);

	return length && string_starts(wanted, own.text) &&
	       !wanted[length + strspn(wanted + length, "0")];
}

static bool is_recorded_file(const struct symbolizer *symbolizer, const struct elf_file *file,
			     const struct mapping *mapping, uint64_t time)
{
	const struct recording *recording = symbolizer->recording;

	if (mapping->build_id)
		return has_build_id(file, mapping->build_id);
	if (!symbolizer->is_same_boot || !mapping->inode || file->status.st_ino != mapping->inode)
		return false;
	/*
	 * perf's clock cannot be converted to real time, so the file's modification time is used.
	 */
	return recording->is_ours
		       ? timespec_to_ns(file->status.st_ctim) <= symbolizer->wall_at_zero + time
		       : (uint64_t)file->status.st_ctim.tv_sec < recording->modified;
}

/* Takes the symbols of @file if it is the right one, and closes it. */
static int try_file(const struct symbolizer *symbolizer, struct code *code, struct elf_file *file,
		    const char *path, const struct roots *roots, uint64_t time)
{
	int ret = 0;

	code->was_found = is_recorded_file(symbolizer, file, code->mapping, time);
	if (code->was_found)
		ret = elf_file_read_symbols(file, code->kind, path, roots->list, &code->table);
	elf_file_close(file);
	return ret;
}

int symbolizer_find_file(const struct symbolizer *symbolizer, struct code *code,
			 const struct process *process, uint64_t time)
{
	const char *name = code->mapping->name, *id = code->mapping->build_id;
	const char *home = secure_getenv("HOME");
	size_t length = mapping_path_length(name);
	struct elf_file file;
	char path[PATH_MAX];
	struct roots roots;
	int ret = 0;

	if (*name != '/')
		return 0;
	string_copy(path, MIN_OF(length + 1, sizeof(path)), name);
	list_roots(&roots, symbolizer, process->pid);
	for (const char *const *root = roots.list; *root && !code->was_found; root++)
		if (elf_file_open(&file, "%s%s", *root, path))
			ret = try_file(symbolizer, code, &file, path, &roots, time);
	/* A program that was replaced on disk can still be opened through /proc while it runs. */
	if (!code->was_found && symbolizer->is_same_boot &&
	    elf_file_open(&file, "%.*sexe", (int)(strlen(roots.of_process) - strlen("root")),
			  roots.of_process))
		ret = try_file(symbolizer, code, &file, path, &roots, time);
	/* The cache that perf record and perf buildid-cache fill. */
	if (!code->was_found && id && home &&
	    elf_file_open(&file, "%s/.debug/.build-id/%.2s/%s/elf", home, id, id + 2))
		ret = try_file(symbolizer, code, &file, path, &roots, time);
	return ret;
}

/* A map that was last written before the process began is that of an earlier one. */
static int read_perf_map(struct code *code, const char *root, uint64_t pid, uint64_t not_before)
{
	struct buffer text = { 0 };
	char path[PATH_MAX + 64];
	struct stat status;
	int fd = -1, ret;

	snprintf(path, sizeof(path), "%s/tmp/perf-%" PRIu64 ".map", root, pid);
	if (!lstat(path, &status) && S_ISREG(status.st_mode) &&
	    timespec_to_ns(status.st_mtim) + FILE_CLOCK_LAG >= not_before)
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return 0;
	ret = file_read_all(fd, &text, PERF_MAP_SIZE_MAX);
	close(fd);
	if (!ret && text.size)
		ret = symbol_table_parse_perf_map(&code->table, text.data);
	code->was_found = !ret;
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

int symbolizer_find_jit(const struct symbolizer *symbolizer, struct code *code,
			const struct process *process)
{
	uint64_t began =
		symbolizer->wall_at_zero + (symbolizer->recording->is_ours ? process->started : 0);
	struct process_status status;
	struct roots roots;
	int ret;

	if (!symbolizer->is_same_boot)
		return 0;
	list_roots(&roots, symbolizer, process->pid);
	ret = process_status_read(&status, symbolizer->root, (int)process->pid);
	/* A JIT names its map by the pid that it has in its own namespace. */
	if (!ret)
		return read_perf_map(code, roots.of_process,
				     status.inner_pid ? (uint64_t)status.inner_pid : process->pid,
				     began);
	return ret == -ENOMEM ? ret : read_perf_map(code, roots.list[0], process->pid, began);
}
