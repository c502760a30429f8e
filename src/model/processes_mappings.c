/* Applies MMAP records to address spaces, and decides what counts as one mapping. */
#include "model/processes.h"

#define ANONYMOUS_NAME "[anon]"
#define HEAP_NAME "[heap]"
#define MOVED_RANGES_MAX 256 /* in one mremap; what lies beyond becomes unknown */

struct mapping_key {
	uint64_t name, build_id; /* addresses in the pool of names */
	uint64_t inode, start, bytes;
};

struct listed_build_id {
	uint64_t path;
	const char *build_id; /* NULL if the path is listed with several */
};

static struct mapping_key key_of(const struct mapping *mapping)
{
	return (struct mapping_key){ (uintptr_t)mapping->name, (uintptr_t)mapping->build_id,
				     mapping->inode, mapping->start, mapping->bytes };
}

/* The one mapping that is like @wanted, whose name need not be in the pool yet. */
static struct mapping *intern(struct processes *processes, struct mapping wanted)
{
	struct mapping_key key;
	struct mapping *made;
	size_t *number;

	wanted.name = names_add(&processes->names, wanted.name);
	key = key_of(&wanted);
	number = wanted.name ? hash_number(&processes->known_mappings, &key, sizeof(key)) : NULL;
	if (number && *number)
		return processes->mappings.items[*number - 1];
	made = number ? vec_push_new(&processes->mappings) : NULL;
	if (!made)
		return NULL;
	*number = processes->mappings.count;
	*made = wanted;
	made->index = (uint32_t)*number - 1;
	return made;
}

/*
 * Takes a mapping that is about to change out of the table, so that a later one at its old address
 * is a new mapping.
 */
static struct mapping *set_apart(struct processes *processes, const struct mapping *mapping)
{
	struct mapping_key key = key_of(mapping);
	struct hash *known = &processes->known_mappings;

	if (hash_number_of(known, &key) == (size_t)mapping->index + 1)
		hash_remove(known, hash_find(known, &key));
	return processes->mappings.items[mapping->index];
}

int mappings_list_build_id(struct processes *processes, const struct record *record)
{
	struct listed_build_id *listed;
	struct build_id build_id;
	const char *path, *hex;
	size_t count = processes->listed_build_ids.count;

	if (!build_id_record_decode(&build_id, &path, record) || !build_id.size)
		return 0;
	path = names_add(&processes->names, path);
	hex = path ? names_add(&processes->names, build_id_format(&build_id).text) : NULL;
	listed = hex ? hash_insert(&processes->listed_build_ids, &(uint64_t){ (uintptr_t)path })
		     : NULL;
	if (!listed)
		return -ENOMEM;
	listed->build_id =
		processes->listed_build_ids.count > count || listed->build_id == hex ? hex : NULL;
	return 0;
}

static int list_build_ids(struct processes *processes)
{
	struct cursor table = features_cursor(&processes->recording->features, FEATURE_BUILD_ID);
	int ret = 0;

	while (!ret && table.left >= sizeof(struct record)) {
		const struct record *entry = (const struct record *)table.at;

		if (entry->size < sizeof(*entry) || !cursor_take(&table, entry->size))
			break;
		ret = mappings_list_build_id(processes, entry);
	}
	return ret;
}

int mappings_init(struct processes *processes)
{
	processes->listed_build_ids = HASH_INIT(struct listed_build_id, sizeof(uint64_t));
	processes->unknown.mapping =
		intern(processes, (struct mapping){ MAPPING_UNKNOWN, .name = UNKNOWN_NAME });
	processes->kernel = (struct mapped_range){
		KERNEL_START, UINT64_MAX, KERNEL_START,
		intern(processes, (struct mapping){ MAPPING_KERNEL, .name = "[kernel]" })
	};
	vec_foreach(event, &processes->recording->events)
		processes->has_data_mappings |= (*event)->attr.mmap_data;
	return processes->unknown.mapping && processes->kernel.mapping ? list_build_ids(processes)
								       : -ENOMEM;
}

static int unmap(struct processes *processes, struct process *process, uint64_t start, uint64_t end)
{
	int ret = address_space_remove(&processes->pool, &process->ranges, start, end);

	ret = ret ? ret : address_space_remove(&processes->pool, &process->blocks, start, end);
	return ret ? ret : address_space_remove(&processes->pool, &process->anonymous, start, end);
}

static int put(struct processes *processes, struct process *process, struct mapped_range range)
{
	struct range_pool *pool = &processes->pool;
	int ret = range.mapping ? address_space_put(pool, &process->ranges, range) : -ENOMEM;

	if (ret)
		return ret;
	return range.mapping->kind == MAPPING_ANONYMOUS && processes->remaps >= REMAPS_PLACED
		       ? address_space_put(pool, &process->anonymous, range)
		       : address_space_remove(pool, &process->anonymous, range.start, range.end);
}

