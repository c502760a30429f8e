/*
 * Maps FILE, reads random pages of it, and keeps the number of reads so far in the file COUNTER,
 * where "od -An -tu8" finds it. Each SIGUSR1 makes it take 64 MiB of anonymous memory at once.
 *
 * usage: counted_reader FILE COUNTER [READS]
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_WORDS 512
#define GROWTH_BYTES (64 << 20)
#define LIFETIME 600

static volatile sig_atomic_t growths;

static void order_growth(int number)
{
	growths += number == SIGUSR1;
}

static volatile uint64_t *map(size_t bytes, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, bytes, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, bytes, MADV_RANDOM);
	return memory;
}

static void grow(void)
{
	volatile uint64_t *heap = map(GROWTH_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	for (size_t word = 0; word < GROWTH_BYTES / sizeof(*heap); word += PAGE_WORDS)
		heap[word] = 1;
}

int main(int argc, char **argv)
{
	uint64_t reads = argc > 3 ? strtoull(argv[3], NULL, 10) : UINT64_MAX, state = 1, pages;
	volatile uint64_t *data, *count;
	int file, counter, grown = 0;

	if (argc < 3)
		errx(2, "usage: counted_reader FILE COUNTER [READS]");
	file = open(argv[1], O_RDONLY);
	counter = open(argv[2], O_RDWR | O_CREAT, 0644);
	if (file < 0 || counter < 0 || ftruncate(counter, sizeof(*count)))
		err(1, "open");
	alarm(LIFETIME);
	signal(SIGUSR1, order_growth);
	pages = (uint64_t)lseek(file, 0, SEEK_END) / sizeof(*data) / PAGE_WORDS;
	if (!pages)
		errx(1, "the file is empty");
	data = map(pages * PAGE_WORDS * sizeof(*data), PROT_READ, MAP_SHARED, file);
	count = map(sizeof(*count), PROT_WRITE, MAP_SHARED, counter);
	for (uint64_t page = 0; page < pages; page++)
		state += data[page * PAGE_WORDS];
	for (uint64_t done = 1; done <= reads; done++) {
		volatile uint64_t *page = data + (state >> 24) % pages * PAGE_WORDS;

		for (size_t word = 0; word < PAGE_WORDS; word++)
			state = state * 6364136223846793005 + 1 + page[word];
		*count = done;
		for (; grown < growths; grown++)
			grow();
	}
	return 0;
}
