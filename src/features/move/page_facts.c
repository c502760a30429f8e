#include "features/move/page_facts.h"

#include <numa.h>
#include <numaif.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/pages/pagemap.h"

uint64_t page_entry(int fd, const void *address)
{
	uint64_t page = (uintptr_t)address / (uint64_t)sysconf(_SC_PAGESIZE), entry = 0;

	file_read_at(fd, &entry, sizeof(entry), page * sizeof(entry));
	return entry;
}

/* move_pages() gives -ESRCH for a process that is gone, and -EINVAL for one that is exiting. */
static int query_nodes(pid_t pid, size_t count, void **pages, int *nodes)
{
	if (numa_move_pages(pid, count, pages, NULL, nodes, 0) >= 0)
		return 0;
	return errno == EINVAL ? -ESRCH : errno_result();
}

/*
 * Reading a byte takes the hinting fault, which clears the mark. An anonymous page that is shared
 * since a fork is left alone, because the read would give the process a copy of its own.
 */
static int reach_page(pid_t pid, int pagemap_fd, void *page)
{
	uint64_t entry = page_entry(pagemap_fd, page);
	char byte;
	int node;

	if (!(entry & PAGEMAP_PRESENT))
		return -ENOENT;
	if (!(entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED)) ||
	    process_vm_readv(pid, &(struct iovec){ &byte, 1 }, 1, &(struct iovec){ page, 1 }, 1,
			     0) != 1)
		return PAGE_UNREACHABLE;
	return query_nodes(pid, 1, &page, &node) || node < 0 ? PAGE_UNREACHABLE : node;
}

int pages_locate(pid_t pid, int pagemap_fd, size_t count, void **pages, int *nodes)
{
	int ret = query_nodes(pid, count, pages, nodes), policy = -1;

	if (ret || pagemap_fd < 0)
		return ret;
	/* Under the default policy, a hinting fault would migrate the page to our node. */
	if (!get_mempolicy(&policy, NULL, 0, NULL, 0) && policy == MPOL_DEFAULT)
		set_mempolicy(MPOL_PREFERRED, NULL, 0);
	for (size_t i = 0; i < count; i++)
		if (nodes[i] == -ENOENT)
			nodes[i] = reach_page(pid, pagemap_fd, pages[i]);
	if (policy == MPOL_DEFAULT)
		set_mempolicy(MPOL_DEFAULT, NULL, 0);
	return 0;
}