/*
 * The kernel merges neighbouring anonymous mappings, and reports the whole; mprotect reports a
 * part. Only the addresses that were not anonymous before are a new buffer. That can be told only
 * if we hear of what is unmapped, so otherwise the process has no anonymous runs.
 */
static int map_anonymous(struct processes *processes, struct process *process, const char *name,
			 uint64_t start, uint64_t end)
{
	int ret = 0;

	for (uint64_t at = start; !ret && at < end;) {
		const struct mapped_range *run = address_space_next(process->anonymous, at);
		uint64_t gap_end = run ? MIN_OF(run->start, end) : end;
		uint64_t next = run ? run->end : end;
		struct mapping buffer = { MAPPING_ANONYMOUS, .name = name, .start = at,
					  .bytes = gap_end - at };

		if (at < gap_end)
			ret = put(
				processes, process,
				(struct mapped_range){ at, gap_end, 0, intern(processes, buffer) });
		at = next;
	}
	if (ret || processes->remaps < REMAPS_PLACED)
		return ret;
	return address_space_put(&processes->pool, &process->anonymous,
				 (struct mapped_range){ start, end });
}

/* The kernel calls a heap anonymous until its second growth, and perf does not record brk. */
static void recognize_heap(struct processes *processes, const struct process *process,
			   const struct mapped_range *heap)
{
	const struct mapped_range *earlier = address_space_find(process->ranges, heap->start);
	struct mapping *mapping;

	if (!earlier || earlier->mapping->kind != MAPPING_ANONYMOUS ||
	    earlier->mapping->start != heap->start)
		return;
	mapping = set_apart(processes, earlier->mapping);
	*mapping = (struct mapping){ MAPPING_HEAP, mapping->index, heap->mapping->name };
}

static enum mapping_kind kind_of(const char *name)
{
	if (string_equal(name, MAP_NAME_ANONYMOUS) || string_starts(name, "[anon:"))
		return MAPPING_ANONYMOUS;
	if (string_equal(name, HEAP_NAME))
		return MAPPING_HEAP;
	if (string_equal(name, "[stack]"))
		return MAPPING_STACK;
	if (!*name || string_equal(name, "//toolong") || string_equal(name, "//enomem"))
		return MAPPING_UNKNOWN;
	return *name == '[' ? MAPPING_SPECIAL : MAPPING_FILE;
}

const struct mapping *processes_file(struct processes *processes, const struct mmap_record *map)
{
	struct mapping file = { MAPPING_FILE, .name = names_add(&processes->names, map->name),
				.inode = map->inode };
	const struct listed_build_id *listed =
		hash_find(&processes->listed_build_ids, &(uint64_t){ (uintptr_t)file.name });

	if (map->build_id.size)
		file.build_id = names_add(&processes->names, build_id_format(&map->build_id).text);
	else if (listed)
		file.build_id = listed->build_id;
	return file.name && (file.build_id || !map->build_id.size) ? intern(processes, file) : NULL;
}

/* The kernel's names for such objects are not unique; only their inodes tell them apart. */
static bool names_shared_memory(const char *name)
{
	return string_starts(name, "/dev/zero (") || string_starts(name, "/anon_hugepage") ||
	       string_starts(name, "/SYSV") || string_starts(name, "/memfd:");
}

static int note_shared_memory(struct processes *processes, struct mapped_range range)
{
	struct mapping *mapping = processes->mappings.items[range.mapping->index];

	if (!mapping->is_shared_memory)
		mapping->start = excess_over(range.start, range.offset);
	mapping->is_shared_memory = true;
	mapping->bytes =
		MAX_OF(mapping->bytes, add_saturating(range.offset, range.end - range.start));
	return address_space_put(&processes->pool, &processes->shared_memory, range);
}

const struct mapping *processes_shared_memory(const struct processes *processes, uint32_t pid,
					      uint64_t address, const char *name)
{
	const struct process *process = hash_find(&processes->processes, &(uint64_t){ pid });
	const struct mapped_range *range = address_space_find(
		process && process->ranges ? process->ranges : processes->shared_memory, address);

	return range && range->mapping->is_shared_memory && string_equal(range->mapping->name, name)
		       ? range->mapping
		       : NULL;
}

