/*
 * Prints the nanoseconds of CPU time that getppid takes, an mmap with its munmap, and a read of a
 * cached page: each the least of many short batches, which leaves out those that were disturbed.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BATCHES 200

static int own_file;

static void ask_parent(void)
{
	syscall(SYS_getppid);
}

static void map_and_unmap(void)
{
	munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

static void read_page(void)
{
	static char page[4096];

	if (pread(own_file, page, sizeof(page), 0) < 0)
		err(1, "pread");
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double least_ns(void (*call)(void), int calls)
{
	double least = 1e18;

	for (int batch = 0; batch < BATCHES; batch++) {
		double began = cpu_ns(), took;

		for (int i = 0; i < calls; i++)
			call();
		took = (cpu_ns() - began) / calls;
		least = took < least ? took : least;
	}
	return least;
}

int main(void)
{
	printf("%.2f ", least_ns(ask_parent, 20000));
	printf("%.0f ", least_ns(map_and_unmap, 1000));
	own_file = open("/proc/self/exe", O_RDONLY);
	printf("%.0f\n", least_ns(read_page, 1000));
	return 0;
}
