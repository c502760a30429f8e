/*
 * Makes the kernel allocate in known ways.
 *
 * kernel_memory churn ROUNDS     opens and closes descriptors, a round each millisecond
 * kernel_memory leak ROUNDS      the same, and keeps one eventfd from each round
 * kernel_memory storm ROUNDS     the same as churn, without a pause
 * kernel_memory fill MIB         writes to every page of a buffer
 * kernel_memory refill ROUNDS    fills and unmaps 16 MiB, again and again
 * kernel_memory pipes KIB        fills pipes with that much a second and never reads them; at each
 *                                write it prints the recording clock's time and the bytes held
 * kernel_memory hold PAGES NODE PIPES
 *                                keeps pages on a node and pipes open, prints the time on the
 *                                recording's clock, and releases them
 */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static void close_pair(const int fds[2])
{
	close(fds[0]);
	close(fds[1]);
}

static void churn(long rounds, int leaks, int pauses)
{
	for (long round = 0; round < rounds; round++) {
		int fds[2];

		require(!pipe(fds), "pipe");
		close_pair(fds);
		require(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds), "socketpair");
		close_pair(fds);
		require(!close(open("/dev/null", O_RDONLY)), "/dev/null");
		require(!leaks || eventfd(0, 0) >= 0, "eventfd");
		if (pauses)
			usleep(1000);
	}
}

/* A node of -1 is any. */
static char *touch_pages(size_t bytes, long node)
{
	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long nodes = node < 0 ? 0 : 1UL << node;

	require(pages != MAP_FAILED, "mmap");
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	require(!nodes || !syscall(SYS_mbind, pages, bytes, MPOL_BIND, &nodes, 64, 0), "mbind");
	for (size_t at = 0; at < bytes; at += (size_t)getpagesize())
		pages[at] = 1;
	return pages;
}

/* Pages in a CPU's batch for the LRU lists are freed only when that is drained. */
static void release_pages(char *pages, size_t bytes)
{
	madvise(pages, bytes, MADV_COLD);
	munmap(pages, bytes);
}

static void stay_on_this_cpu(void)
{
	unsigned long cpus[16] = { 0 };
	unsigned int cpu;

	require(!syscall(SYS_getcpu, &cpu, NULL, NULL) && cpu < 8 * sizeof(cpus), "getcpu");
	cpus[cpu / 64] = 1UL << cpu % 64;
	require(!syscall(SYS_sched_setaffinity, 0, sizeof(cpus), cpus), "sched_setaffinity");
}

static void print_time(const char *after)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%ld.%09ld%s\n", (long)now.tv_sec, now.tv_nsec, after);
	fflush(stdout);
}

/* The times are absolute, so that a slow machine does not lower the rate. */
static void fill_pipes(long kib_per_second)
{
	static const char data[64 << 10]; /* what a pipe holds */
	long pause_ns = 1000000000L * (long)(sizeof(data) >> 10) / kib_per_second;
	struct timespec due;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (size_t held = sizeof(data);; held += sizeof(data)) {
		char figure[32];
		int fds[2];

		require(!pipe2(fds, O_NONBLOCK), "pipe");
		require(write(fds[1], data, sizeof(data)) == sizeof(data), "write");
		snprintf(figure, sizeof(figure), " %zu", held);
		print_time(figure);
		due.tv_sec += (due.tv_nsec + pause_ns) / 1000000000L;
		due.tv_nsec = (due.tv_nsec + pause_ns) % 1000000000L;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

static void hold(long count, long node, long pipes)
{
	size_t bytes = (size_t)count * (size_t)getpagesize();
	int fds[2] = { 0 }, first = 0;
	char *pages;

	stay_on_this_cpu();
	pages = touch_pages(bytes, node);
	for (long i = 0; i < pipes; i++) {
		require(!pipe(fds), "pipe");
		first = i ? first : fds[0];
	}
	print_time("");
	release_pages(pages, bytes);
	for (int fd = first; pipes && fd <= fds[1]; fd++)
		close(fd);
}

static void refill(long rounds)
{
	const size_t bytes = 16 << 20;

	for (long round = 0; round < rounds; round++)
		munmap(touch_pages(bytes, -1), bytes);
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	struct rlimit files;

	require(!getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
	files.rlim_cur = files.rlim_max;
	require(!setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
	if (strcmp(mode, "churn") == 0 || strcmp(mode, "leak") == 0)
		churn(number(argv[2]), strcmp(mode, "leak") == 0, 1);
	else if (strcmp(mode, "storm") == 0)
		churn(number(argv[2]), 0, 0);
	else if (strcmp(mode, "fill") == 0)
		touch_pages((size_t)number(argv[2]) << 20, -1);
	else if (strcmp(mode, "refill") == 0)
		refill(number(argv[2]));
	else if (strcmp(mode, "pipes") == 0 && number(argv[2]) > 0)
		fill_pipes(number(argv[2]));
	else if (argc == 5 && strcmp(mode, "hold") == 0)
		hold(number(argv[2]), number(argv[3]), number(argv[4]));
	else
		return 2;
	return 0;
}
