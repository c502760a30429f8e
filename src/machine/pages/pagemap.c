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

int pagemap_check_access(const struct sysroot *root, struct error *err)
{
	uint64_t entry = 0; /* being on the stack, it is in a present page */
	int fd = sysroot_open(root, O_RDONLY, "/proc/self/pagemap");
	ssize_t got = fd;

	if (fd >= 0)
		got = pagemap_read(fd, (uintptr_t)&entry / (uint64_t)sysconf(_SC_PAGESIZE), &entry,
				   1);
	file_close(&fd);
	if (got == -EACCES || got == -EPERM)
		return privilege_explain(err, PRIVILEGE(CAP_SYS_ADMIN),
					 "reading physical addresses from pagemap");
	if (got == -ENOENT)
		return error_set(
			err, ENOENT,
			"this kernel has no /proc/PID/pagemap: it needs CONFIG_PROC_PAGE_MONITOR");
	return got < 0 ? error_system(err, (int)-got, "cannot read /proc/self/pagemap") : 0;
}
