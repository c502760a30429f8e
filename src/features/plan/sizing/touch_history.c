#include "features/plan/sizing/touch_history.h"

#include <math.h>

/* A smaller shared object is counted as private memory, in part for each process. */
#define OWN_POOL_BYTES (16 * MIB)

/* A file or shared memory; or, by its address, anonymous memory that a fork may have left shared.
 */
struct object_key {
	uint64_t inode, device, start;
};

struct known_object {
	struct object_key key;
	enum pool_number pool;
};

/* An object in one reading. */
struct object {
	struct object_key key;
	uint32_t processes, last_pid;
	double resident_bytes, own_bytes; /* summed over the processes */
};

struct known_process {
	uint64_t pid;
	VEC(struct pooled_range) ranges;
};

struct amount {
	double resident, touched;
};

/* A pool in one reading. */
struct pool_sum {
	struct amount all;
	/* Of a shared pool. Its processes are weighted by their CPU time. */
	struct amount of_process;
	double largest_resident, mapped, huge;
	double cpu, cpu_squared, cpu_touched;
};

struct sorter {
	struct touch_history *history;
	struct hash objects;
	struct pool_sum sums[POOLS_MAX];
};

void touch_history_init(struct touch_history *history)
{
	*history = (struct touch_history){
		.pool_count = POOL_FIRST_SHARED,
		.shared = HASH_INIT(struct known_object, sizeof(struct object_key)),
		.processes = HASH_INIT(struct known_process, sizeof(uint64_t)),
	};
	history->pools[POOL_HUGE_PAGES].has_huge_pages = true;
	history->pools[POOL_HUGETLB].has_huge_pages = true;
}

void touch_history_free(struct touch_history *history)
{
	for (size_t i = 0; i < POOLS_MAX; i++)
		pool_free(&history->pools[i]);
	hash_foreach(struct known_process, process, &history->processes)
		vec_free(&process->ranges);
	hash_free(&history->processes);
	hash_free(&history->shared);
	vec_free(&history->totals);
}

static struct object_key key_of(const struct touched_mapping *mapping)
{
	return (struct object_key){ mapping->inode, mapping->device,
				    mapping->inode ? 0 : mapping->start };
}

static int count_objects(struct sorter *sorter, const struct working_set_reading *reading)
{
	const struct touched_mapping *mapping = reading->mappings.items;

	vec_foreach(process, &reading->processes) {
		for (uint32_t i = 0; i < process->mapping_count; i++, mapping++) {
			struct object_key key = key_of(mapping);
			struct object *object = hash_insert(&sorter->objects, &key);

			if (!object)
				return -ENOMEM;
			object->processes += !object->processes || object->last_pid != process->pid;
			object->last_pid = process->pid;
			object->resident_bytes += (double)mapping->resident_bytes;
			object->own_bytes += (double)mapping->own_bytes;
		}
	}
	return 0;
}

/* POOL_SMALL_PAGES if the object has no pool of its own, or -ENOMEM. */
static int shared_pool(struct touch_history *history, const struct touched_mapping *mapping,
		       const struct object *object)
{
	struct known_object *known = hash_find(&history->shared, &object->key);
	bool is_shared =
		mapping->flags & TOUCH_SHARED ||
		(object->processes > 1 && object->own_bytes < 0.75 * object->resident_bytes);

	if (known)
		return (int)known->pool;
	if (!is_shared || !mapping->end || history->pool_count == POOLS_MAX ||
	    (mapping->flags & TOUCH_SHARED ? mapping->end - mapping->start
					   : mapping->resident_bytes) < OWN_POOL_BYTES)
		return POOL_SMALL_PAGES;
	known = hash_insert(&history->shared, &object->key);
	if (!known)
		return -ENOMEM;
	known->pool = (enum pool_number)history->pool_count++;
	return (int)known->pool;
}

/* The bytes that this process has copied since a fork, from how its own part exceeds an even one.
 */
