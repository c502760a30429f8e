#include "recording/format/sideband.h"

#include <sys/mman.h>

/* perf's mark on an entry of its table that states the size of its build id. */
#define BUILD_ID_HAS_SIZE (1 << 15)
#define BUILD_ID_FIELD_SIZE 24

static void take_file_identity(struct mmap_record *map, struct cursor *body, bool has_build_id)
{
	const uint8_t *field;

	if (!has_build_id) {
		map->major = cursor_u32(body);
		map->minor = cursor_u32(body);
		map->inode = cursor_u64(body);
		cursor_u64(body); /* the inode's generation */
		return;
	}
	field = cursor_take(body, BUILD_ID_FIELD_SIZE);
	if (field && field[0] <= BUILD_ID_MAX) {
		map->build_id.size = field[0];
		memcpy(map->build_id.bytes, field + 4, field[0]);
	}
}

bool mmap_record_decode(struct mmap_record *map, const struct record *record)
{
	struct cursor body = record_body(record);

	*map = (struct mmap_record){ .pid = cursor_u32(&body) };
	map->tid = cursor_u32(&body);
	map->start = cursor_u64(&body);
	map->length = cursor_u64(&body);
	map->offset = cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		take_file_identity(map, &body, record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
		map->protection = cursor_u32(&body);
		map->flags = cursor_u32(&body);
	}
	map->name = cursor_string(&body);
	return !body.failed;
}

bool comm_record_decode(struct comm_record *comm, const struct record *record)
{
	struct cursor body = record_body(record);

	comm->pid = cursor_u32(&body);
	comm->tid = cursor_u32(&body);
	comm->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	comm->name = cursor_string(&body);
	return !body.failed;
}

bool task_record_decode(struct task_record *task, const struct record *record)
{
	struct cursor body = record_body(record);

	return cursor_copy(&body, task, sizeof(*task));
}

bool cgroup_record_decode(struct cgroup_record *cgroup, const struct record *record)
{
	struct cursor body = record_body(record);

	cgroup->id = cursor_u64(&body);
	cgroup->path = cursor_string(&body);
	return !body.failed;
}

bool build_id_record_decode(struct build_id *build_id, const char **path,
			    const struct record *record)
{
	struct cursor body = record_body(record);
	const uint8_t *field;

	cursor_u32(&body); /* the pid of a guest machine */
	field = cursor_take(&body, BUILD_ID_FIELD_SIZE);
	*path = cursor_string(&body);
	if (!field || body.failed)
		return false;
	build_id->size = record->misc & BUILD_ID_HAS_SIZE ? field[BUILD_ID_MAX] : BUILD_ID_MAX;
	memcpy(build_id->bytes, field, BUILD_ID_MAX);
	return build_id->size <= BUILD_ID_MAX;
}

static void finish(struct buffer *out, size_t begun_at, uint32_t pid, uint32_t tid,
		   struct stamp stamp)
{
	record_add_origin(out, pid, tid, stamp.time, stamp.cpu, stamp.id);
	record_end(out, begun_at);
}

static void add_file_identity(struct buffer *out, const struct mmap_record *map)
{
	if (map->build_id.size) {
		buffer_add(out, (uint8_t[4]){ map->build_id.size }, 4);
		buffer_add(out, map->build_id.bytes, BUILD_ID_MAX);
		return;
	}
	buffer_add_u32(out, map->major);
	buffer_add_u32(out, map->minor);
	buffer_add_u64(out, map->inode);
	buffer_add_u64(out, 0);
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

void mmap_record_add(struct buffer *out, const struct mmap_record *map, struct stamp stamp)
{
	int misc = PERF_RECORD_MISC_USER |
		   (map->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
		   (map->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	size_t at = record_begin(out, PERF_RECORD_MMAP2, (uint16_t)misc);

	buffer_add(out, (uint32_t[]){ map->pid, map->tid }, 2 * sizeof(uint32_t));
	buffer_add(out, (uint64_t[]){ map->start, map->length, map->offset }, 3 * sizeof(uint64_t));
	add_file_identity(out, map);
	buffer_add_u32(out, map->protection);
	buffer_add_u32(out, map->flags);
	record_add_string(out, map->name);
	finish(out, at, map->pid, map->tid, stamp);
}

void comm_record_add(struct buffer *out, const struct comm_record *comm, struct stamp stamp)
{
	size_t at =
		record_begin(out, PERF_RECORD_COMM, comm->is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	buffer_add_u32(out, comm->pid);
	buffer_add_u32(out, comm->tid);
	record_add_string(out, comm->name);
	finish(out, at, comm->pid, comm->tid, stamp);
}

void cgroup_record_add(struct buffer *out, const struct cgroup_record *cgroup, struct stamp stamp)
{
	size_t at = record_begin(out, PERF_RECORD_CGROUP, 0);

	buffer_add_u64(out, cgroup->id);
	record_add_string(out, cgroup->path);
	finish(out, at, 0, 0, stamp);
}

void remaps_encode(enum remap_following way, struct buffer *json)
{
	buffer_printf(json, "{\"follows\":[%s]}",
		      way == REMAPS_TRACED   ? "\"munmap\",\"mremap\",\"brk\""
		      : way == REMAPS_PLACED ? "\"placements\",\"maps\""
					     : "\"maps\"");
}

enum remap_following remaps_decode(const char *json, size_t size)
{
	if (!size || memmem(json, size, "\"munmap\"", strlen("\"munmap\"")))
		return REMAPS_TRACED;
	return memmem(json, size, "\"placements\"", strlen("\"placements\"")) ? REMAPS_PLACED
									      : REMAPS_POLLED;
}
