/* Whole commands on a recording, so that every reader, analysis and view sees the damage. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "options/command.h"
#include "support/fuzz.h"

#define FILE_WORD "{}"
#define IOMEM "--iomem", "tests/fixtures/perf/iomem.txt"

static const struct {
	const struct command *command;
	const char *words[12];
} runs[] = {
	{ &info_command, { "-i", FILE_WORD, "--format", "json" } },
	{ &report_command, { "-i", FILE_WORD, "--by", "region" } },
	{ &report_command,
	  { "-i", FILE_WORD, IOMEM, "--by", "process,cgroup,mapping,symbol,time" } },
	{ &report_command, { "-i", FILE_WORD, "--format", "html" } },
	{ &kmem_command, { "stat", "-i", FILE_WORD, "--slab", "--page", "--caller", "--alloc" } },
	{ &stat_command, { "report", "-i", FILE_WORD } },
	{ &plan_command, { "-i", FILE_WORD, "--format", "html" } },
	{ &export_command, { "-i", FILE_WORD } },
	{ &diff_command, { FILE_WORD, FILE_WORD, "--format", "csv" } },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The last byte is padding, or some feature's, so it can choose the command. */
	size_t choice = size ? data[size - 1] % ARRAY_SIZE(runs) : 0;
	int fd = memfd_create("recording", 0), count = 1;
	char path[32], *argv[14] = { "fuzz" };
	struct cli cli = { .command = runs[choice].command, .argv = argv };

	if (fd < 0 || file_write(fd, data, size))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (const char *const *word = runs[choice].words; *word; word++)
		argv[count++] = string_equal(*word, FILE_WORD) ? path : (char *)*word;
	cli.command->run(&cli, count, argv);
	close(fd);
	return 0;
}
