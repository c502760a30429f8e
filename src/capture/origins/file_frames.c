#include "capture/origins/file_frames.h"

#include <fcntl.h>
#include <limits.h>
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

struct wanted_frame {
	uint64_t frame;
	bool is_dax;
};

/* What it takes to find the frames of a file's pages. */
struct mapper {
	size_t page_size;
	int pagemap, pipe[2];
	const struct page_taker *taker;
};

struct searcher {
	struct mapper mapper;
	const struct frame_search *search;
	struct cached_frames *found;
	struct hash wanted;
	size_t wanted_of_kind[2]; /* page cache, and DAX */
	const char *path;	  /* of the file at hand */
};

/*
 * Opening a file may break another program's lease, or hang on a server. So only files of local
 * filesystems, without a lease, are opened.
 */
static bool is_safe_to_open(const struct file_frames *files, const char *link,
			    struct open_file *file)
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
	is_safe = is_safe &&
		  !sysroot_read(files->root, &info, "/proc/%d/fdinfo/%d", file->pid, file->fd) &&
		  !strstr(buffer_string(&info), "LEASE") && !strstr(buffer_string(&info), "DELEG");
	file->is_in_memory = filesystem.f_type == TMPFS_MAGIC;
	/* The flags are in octal, and their last digit has the mode. */
	file->is_write_only = labelled_number(buffer_string(&info), "flags") % 10 == O_WRONLY;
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
	struct open_file found = { .pid = pid, .fd = fd }, *file;
	struct stat status;

	name_link(link, files, pid, fd);
	if (sysroot_read_link(files->root, path, sizeof(path), "/proc/%d/fd/%d", pid, fd) ||
	    *path != '/' || !is_safe_to_open(files, link, &found) || stat(link, &status) ||
	    !S_ISREG(status.st_mode) || !status.st_size || files->files.count == FILES_MAX)
		return 0;
	file = hash_insert(&files->files, (uint64_t[]){ status.st_dev, status.st_ino });
	if (!file)
		return -ENOMEM;
	*file = (struct open_file){ status.st_dev,
				    status.st_ino,
				    pid,
				    fd,
				    names_add(&files->paths, path),
				    (uint64_t)status.st_size,
				    found.is_in_memory,
				    found.is_write_only && (!file->path || file->is_write_only) };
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

int open_file_open(const struct file_frames *files, const struct open_file *file)
{
	char link[PATH_MAX];
	int fd;

	name_link(link, files, file->pid, file->fd);
	fd = open_if_same(file, link);
	return fd >= 0 ? fd : open_if_same(file, file->path);
}

static bool mapper_init(struct mapper *mapper, const struct sysroot *root,
			const struct page_taker *taker)
{
	*mapper = (struct mapper){ (size_t)sysconf(_SC_PAGESIZE),
				   sysroot_open(root, O_RDONLY, "/proc/self/pagemap"),
				   { -1, -1 },
				   taker };
	return mapper->pagemap >= 0 && !pipe2(mapper->pipe, O_CLOEXEC | O_NONBLOCK);
}

static void mapper_free(struct mapper *mapper)
{
	file_close(&mapper->pagemap);
	file_close(&mapper->pipe[0]);
	file_close(&mapper->pipe[1]);
}

/* A system call does the reading, so that a file which has shrunk gives an error and no SIGBUS. */
static void map_pages(const struct mapper *mapper, char *window, const uint8_t *is_cached,
		      size_t pages)
{
	struct iovec touches[TOUCHES_MAX];
	char bytes[TOUCHES_MAX];

	for (size_t page = 0; page < pages;) {
		int count = 0;

		for (; page < pages && count < TOUCHES_MAX; page++)
			if (is_cached[page] & 1)
				touches[count++] =
					(struct iovec){ window + page * mapper->page_size, 1 };
		if (count && (writev(mapper->pipe[1], touches, count) <= 0 ||
			      read(mapper->pipe[0], bytes, sizeof(bytes)) < 0))
			return;
	}
}

