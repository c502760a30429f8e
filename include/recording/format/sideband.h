/*
 * The records that tell of tasks, mappings and cgroups. We write them too: for what was there
 * before the recording, and for munmap and mremap, of which the kernel says nothing.
 */
#pragma once

#include "machine/proc/maps.h"
#include "machine/symbols/elf_file.h"
#include "recording/format/record.h"

#define KERNEL_PID UINT32_MAX /* of the MMAP records for the kernel's own code */

/* The names in MMAP2 records that are no file's. memtype-recording(5) has the details. */
#define MAP_NAME_ANONYMOUS "//anon"
#define MAP_NAME_UNMAPPED "[munmap]"
#define MAP_NAME_BREAK "[brk]"
#define MAP_NAME_MOVE_FROM "[mremap from]"
#define MAP_NAME_MOVE_TO "[mremap to]"
#define MAP_NAME_ALLOCATION "[allocation]"

/* The flags of a [mremap from] record: mremap's own in the low byte, and ours above. */
#define MOVE_KEEPS_SOURCE 0x4 /* MREMAP_DONTUNMAP, which older headers lack */
#define MOVE_IS_ONE_BUFFER                                                                         \
	0x100 /* all is of the first page's mapping, which may have grown unseen */
#define MOVE_MAY_GROW_BACK                                                                         \
	0x200 /* it goes to just below, and can grow over its old addresses unseen */

/* How a recording follows munmap and mremap. Each way sees more than those before it. */
enum remap_following {
	REMAPS_UNSEEN,
	REMAPS_POLLED, /* anonymous memory is looked up in /proc/PID/maps at intervals */
	REMAPS_PLACED, /* that, and every place that the kernel chooses for a mapping is recorded */
	REMAPS_TRACED, /* the system calls are recorded */
};

/* A record holds a build id, or else the device and the inode. */
struct mmap_record {
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode;
	struct build_id build_id;
	uint32_t protection, flags;
	const char *name;
};

struct comm_record {
	uint32_t pid, tid;
	bool is_exec;
	const char *name;
};

/* As FORK and EXIT records begin. */
struct task_record {
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

/* False if @record is too short. Names point into it. MMAP and MMAP2 are both taken. */
bool mmap_record_decode(struct mmap_record *map, const struct record *record);
bool comm_record_decode(struct comm_record *comm, const struct record *record);
bool task_record_decode(struct task_record *task, const struct record *record);
bool cgroup_record_decode(struct cgroup_record *cgroup, const struct record *record);
/* An entry of perf's BUILD_ID feature, or a record of that type. */
bool build_id_record_decode(struct build_id *build_id, const char **path,
			    const struct record *record);

/* What the kernel would have recorded for @map, less the build id. */
struct mmap_record mmap_record_of(int pid, const struct proc_map *map);

/* When a record is said to have been written, and by the event of which id. */
struct stamp {
	uint64_t time;
	uint32_t cpu;
	uint64_t id;
};

void mmap_record_add(struct buffer *out, const struct mmap_record *map, struct stamp stamp);
void comm_record_add(struct buffer *out, const struct comm_record *comm, struct stamp stamp);
void cgroup_record_add(struct buffer *out, const struct cgroup_record *cgroup, struct stamp stamp);

/* The MAPPINGS payload, which says that munmap and mremap are followed from its time on. */
void remaps_encode(enum remap_following way, struct buffer *json);
enum remap_following remaps_decode(const char *json, size_t size);
