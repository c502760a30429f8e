/* What the survey and the mover ask the kernel about a page: its frame and its node. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

/* The entry for @address in the pagemap @fd, or 0. Without CAP_SYS_ADMIN its frame is 0. */
uint64_t page_entry(int fd, const void *address);

/* In place of a node: the page is resident, but move_pages(2) cannot reach it. */
#define PAGE_UNREACHABLE (-EPERM)

/*
 * Sets @nodes to each page's node or a negative errno, and returns 0 or a negative errno.
 *
 * On Linux 6.1, move_pages(2) takes a page that NUMA balancing has marked for absent. If
 * @pagemap_fd is not negative, such a page's mark is cleared, which also sets its accessed bit.
 */
int pages_locate(pid_t pid, int pagemap_fd, size_t count, void **pages, int *nodes);
