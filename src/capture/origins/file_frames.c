#include "capture/origins/file_frames.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/kernel-page-flags.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/pages/pagemap.h"

#define FILES_MAX 65536
#define WINDOW_PAGES 4096
#define TOUCHES_MAX 1024	 /* IOV_MAX, and less than a pipe holds */
#define ATTRIBUTE_DAX 0x00200000 /* STATX_ATTR_DAX, since Linux 5.8 */
#define XFS_MAGIC 0x58465342
#define PAGE_FLAG(name) (UINT64_C(1) << KPF_##name)

struct open_file {
	uint64_t device, inode;
	pid_t pid; /* the last that was seen with it */
	int fd;	   /* in that process */
	const char *path;
};

struct wanted_frame {
	uint64_t frame;
	bool is_dax;
};

struct searcher {
	const struct frame_search *search;
	struct cached_frames *found;
	struct hash wanted;
	size_t wanted_of_kind[2]; /* page cache, and DAX */
	size_t page_size;
	int pagemap, pipe[2];
	const char *path; /* of the file at hand */
};

/*
 * Opening a file may break another program's lease, or hang on a server. So only files of local
 * filesystems, without a lease, are opened.
 */
static bool is_safe_to_open(const struct file_frames *files, const char *link, pid_t pid, int fd)
{
	static const unsigned long local[] = {
		EXT4_SUPER_MAGIC, XFS_MAGIC,   BTRFS_SUPER_MAGIC,
		F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC
	};
	struct buffer info = { 0 };
	struct statfs filesystem;
	bool is_safe = false;

	if (statfs(link, &filesystem))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(local); i++)
		is_safe |= (unsigned long)filesystem.f_type == local[i];
	is_safe = is_safe && !sysroot_read(files->root, &info, "/proc/%d/fdinfo/%d", pid, fd) &&
		  !strstr(buffer_string(&info), "LEASE") && !strstr(buffer_string(&info), "DELEG");
	buffer_free(&info);
	return is_safe;
}

static void name_link(char link[PATH_MAX], const struct file_frames *files, pid_t pid, int fd)
{
	snprintf(link, PATH_MAX, "%s/proc/%d/fd/%d", files->root->path ? files->root->path : "",
		 pid, fd);
}

static int add_file(struct file_frames *files, pid_t pid, int fd)
{
	char link[PATH_MAX], path[PATH_MAX];
	struct open_file *file;
	struct stat status;

	name_link(link, files, pid, fd);
	if (sysroot_read_link(files->root, path, sizeof(path), "/proc/%d/fd/%d", pid, fd) ||
	    *path != '/' || !is_safe_to_open(files, link, pid, fd) || stat(link, &status) ||
	    !S_ISREG(status.st_mode) || !status.st_size || files->files.count == FILES_MAX)
		return 0;
	file = hash_insert(&files->files, (uint64_t[]){ status.st_dev, status.st_ino });
	if (!file)
		return -ENOMEM;
	file->pid = pid;
	file->fd = fd;
	file->path = names_add(&files->paths, path);
	return file->path ? 0 : -ENOMEM;
}

int file_frames_add_process(struct file_frames *files, pid_t pid)
{
	struct folder descriptors = { 0 };
	int ret = sysroot_list(files->root, &descriptors, "/proc/%d/fd", pid);

	if (!files->files.entry_size)
		files->files = HASH_INIT(struct open_file, 2 * sizeof(uint64_t));
	vec_foreach(entry, &descriptors)
		ret = ret ? ret : add_file(files, pid, name_number(entry->name, ""));
	vec_free(&descriptors);
	return ret;
}

void file_frames_free(struct file_frames *files)
{
	hash_free(&files->files);
	names_free(&files->paths);
}

/*
 * A path is only opened once it is known to be the file, since opening a device can act on it.
 * O_NOATIME takes the right without which mincore() calls every page resident.
 */
static int open_if_same(const struct open_file *file, const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;
	char link[40];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (handle >= 0 && !fstat(handle, &status) && status.st_dev == file->device &&
	    status.st_ino == file->inode && S_ISREG(status.st_mode))
		fd = open(link, O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC);
	file_close(&handle);
	return fd;
}

/* A system call does the reading, so that a file which has shrunk gives an error and no SIGBUS. */
static void map_pages(const struct searcher *searcher, char *window, const uint8_t *is_cached,
		      size_t pages)
{
	struct iovec touches[TOUCHES_MAX];
	char bytes[TOUCHES_MAX];

	for (size_t page = 0; page < pages;) {
		int count = 0;

		for (; page < pages && count < TOUCHES_MAX; page++)
			if (is_cached[page] & 1)
				touches[count++] =
					(struct iovec){ window + page * searcher->page_size, 1 };
		if (count && (writev(searcher->pipe[1], touches, count) <= 0 ||
			      read(searcher->pipe[0], bytes, sizeof(bytes)) < 0))
			return;
	}
}

static int take_frame(struct searcher *searcher, uint64_t frame)
{
	struct wanted_frame *wanted = hash_find(&searcher->wanted, &frame);
	struct cached_frames *found = searcher->found;

	if (!wanted)
		return 0;
	searcher->wanted_of_kind[wanted->is_dax]--;
	hash_remove(&searcher->wanted, wanted);
	if ((!found->paths.count || *vec_last(&found->paths) != searcher->path) &&
	    vec_append(&found->paths, searcher->path))
		return -ENOMEM;
	return vec_append(&found->frames,
			  (struct cached_frame){ frame, (uint32_t)found->paths.count - 1 });
}

