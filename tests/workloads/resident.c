/*
 * Holds known amounts of memory, prints its process ids, and waits to be killed. Item number N,
 * from 1, is mapped at address N << 42. Sizes are in MiB.
 *
 * usage: resident ITEM...
 *   anon:SIZE, node0:SIZE, node1:SIZE  private memory in small pages, anywhere or on that node
 *   thp:SIZE, hugetlb:SIZE             the same in huge pages
 *   zero:SIZE, hugezero:SIZE           only read, so that it is all the kernel's zero page
 *   merged:SIZE                        private pages that are all alike, for KSM to merge
 *   reserve:SIZE                       never touched
 *   sparse:SIZE                        only its first, middle and last page are touched
 *   patchy:SIZE                        each 2 MiB has 0 to 7 pages touched, at random
 *   twice:SIZE                         shared memory, which is mapped again right behind itself
 *   file:SIZE:PATH                     a file or a device, mapped shared and written
 *   holes:SIZE:PATH                    a new file with no blocks, mapped shared and read
 *   write:SIZE:PATH                    a file that is written and kept open, but not mapped
 *   fork                               a child that shares the private memory so far
 *   headless                           the first thread exits, and another waits
 *   churn                              never waits: maps, unmaps, forks and execs for ever
 *   exit:MS                            waits only this many milliseconds
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1UL << 20)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

struct item {
	const char *kind;
	size_t size;
	const char *path;
	char *address;
};

static bool is(const struct item *item, const char *kind)
{
	return strcmp(item->kind, kind) == 0;
}

static void map(char *address, size_t size, int flags, int fd)
{
	if (mmap(address, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd, 0) == MAP_FAILED)
		err(1, "mmap");
}

static void touch(volatile char *address, size_t size, bool writes)
{
	for (size_t at = 0; at < size; at += 4096) {
		if (writes)
			address[at] = 1;
		else
			(void)address[at];
	}
}

static void hold_private(const struct item *item)
{
	bool is_huge = is(item, "thp") || is(item, "hugezero");
	unsigned long nodes = is(item, "node1") ? 2 : 1;

	map(item->address, item->size,
	    PRIVATE | (is(item, "hugetlb") ? MAP_HUGETLB : MAP_NORESERVE), -1);
	madvise(item->address, item->size, is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	if ((is(item, "node0") || is(item, "node1")) &&
	    syscall(SYS_mbind, item->address, item->size, MPOL_BIND, &nodes, 8, 0))
		err(1, "%s", item->kind);
	if (is(item, "sparse"))
		item->address[0] = item->address[item->size / 2] = item->address[item->size - 1] =
			1;
	else if (is(item, "patchy"))
		for (size_t at = 0; at < item->size; at += 2 * MIB)
			touch(item->address + at, (size_t)(random() % 8) * 4096, true);
	else if (!is(item, "reserve"))
		touch(item->address, item->size, !is(item, "zero") && !is(item, "hugezero"));
	if (is(item, "merged") && madvise(item->address, item->size, MADV_MERGEABLE))
		err(1, "%s", item->kind);
}

static void hold_twice(const struct item *item)
{
	int fd = memfd_create("twice", 0);

	if (fd < 0 || ftruncate(fd, (off_t)item->size))
		err(1, "memfd");
	map(item->address, item->size, MAP_SHARED, fd);
	map(item->address + item->size, item->size, MAP_SHARED, fd);
	touch(item->address, 2 * item->size, true);
}

static void hold_file(const struct item *item)
{
	static char block[MIB];
	int fd = open(item->path, O_RDWR | O_CREAT, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", item->path);
	if (is(item, "holes") && ftruncate(fd, (off_t)item->size))
		err(1, "%s", item->path);
	for (size_t at = 0; S_ISREG(status.st_mode) && !is(item, "holes") && at < item->size;
	     at += MIB)
		if (write(fd, block, MIB) != MIB)
			err(1, "%s", item->path);
	if (is(item, "write"))
		return;
	map(item->address, item->size, MAP_SHARED, fd);
	touch(item->address, item->size, is(item, "file"));
}

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void add_child(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		wait_for_ever(NULL);
	}
	printf("%d,", child);
}

static void churn(char *address)
{
	for (size_t round = 1; round <= 8; round++) {
		map(address, round * MIB, PRIVATE, -1);
		touch(address, round * MIB, true);
		if (!fork())
			_exit(0);
		wait(NULL);
		munmap(address, round * MIB / 2);
	}
	if (freopen("/dev/null", "w", stdout))
		execl("/proc/self/exe", "resident", "churn", NULL);
	err(1, "exec");
}

static struct item parse(char *text, int number)
{
	struct item item = { .kind = strsep(&text, ":"), .address = (char *)((long)number << 42) };

	item.size = text ? strtoul(strsep(&text, ":"), NULL, 10) * MIB : 0;
	item.path = text;
	return item;
}

int main(int argc, char **argv)
{
	struct item item = { .kind = "" };
	pthread_t thread;

	for (int i = 1; i < argc; i++) {
		item = parse(argv[i], i);
		if (item.path)
			hold_file(&item);
		else if (is(&item, "twice"))
			hold_twice(&item);
		else if (is(&item, "fork"))
			add_child();
		else if (item.size && !is(&item, "exit"))
			hold_private(&item);
	}
	printf("%d\n", getpid());
	fflush(stdout);
	if (is(&item, "churn"))
		churn(item.address);
	if (is(&item, "exit"))
		return usleep((useconds_t)(item.size / MIB * 1000));
	if (is(&item, "headless") && !pthread_create(&thread, NULL, wait_for_ever, NULL))
		pthread_exit(NULL);
	wait_for_ever(NULL);
}
