/* A cached page is charged to the cgroup that read it first, and no other's limit moves it. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/origins/file_frames.h"
#include "features/trial/trial.h"

#define PAGES_ASKED 4096

struct census {
	struct idlist own; /* the inodes of the target's cgroups */
	int owners_fd;
	uint64_t stride, inode, foreign_pages;
};

static bool wants_page(void *context, uint64_t page)
{
	const struct census *census = context;

	return hash_mix(page + (census->inode << 32)) % census->stride == 0;
}

static int take_page(void *context, uint64_t page, uint64_t frame)
{
	struct census *census = context;
	uint64_t owner = 0;

	file_read_at(census->owners_fd, &owner, sizeof(owner), frame * sizeof(owner));
	census->foreign_pages +=
		owner && !idlist_has(&census->own, (int)owner) ? census->stride : 0;
	return 0;
}

static int add_owner(struct census *census, const char *folder)
{
	struct stat status;

	return stat(folder, &status) ? 0 : idlist_add(&census->own, (int)status.st_ino);
}

int foreign_cache_measure(const struct trial *trial, double *bytes)
{
	struct census census = { .owners_fd =
					 sysroot_open(trial->root, O_RDONLY, "/proc/kpagecgroup") };
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), all = 0;
	struct file_frames files = { trial->root };
	struct idlist pids = { 0 };
	char folder[PATH_MAX];
	int ret = add_owner(&census, trial->folder);

	ret = ret ? ret : scope_list_processes(trial, &pids);
	vec_foreach(pid, &pids) {
		if (!ret && !cgroup_memory_find(folder, trial->root, *pid))
			ret = add_owner(&census, folder);
		ret = ret ? ret : file_frames_add_process(&files, *pid);
	}
	hash_foreach(const struct open_file, file, &files.files)
		all += file->is_write_only ? 0 : file->size;
	census.stride = all / page_size / PAGES_ASKED + 1;
	hash_foreach(const struct open_file, file, &files.files) {
		int fd = file->is_write_only ? -1 : open_file_open(&files, file);

		census.inode = file->inode;
		if (fd >= 0)
			file_cache_frames(
				trial->root, fd,
				&(struct page_taker){ NULL, wants_page, take_page, &census });
		file_close(&fd);
	}
	*bytes = (double)(census.foreign_pages * page_size);
	file_close(&census.owners_fd);
	file_frames_free(&files);
	vec_free(&census.own);
	vec_free(&pids);
	return ret;
}
