/*
 * The least that a scan must do: reads the pagemap of each mapping of a process. Prints the bytes
 * that are present.
 *
 * usage: read_pagemap PID
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WINDOW 16384

static uint64_t count_present(int fd, uint64_t page, uint64_t end)
{
	static uint64_t entries[WINDOW];
	uint64_t present = 0;

	for (; page < end; page += WINDOW) {
		uint64_t count = end - page < WINDOW ? end - page : WINDOW;
		ssize_t got = pread(fd, entries, count * 8, (off_t)(page * 8));

		for (ssize_t i = 0; i < got / 8; i++)
			present += entries[i] >> 63;
	}
	return present;
}

int main(int argc, char **argv)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), present = 0;
	char path[64], line[8192], *rest;
	FILE *maps;
	int fd;

	if (argc != 2)
		errx(2, "usage: read_pagemap PID");
	snprintf(path, sizeof(path), "/proc/%s/pagemap", argv[1]);
	fd = open(path, O_RDONLY);
	snprintf(path, sizeof(path), "/proc/%s/maps", argv[1]);
	maps = fopen(path, "r");
	if (fd < 0 || !maps)
		err(1, "process %s", argv[1]);
	while (fgets(line, sizeof(line), maps)) {
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);

		present += count_present(fd, start / page_size, end / page_size);
	}
	fclose(maps);
	printf("%" PRIu64 "\n", present * page_size);
	return 0;
}
