/*
 * Maps, touches and unmaps a small block over and over, beside a heap in small pages, and prints
 * the rounds made each second and the 50th and 99.9th percentile of mmap's time, in microseconds;
 * and the longest round without its pause, in milliseconds.
 * With a pause between rounds it stands for a server; without one, for an allocator's churn.
 *
 * usage: mapping_calls HEAP_MIB SECONDS PAUSE_US
 *
 * With a heap, it prints its process id once that is filled, and then measures SECONDS for each
 * line of standard input.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_BYTES (256 << 10)
#define BUCKET_NS 100
#define BUCKETS 200000

static uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static char *map(size_t bytes)
{
	char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (block == MAP_FAILED)
		err(1, "mmap");
	return block;
}

static double percentile_us(const uint32_t *counts, uint64_t rounds, double share)
{
	uint64_t seen = 0;
	size_t bucket = 0;

	while (bucket < BUCKETS && (double)seen < share * (double)rounds)
		seen += counts[bucket++];
	return (double)bucket * BUCKET_NS / 1000;
}

static void measure(double seconds, unsigned int pause_us)
{
	static uint32_t counts[BUCKETS];
	uint64_t started, before, rounds = 0, longest = 0;

	memset(counts, 0, sizeof(counts));
	for (started = before = now_ns(); (double)(before - started) < seconds * 1e9; rounds++) {
		volatile char *block = map(BLOCK_BYTES);
		uint64_t bucket = (now_ns() - before) / BUCKET_NS;

		counts[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
		*block = 1;
		munmap((void *)block, BLOCK_BYTES);
		if (now_ns() - before > longest)
			longest = now_ns() - before;
		if (pause_us)
			usleep(pause_us);
		before = now_ns();
	}
	printf("%.0f %.1f %.1f %.1f\n", (double)rounds * 1e9 / (double)(before - started),
	       percentile_us(counts, rounds, 0.5), percentile_us(counts, rounds, 0.999),
	       (double)longest / 1e6);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	size_t heap_bytes;
	char line[80], *heap;

	if (argc != 4)
		errx(2, "usage: mapping_calls HEAP_MIB SECONDS PAUSE_US");
	heap_bytes = strtoul(argv[1], NULL, 10) << 20;
	if (!heap_bytes) {
		measure(strtod(argv[2], NULL), (unsigned int)strtoul(argv[3], NULL, 10));
		return 0;
	}
	heap = map(heap_bytes);
	madvise(heap, heap_bytes, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < heap_bytes; at += 4096)
		heap[at] = 1;
	printf("%d\n", getpid());
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin))
		measure(strtod(argv[2], NULL), (unsigned int)strtoul(argv[3], NULL, 10));
	return 0;
}
