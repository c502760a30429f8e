/*
 * A heap whose need for DRAM is known. It prints "ready" and that need in bytes, runs for SECONDS,
 * and prints the nanoseconds of CPU time that a step took.
 *
 * usage: sized_heap PATTERN MIB HOT_MIB SECONDS [WORK [huge]]
 *
 *   even     reads all over the heap
 *   block    99 reads in 100 are in HOT_MIB in the middle of the heap
 *   spread   the same, with the hot pages spread evenly
 *   write    stores to HOT_MIB, and no reads
 *   chase    follows pointers all over the heap
 *   holes    "even", with seven unmapped pages after each page
 *   forked   "even", in four children that share the heap
 *
 * WORK is the number of multiplications that follow each access and depend on it.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE_WORDS 512
#define LINE_WORDS 8
#define HUGE_BYTES (2UL << 20)
#define STEPS_AT_ONCE 4096

struct heap {
	volatile uint64_t *words;
	uint64_t pages, hot_pages;
	uint64_t page_step; /* in words */
	uint64_t hot_first, hot_step;
	bool is_skewed, writes, chases;
	long work;
};

static uint64_t scramble(uint64_t value)
{
	value = (value ^ value >> 33) * 0xff51afd7ed558ccdUL;
	return value ^ value >> 27;
}

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static volatile uint64_t *choose_word(const struct heap *heap, uint64_t random)
{
	bool is_hot = heap->writes || (heap->is_skewed && (random & 0xffff) >= 655);
	uint64_t page = (random >> 32) * (is_hot ? heap->hot_pages : heap->pages) >> 32;

	if (is_hot)
		page = heap->hot_first + page * heap->hot_step;
	return heap->words + page * heap->page_step + (random >> 16) % PAGE_WORDS;
}

/* Each cache line points to the next of one long cycle. */
static void link_lines(const struct heap *heap)
{
	uint64_t lines = heap->pages * PAGE_WORDS / LINE_WORDS;

	for (uint64_t line = 0; line < lines; line++) {
		volatile uint64_t *own = heap->words + line * LINE_WORDS;
		volatile uint64_t *other =
			line ? heap->words + scramble(line) % line * LINE_WORDS : own;

		*own = *other;
		*other = (uintptr_t)own;
	}
}

static void run(const struct heap *heap, double seconds)
{
	double end = seconds_on(CLOCK_MONOTONIC) + seconds;
	double began = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t state = (uint64_t)getpid(), link = (uintptr_t)heap->words, steps = 0;

	for (; seconds_on(CLOCK_MONOTONIC) < end; steps += STEPS_AT_ONCE) {
		for (uint64_t step = 0; heap->chases && step < STEPS_AT_ONCE; step++)
			link = *(volatile uint64_t *)link;
		for (uint64_t step = 0; !heap->chases && step < STEPS_AT_ONCE; step++) {
			state = scramble(state + step + 1);
			if (heap->writes)
				*choose_word(heap, state) = state;
			else
				state += *choose_word(heap, state);
			for (long i = 0; i < heap->work; i++)
				state = scramble(state);
		}
	}
	printf("%.2f\n", (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - began) * 1e9 / (double)steps);
}

static bool fill(struct heap *heap, bool on_huge_pages)
{
	size_t bytes = heap->pages * heap->page_step * sizeof(uint64_t) + HUGE_BYTES;
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, bytes, on_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	heap->words = (uint64_t *)(memory + -(uintptr_t)memory % HUGE_BYTES);
	for (uint64_t page = 0; page < heap->pages; page++)
		heap->words[page * heap->page_step] = page;
	if (heap->chases)
		link_lines(heap);
	return true;
}

int main(int argc, char **argv)
{
	const char *pattern = argc >= 5 ? argv[1] : "";
	bool is_spread = !strcmp(pattern, "spread");
	struct heap heap = { 0 };

	if (!*pattern) {
		fputs("usage: sized_heap PATTERN MIB HOT_MIB SECONDS [WORK [huge]]\n", stderr);
		return 2;
	}
	heap.pages = (uint64_t)(strtod(argv[2], NULL) * 256);
	heap.hot_pages = (uint64_t)(strtod(argv[3], NULL) * 256);
	heap.page_step = strcmp(pattern, "holes") ? PAGE_WORDS : 8 * PAGE_WORDS;
	heap.hot_first = is_spread ? 0 : (heap.pages - heap.hot_pages) / 2;
	heap.hot_step = is_spread ? heap.pages / heap.hot_pages : 1;
	heap.is_skewed = is_spread || !strcmp(pattern, "block");
	heap.writes = !strcmp(pattern, "write");
	heap.chases = !strcmp(pattern, "chase");
	heap.work = argc > 5 ? strtol(argv[5], NULL, 10) : 0;
	if (!fill(&heap, argc > 6)) {
		perror("mmap");
		return 1;
	}
	printf("ready %lu\n", (heap.is_skewed || heap.writes ? heap.hot_pages : heap.pages) << 12);
	fflush(stdout);
	for (int children = strcmp(pattern, "forked") ? 0 : 4; children && fork();) {
		if (--children)
			continue;
		while (wait(NULL) > 0)
			;
		return 0;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	run(&heap, strtod(argv[4], NULL));
	return 0;
}