static double copied_bytes(const struct touched_mapping *mapping, const struct object *object)
{
	double even = 1.0 / object->processes;

	if (mapping->flags & TOUCH_SHARED || mapping->inode || object->processes < 2)
		return 0;
	return fmax((double)mapping->own_bytes - even * (double)mapping->resident_bytes, 0) /
	       (1 - even);
}

static void add_amount(struct amount *amount, double resident, double touched)
{
	amount->resident += resident;
	amount->touched += touched;
}

/* Returns the mapping's pool, or -ENOMEM. */
static int add_mapping(struct sorter *sorter, const struct touched_mapping *mapping)
{
	struct object_key key = key_of(mapping);
	const struct object *object = hash_find(&sorter->objects, &key);
	double resident = (double)mapping->resident_bytes, touched = (double)mapping->touched_bytes;
	int own_kind = mapping->huge_bytes > mapping->resident_bytes / 2 ? POOL_HUGE_PAGES
									 : POOL_SMALL_PAGES;
	int pool = mapping->flags & TOUCH_UNTRACKED ? POOL_HUGETLB
		   : mapping->flags & TOUCH_CODE    ? POOL_CODE
						    : shared_pool(sorter->history, mapping, object);
	double part = 1, copied;

	if (pool < 0)
		return pool;
	if (pool >= POOL_FIRST_SHARED) {
		/* Pages that were written to have been in use, so touches go to the copies first.
		 */
		copied = copied_bytes(mapping, object);
		add_amount(&sorter->sums[own_kind].all, copied, fmin(touched, copied));
		add_amount(&sorter->sums[pool].of_process, resident - copied,
			   fmax(touched - copied, 0));
		sorter->sums[pool].all.resident += fmax((double)mapping->own_bytes - copied, 0);
		sorter->sums[pool].mapped += resident;
		sorter->sums[pool].huge += (double)mapping->huge_bytes;
		return pool;
	}
	/* Processes outside the target dilute its own part, which so counts for an even one. */
	if (mapping->end && resident > 0)
		part = fmax((double)mapping->own_bytes / resident, 1.0 / object->processes);
	pool = pool == POOL_SMALL_PAGES ? own_kind : pool;
	add_amount(&sorter->sums[pool].all, part * resident, part * touched);
	return pool;
}

static int add_process(struct sorter *sorter, const struct touched_process *process,
		       const struct touched_mapping *mappings)
{
	struct touch_history *history = sorter->history;
	struct known_process *known = hash_insert(&history->processes, &(uint64_t){ process->pid });
	double cpu = (double)process->cpu_ns / NS_PER_SEC;

	if (!known)
		return -ENOMEM;
	known->ranges.count = 0;
	for (const struct touched_mapping *mapping = mappings;
	     mapping < mappings + process->mapping_count; mapping++) {
		int pool = add_mapping(sorter, mapping);
		struct pooled_range range = { mapping->start, mapping->end,
					      mapping->inode ? mapping->start - mapping->offset : 0,
					      (enum pool_number)pool,
					      (double)mapping->touched_bytes /
						      fmax((double)mapping->resident_bytes, 1) };

		if (pool < 0 || (mapping->end && vec_append(&known->ranges, range)))
			return -ENOMEM;
		history->shared_ranges[pool] = range;
	}
	for (struct pool_sum *sum = sorter->sums + POOL_FIRST_SHARED;
	     sum < sorter->sums + history->pool_count; sum++) {
		if (sum->of_process.resident <= 0)
			continue;
		sum->largest_resident = fmax(sum->largest_resident, sum->of_process.resident);
		sum->all.touched = fmax(sum->all.touched, sum->of_process.touched);
		sum->cpu += cpu;
		sum->cpu_squared += cpu * cpu;
		sum->cpu_touched += cpu * sum->of_process.touched;
		sum->of_process = (struct amount){ 0 };
	}
	return 0;
}

/*
 * Page tables tell each process's touches of a shared object, and not which pages those were. The
 * processes are taken to use it alike. Then what one touches in a second of its own CPU time is
 * what all of them touch in a second of theirs.
 */
