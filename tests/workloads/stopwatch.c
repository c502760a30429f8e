/*
 * Runs a command several times, and prints its least CPU seconds, wall seconds and peak KiB.
 *
 * usage: stopwatch RUNS STDOUT STDERR COMMAND...
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	double cpu = INFINITY, wall = INFINITY, peak = INFINITY;

	if (argc < 5)
		errx(2, "usage: stopwatch RUNS STDOUT STDERR COMMAND...");
	for (long runs = strtol(argv[1], NULL, 10); runs > 0; runs--) {
		double started = now();
		struct rusage usage;
		pid_t child = fork();
		int status;

		if (child == 0 && freopen(argv[2], "w", stdout) && freopen(argv[3], "w", stderr))
			execvp(argv[4], argv + 4);
		if (child <= 0)
			err(1, "%s", argv[4]);
		if (wait4(child, &status, 0, &usage) != child || status)
			return 1;
		wall = fmin(wall, now() - started);
		cpu = fmin(cpu, seconds(usage.ru_utime) + seconds(usage.ru_stime));
		peak = fmin(peak, (double)usage.ru_maxrss);
	}
	printf("%.5f %.5f %.0f\n", cpu, wall, peak);
	return 0;
}
