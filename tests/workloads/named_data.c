/*
 * Touches data whose names are known. Every page is touched once, so faults count them exactly.
 *
 * usage: named_data touch         256 pages of hot_table, 512 of a block from build_index(), 1024
 * of its neighbour from build_cache(), which realloc() then doubles, 768 of a block that
 * build_queue() takes from the heap, and 300 of a thread's small allocations named_data pieces one
 * page in each of 100 small mappings named_data read FILE SECONDS      writes FILE, and reads it
 * again and again with read()
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define FILE_BYTES (8L << 20)

static volatile char hot_table[257 * PAGE];

/* A block's first page holds malloc's header, and so has been touched before. */
static void touch(volatile char *block, long first, long pages)
{
	for (long page = first; page < first + pages; page++)
		block[page * PAGE] = 1;
}

/* Each does something after malloc, so that its frame is on the stack. */
static char *checked(char *block)
{
	if (!block)
		exit(1);
	return block;
}

static __attribute__((noinline)) char *build_index(void)
{
	return checked(malloc(600 * PAGE));
}

static __attribute__((noinline)) char *build_cache(void)
{
	return checked(malloc(1100 * PAGE));
}

static __attribute__((noinline)) char *build_queue(void)
{
	return checked(malloc(1000 * PAGE));
}

static void *allocate_small_things(void *things)
{
	for (int i = 0; i < 300; i++)
		touch(((char **)things)[i] = checked(malloc(PAGE)), 0, 1);
	return NULL;
}

static int touch_all(void)
{
	char *index, *cache, *queue, *things[300];
	pthread_t thread;

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	index = build_index();
	cache = build_cache();
	touch(hot_table, 1, 256);
	touch(index, 1, 511);
	touch(cache, 1, 1023);
	cache = checked(realloc(cache, 2200 * PAGE));
	touch(cache, 1100, 1024);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	queue = build_queue();
	touch(queue, 100, 768);
	if (pthread_create(&thread, NULL, allocate_small_things, things) ||
	    pthread_join(thread, NULL))
		exit(1);
	/* Call chains are worked out a moment later, from the files of the running process. */
	sleep(1);
	free(index);
	free(cache);
	free(queue);
	return 0;
}

static int map_pieces(void)
{
	for (int i = 0; i < 100; i++) {
		char *piece = mmap(NULL, 64 * PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (piece == MAP_FAILED)
			return 1;
		touch(piece, 0, 1);
	}
	return 0;
}

static int read_again_and_again(const char *path, long seconds)
{
	static char block[1 << 20] = { 1 };
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	for (long at = 0; at < FILE_BYTES; at += (long)sizeof(block))
		if (pwrite(fd, block, sizeof(block), at) < 0)
			return 1;
	puts("ready");
	fflush(stdout);
	for (time_t end = time(NULL) + seconds; time(NULL) < end;)
		for (lseek(fd, 0, SEEK_SET); read(fd, block, sizeof(block)) > 0;)
			;
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "touch") == 0)
		return touch_all();
	if (argc == 2 && strcmp(argv[1], "pieces") == 0)
		return map_pieces();
	if (argc == 4 && strcmp(argv[1], "read") == 0)
		return read_again_and_again(argv[2], strtol(argv[3], NULL, 10));
	return 2;
}
