/*
 * Memory of each kind that a move must treat in its own way. A table of 96 MiB gets most loads, and
 * far more on some pages than on others. The stack and 512 KiB of the brk heap get the rest. 1,500
 * mappings of 32 KiB, and 4 MiB that is locked, get none.
 *
 * usage: mixed_memory small|huge       the table's pages; it prints "TABLE LOCKED" as addresses
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL
#define MIB (1UL << 20)
#define TABLE_PAGES (96 * MIB / PAGE)
#define HEAP_BYTES (MIB / 2)
#define LOCKED_BYTES (4 * MIB)
#define PIECES 1500
#define PIECE_BYTES (8 * PAGE)
#define LIFETIME 600

/* What is left inaccessible around it keeps the kernel from merging it with a neighbour. */
static char *map_filled(size_t bytes, size_t alignment, int advice)
{
	char *room =
		mmap(NULL, bytes + 2 * alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *memory = room + alignment - (uintptr_t)room % alignment;

	if (room == MAP_FAILED || mprotect(memory, bytes, PROT_READ | PROT_WRITE))
		err(1, "cannot map memory");
	madvise(memory, bytes, advice);
	return memset(memory, 1, bytes);
}

int main(int argc, char **argv)
{
	int advice = argc > 1 && strcmp(argv[1], "huge") == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE;
	const volatile char *table = map_filled(TABLE_PAGES * PAGE, 2 * MIB, advice);
	const volatile char *heap = memset(sbrk(HEAP_BYTES), 1, HEAP_BYTES);
	char *locked = map_filled(LOCKED_BYTES, PAGE, MADV_NOHUGEPAGE);
	volatile char stack[4 * PAGE] = { 0 };
	uint64_t random = 1;

	if (mlock(locked, LOCKED_BYTES))
		err(1, "cannot lock memory");
	for (int i = 0; i < PIECES; i++)
		map_filled(PIECE_BYTES, PAGE, MADV_NOHUGEPAGE);
	alarm(LIFETIME);
	printf("%lx %lx\n", (unsigned long)table, (unsigned long)locked);
	fflush(stdout);
	for (;;) {
		for (int i = 0; i < 16; i++) {
			uint64_t lot;

			random = random * 6364136223846793005UL + 1442695040888963407UL;
			lot = random >> 48;
			/* The cube of an even lot, in blocks of 32 pages that lie all over the
			 * table. */
			lot = (lot * lot * lot >> 24) * TABLE_PAGES >> 24;
			(void)table[(lot / 32 * 101 * 32 + lot % 32) % TABLE_PAGES * PAGE];
		}
		(void)heap[(random >> 20) % HEAP_BYTES];
		(void)stack[(random >> 20) % sizeof(stack)];
	}
}
