/*
 * Changes what is mapped at one address, and makes an exact number of loads from it, as its
 * arguments say. One watchpoint sees them all: -e mem:0x10000000040/8:rw:u
 *
 * usage: steps STEP...
 *   anon, node=N, file=PATH      map this at the address
 *   move-anon, move-file=PATH    map it elsewhere, and move it to the address with mremap
 *   unmap, failed-move           munmap; an mremap that the kernel refuses
 *   first=N, second=N            make N loads, in load_first() or load_second()
 *   thread=N, jit=N              the same in a thread named "helper", or in generated code
 *   name=NAME, fork, exec        the steps after this one run renamed, in a child, or anew
 *   idle-thread=N                start a thread named "waiter" that makes N loads after a wait
 *   wait=PATH                    create PATH.ready, and sleep until PATH exists
 *   heap=N                       touch N new pages of the heap
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLACE ((char *)0x10000000000)
#define WATCHED ((volatile uint64_t *)(PLACE + 0x40))
#define LENGTH ((size_t)2 << 20)
#define PAGE 4096
#define UNUSED __attribute__((unused))

struct state {
	char **rest; /* of the steps */
	const char *argument;
	long number;
	pthread_t waiter;
	long waiter_loads;
	pthread_barrier_t go;
};

static __attribute__((noinline)) void load_first(struct state *state)
{
	for (long left = state->number; left > 0; left--)
		(void)*WATCHED;
}

static __attribute__((noinline)) void load_second(struct state *state)
{
	for (long done = 0; done != state->number; done++)
		(void)*WATCHED;
}

static char *map(void *address, const char *path)
{
	int fd = path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
	int flags = (path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS) | (address ? MAP_FIXED : 0);
	char *memory;

	if (path && (fd < 0 || ftruncate(fd, LENGTH)))
		err(1, "%s", path);
	memory = mmap(address, LENGTH, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	if (path)
		close(fd);
	return memory;
}

/* A write to another word gives the page a frame, and is not seen. */
static void map_here(struct state *state)
{
	*(volatile char *)map(PLACE, state->argument) = 1;
}

static void map_on_node(struct state *state)
{
	unsigned long nodes = 1UL << state->number;

	if (syscall(SYS_mbind, map(PLACE, NULL), LENGTH, MPOL_BIND, &nodes, 8, 0))
		err(1, "mbind");
	*(volatile char *)PLACE = 1;
}

static void move_here(struct state *state)
{
	if (mremap(map(NULL, state->argument), LENGTH, LENGTH, MREMAP_MAYMOVE | MREMAP_FIXED,
		   PLACE) != PLACE)
		err(1, "mremap");
	*(volatile char *)PLACE = 1;
}

static void fail_to_move(UNUSED struct state *state)
{
	if (mremap(PLACE, LENGTH, LENGTH, MREMAP_FIXED, PLACE + 2 * LENGTH) != MAP_FAILED)
		errx(1, "mremap should have failed");
}

static void unmap(UNUSED struct state *state)
{
	munmap(PLACE, LENGTH);
}

static void *help(void *state)
{
	prctl(PR_SET_NAME, "helper");
	load_first(state);
	return NULL;
}

static void load_in_thread(struct state *state)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, help, state) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void *wait_and_load(void *context)
{
	struct state *state = context;

	pthread_barrier_wait(&state->go);
	load_second(&(struct state){ .number = state->waiter_loads });
	return NULL;
}

static void start_idle_thread(struct state *state)
{
	state->waiter_loads = state->number;
	if (pthread_barrier_init(&state->go, NULL, 2) ||
	    pthread_create(&state->waiter, NULL, wait_and_load, state) ||
	    pthread_setname_np(state->waiter, "waiter"))
		errx(1, "cannot start a thread");
}

static void wait_for_file(struct state *state)
{
	char ready[4096];

	snprintf(ready, sizeof(ready), "%s.ready", state->argument);
	close(creat(ready, 0600));
	for (int tries = 0; access(state->argument, F_OK); tries++)
		if (tries == 12000 || usleep(10000))
			errx(1, "%s never came", state->argument);
	if (state->waiter_loads) {
		pthread_barrier_wait(&state->go);
		pthread_join(state->waiter, NULL);
		state->waiter_loads = 0;
	}
}

static void load_in_generated_code(struct state *state)
{
#ifdef __aarch64__
	static const uint32_t load[] = { 0xf9400000, 0xd65f03c0 }; /* ldr x0, [x0]; ret */
#else
	static const uint8_t load[] = { 0x48, 0x8b, 0x07, 0xc3 }; /* mov rax, [rdi]; ret */
#endif
	char *code = map(NULL, NULL), path[64];
	FILE *names;

	memcpy(code, load, sizeof(load));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	names = fopen(path, "w");
	if (!names || mprotect(code, LENGTH, PROT_READ | PROT_EXEC))
		err(1, "cannot make code");
	fprintf(names, "%lx %zx Table::lookup (compiled)\n", (unsigned long)code, sizeof(load));
	fclose(names);
	__builtin___clear_cache(code, code + sizeof(load));
	for (long left = state->number; left > 0; left--)
		((void (*)(volatile uint64_t *))(void *)code)(WATCHED);
}

static void touch_heap(struct state *state)
{
	volatile char *heap = sbrk((state->number + 1) * PAGE);

	for (long page = 1; page <= state->number; page++)
		heap[page * PAGE] = 1;
}

static void rename_self(struct state *state)
{
	prctl(PR_SET_NAME, state->argument);
}

static void go_on_in_child(UNUSED struct state *state)
{
	pid_t child = fork();
	int status = -1;

	if (child)
		exit(child < 0 || waitpid(child, &status, 0) < 0 || status);
}

static void go_on_anew(struct state *state)
{
	state->rest[-1] = program_invocation_name;
	execv(program_invocation_name, state->rest - 1);
	err(1, "exec");
}

static const struct step {
	const char *name;
	void (*take)(struct state *state);
} steps[] = {
	{ "anon", map_here },
	{ "file", map_here },
	{ "node", map_on_node },
	{ "move-anon", move_here },
	{ "move-file", move_here },
	{ "unmap", unmap },
	{ "failed-move", fail_to_move },
	{ "first", load_first },
	{ "second", load_second },
	{ "thread", load_in_thread },
	{ "jit", load_in_generated_code },
	{ "name", rename_self },
	{ "fork", go_on_in_child },
	{ "exec", go_on_anew },
	{ "idle-thread", start_idle_thread },
	{ "wait", wait_for_file },
	{ "heap", touch_heap },
	{ NULL, NULL },
};

int main(UNUSED int argc, char **argv)
{
	struct state state = { .rest = argv + 1 };

	while (*state.rest) {
		char *argument = *state.rest++;
		const char *name = strsep(&argument, "=");
		const struct step *step = steps;

		while (step->name && strcmp(step->name, name) != 0)
			step++;
		if (!step->name)
			errx(2, "there is no step '%s'", name);
		state.argument = argument;
		state.number = argument ? strtol(argument, NULL, 10) : 0;
		step->take(&state);
	}
	return 0;
}
