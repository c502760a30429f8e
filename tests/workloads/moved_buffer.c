/*
 * A buffer that mremap resizes, as realloc does. Each of its 4,096 pages is touched once.
 *
 * usage: moved_buffer moves FILE      it moves to where FILE was, after 10 pages of that were read
 *        moved_buffer creeps          it grows by an eighth at a time, in place where it can
 *        moved_buffer spreads FILE    it grows in place over where FILE was, and is used 1 s later
 */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096L
#define FIRST_PAGES 256
#define PAGES 4096
#define FILE_PAGES (2 * PAGES + 1)

static char *map(char *at, long pages, int protection, int flags, int fd)
{
	char *start = mmap(at, pages * PAGE, protection, flags | (at ? MAP_FIXED : 0), fd, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	return start;
}

static void touch(volatile char *buffer, long from, long to)
{
	for (long page = from; page < to; page++)
		buffer[page * PAGE] = 1;
}

static char *map_buffer(char *at)
{
	char *buffer =
		map(at, FIRST_PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	madvise(buffer, FIRST_PAGES * PAGE, MADV_NOHUGEPAGE);
	touch(buffer, 0, FIRST_PAGES);
	return buffer;
}

static char *grow(char *buffer, long from, long to)
{
	buffer = mremap(buffer, from * PAGE, to * PAGE, MREMAP_MAYMOVE);
	if (buffer == MAP_FAILED)
		err(1, "mremap");
	return buffer;
}

static void creep(void)
{
	char *buffer = map_buffer(NULL);

	for (long pages = FIRST_PAGES, more; pages < PAGES; pages = more) {
		more = pages + pages / 8 < PAGES ? pages + pages / 8 : PAGES;
		buffer = grow(buffer, pages, more);
		touch(buffer, pages, more);
	}
}

/* The buffer lies below the file. With @moves, a page between the two keeps it from growing. */
static void replace_file(const char *path, int moves)
{
	char *room =
		map(NULL, FIRST_PAGES + 1 + FILE_PAGES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	char *file = room + (FIRST_PAGES + moves) * PAGE, *buffer = map_buffer(room);
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	if (ftruncate(fd, FILE_PAGES * PAGE))
		err(1, "%s", path);
	touch(map(file, FILE_PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd), PAGES, PAGES + 10);
	munmap(file, FILE_PAGES * PAGE);
	buffer = grow(buffer, FIRST_PAGES, PAGES);
	if (moves ? buffer < file || buffer >= file + FILE_PAGES * PAGE : buffer != room)
		errx(1, "the kernel has put the buffer elsewhere");
	sleep(!moves);
	touch(buffer, FIRST_PAGES, PAGES);
}

int main(int argc, char **argv)
{
	if (argc == 3)
		replace_file(argv[2], !strcmp(argv[1], "moves"));
	else
		creep();
	return 0;
}
