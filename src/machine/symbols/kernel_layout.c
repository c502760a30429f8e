#include "machine/symbols/kernel_layout.h"

#include <fcntl.h>

#include "base/file.h"

#define CACHE_IS_RECLAIMABLE 1

static int64_t read_attribute(const struct sysroot *root, const char *cache, const char *attribute)
{
	return sysroot_read_number(root, -1, "/sys/kernel/slab/%s/%s", cache, attribute);
}

static int read_cache(struct kernel_layout *layout, const struct sysroot *root, const char *name)
{
	int64_t object_bytes = read_attribute(root, name, "object_size");
	int64_t slot_bytes = read_attribute(root, name, "slab_size");
	int64_t reclaimable = read_attribute(root, name, "reclaim_account");
	struct slab_cache cache = { "", (uint32_t)object_bytes, (uint32_t)slot_bytes,
				    reclaimable > 0 };

	if (object_bytes < 0 || slot_bytes < 0 || reclaimable < 0 ||
	    layout->caches.count == SLAB_CACHES_MAX)
		return 0;
	string_copy(cache.name, sizeof(cache.name), name);
	return vec_append(&layout->caches, cache);
}

int kernel_layout_read(struct kernel_layout *layout, const struct sysroot *root)
{
	int fd = sysroot_open(root, O_RDONLY, "/proc/kcore");
	int ret = fd < 0 ? fd : kcore_read_layout(&layout->map, fd);
	struct folder folder = { 0 };

	file_close(&fd);
	if (ret == -ENOMEM)
		return ret;
	ret = sysroot_list(root, &folder, "/sys/kernel/slab");
	/* Caches that can merge are folders named like ":a-0000192", with a link for each name. */
	vec_foreach(entry, &folder)
		if (!ret && entry->name[0] != ':')
			ret = read_cache(layout, root, entry->name);
	vec_free(&folder);
	return ret;
}

void kernel_layout_encode(const struct kernel_layout *layout, struct buffer *out)
{
	buffer_add_u64(out, layout->map.linear_start);
	buffer_add_u64(out, layout->map.linear_end);
	buffer_add_u32(out, (uint32_t)layout->caches.count);
	vec_foreach(cache, &layout->caches) {
		buffer_add_u32(out, cache->object_bytes);
		buffer_add_u32(out, cache->slot_bytes);
		buffer_add_u32(out, cache->is_reclaimable ? CACHE_IS_RECLAIMABLE : 0);
		buffer_add(out, cache->name, strlen(cache->name) + 1);
	}
}

int kernel_layout_decode(struct kernel_layout *layout, struct cursor *cursor)
{
	uint32_t count;

	layout->map.linear_start = cursor_u64(cursor);
	layout->map.linear_end = cursor_u64(cursor);
	count = cursor_u32(cursor);
	if (count > SLAB_CACHES_MAX)
		return -EBADMSG;
	for (layout->caches.count = 0; count && !cursor->failed; count--) {
		struct slab_cache *cache = vec_push(&layout->caches);

		if (!cache)
			return -ENOMEM;
		cache->object_bytes = cursor_u32(cursor);
		cache->slot_bytes = cursor_u32(cursor);
		cache->is_reclaimable = cursor_u32(cursor) & CACHE_IS_RECLAIMABLE;
		string_copy(cache->name, sizeof(cache->name), cursor_string(cursor));
	}
	return cursor->failed ? -EBADMSG : 0;
}
