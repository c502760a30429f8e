/*
 * Loads from two arrays in a known proportion, in one loop.
 *
 * usage: split PATTERN FIRST:SECOND SECONDS [FILE | NODE]
 *
 * PATTERN is stream, random, chase or mixed, in which the first array fits in the cache. The first
 * array lies at 0x10000000000 and the second at 0x20000000000: in a file or device if one is named,
 * or on a NUMA node. It prints "ready", and then loops for SECONDS of CPU time.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define UNCACHED_WORDS (1 << 23)
#define EMULATED_WORDS (1 << 19) /* with FILE or NODE: the test guest is slow to fill more */
#define CACHED_WORDS 2048
#define LOADS_PER_ROUND 200000

struct loop {
	const uint64_t *first, *second;
	uint64_t from_first, from_second; /* loads in each trip */
	uint64_t last;			  /* index of each array */
	uint64_t i, j, seed, sum;
};

static inline uint64_t next_random(uint64_t *seed)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return *seed;
}

/* Each pattern works on a copy, which stays in registers, so that it loads nothing else. */
static struct loop run_stream(struct loop l, uint64_t trips)
{
	while (trips--) {
		for (uint64_t n = l.from_first; n; n--)
			l.sum += l.first[l.i++ & l.last];
		for (uint64_t n = l.from_second; n; n--)
			l.sum += l.second[l.j++ & l.last];
	}
	return l;
}

static struct loop run_random(struct loop l, uint64_t trips)
{
	uint64_t both = l.from_first + l.from_second, limit = UINT64_MAX / both * l.from_first;

	for (trips *= both; trips; trips--) {
		if (next_random(&l.seed) < limit)
			l.sum += l.first[l.seed & l.last];
		else
			l.sum ^= l.second[l.seed & l.last];
	}
	return l;
}

static struct loop run_chase(struct loop l, uint64_t trips)
{
	while (trips--) {
		for (uint64_t n = l.from_first; n; n--)
			l.i = l.first[l.i];
		for (uint64_t n = l.from_second; n; n--)
			l.j = l.second[l.j];
	}
	return l;
}

static struct loop run_mixed(struct loop l, uint64_t trips)
{
	while (trips--) {
		for (uint64_t n = l.from_first; n; n--)
			l.sum += l.first[next_random(&l.seed) % CACHED_WORDS];
		for (uint64_t n = l.from_second; n; n--)
			l.sum += l.second[next_random(&l.seed) & l.last];
	}
	return l;
}

static int open_backing(const char *path, size_t bytes)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) ||
	    (S_ISREG(status.st_mode) && ftruncate(fd, (off_t)bytes)))
		err(1, "%s", path);
	return fd;
}

static const uint64_t *make_array(uintptr_t address, size_t words, const char *place)
{
	size_t bytes = words * sizeof(uint64_t);
	int fd = place && strchr(place, '/') ? open_backing(place, bytes) : -1;
	uint64_t *array =
		mmap((void *)address, bytes, PROT_READ | PROT_WRITE,
		     MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0);

	if (array == MAP_FAILED)
		err(1, "mmap");
	if (place && fd < 0) {
		unsigned long nodes = 1UL << strtoul(place, NULL, 10) % 64;

		if (syscall(SYS_mbind, array, bytes, MPOL_BIND, &nodes, 65, 0))
			err(1, "node %s", place);
	}
	/* One cycle through every cache line, made with no loads. */
	for (uint64_t line = 0; line < words / 8; line++)
		array[line * 8] = (line * 1664525 + 1013904223) % (words / 8) * 8;
	return array;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		struct loop (*run)(struct loop, uint64_t);
	} patterns[] = {
		{ "stream", run_stream }, { "random", run_random }, { "chase", run_chase },
		{ "mixed", run_mixed },	  { NULL, NULL },
	};
	struct loop loop = { .seed = 88172645463325252 };
	size_t pattern = 0;
	char *colon;
	clock_t end;

	if (argc < 4 || argc > 5)
		errx(2,
		     "usage: split stream|random|chase|mixed FIRST:SECOND SECONDS [FILE | NODE]");
	while (patterns[pattern].name && strcmp(patterns[pattern].name, argv[1]) != 0)
		pattern++;
	loop.from_first = strtoul(argv[2], &colon, 10);
	loop.from_second = *colon == ':' ? strtoul(colon + 1, NULL, 10) : 0;
	if (!patterns[pattern].name || !loop.from_first || !loop.from_second)
		errx(2, "no such pattern or proportion: %s %s", argv[1], argv[2]);
	loop.last = (argv[4] ? EMULATED_WORDS : UNCACHED_WORDS) - 1;
	loop.first = make_array(0x10000000000, loop.last + 1, NULL);
	loop.second = make_array(0x20000000000, loop.last + 1, argv[4]);
	puts("ready");
	fflush(stdout);
	end = clock() + (clock_t)(strtod(argv[3], NULL) * CLOCKS_PER_SEC);
	while (clock() < end)
		loop = patterns[pattern].run(loop, LOADS_PER_ROUND /
							   (loop.from_first + loop.from_second));
	printf("checksum %lx\n", loop.sum + loop.i + loop.j);
	return 0;
}
