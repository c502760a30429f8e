/*
 * A service's page cache: that of the files which it has open for reading, and the rest of what its
 * cgroup is charged for. Traced reads tell its use, or else page_idle, or else nothing does.
 */
#include "base/file.h"
#include "capture/touch/scanner.h"

#define FILES_MAX 256 /* that are named for their size */
#define CHUNKS_MIN 8  /* that the filter must keep of a file, for it to be counted apart */
#define PAGES_ASKED_MAX (UINT64_C(1) << 22) /* of mincore(), at about 15 ns each */
#define FILES_KEPT_ROUNDS 64		    /* after which those that were closed are forgotten */

/* The first entries of a service's cache stand for the files that are not named. */
enum {
	OTHER_FILES,
	OTHER_FILES_IN_MEMORY,
	NAMED_FILES
};

struct file_draw {
	struct draw *draw;
	uint32_t mapping;
	uint64_t inode;
	unsigned int stride_shift;
};

/* What the processes have of a file in their mappings. */
struct mapped_file {
	uint64_t inode;
	uint64_t bytes, touched_bytes;
};

static unsigned int depth_in_file(const struct file_draw *file, uint64_t number)
{
	return draw_depth(number + (file->inode << 32));
}

static bool wants_window(void *context, uint64_t window)
{
	const struct file_draw *file = context;

	return depth_in_file(file, window + (UINT64_C(1) << 31)) >= file->stride_shift;
}

static bool wants_page(void *context, uint64_t page)
{
	const struct file_draw *file = context;

	return depth_in_file(file, page) + file->stride_shift >= file->draw->depth;
}

static int take_page(void *context, uint64_t page, uint64_t frame)
{
	const struct file_draw *file = context;
	struct drawn_frame drawn = { frame, .owner = CACHE_OWNER, .mapping = file->mapping,
				     .depth = depth_in_file(file, page) + file->stride_shift };

	return draw_add(file->draw, drawn) < 0 ? -ENOMEM : 0;
}

/* Under the multi-generational LRU, read() leaves a page's idle bit alone. */
static bool idle_sees_reads(const struct touch_scan *scan)
{
	return scan_has_page_idle(scan) && !scan->read_stride &&
	       sysroot_read_number(scan->root, 0, "/sys/kernel/mm/lru_gen/enabled") <= 0;
}

/* The caller frees @files even on failure. */
static int list_mapped(struct hash *files, const struct watched_service *service)
{
	*files = HASH_INIT(struct mapped_file, sizeof(uint64_t));
	vec_foreach(process, &service->processes) {
		vec_foreach(mapping, &process->mappings) {
			struct mapped_file *file =
				mapping->inode ? hash_insert(files, &mapping->inode) : NULL;

			if (!mapping->inode)
				continue;
			if (!file)
				return -ENOMEM;
			file->bytes += mapping->own_bytes;
			file->touched_bytes += mapping->touched_bytes;
		}
	}
	return 0;
}

/* tmpfs has no disk to go back to, and is read past the tracepoint. */
static int list_file(struct touch_scan *scan, struct watched_service *service,
		     const struct open_file *file, bool is_named, unsigned int stride_shift)
{
	struct file_draw draw = { &service->draw,
				  file->is_in_memory ? OTHER_FILES_IN_MEMORY : OTHER_FILES,
				  file->inode, stride_shift };
	struct touched_mapping named = { (uintptr_t)file->path, file->size, .inode = file->inode,
					 .flags = service->cache.items[draw.mapping].flags };
	int fd = open_file_open(&service->open_files, file), ret = 0;

	if (fd < 0)
		return 0;
	if (is_named) {
		draw.mapping = (uint32_t)service->cache.count;
		ret = vec_append(&service->cache, named);
	}
	if (!ret && (named.flags & TOUCH_UNSEEN || scan->read_stride))
		service->cache.items[draw.mapping].resident_bytes +=
			file_cached_bytes(fd, UINT64_C(1) << stride_shift);
	else if (!ret)
		ret = file_cache_frames(
			scan->root, fd,
			&(struct page_taker){ wants_window, wants_page, take_page, &draw });
	file_close(&fd);
	return ret;
}

