/*
 * A steady thread loads from an array at 0x10000000000, while brief jobs, one at a time, load from
 * one at 0x20000000000.
 *
 * usage: short_jobs KIND SECONDS [THREADS]
 *
 * A job is a turn of one of THREADS waiting threads (KIND pool), a new thread (threads), or a new
 * process (forks). It prints "ready", waits for a line or the end of its input, loads for SECONDS
 * of CPU time, and prints the steady thread's percentage of that.
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORDS 8192
#define JOB_NS 500000 /* half of the shortest sampling period that the tests use */
#define STACK_BYTES (128 << 10)

/* In shared memory, so that forked jobs add to it. */
struct side {
	const volatile uint64_t *array;
	_Atomic uint64_t spent_ns;
};

struct worker {
	sem_t turn, *done;
	struct side *side;
};

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void *run_job(void *argument)
{
	struct side *side = argument;
	const volatile uint64_t *array = side->array;
	uint64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID), spent = 0, index = 0;

	for (; spent < JOB_NS; spent = read_clock(CLOCK_THREAD_CPUTIME_ID) - began)
		for (int load = 0; load < 50000; load++)
			index = array[index];
	side->spent_ns += spent;
	return NULL;
}

static void *run_steadily(void *side)
{
	for (;;)
		run_job(side);
	return NULL;
}

static void *run_turns(void *argument)
{
	struct worker *worker = argument;

	while (sem_wait(&worker->turn) == 0) {
		run_job(worker->side);
		sem_post(worker->done);
	}
	return NULL;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (pthread_create(&thread, &attributes, run, argument))
		errx(1, "cannot start a thread");
	pthread_attr_destroy(&attributes);
	return thread;
}

static void *map(uint64_t address, size_t size, int flags)
{
	void *memory =
		mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static const uint64_t *make_array(uint64_t address)
{
	uint64_t *array = map(address, WORDS * sizeof(*array), MAP_PRIVATE | MAP_FIXED);

	for (uint64_t i = 0; i < WORDS; i++)
		array[i] = (i + 521) % WORDS;
	return array;
}

static void fork_job(struct side *side)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child) {
		run_job(side);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	size_t threads = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
	struct side *steady = map(0, 2 * sizeof(*steady), MAP_SHARED), *jobs = steady + 1;
	struct worker *pool = map(0, (threads + 1) * sizeof(*pool), MAP_PRIVATE);
	uint64_t end;
	sem_t done;

	if (argc < 3 || (strcmp(argv[1], "pool") == 0) != (threads > 0))
		errx(2, "usage: short_jobs pool SECONDS THREADS | threads SECONDS | forks SECONDS");
	steady->array = make_array(0x10000000000);
	jobs->array = make_array(0x20000000000);
	sem_init(&done, 0, 0);
	for (size_t i = 0; i < threads; i++) {
		pool[i] = (struct worker){ .done = &done, .side = jobs };
		sem_init(&pool[i].turn, 0, 0);
		start_thread(run_turns, &pool[i]);
	}
	puts("ready");
	fflush(stdout);
	getchar();
	start_thread(run_steadily, steady);
	/* By CPU time, so that a busy machine gives as many samples as an idle one. */
	end = (uint64_t)(strtod(argv[2], NULL) * 1e9);
	for (size_t job = 0; steady->spent_ns + jobs->spent_ns < end; job++) {
		if (threads) {
			sem_post(&pool[job % threads].turn);
			sem_wait(&done);
		} else if (strcmp(argv[1], "threads") == 0) {
			pthread_join(start_thread(run_job, jobs), NULL);
		} else {
			fork_job(jobs);
		}
	}
	printf("%.1f\n",
	       100.0 * (double)steady->spent_ns / (double)(jobs->spent_ns + steady->spent_ns));
	return 0;
}
