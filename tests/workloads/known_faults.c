/*
 * Takes an exact number of minor faults.
 *
 * usage: known_faults [--stop] COUNT...
 *
 * With several counts, the first is taken on CPU 0, the second on CPU 1, and so on. With --stop it
 * stops itself before and after, so that a count between the two has nothing else in it.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WINDOW_PAGES 64

static void move_to_cpu(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", cpu);
}

static void take_faults(char *window, long page_size, long count)
{
	while (count > 0) {
		for (long page = 0; page < WINDOW_PAGES && count > 0; page++, count--)
			((volatile char *)window)[page * page_size] = 1;
		if (madvise(window, WINDOW_PAGES * page_size, MADV_DONTNEED))
			err(1, "madvise");
	}
}

int main(int argc, char **argv)
{
	long page_size = sysconf(_SC_PAGESIZE);
	int stops = argc > 1 && strcmp(argv[1], "--stop") == 0, counts = argc - 1 - stops;
	char *window = mmap(NULL, WINDOW_PAGES * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (counts < 1)
		errx(2, "usage: known_faults [--stop] COUNT...");
	if (window == MAP_FAILED)
		err(1, "mmap");
	madvise(window, WINDOW_PAGES * page_size, MADV_NOHUGEPAGE);
	/* A rehearsal brings in all the code and data that the real pass needs. */
	for (int is_real = !stops; is_real < 2; is_real++) {
		for (int i = 0; i < counts; i++) {
			long count = strtol(argv[1 + stops + i], NULL, 10);

			if (counts > 1)
				move_to_cpu(i);
			take_faults(window, page_size, is_real ? count : 1);
		}
		if (stops)
			raise(SIGSTOP);
	}
	return 0;
}
