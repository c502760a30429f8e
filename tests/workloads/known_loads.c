/*
 * Makes an exact number of loads from each kind of memory in the test guest. All go through one
 * virtual address, so that one watchpoint sees them: -e mem:0x10000000040/8:rw:u
 *
 * usage: known_loads DRAM [KMEM [FSDAX [DEVDAX]]]
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PLACE UINT64_C(0x10000000000)
#define LENGTH ((size_t)2 << 20) /* what devdax maps at a time */
#define WATCHED_WORD 8

static const struct kind {
	int node;
	const char *path;
} kinds[] = { { 0, NULL }, { 1, NULL }, { -1, "/mnt/pmem/table" }, { -1, "/dev/dax1.0" } };

static volatile uint64_t *place(const struct kind *kind)
{
	int is_file = kind->path && kind->path[1] == 'm';
	int fd = kind->path ? open(kind->path, O_RDWR | (is_file ? O_CREAT : 0), 0600) : -1;
	unsigned long nodes = kind->path ? 0 : 1UL << kind->node;
	void *memory;

	if (kind->path && (fd < 0 || (is_file && ftruncate(fd, LENGTH))))
		err(1, "%s", kind->path);
	memory = mmap((void *)PLACE, LENGTH, PROT_READ | PROT_WRITE,
		      MAP_FIXED | (kind->path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	/* A kernel without NUMA has only node 0. */
	if (nodes && syscall(SYS_mbind, memory, LENGTH, MPOL_BIND, &nodes, 8, 0) && kind->node)
		err(1, "node %d", kind->node);
	if (fd >= 0)
		close(fd);
	return memory;
}

int main(int argc, char **argv)
{
	if (argc < 2 || argc > 5)
		errx(2, "usage: known_loads DRAM [KMEM [FSDAX [DEVDAX]]]");
	for (int i = 1; i < argc; i++) {
		volatile uint64_t *words = place(&kinds[i - 1]);

		words[0] = 1; /* brings the page in, beside the watched word */
		for (long left = strtol(argv[i], NULL, 10); left > 0; left--)
			(void)words[WATCHED_WORD];
	}
	return 0;
}
