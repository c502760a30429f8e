/*
 * Generates a loop and runs it, then rewrites it in place, twice, as a JIT compiler does. Each
 * version loads from one word, whose address it prints: the last through fs, on a second thread.
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define PAGE 4096
#define DATA 0x10000000000
#define LOOP_END "\x48\xff\xcf\x75\xf2\xc3" /* dec rdi; jnz to the start; ret */

/* The load takes 9 bytes. */
static void run(char *code, const char *load, uintptr_t base, uintptr_t expected)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 8;

	if (mprotect(code, PAGE, PROT_READ | PROT_WRITE))
		err(1, "mprotect");
	memcpy(code, load, 9);
	memcpy(code + 9, LOOP_END, sizeof(LOOP_END));
	if (mprotect(code, PAGE, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	while (clock() < end)
		((void (*)(uint64_t, uintptr_t))code)(1000000, base);
	printf("%lx\n", expected);
}

static void *run_through_fs(void *code)
{
	/* mov rax, fs:[24] */
	run(code, "\x64\x48\x8b\x04\x25\x18\0\0\0", 0, (uintptr_t)pthread_self() + 24);
	return NULL;
}

int main(void)
{
	char *pages = mmap((void *)DATA, 3 * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
	char *code = pages + 2 * PAGE;
	pthread_t thread;

	if (pages == MAP_FAILED)
		err(1, "mmap");
	/* mov rax, [rsi + 8], and then [rsi + 16] */
	run(code, "\x48\x8b\x86\x08\0\0\0\x90\x90", DATA, DATA + 8);
	run(code, "\x48\x8b\x86\x10\0\0\0\x90\x90", DATA + PAGE, DATA + PAGE + 16);
	return pthread_create(&thread, NULL, run_through_fs, code) || pthread_join(thread, NULL);
}
