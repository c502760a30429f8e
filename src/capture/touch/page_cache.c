/*
 * A service's page cache: that of the files which it has open for reading, and the rest of what its
 * cgroup is charged for. Traced reads tell its use, or else page_idle, or else nothing does.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/touch/scanner.h"
#include "machine/cgroup_memory.h"

#define OTHER_FILES "[other files]"
#define FILES_MAX 256 /* that are named */
#define CHUNKS_MIN 8  /* that the filter must keep of a file, for it to be counted apart */
#define PAGES_ASKED_MAX (UINT64_C(1) << 21) /* of mincore(), at about 15 ns each */
#define PROBE_READS 256
#define PROBE_LONG_READS 8
#define PROBE_TIME (50 * NS_PER_MS)

struct file_draw {
	struct draw *draw;
	uint32_t mapping;
	uint64_t inode;
};

static bool wants_page(void *context, uint64_t page)
{
	const struct file_draw *file = context;

	return draw_depth(page + (file->inode << 32)) >= file->draw->depth;
}

static int take_page(void *context, uint64_t page, uint64_t frame)
{
	const struct file_draw *file = context;

	return draw_add(file->draw,
			(struct drawn_frame){ frame, .owner = CACHE_OWNER, .mapping = file->mapping,
					      .depth = draw_depth(page + (file->inode << 32)) });
}

/* Under the multi-generational LRU, read() leaves a page's idle bit alone. */
static bool idle_sees_reads(const struct touch_scan *scan)
{
	return scan_has_page_idle(scan) && !scan->read_stride &&
	       sysroot_read_number(scan->root, 0, "/sys/kernel/mm/lru_gen/enabled") <= 0;
}

static uint64_t mapped_bytes(const struct watched_service *service, uint64_t inode)
{
	uint64_t bytes = 0;

	vec_foreach(process, &service->processes)
		vec_foreach(mapping, &process->mappings)
			bytes += mapping->inode == inode ? mapping->own_bytes : 0;
	return bytes;
}

static int list_file(struct touch_scan *scan, struct watched_service *service,
		     const struct open_file *file, uint64_t stride)
{
	struct file_draw draw = { &service->draw, (uint32_t)service->cache.count, file->inode };
	struct touched_mapping mapping = { (uintptr_t)file->path, .offset = file->size,
					   .inode = file->inode, .flags = TOUCH_CACHE };
	int fd = file->is_write_only ? -1 : open_file_open(&service->open_files, file), ret = 0;
	bool is_drawn = idle_sees_reads(scan);

	if (fd < 0)
		return 0;
	if (is_drawn)
		ret = file_cache_frames(scan->root, fd,
					&(struct page_taker){ wants_page, take_page, &draw });
	else
		mapping.own_bytes = mapping.resident_bytes = file_cached_bytes(fd, stride);
	file_close(&fd);
	/* tmpfs is read past the tracepoint. */
	if (!is_drawn && (!scan->read_stride || file->is_in_memory))
		mapping.flags |= TOUCH_UNSEEN;
	if (is_drawn || mapping.flags & TOUCH_UNSEEN ||
	    (service->cache.count < FILES_MAX &&
	     mapping.resident_bytes >= CHUNKS_MIN * READ_CHUNK_BYTES * scan->read_stride))
		return ret ? ret : vec_append(&service->cache, mapping);
	service->small_file_bytes += mapping.resident_bytes;
	return 0;
}

/* Only a cgroup that is the service's own tells what it holds. */
static void read_charges(const struct touch_scan *scan, struct watched_service *service)
{
	struct cgroup_memory memory = { 0 };
	char folder[PATH_MAX];
	size_t length = strlen(service->name);

	if (*service->name == '/' && length > 1 &&
	    !cgroup_memory_find(folder, scan->root, service->processes.items[0].thread) &&
	    string_starts(cgroup_name(folder), service->name)) {
		folder[(size_t)(cgroup_name(folder) - folder) + length] = '\0';
		cgroup_memory_read(&memory, scan->root, folder);
	}
	service->charged_cache_bytes = memory.unmapped_cache;
	service->kernel_bytes = MAX_OF(service->kernel_bytes, memory.kernel);
}

int cache_list(struct touch_scan *scan, struct watched_service *service)
{
	uint64_t pages = 0;
	int ret = 0;

	service->open_files.root = scan->root;
	service->cache.count = service->small_file_bytes = 0;
	vec_foreach(process, &service->processes)
		if (!ret && process->has_run)
			ret = file_frames_add_process(&service->open_files, process->thread);
	hash_foreach(const struct open_file, file, &service->open_files.files)
		pages += file->size >> scan->walk.page_shift;
	hash_foreach(const struct open_file, file, &service->open_files.files)
		ret = ret ? ret : list_file(scan, service, file, pages / PAGES_ASKED_MAX + 1);
	read_charges(scan, service);
	return ret;
}