static int map_named(struct processes *processes, struct process *process,
		     const struct mmap_record *map, uint64_t end)
{
	bool is_heap = end == process->heap_end && string_equal(map->name, MAP_NAME_ANONYMOUS);
	const char *name = is_heap ? HEAP_NAME : map->name;
	enum mapping_kind kind = kind_of(name);
	/* The offset of a heap or stack is its address, which stays put as they grow. */
	struct mapped_range range = { map->start, end,
				      kind == MAPPING_FILE ? map->offset : map->start };

	switch (kind) {
	case MAPPING_UNKNOWN:
		return unmap(processes, process, map->start, end);
	case MAPPING_ANONYMOUS:
		return map_anonymous(processes, process,
				     *map->name == '[' ? map->name : ANONYMOUS_NAME, map->start,
				     end);
	case MAPPING_FILE:
		range.mapping = processes_file(processes, map);
		if (range.mapping && names_shared_memory(name) &&
		    note_shared_memory(processes, range))
			return -ENOMEM;
		break;
	default:
		range.offset = kind == MAPPING_SPECIAL ? 0 : range.offset;
		range.mapping = intern(processes, (struct mapping){ kind, .name = name });
		if (range.mapping && kind == MAPPING_HEAP)
			recognize_heap(processes, process, &range);
	}
	return put(processes, process, range);
}

/*
 * The old addresses are unmapped on entry to mremap, since another thread may be given them before
 * it returns.
 */
static int begin_move(struct processes *processes, struct process *process, struct thread *thread,
		      const struct mmap_record *map, uint64_t end)
{
	const struct mapped_range *first = address_space_find(process->ranges, map->start);
	/* The old addresses of a file would have the wrong offsets if it grew over them. */
	bool grows_back = map->flags & MOVE_MAY_GROW_BACK && first &&
			  first->mapping->kind == MAPPING_ANONYMOUS;

	address_space_release(&processes->pool, thread->before_move);
	thread->before_move = address_space_share(process->ranges);
	thread->move_start = map->start;
	thread->move_bytes = map->flags & MOVE_IS_ONE_BUFFER ? 1 : end - map->start;
	thread->moved_block = processes_block(process, map->start);
	return map->flags & MOVE_KEEPS_SOURCE || grows_back
		       ? 0
		       : unmap(processes, process, map->start, end);
}

static int move_ranges(struct processes *processes, struct process *process,
		       const struct thread *thread, uint64_t to, uint64_t bytes)
{
	/* A length of 0 asks for a second view of shared memory. */
	uint64_t from = thread->move_start, kept = MAX_OF(MIN_OF(thread->move_bytes, bytes), 1);
	uint64_t at = from, end = add_saturating(from, kept);
	int ret = 0;

	for (size_t count = 0; !ret && at < end && count < MOVED_RANGES_MAX; count++) {
		const struct mapped_range *old = address_space_next(thread->before_move, at);
		struct mapped_range moved;

		if (!old || old->start >= end)
			break;
		at = MAX_OF(at, old->start);
		moved = (struct mapped_range){ to + (at - from),
					       to + (old->end < end ? old->end - from : bytes),
					       old->offset + (at - old->start), old->mapping };
		at = old->end;
		if (moved.mapping->kind == MAPPING_ANONYMOUS) {
			struct mapping *range = set_apart(processes, moved.mapping);

			range->bytes =
				MAX_OF(range->bytes, moved.offset + (moved.end - moved.start));
		}
		ret = put(processes, process, moved);
	}
	return ret;
}

static int end_move(struct processes *processes, struct process *process, struct thread *thread,
		    uint64_t start, uint64_t end)
{
	int ret = unmap(processes, process, start, end);

	if (!ret && start < end)
		ret = move_ranges(processes, process, thread, start, end - start);
	else if (!ret && thread->move_bytes) /* it failed, and all is as it was */
		ret = move_ranges(processes, process, thread, thread->move_start,
				  thread->move_bytes);
	address_space_release(&processes->pool, thread->before_move);
	thread->before_move = NULL;
	return ret ? ret : blocks_end_move(processes, process, thread, start, end);
}

/* The kernel reports a heap's growth, but not that it has shrunk. */
static int set_break(struct processes *processes, struct process *process, uint64_t address)
{
	const struct mapped_range *heap = address_space_find(process->ranges, address);

	process->heap_end = address;
	return heap && heap->mapping->kind == MAPPING_HEAP
		       ? unmap(processes, process, address, heap->end)
		       : 0;
}

int mappings_change(struct processes *processes, struct process *process, struct thread *thread,
		    const struct mmap_record *map)
{
	uint64_t end = add_saturating(map->start, map->length);
	int ret;

	process->version = ++processes->versions;
	if (string_equal(map->name, MAP_NAME_BREAK))
		return set_break(processes, process, map->start);
	if (string_equal(map->name, MAP_NAME_UNMAPPED))
		return unmap(processes, process, map->start, end);
	if (string_equal(map->name, MAP_NAME_MOVE_FROM))
		return begin_move(processes, process, thread, map, end);
	if (string_equal(map->name, MAP_NAME_MOVE_TO))
		return end_move(processes, process, thread, map->start, end);
	if (string_equal(map->name, MAP_NAME_ALLOCATION)) {
		blocks_announce(thread, map);
		return 0;
	}
	ret = thread ? blocks_take_mapping(processes, process, thread, map->start, end) : 0;
	return ret ? ret : map_named(processes, process, map, end);
}