static int take_frame(void *context, uint64_t page, uint64_t frame)
{
	struct searcher *searcher = context;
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
static int search_window(const struct mapper *mapper, int fd, uint64_t first, size_t pages,
			 bool is_dax)
{
	const struct page_taker *taker = mapper->taker;
	size_t size = pages * mapper->page_size;
	char *window =
		mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)(first * mapper->page_size));
	uint8_t is_cached[WINDOW_PAGES];
	uint64_t entries[WINDOW_PAGES];
	ssize_t count = 0;
	int ret = 0;

	if (window == MAP_FAILED)
		return 0;
	memset(is_cached, 1, pages);
	if (!madvise(window, size, MADV_RANDOM) && (is_dax || !mincore(window, size, is_cached)) &&
	    memchr(is_cached, 1, pages)) {
		for (size_t i = 0; taker->wants && i < pages; i++)
			is_cached[i] &= taker->wants(taker->context, first + i);
		map_pages(mapper, window, is_cached, pages);
		count = pagemap_read(mapper->pagemap, (uintptr_t)window / mapper->page_size,
				     entries, pages);
	}
	madvise(window, size, MADV_SEQUENTIAL);
	munmap(window, size);
	for (ssize_t i = 0; !ret && i < count; i++)
		if (is_cached[i] & 1 && entries[i] & PAGEMAP_PRESENT)
			ret = taker->take(taker->context, first + (uint64_t)i,
					  entries[i] & PAGEMAP_FRAME);
	return ret;
}

static uint64_t pages_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) || !status.st_size
		       ? 0
		       : (uint64_t)(status.st_size - 1) / (uint64_t)sysconf(_SC_PAGESIZE) + 1;
}

int file_cache_frames(const struct sysroot *root, int fd, const struct page_taker *taker)
{
	struct mapper mapper;
	uint64_t pages = mapper_init(&mapper, root, taker) ? pages_of(fd) : 0;
	int ret = 0;

	for (uint64_t page = 0; !ret && page < pages; page += WINDOW_PAGES)
		if (!taker->wants_window ||
		    taker->wants_window(taker->context, page / WINDOW_PAGES))
			ret = search_window(&mapper, fd, page, MIN_OF(pages - page, WINDOW_PAGES),
					    false);
	mapper_free(&mapper);
	return ret;
}

uint64_t file_cached_bytes(int fd, uint64_t stride)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), pages = pages_of(fd), asked = 0,
		 cached = 0;
	char *all = mmap(NULL, pages * page_size, PROT_READ, MAP_SHARED, fd, 0);
	uint8_t is_cached[WINDOW_PAGES];

	if (all == MAP_FAILED)
		return 0;
	for (uint64_t page = 0; page < pages; page += stride * WINDOW_PAGES) {
		size_t count = MIN_OF(pages - page, WINDOW_PAGES);

		if (mincore(all + page * page_size, count * page_size, is_cached))
			memset(is_cached, 1, count);
		for (size_t i = 0; i < count; i++, asked++)
			cached += is_cached[i] & 1;
	}
	munmap(all, pages * page_size);
	return round_saturating((double)cached / (double)MAX_OF(asked, 1) * (double)pages) *
	       page_size;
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
	pages = pages_of(fd);
	for (uint64_t page = 0; !ret && page < pages && searcher->wanted_of_kind[is_dax] &&
				search->goes_on(search->context);
	     page += WINDOW_PAGES)
		ret = search_window(&searcher->mapper, fd, page, MIN_OF(pages - page, WINDOW_PAGES),
				    is_dax);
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
		uint64_t flags = frame_flags(fd, *frame, FRAME_FLAG(UPTODATE));
		struct wanted_frame *wanted;

		if (!(flags & (FRAME_FLAG(NOPAGE) | FRAME_FLAG(UPTODATE) | FRAME_FLAG(LRU))) ||
		    flags & (FRAME_FLAG(ANON) | FRAME_FLAG(SLAB))) {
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
		wanted->is_dax = flags & FRAME_FLAG(NOPAGE);
		searcher->wanted_of_kind[wanted->is_dax]++;
	}
	file_close(&fd);
	return ret;
}

int file_frames_search(struct file_frames *files, const struct frame_search *search,
		       struct cached_frames *found)
{
	struct searcher searcher = { .search = search,
				     found,
				     HASH_INIT(struct wanted_frame, sizeof(uint64_t)) };
	const struct page_taker taker = { .take = take_frame, &searcher };
	bool can_search = mapper_init(&searcher.mapper, files->root, &taker);
	int ret = choose_frames(&searcher, files->root);

	hash_foreach(struct open_file, file, &files->files) {
		int fd;

		if (ret || !can_search || !searcher.wanted.count ||
		    !search->goes_on(search->context))
			break;
		fd = open_file_open(files, file);
		searcher.path = file->path;
		ret = fd >= 0 ? search_file(&searcher, fd) : 0;
		file_close(&fd);
	}
	hash_free(&searcher.wanted);
	mapper_free(&searcher.mapper);
	return ret;
}
