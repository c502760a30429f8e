/*
 * Reads a table at random for SECONDS, and prints the percentage of that time in which something
 * else had its CPU: interrupts, other threads or the hypervisor. A round takes about a microsecond,
 * so one that takes four was interrupted.
 *
 * usage: time_lost SECONDS
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TABLE_WORDS (1 << 23)
#define GAP_NS 4000

static uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int main(int argc, char **argv)
{
	static uint64_t table[TABLE_WORDS];
	uint64_t started, last, lost = 0, length, random = 1;

	if (argc != 2)
		errx(2, "usage: time_lost SECONDS");
	length = (uint64_t)(strtod(argv[1], NULL) * 1e9);
	memset(table, 1, sizeof(table));
	for (started = last = now_ns(); last - started < length;) {
		uint64_t now;

		for (int i = 0; i < 24; i++) {
			random = random * 6364136223846793005 + 1;
			(void)((volatile uint64_t *)table)[(random >> 33) % TABLE_WORDS];
		}
		now = now_ns();
		lost += now - last > GAP_NS ? now - last : 0;
		last = now;
	}
	printf("%.3f\n", 100 * (double)lost / (double)(last - started));
	return 0;
}
