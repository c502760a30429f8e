/* A mapping that has gone needs no record, since no sample can land where it was. */
#include "capture/maps_poll.h"

#include <limits.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/units.h"

static uint64_t digest_of(int pid, const struct proc_map *map)
{
	const uint64_t words[] = { map->start, map->end, map->offset, map->inode };
	uint64_t digest = (uint64_t)pid;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		digest = hash_mix(hash_mix(digest) ^ words[i]);
	return digest;
}

int maps_poll(struct maps_poll *poll, const struct sysroot *root, const struct idlist *pids,
	      uint64_t event_id, struct buffer *out)
{
	struct maps_poll next = { poll->takes_files };
	struct proc_maps maps = { 0 };
	int ret = 0;

	vec_foreach(pid, pids) {
		struct stamp stamp = { .time = monotonic_ns(), .id = event_id };

		/* A process may end at any moment, so only a lack of memory is a failure. */
		if (!ret && proc_maps_read(&maps, root, *pid) == -ENOMEM)
			ret = -ENOMEM;
		vec_foreach(map, &maps) {
			uint64_t digest = digest_of(*pid, map);
			struct mmap_record record = mmap_record_of(*pid, map);

			if (ret || map->protection & PROT_EXEC || strlen(map->name) >= PATH_MAX ||
			    (map->inode && !poll->takes_files))
				continue;
			ret = vec_append(&next.known, digest);
			if (!vec_search(&poll->known, &digest, compare_u64))
				mmap_record_add(out, &record, stamp);
		}
	}
	proc_maps_free(&maps);
	vec_sort(&next.known, compare_u64);
	vec_free(&poll->known);
	*poll = next;
	return ret ? ret : buffer_status(out);
}

struct mmap_record mmap_record_of(int pid, const struct proc_map *map)
{
	return (struct mmap_record){
		.pid = (uint32_t)pid,
		.tid = (uint32_t)pid,
		.start = map->start,
		.length = map->end - map->start,
		.offset = map->offset,
		.major = map->major,
		.minor = map->minor,
		.inode = map->inode,
		.protection = (uint32_t)map->protection,
		.flags = map->is_shared ? MAP_SHARED : MAP_PRIVATE,
		.name = *map->name ? map->name : MAP_NAME_ANONYMOUS,
	};
}
