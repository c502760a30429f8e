/*
 * Takes COUNT page faults in each of TASKS tasks, and prints how many the kernel says that it
 * took in all, start-up included.
 *
 * usage: fault_storm COUNT [TASKS [threads|forks|pause-parent]]
 * With pause-parent, the recorder is stopped for as long as the storm lasts.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGES 64
#define THREADS_MAX 64

static void *storm(void *count)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	for (long done = 0; done < *(long *)count; done++) {
		if (done % PAGES == 0)
			madvise(memory, PAGES * page, MADV_DONTNEED);
		((volatile char *)memory)[(size_t)(done % PAGES) * page] = 1;
	}
	return NULL;
}

static void in_threads(long *count, long tasks)
{
	pthread_t threads[THREADS_MAX];

	for (long i = 0; i < tasks; i++)
		if (i == THREADS_MAX || pthread_create(&threads[i], NULL, storm, count))
			errx(1, "too many threads");
	for (long i = 0; i < tasks; i++)
		pthread_join(threads[i], NULL);
}

static void in_children(long *count, long tasks)
{
	for (long i = 0; i < tasks; i++) {
		if (fork() == 0) {
			storm(count);
			_exit(0);
		}
		if (i >= 16)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		;
}

static long faults_of(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	long tasks = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	const char *how = argc > 3 ? argv[3] : "threads";

	if (strcmp(how, "pause-parent") == 0)
		kill(getppid(), SIGSTOP);
	if (strcmp(how, "forks") == 0)
		in_children(&count, tasks);
	else
		in_threads(&count, tasks);
	printf("%ld\n", faults_of(RUSAGE_SELF) + faults_of(RUSAGE_CHILDREN));
	if (strcmp(how, "pause-parent") == 0)
		kill(getppid(), SIGCONT);
	return 0;
}
