/*
 * Holds MIB of memory in some way, and keeps using just USED_MIB of it. It prints "ready" once it
 * does, and runs until it is killed. At SIGUSR1 it uses all of it once, and prints "swept".
 *
 * usage: known_use KIND MIB USED_MIB [WORKERS | FILE]
 *
 *   heap        private memory; the used pages are scattered
 *   huge        the same in a block, and in transparent huge pages where the kernel gives them
 *   hugetlb     the same in reserved huge pages
 *   lazy        a heap that was all given back with MADV_FREE; the used part was then written again
 *   leaderless  a heap whose main thread has exited
 *   pool        shared memory, all of whose used part each of WORKERS uses
 *   inherited   the same with a private heap, which the workers have from a fork
 *   equals      a pool whose first worker is no busier than the others
 *   slices      shared memory, of whose used part each worker has a slice of its own
 *   file        FILE, read with pread()
 *   mapped      the same, but the first half of what is used is mapped too, and read both ways
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096L
#define MIB (1L << 20)
#define HUGE_PAGE (2 * MIB)
#define SCATTER 7919	    /* a prime, so its multiples reach every page once */
#define STEPS_A_TURN 251    /* a prime too, so turns do not begin on the same few pages */
#define WORKER_REST_US 1000 /* for each worker; all but the first rest, to leave time to others */
#define EQUAL_REST_US 50

static const char *kind;
static volatile char *memory;
static long pages, used_pages, workers = 1;
static int file = -1;
static bool is_scattered;
static volatile sig_atomic_t wants_sweep;

static bool is(const char *name)
{
	return !strcmp(kind, name);
}

static void check(bool has_worked, const char *what)
{
	if (has_worked)
		return;
	perror(what);
	exit(1);
}

static void say(const char *word)
{
	puts(word);
	fflush(stdout);
}

static void use(long page)
{
	char byte;

	if (file >= 0)
		check(pread(file, &byte, 1, page * PAGE) == 1, "pread");
	if (file < 0 || (memory && page < used_pages / 2))
		(void)memory[(is_scattered ? page * SCATTER % pages : page) * PAGE];
}

static void ask_for_sweep(int signal)
{
	(void)signal;
	wants_sweep = true;
}

static void sweep(void)
{
	for (long page = 0; page < pages; page++)
		use(page);
	wants_sweep = false;
	say("swept");
}

/* Goes round its pages in a scattered order, from a start of its own. */
static void *work(void *worker)
{
	long count = is("slices") ? used_pages / workers : used_pages;
	long first = is("slices") ? (long)worker * count : 0;
	long at = (long)worker * count / workers;
	long rest_us = workers * (is("equals") ? EQUAL_REST_US : worker ? WORKER_REST_US : 0);

	for (;;) {
		for (int step = 0; step < STEPS_A_TURN; step++)
			use(first + at++ * SCATTER % count);
		at %= count;
		if (rest_us)
			usleep((useconds_t)rest_us);
		if (wants_sweep)
			sweep();
	}
	return NULL;
}

static void open_file(const char *path)
{
	file = open(path, O_RDONLY);
	check(file >= 0, path);
	if (is("file"))
		return;
	memory = mmap(NULL, (size_t)(used_pages / 2 * PAGE), PROT_READ, MAP_SHARED | MAP_POPULATE,
		      file, 0);
	check(memory != MAP_FAILED, "mmap");
}

static void fill_memory(void)
{
	bool is_shared = is("pool") || is("equals") || is("slices");
	int flags = (is_shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS;
	size_t size = (size_t)(pages * PAGE);
	char *start = mmap(NULL, is("hugetlb") ? size : size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			   flags | (is("hugetlb") ? MAP_HUGETLB : 0), -1, 0);

	check(start != MAP_FAILED, "mmap");
	start += -(unsigned long)start % HUGE_PAGE;
	madvise(start, size, is("huge") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++)
		start[page * PAGE] = 1;
	if (is("lazy")) {
		check(!madvise(start, size, MADV_FREE), "madvise");
		for (long page = 0; page < used_pages; page++)
			start[page * PAGE] = 2;
	}
	memory = start;
	is_scattered = is("heap") || is("leaderless") || is("inherited");
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 4 || argc > 5) {
		fputs("usage: known_use KIND MIB USED_MIB [WORKERS | FILE]\n", stderr);
		return 2;
	}
	kind = argv[1];
	pages = strtol(argv[2], NULL, 10) * MIB / PAGE;
	used_pages = strtol(argv[3], NULL, 10) * MIB / PAGE;
	signal(SIGUSR1, ask_for_sweep);
	if (is("file") || is("mapped")) {
		open_file(argv[4]);
	} else {
		workers = argc == 5 ? strtol(argv[4], NULL, 10) : 1;
		fill_memory();
	}
	for (long worker = 1; worker < workers; worker++) {
		pid_t child = fork();

		check(child >= 0, "fork");
		if (child)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work((void *)worker);
	}
	say("ready");
	if (!is("leaderless"))
		work(NULL);
	check(!pthread_create(&thread, NULL, work, NULL), "pthread_create");
	pthread_exit(NULL);
}
