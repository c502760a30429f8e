/* Saves the kernel's symbols in recordings that need them. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/recorder/job.h"
#include "recording/kernel_symbols.h"

/*
 * The kernel takes some 50 ms to list its symbols. A recording of accesses pays for that only if
 * it ran for much longer, and enough of its samples fell in the kernel.
 */
#define WORTHWHILE_NS (250 * NS_PER_MS)
#define WORTHWHILE_ONE_IN 200

struct symbol_saver {
	struct recorder *recorder;
	int fd; /* whether addresses are shown was settled when it was opened */
	bool saves_first;
	uint64_t code_start, code_end;
	struct buffer modules; /* at the start */
};

static int prepare(struct recorder *recorder, void *state)
{
	struct symbol_saver *saver = state;

	saver->saves_first = recorder->options->kmem_slab || recorder->options->kmem_pages;
	saver->fd = sysroot_open(recorder->host.root, O_RDONLY, "/proc/kallsyms");
	return 0;
}

/* 0 if it is not listed. */
static uint64_t address_of(const struct buffer *text, const char *line_end)
{
	const char *lines = buffer_string(text), *at = strstr(lines, line_end);

	while (at && at > lines && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

/* perf kmem crashes on a file that does not map the kernel, even at address 0. */
static void add_kernel_map(const struct symbol_saver *saver, struct buffer *out)
{
	size_t at = record_begin(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	buffer_add_u32(out, UINT32_MAX);
	buffer_add_u32(out, 0);
	buffer_add_u64(out, saver->code_start);
	buffer_add_u64(out, saver->code_end - saver->code_start);
	buffer_add_u64(out, saver->code_start);
	record_add_string(out, PERF_KERNEL_MAP "_stext");
	record_add_origin(out, 0, 0, 0, 0, recorder_tracking_id(saver->recorder));
	record_end(out, at);
}

/* Returns 1, 0 if no symbols can be had, or -ENOMEM. */
static int save(struct symbol_saver *saver, bool modules_only)
{
	struct buffer text = { 0 }, packed = { 0 };
	int ret = saver->fd < 0 || lseek(saver->fd, 0, SEEK_SET)
			  ? -EIO
			  : file_read_all(saver->fd, &text, KALLSYMS_TEXT_MAX);

	kallsyms_keep_functions(&text, modules_only);
	saver->code_start = address_of(&text, " _stext\n");
	saver->code_end = address_of(&text, " _etext\n");
	if (!ret && text.size) {
		kernel_symbols_encode(&text, &packed);
		ret = packed.failed ? -ENOMEM : 1;
		recorder_post(saver->recorder, PAYLOAD_KERNEL_SYMBOLS, 0, &packed);
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : ret > 0;
}

/* The name and size of each module, each after a newline. The rest changes with use. */
static int list_modules(const struct symbol_saver *saver, struct buffer *list)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(saver->recorder->host.root, &text, "/proc/modules");

	for (const char *line = buffer_string(&text); *line; line += *line == '\n') {
		size_t length = strcspn(line, " \n");

		length += strspn(line + length, " ");
		length += strcspn(line + length, " \n");
		buffer_printf(list, "\n%.*s", (int)length, line);
		line = strchrnul(line, '\n');
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : buffer_status(list);
}

static int start(void *state, struct buffer *out)
{
	struct symbol_saver *saver = state;
	int ret;

	if (!saver->saves_first)
		return 0;
	ret = list_modules(saver, &saver->modules);
	ret = ret ? ret : save(saver, false);
	add_kernel_map(saver, out);
	if (!ret)
		recorder_note(
			saver->recorder, NOTE_WARNING, "kallsyms_hidden",
			"/proc/kallsyms showed no addresses, so call sites have no names. That needs CAP_SYSLOG, and kernel.kptr_restrict below 2.");
	return MIN_OF(ret, 0);
}

/* New modules are listed first, so the new list ends with the old unless one was unloaded. */
static int save_new_modules(struct symbol_saver *saver)
{
	const struct buffer *before = &saver->modules;
	struct buffer now = { 0 };
	int ret = list_modules(saver, &now);

	if (!ret && !string_equal(buffer_string(&now), buffer_string(before))) {
		if (!strstr(buffer_string(&now), buffer_string(before)))
			recorder_note(
				saver->recorder, NOTE_WARNING, "module_unloaded",
				"A module was unloaded during the recording. Where another took its place, call sites may have the wrong name.");
		ret = save(saver, true);
	}
	buffer_free(&now);
	return ret;
}

static int finish(void *state, struct buffer *out)
{
	struct symbol_saver *saver = state;
	int ret = 0;

	if (saver->saves_first)
		ret = save_new_modules(saver);
	else if (saver->recorder->kernel_samples > saver->recorder->samples / WORTHWHILE_ONE_IN &&
		 monotonic_ns() - saver->recorder->target.started >= WORTHWHILE_NS)
		ret = save(saver, false);
	return MIN_OF(ret, 0);
}

static void free_saver(void *state)
{
	struct symbol_saver *saver = state;

	file_close(&saver->fd);
	buffer_free(&saver->modules);
}

const struct recorder_job kernel_symbols_job = {
	.state_size = sizeof(struct symbol_saver),
	.prepare = prepare,
	.start = start,
	.finish = finish,
	.free = free_saver,
};