/* An overlay's or a subvolume's device is not the one that is traced, so files go by their inodes.
 */
static int take_reads(struct touch_scan *scan, struct watched_service *service,
		      struct touched_mapping *other)
{
	vec_foreach(mapping, &service->cache)
		mapping->touched_bytes = mapping->visits = 0;
	vec_foreach(count, &scan->read_counts) {
		struct touched_mapping *found = other;

		if (count->service != (size_t)(service - scan->services.items))
			continue;
		vec_foreach(mapping, &service->cache)
			found = mapping->inode == count->inode ? mapping : found;
		found->touched_bytes += count->bytes;
		found->visits += count->visits;
		if (!hash_insert(&service->read_inodes, &found->inode))
			return -ENOMEM;
	}
	return 0;
}

static int append(struct working_set_reading *reading, struct touched_mapping mapping)
{
	if (mapping.touched_bytes > mapping.resident_bytes) {
		mapping.visits =
			(uint64_t)((double)mapping.visits * (double)mapping.resident_bytes /
				   (double)mapping.touched_bytes);
		mapping.touched_bytes = mapping.resident_bytes;
	}
	if (!mapping.resident_bytes)
		return 0;
	mapping.own_bytes = mapping.resident_bytes;
	mapping.huge_bytes = 0;
	mapping.start = working_set_add_name(reading, (const char *)(uintptr_t)mapping.start);
	return vec_append(&reading->mappings, mapping);
}

int cache_append(struct touch_scan *scan, struct watched_service *service,
		 struct working_set_reading *reading)
{
	struct touched_mapping other = { (uintptr_t)OTHER_FILES,
					 .flags = TOUCH_CACHE |
						  (scan->read_stride ? 0 : TOUCH_UNSEEN) };
	bool is_traced = scan->read_stride && !(reading->flags & READING_LONG),
	     is_drawn = idle_sees_reads(scan);
	uint64_t listed = 0;
	int ret = is_traced ? take_reads(scan, service, &other) : 0;

	vec_foreach(file, &service->cache) {
		struct touched_mapping mapping = *file;

		if (!is_drawn)
			mapping.resident_bytes -=
				MIN_OF(mapping.resident_bytes, mapped_bytes(service, file->inode));
		/* Under a limit, more is read than stays cached. */
		if (is_traced)
			mapping.resident_bytes =
				MAX_OF(mapping.resident_bytes,
				       MIN_OF(mapping.touched_bytes, file->offset));
		mapping.offset = 0;
		if (ret || (is_traced && !(mapping.flags & TOUCH_UNSEEN) &&
			    !service->charged_cache_bytes &&
			    !hash_find(&service->read_inodes, &file->inode)))
			continue;
		listed += mapping.resident_bytes;
		ret = append(reading, mapping);
	}
	other.resident_bytes =
		MAX_OF(other.touched_bytes,
		       service->charged_cache_bytes - MIN_OF(service->charged_cache_bytes, listed));
	if (hash_find(&service->read_inodes, &other.inode))
		other.resident_bytes = MAX_OF(other.resident_bytes, service->small_file_bytes);
	return ret ? ret : append(reading, other);
}

/* The mean time of a direct read, from places all over the file. */
static uint64_t time_reads(int fd, void *block, size_t size, uint64_t file_size, uint64_t count)
{
	uint64_t began = monotonic_ns(), done = 0;

	for (; done < count && monotonic_ns() - began < PROBE_TIME; done++)
		if (file_read_at(fd, block, size,
				 hash_mix(began + done) % (file_size / size) * size) < 0)
			return 0;
	return (monotonic_ns() - began) / MAX_OF(done, 1);
}

bool touch_scan_probe_disk(const struct touch_scan *scan, struct memory_speed *speed)
{
	uint64_t largest = 16 * MIB, long_ns = 0;
	void *block = aligned_alloc(4 * KIB, MIB);
	int fd = -1;

	vec_foreach(service, &scan->services) {
		hash_foreach(const struct open_file, file, &service->open_files.files) {
			if (file->size <= largest || file->is_in_memory || file->is_write_only)
				continue;
			file_close(&fd);
			fd = open_file_open(&service->open_files, file);
			largest = file->size;
		}
	}
	if (block && fd >= 0 && !fcntl(fd, F_SETFL, O_DIRECT | O_NOATIME)) {
		speed->disk_read_ns = time_reads(fd, block, 4 * KIB, largest, PROBE_READS);
		long_ns = time_reads(fd, block, MIB, largest, PROBE_LONG_READS);
		speed->disk_bytes_per_second = long_ns ? MIB * NS_PER_SEC / long_ns : 0;
	}
	file_close(&fd);
	free(block);
	return long_ns;
}
