/*
 * A small table that takes nearly all loads, beside a large buffer that takes next to none.
 *
 * usage: hot_cold misplaced|placed|unbound SECONDS
 *
 * "misplaced" puts the table on node 1, which in the test guest is persistent memory, and the
 * buffer on node 0. "placed" swaps them, and "unbound" leaves both to the kernel. Once they are
 * filled it prints "table ADDRESS BYTES" and "buffer ADDRESS BYTES", and loads for SECONDS.
 */
#include <err.h>
#include <linux/mempolicy.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE_BYTES 4096UL
#define TABLE_BYTES (1UL << 20)
#define BUFFER_BYTES (32UL << 20)
#define TABLE_LOADS_PER_BUFFER_LOAD 4096
#define ANY_NODE (-1)

/* Inaccessible pages on both sides keep the kernel from merging it with its neighbours. */
static uint64_t *map_on_node(const char *name, size_t bytes, int node)
{
	char *fenced =
		mmap(NULL, bytes + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long nodes = node == ANY_NODE ? 0 : 1UL << node;
	void *memory = fenced + PAGE_BYTES;

	if (fenced == MAP_FAILED || mprotect(memory, bytes, PROT_READ | PROT_WRITE))
		err(1, "cannot map the %s", name);
	if (nodes && syscall(SYS_mbind, memory, bytes, MPOL_BIND, &nodes, 8, 0))
		err(1, "cannot bind the %s to node %d", name, node);
	for (size_t at = 0; at < bytes; at += PAGE_BYTES)
		((char *)memory)[at] = 1;
	printf("%s %p %zu\n", name, memory, bytes);
	return memory;
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static uint64_t load_at_random(const volatile uint64_t *words, size_t bytes, uint64_t state,
			       int count)
{
	while (count--) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		(void)words[(state >> 33) & (bytes / sizeof(*words) - 1)];
	}
	return state;
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";
	int table_node = strcmp(mode, "misplaced") == 0, buffer_node = !table_node;
	const uint64_t *table, *buffer;
	uint64_t state = 1;
	double end;

	if (strcmp(mode, "unbound") == 0)
		table_node = buffer_node = ANY_NODE;
	else if (!table_node && strcmp(mode, "placed") != 0)
		errx(2, "usage: hot_cold misplaced|placed|unbound SECONDS");
	table = map_on_node("table", TABLE_BYTES, table_node);
	buffer = map_on_node("buffer", BUFFER_BYTES, buffer_node);
	fflush(stdout);
	end = seconds_now() + strtod(argv[2], NULL);
	while (seconds_now() < end) {
		for (int i = 0; i < 256; i++) {
			state = load_at_random(table, TABLE_BYTES, state,
					       TABLE_LOADS_PER_BUFFER_LOAD);
			state = load_at_random(buffer, BUFFER_BYTES, state, 1);
		}
	}
	return 0;
}
