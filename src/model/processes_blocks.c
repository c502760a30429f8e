/*
 * Follows which call allocated each large block. An [allocation] record comes just before the
 * kernel's record of the mapping, from the same thread.
 */
#include "model/processes.h"

#include "recording/payloads/data_origins.h"

/* A block's range has its call's number in the high bits of its offset, which survive a split. */
#define CALL_SHIFT 40
#define BLOCK_BYTES_MAX (UINT64_C(1) << CALL_SHIFT)
#define CALLS_MAX (UINT64_C(1) << (64 - CALL_SHIFT))

static int put_block(struct processes *processes, struct process *process, uint32_t call,
		     uint64_t start, uint64_t end)
{
	return address_space_put(
		&processes->pool, &process->blocks,
		(struct mapped_range){ start, start + MIN_OF(end - start, BLOCK_BYTES_MAX),
				       (uint64_t)call << CALL_SHIFT });
}

void blocks_announce(struct thread *thread, const struct mmap_record *map)
{
	thread->allocation = map->offset < CALLS_MAX ? (uint32_t)map->offset : 0;
	thread->allocation_bytes = map->inode;
}

/* The last run of addresses between @start and @end where nothing is mapped yet. */
static struct mapped_range last_gap(const struct process *process, uint64_t start, uint64_t end)
{
	struct mapped_range gap = { 0 };

	for (uint64_t at = start; at < end;) {
		const struct mapped_range *next = address_space_next(process->ranges, at);

		if (!next || next->start > at)
			gap = (struct mapped_range){ at, next ? MIN_OF(next->start, end) : end };
		at = next ? next->end : end;
	}
	return gap;
}

/*
 * The kernel reports the whole mapping that the block was merged into, so the block is the part
 * that is new. If that is not what the call asked for, the call failed or a record is missing.
 */
int blocks_take_mapping(struct processes *processes, struct process *process, struct thread *thread,
			uint64_t start, uint64_t end)
{
	uint64_t wanted = thread->allocation_bytes;
	uint32_t call = thread->allocation;
	struct mapped_range block = { start, end };

	if (!call || start == end)
		return 0;
	thread->allocation = 0;
	if (end - start != wanted)
		block = last_gap(process, start, end);
	if (wanted ? block.end - block.start != wanted
		   : block.end != end || end != process->heap_end ||
			     block.end - block.start < LARGE_BLOCK_MIN)
		return 0;
	return put_block(processes, process, call, block.start, block.end);
}

int blocks_end_move(struct processes *processes, struct process *process, struct thread *thread,
		    uint64_t start, uint64_t end)
{
	uint32_t call = thread->moved_block;

	thread->moved_block = 0;
	if (start == end) { /* it failed, and all is as it was */
		start = thread->move_start;
		end = start + thread->move_bytes;
	}
	return call && start < end ? put_block(processes, process, call, start, end) : 0;
}

uint32_t processes_block(const struct process *process, uint64_t address)
{
	const struct mapped_range *block = address_space_find(process->blocks, address);

	return block ? (uint32_t)(block->offset >> CALL_SHIFT) : 0;
}
