/*
 * Preloaded into memtype, this fails the Nth allocation, read or write: FAIL_NTH="malloc 12".
 * At exit it writes "FAILED LIVE" to descriptor 3: whether the Nth came, and the blocks not freed.
 *
 * Allocations inside libraries are counted as blocks, but only our own and zstd's are failed:
 * Jansson and the C library's start-up do not all survive that.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

static char kind[16];
static atomic_long countdown, live;
static atomic_bool has_failed;

static void spare_child(void)
{
	countdown = 0;
}

static __attribute__((constructor)) void begin(void)
{
	const char *order = getenv("FAIL_NTH"), *number = order ? strchr(order, ' ') : NULL;

	if (number) {
		snprintf(kind, sizeof(kind), "%.*s", (int)(number - order), order);
		countdown = strtol(number, NULL, 10);
	}
	pthread_atfork(NULL, NULL, spare_child);
	unsetenv("LD_PRELOAD");
}

static __attribute__((destructor)) void end(void)
{
	dprintf(3, "%d %ld\n", (int)has_failed, (long)live);
}

static bool is_ours(void *caller)
{
	Dl_info info;

	return dladdr(caller, &info) &&
	       (strstr(info.dli_fname, "zstd") || !strstr(info.dli_fname, ".so"));
}

static bool fails(const char *what, void *caller, int number)
{
	if (countdown <= 0 || strcmp(kind, what) != 0 || !is_ours(caller) || --countdown)
		return false;
	has_failed = true;
	errno = number;
	return true;
}

#define FAILS(what, number) fails(what, __builtin_return_address(0), number)

static void *counted(void *block)
{
	live += block != NULL;
	return block;
}

static void *resize(void *block, size_t size)
{
	return block ? __libc_realloc(block, size) : counted(__libc_malloc(size));
}

static char *copy(const char *string, size_t length)
{
	char *made = counted(__libc_calloc(1, length + 1));

	return made ? memcpy(made, string, length) : NULL;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
	return FAILS("malloc", ENOMEM) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return FAILS("malloc", ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
	return FAILS("malloc", ENOMEM) ? NULL : resize(block, size);
}

void *reallocarray(void *block, size_t count, size_t size)
{
	return FAILS("malloc", ENOMEM) ? NULL : resize(block, count * size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return FAILS("malloc", ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

char *strdup(const char *string)
{
	return FAILS("malloc", ENOMEM) ? NULL : copy(string, strlen(string));
}

char *strndup(const char *string, size_t limit)
{
	return FAILS("malloc", ENOMEM) ? NULL : copy(string, strnlen(string, limit));
}

void free(void *block)
{
	live -= block != NULL;
	__libc_free(block);
}

ssize_t read(int fd, void *bytes, size_t size)
{
	return FAILS("read", EIO) ? -1 : syscall(SYS_read, fd, bytes, size);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset)
{
	return FAILS("read", EIO) ? -1 : syscall(SYS_pread64, fd, bytes, size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	return FAILS("write", ENOSPC) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return FAILS("write", ENOSPC) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
