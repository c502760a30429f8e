/* The limit for any reader: maps a perf.data file, walks its record headers, and counts samples. */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define DATA_OFFSET_WORD 5
#define DATA_SIZE_WORD 6

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	unsigned long samples = 0;
	const uint64_t *words;
	struct stat status;
	const char *at, *end;

	if (fd < 0 || fstat(fd, &status))
		errx(2, "usage: header_walk FILE");
	words = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (words == MAP_FAILED)
		err(1, "mmap");
	at = (const char *)words + words[DATA_OFFSET_WORD];
	for (end = at + words[DATA_SIZE_WORD]; at < end;) {
		const struct perf_event_header *header = (const struct perf_event_header *)at;

		samples += header->type == PERF_RECORD_SAMPLE;
		at += header->size;
	}
	printf("%lu\n", samples);
	return 0;
}
