/* From a process's virtual addresses to physical ones. Reading faults nothing in. */
#pragma once

#include <linux/kernel-page-flags.h>
#include <sys/types.h>

#include "base/error.h"
#include "machine/sysroot.h"

/* Bits of an entry, as in the kernel's admin-guide/mm/pagemap. */
#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)

/* Fails, with the remedy, unless this thread would see frame numbers. */
int pagemap_check_access(const struct sysroot *root, struct error *err);

/*
 * Returns a descriptor, which stays with the address space that @pid has now: open it again after
 * an exec. The thread needs PRIVILEGES_PAGEMAP at this moment, and not for reading.
 */
int pagemap_open(const struct sysroot *root, pid_t pid);

/*
 * Reads the entries of @count pages from virtual page number @page. Returns how many it got, which
 * is 0 once the process is gone; or -EACCES if a present page has no frame, since that means a
 * missing capability and must not pass for an address.
 */
ssize_t pagemap_read(int fd, uint64_t page, uint64_t *entries, size_t count);
/* The same for the page of this process that has @address. */
ssize_t pagemap_read_own(const struct sysroot *root, const void *address, uint64_t *entry);

#define FRAME_FLAG(name) (UINT64_C(1) << KPF_##name)

/* @fd is /proc/kpageflags. NOPAGE beyond the last frame of RAM, and @fallback on failure. */
uint64_t frame_flags(int fd, uint64_t frame, uint64_t fallback);

/* Frames that the kernel only moves together: a base page, a large folio or a hugetlb page. */
struct folio {
	uint64_t first_frame;
	uint64_t pages;
};

/* Where the flags cannot be read, every frame is a base page. */
struct folio folio_of_frame(int page_flags_fd, uint64_t frame);
