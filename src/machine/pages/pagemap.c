#include "machine/pages/pagemap.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/privilege.h"

int pagemap_open(const struct sysroot *root, pid_t pid)
{
	return sysroot_open(root, O_RDONLY, "/proc/%d/pagemap", pid);
}

ssize_t pagemap_read(int fd, uint64_t page, uint64_t *entries, size_t count)
{
	ssize_t got = file_read_at(fd, entries, count * sizeof(*entries), page * sizeof(*entries));

	if (got < 0)
		return got;
	count = (size_t)got / sizeof(*entries);
	for (size_t i = 0; i < count; i++)
		if ((entries[i] & (PAGEMAP_PRESENT | PAGEMAP_FRAME)) == PAGEMAP_PRESENT)
			return -EACCES;
	return (ssize_t)count;
}

ssize_t pagemap_read_own(const struct sysroot *root, const void *address, uint64_t *entry)
{
	uint64_t page = (uintptr_t)address / (uint64_t)sysconf(_SC_PAGESIZE);
	int fd = sysroot_open(root, O_RDONLY, "/proc/self/pagemap");
	ssize_t got = fd < 0 ? fd : pagemap_read(fd, page, entry, 1);

	file_close(&fd);
	return got;
}

uint64_t frame_flags(int fd, uint64_t frame, uint64_t fallback)
{
	uint64_t flags = FRAME_FLAG(NOPAGE);

	return file_read_at(fd, &flags, sizeof(flags), frame * sizeof(flags)) < 0 ? fallback
										  : flags;
}

/*
 * A folio is a power of two of frames, aligned to its size. So an aligned block lies within one
 * folio exactly if its middle frame is a tail page.
 */
struct folio folio_of_frame(int page_flags_fd, uint64_t frame)
{
	uint64_t pages = 1;

	while (frame_flags(page_flags_fd, (frame & ~(2 * pages - 1)) + pages, 0) &
	       FRAME_FLAG(COMPOUND_TAIL))
		pages *= 2;
	return (struct folio){ frame & ~(pages - 1), pages };
}

int pagemap_check_access(const struct sysroot *root, struct error *err)
{
	uint64_t entry = 0; /* being on the stack, it is in a present page */
	ssize_t got = pagemap_read_own(root, &entry, &entry);

	if (got == -EACCES || got == -EPERM)
		return privilege_explain(err, PRIVILEGE(CAP_SYS_ADMIN),
					 "reading physical addresses from pagemap");
	if (got == -ENOENT)
		return error_set(
			err, ENOENT,
			"this kernel has no /proc/PID/pagemap: it needs CONFIG_PROC_PAGE_MONITOR");
	return got < 0 ? error_system(err, (int)-got, "cannot read /proc/self/pagemap") : 0;
}
