/*
 * Computes a[i] = b[i] + 3 c[i] over three arrays, again and again. It prints "ready", and at the
 * end the bytes a second that went to and from memory, with each store's line read before it is
 * written. With "dot" it only reads, and sums b[i] c[i].
 *
 * usage: triad MIB_OF_EACH_ARRAY SECONDS [small | huge [dot]]
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static __attribute__((noinline)) void triad(double *a, const double *b, const double *c,
					    size_t count)
{
	for (size_t i = 0; i < count; i++)
		a[i] = b[i] + 3 * c[i];
}

static __attribute__((noinline)) double dot(const double *b, const double *c, size_t count)
{
	double sums[4] = { 0 };

	for (size_t i = 0; i < count; i += 4)
		for (size_t lane = 0; lane < 4; lane++)
			sums[lane] += b[i + lane] * c[i + lane];
	return sums[0] + sums[1] + sums[2] + sums[3];
}

int main(int argc, char **argv)
{
	size_t bytes = argc > 2 ? strtoul(argv[1], NULL, 10) << 20 : 0,
	       count = bytes / sizeof(double);
	double *arrays =
		mmap(NULL, 3 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double began, passes = 0;

	if (arrays == MAP_FAILED)
		errx(2, "usage: triad MIB_OF_EACH_ARRAY SECONDS [small | huge [dot]]");
	madvise(arrays, 3 * bytes, argc > 3 && *argv[3] == 'h' ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	for (size_t i = 0; i < 3 * count; i++)
		arrays[i] = 1;
	puts("ready");
	fflush(stdout);
	for (began = now(); now() - began < strtod(argv[2], NULL);) {
		if (argc > 4)
			arrays[count] = dot(arrays + count, arrays + 2 * count, count);
		else
			triad(arrays, arrays + count, arrays + 2 * count, count);
		passes++;
	}
	printf("%.0f\n", passes * (argc > 4 ? 2 : 4) * (double)bytes / (now() - began));
	return 0;
}
