/*
 * Many processes on one pool, such as a database's back ends. clear_refs and smaps walk the pool
 * once for each, which can take longer than a recording. So the busiest are read, and a sample of
 * the others, which stands for its peers. Only frames are drawn from those.
 */
#include <math.h>

#include "capture/touch/scanner.h"

#define READERS 16
#define BUSY_PASSES 3 /* each takes the busiest out, and shortens the step for the rest */
#define SHARERS_MIN (4 * READERS) /* fewer are all read */
#define SHARER_BYTES_MIN (16 * MIB)
#define SHARED_PART_MIN 0.9 /* of a sharer's memory; a peer's private memory is not ranked */
#define POOL_BYTES_MIN (2 * MIB)

bool status_shows_sharer(const struct process_status *status)
{
	uint64_t shared = excess_over(status->resident_bytes, status->anonymous_bytes);

	return shared >= SHARER_BYTES_MIN &&
	       (double)shared >= SHARED_PART_MIN * (double)status->resident_bytes;
}

static double weight_of(const struct watched_process *process)
{
	return process->role == SHARER_PEER ? (double)process->recent_cpu_ns + 1 : 0;
}

/* The weight for which one is read; 0 if they are so few that all are. */
static double step_of(const struct watched_service *service)
{
	double count = 0, all = 0;

	vec_foreach(process, &service->processes) {
		count += process->role == SHARER_PEER;
		all += weight_of(process);
	}
	return count < SHARERS_MIN ? 0 : all / READERS;
}

/* A systematic sample by CPU time. Who has a whole step of it is read, and stands for no other. */
void sharers_choose(struct watched_service *service, uint32_t round)
{
	double step = 0, position;

	for (int pass = 0; pass < BUSY_PASSES; pass++) {
		step = step_of(service);
		vec_foreach(process, &service->processes)
			if (process->role == SHARER_PEER && weight_of(process) >= step)
				process->role = step > 0 ? SHARER_BUSY : SHARER_NONE;
	}
	position = step * ldexp((double)hash_mix(round + 1), -64);
	vec_foreach(process, &service->processes) {
		if (process->role != SHARER_PEER)
			continue;
		position += weight_of(process);
		if (position < step) {
			process->way = WAY_DRAWN;
			continue;
		}
		position -= step;
		process->role = SHARER_SAMPLED;
	}
}

static bool can_be_pool(const struct touched_mapping *mapping)
{
	return mapping->inode && mapping->flags & (TOUCH_SHARED | TOUCH_FILE) &&
	       !(mapping->flags & TOUCH_CODE) && mapping->end - mapping->start >= POOL_BYTES_MIN;
}

static const struct drawn_pool *pool_of(const struct watched_service *service,
					const struct touched_mapping *mapping)
{
	return can_be_pool(mapping) && service->pools.count
		       ? hash_find(&service->pools, (uint64_t[]){ mapping->inode, mapping->device })
		       : NULL;
}

int sharers_list_pools(struct watched_service *service)
{
	hash_free(&service->pools);
	service->pools = HASH_INIT(struct drawn_pool, offsetof(struct drawn_pool, bytes));
	vec_foreach(process, &service->processes) {
		vec_foreach(mapping, &process->mappings) {
			struct drawn_pool *pool;

			if (process->way != WAY_DRAWN || !can_be_pool(mapping) ||
			    !(mapping->resident_bytes || mapping->flags & TOUCH_ELSEWHERE))
				continue;
			pool = hash_insert(&service->pools,
					   (uint64_t[]){ mapping->inode, mapping->device });
			if (!pool)
				return -ENOMEM;
			pool->bytes += mapping->own_bytes;
			pool->has_peers |= process->role == SHARER_PEER;
			pool->is_untracked |=
				process->role != SHARER_PEER || mapping->flags & TOUCH_UNTRACKED;
		}
	}
	return 0;
}

/*
 * A page that it alone maps is not in the draw. One that it shares is, if the many peers were
 * drawn, and otherwise as often as any page of the pool.
 */
uint64_t sharers_own_bytes(const struct watched_service *service,
			   const struct touched_mapping *mapping, uint64_t private_bytes)
{
	const struct drawn_pool *pool = pool_of(service, mapping);
	uint64_t alone = MIN_OF(private_bytes, mapping->own_bytes);
	double drawn;

	if (!pool)
		return mapping->own_bytes;
	if (pool->bytes >= (mapping->end - mapping->start) / 100 * WHOLE_PERCENT)
		return 0;
	drawn = pool->has_peers ? 1 : (double)pool->bytes / (double)(mapping->end - mapping->start);
	return alone + (uint64_t)((double)(mapping->own_bytes - alone) * fmax(1 - drawn, 0));
}

uint32_t sharers_flags(const struct watched_service *service, const struct watched_process *process,
		       const struct touched_mapping *mapping)
{
	const struct drawn_pool *pool = pool_of(service, mapping);

	if (!pool)
		return 0;
	if (pool->is_untracked)
		return TOUCH_UNTRACKED;
	return process->role == SHARER_SAMPLED || process->role == SHARER_PEER ? TOUCH_SAMPLED : 0;
}