static struct touch_point shared_point(const struct pool_sum *sum, enum touch_method method,
				       double cpu_seconds)
{
	if (method == TOUCH_PAGE_IDLE)
		return (struct touch_point){ cpu_seconds, sum->all.touched / sum->largest_resident *
								  sum->all.resident };
	if (!(sum->cpu > 0))
		return (struct touch_point){ cpu_seconds, sum->all.touched };
	return (struct touch_point){ sum->cpu_squared / sum->cpu * cpu_seconds / sum->cpu,
				     sum->cpu_touched / sum->cpu };
}

static int add_point(struct touch_history *history, size_t number, struct touch_point point,
		     const struct touch_total *total)
{
	struct pool *pool = &history->pools[number];

	if (vec_append(&pool->touches, point))
		return -ENOMEM;
	for (size_t i = MAX_OF(history->round_starts[number],
			       pool->touches.count - MIN_OF(pool->touches.count, 64));
	     i < pool->touches.count; i++)
		pool->touches.items[i].weight = total->cpu_seconds;
	return 0;
}

static int add_points(struct sorter *sorter, struct touch_total total)
{
	struct touch_history *history = sorter->history;
	bool begins_round =
		!history->totals.count || vec_last(&history->totals)->round != total.round;
	double resident = 0;
	int ret = 0;

	for (size_t i = 0; !ret && i < history->pool_count; i++) {
		struct pool_sum *sum = &sorter->sums[i];
		struct touch_point point = { total.cpu_seconds, sum->all.touched };

		if (begins_round)
			history->round_starts[i] = history->pools[i].touches.count;
		sum->all.resident = fmax(sum->all.resident, sum->largest_resident);
		resident += sum->all.resident;
		if (i == POOL_HUGETLB || !(sum->all.resident > 0))
			continue;
		if (i < POOL_FIRST_SHARED)
			total.unshared_bytes += point.bytes;
		else
			point = shared_point(sum, history->method, total.cpu_seconds);
		ret = add_point(history, i, point, &total);
	}
	history->code_bytes = fmax(history->code_bytes, sorter->sums[POOL_CODE].all.touched);
	for (size_t i = 0; resident >= history->resident_bytes && i < history->pool_count; i++) {
		history->pools[i].resident_bytes = sorter->sums[i].all.resident;
		if (i >= POOL_FIRST_SHARED)
			history->pools[i].has_huge_pages =
				sorter->sums[i].huge > sorter->sums[i].mapped / 2;
	}
	history->resident_bytes = fmax(history->resident_bytes, resident);
	return ret ? ret : vec_append(&history->totals, total);
}

int touch_history_add(struct touch_history *history, const struct working_set_reading *reading)
{
	struct sorter sorter = { history, HASH_INIT(struct object, sizeof(struct object_key)) };
	const struct touched_mapping *mappings = reading->mappings.items;
	struct touch_total total = { .round = reading->round };
	int ret = count_objects(&sorter, reading);

	history->method = reading->method;
	vec_foreach(process, &reading->processes) {
		ret = ret ? ret : add_process(&sorter, process, mappings);
		mappings += process->mapping_count;
		total.seconds +=
			(double)process->span_ns / NS_PER_SEC / (double)reading->processes.count;
		total.cpu_seconds += (double)process->cpu_ns / NS_PER_SEC;
	}
	hash_free(&sorter.objects);
	return ret ? ret : add_points(&sorter, total);
}

static int compare_address(const void *address, const void *item)
{
	const struct pooled_range *range = item;
	uint64_t wanted = *(const uint64_t *)address;

	return wanted < range->start ? -1 : wanted >= range->end;
}

const struct pooled_range *touch_history_find(const struct touch_history *history, uint32_t pid,
					      uint64_t address)
{
	const struct known_process *process = hash_find(&history->processes, &(uint64_t){ pid });

	if (process && process->ranges.count)
		return bsearch(&address, process->ranges.items, process->ranges.count,
			       sizeof(struct pooled_range), compare_address);
	for (size_t i = POOL_FIRST_SHARED; i < history->pool_count; i++)
		if (!compare_address(&address, &history->shared_ranges[i]))
			return &history->shared_ranges[i];
	return NULL;
}