static int list_files(struct touch_scan *scan, struct watched_service *service,
		      const struct hash *mapped)
{
	uint64_t bytes = 0, named_size;
	unsigned int stride_shift = 0;
	int ret = 0;

	hash_foreach(const struct open_file, file, &service->open_files.files)
		bytes += file->is_write_only ? 0 : file->size;
	while (bytes >> (scan->walk.page_shift + stride_shift) > PAGES_ASKED_MAX)
		stride_shift++;
	if (idle_sees_reads(scan))
		draw_deepen(&service->draw, stride_shift);
	named_size = MAX_OF(bytes / FILES_MAX, CHUNKS_MIN * READ_CHUNK_BYTES * scan->read_stride);
	hash_foreach(const struct open_file, file, &service->open_files.files)
		if (!ret && !file->is_write_only)
			ret = list_file(scan, service, file,
					file->size >= named_size || hash_find(mapped, &file->inode),
					stride_shift);
	return ret;
}

int cache_list(struct touch_scan *scan, struct watched_service *service)
{
	bool is_seen = scan->read_stride || idle_sees_reads(scan);
	bool forgets = scan->round % FILES_KEPT_ROUNDS == FILES_KEPT_ROUNDS - 1;
	struct hash mapped;
	int ret = 0;

	service->cache.count = 0;
	if (vec_extend(&service->cache, NAMED_FILES))
		return -ENOMEM;
	service->cache.items[OTHER_FILES] =
		(struct touched_mapping){ (uintptr_t) "[other files]", UINT64_MAX,
					  .flags = TOUCH_CACHE | (is_seen ? 0 : TOUCH_UNSEEN) };
	service->cache.items[OTHER_FILES_IN_MEMORY] =
		(struct touched_mapping){ (uintptr_t) "[other files in memory]",
					  .flags = TOUCH_CACHE | TOUCH_UNSEEN | TOUCH_SHARED };
	if (forgets) {
		file_frames_free(&service->open_files);
		hash_free(&service->read_inodes);
	}
	service->open_files.root = scan->root;
	vec_foreach(process, &service->processes)
		if (!ret && (process->has_run || forgets))
			ret = file_frames_add_process(&service->open_files, process->thread);
	if (ret)
		return ret;
	ret = list_mapped(&mapped, service);
	ret = ret ? ret : list_files(scan, service, &mapped);
	hash_free(&mapped);
	return ret;
}

/* Only a cgroup that is the service's own, with no other service in it, tells what it holds. */
void cache_read_charges(const struct touch_scan *scan, struct watched_service *service)
{
	char folder[PATH_MAX];

	service->charges = (struct cgroup_memory){ 0 };
	if (*service->name != '/' || string_equal(service->name, "/"))
		return;
	vec_foreach(other, &scan->services)
		if (other != service && cgroup_is_within(other->name, service->name))
			return;
	if (cgroup_memory_find(folder, scan->root, service->processes.items[0].thread) ||
	    !cgroup_is_within(cgroup_name(folder), service->name))
		return;
	folder[(size_t)(cgroup_name(folder) - folder) + strlen(service->name)] = '\0';
	cgroup_memory_read(&service->charges, scan->root, folder);
}

/* An overlay's or a subvolume's device is not the traced one, so files go by their inodes. */
static int take_reads(struct touch_scan *scan, struct watched_service *service)
{
	vec_foreach(file, &service->cache)
		file->touched_bytes = file->visits = 0;
	vec_foreach(count, &scan->read_counts) {
		struct touched_mapping *found = &service->cache.items[OTHER_FILES];

		if (count->service != (size_t)(service - scan->services.items))
			continue;
		vec_foreach(file, &service->cache)
			if (file->inode == count->inode && !(file->flags & TOUCH_UNSEEN))
				found = file;
		found->touched_bytes += count->bytes;
		found->visits += count->visits;
		if (!hash_insert(&service->read_inodes, &found->inode))
			return -ENOMEM;
	}
	return 0;
}

