/*
 * A heap whose first HOT_MIB take all the reads, and whose contents are checked at each read. It
 * prints its address when it is ready. SIGUSR1 makes it check all of it, print "intact" and end;
 * SIGUSR2 makes it put a file where the heap was, print "replaced" and wait.
 *
 * usage: checked_heap MIB HOT_MIB [huge | NODE]      in huge pages, or bound to NODE with mbind
 */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define PAGE_WORDS 512
#define LIFETIME 600

static volatile sig_atomic_t order;

static void take_order(int number)
{
	order = number;
}

static uint64_t scramble(uint64_t value)
{
	return value * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

static void check(const volatile uint64_t *heap, uint64_t page)
{
	if (heap[page * PAGE_WORDS + page % PAGE_WORDS] == scramble(page))
		return;
	printf("page %llu is damaged\n", (unsigned long long)page);
	exit(1);
}

/* The pages left on either side keep the kernel from merging the heap with a neighbour. */
static uint64_t *map_heap(uint64_t bytes, const char *how)
{
	char *room = mmap(NULL, bytes + 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *heap = room + 2 * MIB - (uintptr_t)room % (2 * MIB);
	unsigned long nodes = 1UL << strtoul(how, NULL, 10);
	int is_huge = strcmp(how, "huge") == 0;

	if (room == MAP_FAILED || mprotect(heap, bytes, PROT_READ | PROT_WRITE) ||
	    (*how && !is_huge && syscall(SYS_mbind, heap, bytes, MPOL_BIND, &nodes, 64, 0))) {
		perror("checked_heap");
		exit(1);
	}
	madvise(heap, bytes, is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return (uint64_t *)heap;
}

static int replace(uint64_t *heap, uint64_t bytes)
{
	int fd = memfd_create("other", 0);

	if (ftruncate(fd, (off_t)bytes) ||
	    mmap(heap, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
		 0) == MAP_FAILED)
		return 1;
	puts("replaced");
	return pause();
}

int main(int argc, char **argv)
{
	uint64_t bytes, pages, hot_pages, random = 1, *heap;

	if (argc < 3)
		return 2;
	bytes = strtoul(argv[1], NULL, 10) * MIB;
	pages = bytes / sizeof(*heap) / PAGE_WORDS;
	hot_pages = strtoul(argv[2], NULL, 10) * MIB / sizeof(*heap) / PAGE_WORDS;
	heap = map_heap(bytes, argc > 3 ? argv[3] : "");
	for (uint64_t page = 0; page < pages; page++)
		heap[page * PAGE_WORDS + page % PAGE_WORDS] = scramble(page);
	signal(SIGUSR1, take_order);
	signal(SIGUSR2, take_order);
	alarm(LIFETIME);
	setlinebuf(stdout);
	printf("%p\n", (void *)heap);
	while (!order) {
		for (int i = 0; i < 10000; i++) {
			random = scramble(random);
			check(heap, (random >> 32) * hot_pages >> 32);
		}
	}
	if (order == SIGUSR2)
		return replace(heap, bytes);
	for (uint64_t page = 0; page < pages; page++)
		check(heap, page);
	puts("intact");
	return 0;
}