/*
 * MADV_RANDOM keeps the faults from reading ahead. MADV_SEQUENTIAL keeps munmap from marking the
 * pages as used. A DAX file has no cache to ask about: all of it is memory.
 */
static int search_window(struct searcher *searcher, int fd, uint64_t offset, size_t pages,
			 bool is_dax)
{
	size_t size = pages * searcher->page_size;
	char *window = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)offset);
	uint8_t is_cached[WINDOW_PAGES];
	uint64_t entries[WINDOW_PAGES];
	ssize_t count = 0;
	int ret = 0;

	if (window == MAP_FAILED)
		return 0;
	memset(is_cached, 1, pages);
	if (!madvise(window, size, MADV_RANDOM) && (is_dax || !mincore(window, size, is_cached)) &&
	    memchr(is_cached, 1, pages)) {
		map_pages(searcher, window, is_cached, pages);
		count = pagemap_read(searcher->pagemap, (uintptr_t)window / searcher->page_size,
				     entries, pages);
	}
	madvise(window, size, MADV_SEQUENTIAL);
	munmap(window, size);
	for (ssize_t i = 0; !ret && i < count; i++)
		if (entries[i] & PAGEMAP_PRESENT)
			ret = take_frame(searcher, entries[i] & PAGEMAP_FRAME);
	return ret;
}

static int search_file(struct searcher *searcher, int fd)
{
	const struct frame_search *search = searcher->search;
	struct statx status;
	uint64_t pages;
	bool is_dax;
	int ret = 0;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, &status))
		return 0;
	is_dax = status.stx_attributes & ATTRIBUTE_DAX;
	pages = ALIGN_UP(status.stx_size, searcher->page_size) / searcher->page_size;
	for (uint64_t page = 0; !ret && page < pages && searcher->wanted_of_kind[is_dax] &&
				search->goes_on(search->context);
	     page += WINDOW_PAGES)
		ret = search_window(searcher, fd, page * searcher->page_size,
				    MIN_OF(pages - page, WINDOW_PAGES), is_dax);
	return ret;
}

/*
 * Keeps only frames that may be page cache. A search ends once all are found, which would never
 * happen with one of slab or anonymous memory among them.
 */
static int choose_frames(struct searcher *searcher, const struct sysroot *root)
{
	const struct frame_search *search = searcher->search;
	int fd = sysroot_open(root, O_RDONLY, "/proc/kpageflags"), ret = 0;

	for (const uint64_t *frame = search->frames; !ret && frame < search->frames + search->count;
	     frame++) {
		uint64_t flags = PAGE_FLAG(NOPAGE); /* also beyond the last frame of RAM */
		struct wanted_frame *wanted;

		if (file_read_at(fd, &flags, sizeof(flags), *frame * sizeof(flags)) < 0)
			flags = PAGE_FLAG(UPTODATE);
		if (!(flags & (PAGE_FLAG(NOPAGE) | PAGE_FLAG(UPTODATE) | PAGE_FLAG(LRU))) ||
		    flags & (PAGE_FLAG(ANON) | PAGE_FLAG(SLAB))) {
			if (search->lists_others)
				ret = vec_append(&searcher->found->frames,
						 (struct cached_frame){ *frame, NO_CACHED_FILE });
			continue;
		}
		wanted = hash_insert(&searcher->wanted, frame);
		if (!wanted) {
			ret = -ENOMEM;
			break;
		}
		wanted->is_dax = flags & PAGE_FLAG(NOPAGE);
		searcher->wanted_of_kind[wanted->is_dax]++;
	}
	file_close(&fd);
	return ret;
}

int file_frames_search(struct file_frames *files, const struct frame_search *search,
		       struct cached_frames *found)
{
	struct searcher searcher = {
		search,
		found,
		HASH_INIT(struct wanted_frame, sizeof(uint64_t)),
		.page_size = (size_t)sysconf(_SC_PAGESIZE),
		.pagemap = sysroot_open(files->root, O_RDONLY, "/proc/self/pagemap"),
		.pipe = { -1, -1 },
	};
	bool can_search = searcher.pagemap >= 0 && !pipe2(searcher.pipe, O_CLOEXEC | O_NONBLOCK);
	int ret = choose_frames(&searcher, files->root);

	hash_foreach(struct open_file, file, &files->files) {
		char link[PATH_MAX];
		int fd;

		if (ret || !can_search || !searcher.wanted.count ||
		    !search->goes_on(search->context))
			break;
		name_link(link, files, file->pid, file->fd);
		fd = open_if_same(file, link);
		fd = fd >= 0 ? fd : open_if_same(file, file->path);
		searcher.path = file->path;
		ret = fd >= 0 ? search_file(&searcher, fd) : 0;
		file_close(&fd);
	}
	hash_free(&searcher.wanted);
	file_close(&searcher.pagemap);
	file_close(&searcher.pipe[0]);
	file_close(&searcher.pipe[1]);
	return ret;
}