static void limit_touched(struct touched_mapping *file, uint64_t bytes)
{
	if (file->touched_bytes <= bytes)
		return;
	file->visits =
		(uint64_t)((double)file->visits * (double)bytes / (double)file->touched_bytes);
	file->touched_bytes = bytes;
}

/* What is cached of a file, beyond what the service's mappings count. */
static struct touched_mapping unmapped_part(const struct touch_scan *scan,
					    struct touched_mapping file,
					    const struct hash *mapped_files)
{
	const struct mapped_file *mapped = hash_find(mapped_files, &file.inode);

	if (mapped)
		file.resident_bytes -= MIN_OF(file.resident_bytes, mapped->bytes);
	if (mapped && !scan->read_stride)
		limit_touched(&file, excess_over(file.touched_bytes, mapped->touched_bytes));
	/* Under a limit, more is read than stays cached. */
	if (scan->read_stride)
		file.resident_bytes =
			MAX_OF(file.resident_bytes, MIN_OF(file.touched_bytes, file.end));
	return file;
}

static int append(struct working_set_reading *reading, struct touched_mapping file)
{
	if (!file.resident_bytes)
		return 0;
	limit_touched(&file, file.resident_bytes);
	file.own_bytes = file.resident_bytes;
	file.end = file.huge_bytes = 0;
	file.start = working_set_add_name(reading, (const char *)(uintptr_t)file.start);
	return vec_append(&reading->mappings, file);
}

/* Takes up to @bytes from what is left of a charge. */
static uint64_t take(struct touched_mapping *charge, uint64_t bytes)
{
	bytes = MIN_OF(bytes, charge->resident_bytes);
	charge->resident_bytes -= bytes;
	return bytes;
}

static bool is_unread(const struct touch_scan *scan, const struct watched_service *service,
		      const struct touched_mapping *file)
{
	return scan->read_stride && !(file->flags & TOUCH_UNSEEN) &&
	       !hash_find(&service->read_inodes, &file->inode);
}

/*
 * A file that is known to be unread is held only as far as the cgroup is charged for it. The rest
 * of the charge is of files that are not open, whose use only traced reads tell.
 */
static int append_files(const struct touch_scan *scan, const struct watched_service *service,
			const struct hash *mapped, struct working_set_reading *reading)
{
	struct touched_mapping on_disk = service->cache.items[OTHER_FILES];
	struct touched_mapping in_memory = service->cache.items[OTHER_FILES_IN_MEMORY];
	int ret = 0;

	on_disk.resident_bytes = service->charges.unmapped_cache;
	on_disk.touched_bytes = on_disk.visits = 0;
	on_disk.flags |= scan->read_stride ? 0 : TOUCH_UNSEEN;
	in_memory.resident_bytes = service->charges.unmapped_shmem;
	vec_foreach(known, &service->cache) {
		struct touched_mapping file = unmapped_part(scan, *known, mapped);

		if (ret || is_unread(scan, service, known))
			continue;
		take(file.flags & TOUCH_SHARED ? &in_memory : &on_disk, file.resident_bytes);
		ret = append(reading, file);
	}
	vec_foreach(known, &service->cache) {
		struct touched_mapping file = unmapped_part(scan, *known, mapped);

		if (ret || !is_unread(scan, service, known))
			continue;
		file.resident_bytes = take(&on_disk, file.resident_bytes);
		ret = append(reading, file);
	}
	ret = ret ? ret : append(reading, on_disk);
	return ret ? ret : append(reading, in_memory);
}

int cache_append(struct touch_scan *scan, struct watched_service *service,
		 struct working_set_reading *reading)
{
	struct hash mapped;
	int ret;

	if (!service->cache.count) /* the service came in this round */
		return 0;
	ret = list_mapped(&mapped, service);
	if (!ret && scan->read_stride && !(reading->flags & READING_LONG))
		ret = take_reads(scan, service);
	ret = ret ? ret : append_files(scan, service, &mapped, reading);
	hash_free(&mapped);
	return ret;
}
