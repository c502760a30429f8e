#include "features/plan/evidence/history.h"

#include <math.h>

/* Within a round the touched bytes can only grow. Pages that move or merge explain this much. */
#define FALL_SHARE_MAX 0.02
#define FALL_BYTES_MAX MIB
#define WAITS_WATCHED_MIN 200	 /* so that a share of them is known within 7 points */
#define OWN_SHARE_MIN 0.9	 /* of an object that counts as private */
#define UNSAMPLED_CPU_NS_MAX 1e8 /* that peers may use before their sample has run */
#define SAMPLE_WORK_MIN 0.25	 /* measured: setting a bit takes up to three misses' time */
#define POOL_FLAGS                                                                                 \
	(TOUCH_CODE | TOUCH_UNTRACKED | TOUCH_UNSEEN | TOUCH_LOCKED | TOUCH_FILE | TOUCH_CACHE)

/* A file or shared memory; or, by its address, anonymous memory that a fork may have shared. */
struct object_key {
	uint64_t inode, start;
	uint32_t device, flags;
};

struct object_amount {
	double resident, touched;
};

/* An object in one service's part of a reading. */
struct object {
	struct object_key key;
	uint32_t processes, last_pid;
	struct object_amount of_process, largest, sum;
	double own_bytes, huge_bytes, visits;
	double sample_touched, sample_visits, sample_cpu_ns, peers_cpu_ns; /* see TOUCH_SAMPLED */
	bool is_counted_once; /* several processes map its frames, and only the first lists them */
};

struct file_use {
	struct object_key key;
	double own_bytes, held_bytes; /* of the services so far, together */
};

/* One service's part of a reading. */
struct sorter {
	struct history *history;
	const struct working_set_reading *reading;
	struct service_history *service;
	const struct touched_process *processes, *processes_end;
	const struct touched_mapping *mappings, *mappings_end;
	struct hash objects;
	struct hash *files; /* of file_use, in the services before this one */

	struct round_point point;
	double held_bytes[POOLS], pinned_bytes[PINNED_KINDS];
	double cpu_seconds, fallen_bytes, shared_bytes;
	double estimated_visits[POOLS]; /* of peers, which set no bits */
};

void history_free(struct history *history)
{
	vec_foreach(service, &history->services) {
		vec_foreach(round, &service->rounds)
			vec_free(&round->points);
		vec_free(&service->rounds);
		vec_free(&service->long_round.points);
		vec_free(&service->files);
	}
	hash_foreach(struct known_process, process, &history->processes) {
		vec_free(&process->latest);
		vec_free(&process->first);
	}
	vec_free(&history->services);
	hash_free(&history->processes);
	hash_free(&history->file_pools);
	hash_free(&history->shared_pages);
	names_free(&history->names);
}

static struct object_key key_of(const struct touched_mapping *mapping)
{
	uint32_t waived = mapping->flags & TOUCH_SAMPLED ? TOUCH_UNTRACKED : 0;

	return (struct object_key){ mapping->inode, mapping->inode ? 0 : mapping->start,
				    mapping->device, mapping->flags & POOL_FLAGS & ~waived };
}

static int add_to_object(struct sorter *sorter, const struct touched_process *process,
			 const struct touched_mapping *mapping)
{
	struct object_key key = key_of(mapping);
	struct object *object = hash_insert(&sorter->objects, &key);
	double resident = (double)mapping->resident_bytes;
	/* A frame's bit is the same in all processes, so each counts only its part of it. */
	double part = sorter->reading->method == TOUCH_PAGE_IDLE
			      ? (double)mapping->own_bytes / fmax(resident, 1)
			      : 1;

	if (!object)
		return -ENOMEM;
	if (!object->processes || object->last_pid != process->pid) {
		object->processes++;
		object->last_pid = process->pid;
		object->of_process = (struct object_amount){ 0 };
		if (mapping->flags & TOUCH_SAMPLED && mapping->flags & TOUCH_UNTRACKED)
			object->peers_cpu_ns += (double)process->cpu_ns;
		else if (mapping->flags & TOUCH_SAMPLED)
			object->sample_cpu_ns += (double)process->cpu_ns;
	}
	if (mapping->flags & TOUCH_SAMPLED) {
		object->sample_touched += (double)mapping->touched_bytes;
		object->sample_visits += (double)mapping->visits;
	}
	object->of_process.resident += part * resident;
	object->of_process.touched += part * (double)mapping->touched_bytes;
	object->largest.resident = fmax(object->largest.resident, object->of_process.resident);
	object->largest.touched = fmax(object->largest.touched, object->of_process.touched);
	object->sum.resident += part * resident;
	object->sum.touched += part * (double)mapping->touched_bytes;
	object->own_bytes += (double)mapping->own_bytes;
	object->huge_bytes += part * (double)mapping->huge_bytes;
	object->visits += part * (double)mapping->visits;
	object->is_counted_once |= (mapping->flags & TOUCH_ELSEWHERE) != 0;
	sorter->service->has_guests |= (mapping->flags & TOUCH_GUEST) != 0;
	return 0;
}

/* Processes outside the service dilute its own part, but it needs all that one process maps. */
static double held_bytes_of(const struct object *object)
{
	return fmax(object->own_bytes, object->largest.resident);
}

static bool is_shared(const struct object *object)
{
	return held_bytes_of(object) < OWN_SHARE_MIN * object->sum.resident;
}

static enum pool_kind pool_of(const struct object *object)
{
	uint32_t flags = object->key.flags;

	if (flags & (TOUCH_CODE | TOUCH_LOCKED | TOUCH_UNSEEN))
		return NO_POOL;
	if (flags & (TOUCH_UNTRACKED | TOUCH_CACHE))
		return flags & TOUCH_CACHE ? POOL_CACHE : POOL_UNTRACKED;
	if (flags & TOUCH_FILE)
		return POOL_MAPPED_FILE;
	if (object->huge_bytes > object->sum.resident / 2)
		return POOL_HUGE;
	return is_shared(object) ? POOL_SHARED : POOL_PRIVATE;
}

static int note_file(struct sorter *sorter, const struct object *object)
{
	size_t *pool =
		hash_number(&sorter->history->file_pools, &object->key.inode, sizeof(uint64_t));
	struct file_use *use = hash_insert(sorter->files, &object->key);
	double held = held_bytes_of(object), together;

	if (!pool || !use)
		return -ENOMEM;
	if (!(object->key.flags & (TOUCH_CODE | TOUCH_CACHE)))
		*pool = pool_of(object);
	/* The services' own parts of mapped pages add up, but each has all of a file's cache. */
	use->own_bytes += object->key.flags & TOUCH_CACHE ? 0 : object->own_bytes;
	together = fmax(fmax(use->held_bytes, held), use->own_bytes);
	sorter->shared_bytes += use->held_bytes + held - together;
	use->held_bytes = together;
	return 0;
}

/*
 * Peers touch as much for their CPU time as their sample, less the time that it took to set bits,
 * which they do not. Without a sample, they may touch all.
 */
static void add_peers(struct sorter *sorter, struct object *object)
{
	double work_ns = fmax(object->sample_cpu_ns -
				      object->sample_visits * sorter->history->bit_setting_ns,
			      SAMPLE_WORK_MIN * object->sample_cpu_ns);
	double scale = object->peers_cpu_ns / fmax(work_ns, 1);
	double touched = scale * object->sample_touched, visits = scale * object->sample_visits;

	if (pool_of(object) == NO_POOL)
		return;
	if (!(object->sample_cpu_ns > 0) && object->peers_cpu_ns > UNSAMPLED_CPU_NS_MAX) {
		object->largest.touched = touched = held_bytes_of(object);
		visits = touched / SMALL_PAGE_BYTES;
	}
	object->sum.touched += touched;
	object->visits += visits;
	sorter->estimated_visits[pool_of(object)] += visits;
}

static int pool_object(struct sorter *sorter, const struct object *object)
{
	double held = held_bytes_of(object);
	/* Pages that a process has copied since a fork are its own, so they add up. */
	double if_alike = fmin(object->largest.touched * held / fmax(object->largest.resident, 1),
			       object->sum.touched);
	uint32_t flags = object->key.flags;
	enum pool_kind pool = pool_of(object);

	if (sorter->reading->method == TOUCH_PAGE_IDLE)
		if_alike = object->sum.touched;
	if (pool == NO_POOL) {
		sorter->pinned_bytes[flags & TOUCH_UNSEEN ? PINNED_UNSEEN
				     : flags & TOUCH_CODE ? PINNED_CODE
							  : PINNED_LOCKED] += held;
	} else {
		sorter->held_bytes[pool] += held;
		sorter->point.pools[pool].if_alike += if_alike;
		sorter->point.pools[pool].if_apart += object->sum.touched;
		sorter->point.pools[pool].visits += object->visits;
	}
	return object->key.inode ? note_file(sorter, object) : 0;
}

static int list_ranges(struct known_ranges *ranges, const struct sorter *sorter,
		       const struct touched_mapping *mapping, uint32_t count)
{
	for (ranges->count = 0; count--; mapping++) {
		struct object_key key = key_of(mapping);
		const struct object *object = hash_find(&sorter->objects, &key);
		struct known_range range = { mapping->start, mapping->end, pool_of(object),
					     is_shared(object) || object->is_counted_once, NAN };
		struct object_amount amount = { (double)mapping->resident_bytes,
						(double)mapping->touched_bytes };

		if (object->is_counted_once)
			amount = object->sum;
		if (!(mapping->flags & (TOUCH_UNTRACKED | TOUCH_UNSEEN)))
			range.touched_share = amount.touched / fmax(amount.resident, 1);
		if (mapping->end && vec_append(ranges, range))
			return -ENOMEM;
	}
	return 0;
}

static int follow_process(struct sorter *sorter, const struct touched_process *process,
			  const struct touched_mapping *mappings)
{
	struct known_process *known =
		hash_insert(&sorter->history->processes, &(uint64_t){ process->pid });
	double cpu_seconds = (double)process->cpu_ns / NS_PER_SEC, resident = 0, touched = 0;

	if (!known)
		return -ENOMEM;
	for (uint32_t i = 0; i < process->mapping_count; i++) {
		/* The bits of a library's pages are cleared by all who map it. */
		if (mappings[i].flags & TOUCH_CODE ||
		    (mappings[i].flags & TOUCH_FILE && mappings[i].resident_bytes < 2 * MIB))
			continue;
		resident += (double)mappings[i].resident_bytes;
		touched += (double)mappings[i].touched_bytes;
	}
	if (known->round != sorter->reading->round + 1) {
		known->cpu_seconds = known->touched_bytes = 0;
		if (list_ranges(&known->first, sorter, mappings, process->mapping_count))
			return -ENOMEM;
	}
	sorter->cpu_seconds += fmax(cpu_seconds - known->cpu_seconds, 0);
	sorter->fallen_bytes +=
		fmax(known->touched_bytes - touched - fmax(known->resident_bytes - resident, 0), 0);
	known->service = (size_t)(sorter->service - sorter->history->services.items);
	known->round = sorter->reading->round + 1;
	known->cpu_seconds = cpu_seconds;
	known->resident_bytes = resident;
	known->touched_bytes = touched;
	return list_ranges(&known->latest, sorter, mappings, process->mapping_count);
}

static int note_cached_file(struct sorter *sorter, const struct touched_mapping *mapping)
{
	struct cached_file file = {
		names_add(&sorter->history->names, sorter->reading->names.data + mapping->start),
		mapping->resident_bytes, mapping->touched_bytes, mapping->flags & TOUCH_UNSEEN
	};

	vec_foreach(known, &sorter->service->files) {
		if (known->name != file.name)
			continue;
		known->cached_bytes = MAX_OF(known->cached_bytes, file.cached_bytes);
		known->read_bytes = MAX_OF(known->read_bytes, file.read_bytes);
		known->is_unseen |= file.is_unseen;
		return 0;
	}
	return file.name ? vec_append(&sorter->service->files, file) : -ENOMEM;
}

static int sort_mappings(struct sorter *sorter)
{
	const struct touched_mapping *mapping = sorter->mappings;
	const struct touched_process *process;
	int ret = 0;

	for (process = sorter->processes; process != sorter->processes_end; process++) {
		for (uint32_t i = 0; !ret && i < process->mapping_count; i++, mapping++) {
			ret = add_to_object(sorter, process, mapping);
			if (!ret && mapping->flags & TOUCH_CACHE)
				ret = note_cached_file(sorter, mapping);
		}
		sorter->point.seconds += (double)process->span_ns / NS_PER_SEC /
					 (double)(sorter->processes_end - sorter->processes);
		sorter->point.cpu_seconds += (double)process->cpu_ns / NS_PER_SEC;
	}
	sorter->mappings_end = mapping;
	hash_foreach(struct object, object, &sorter->objects) {
		add_peers(sorter, object);
		ret = ret ? ret : pool_object(sorter, object);
	}
	return ret;
}

static void keep_largest(struct round *round, const struct sorter *sorter)
{
	double growth = 0;

	for (size_t pool = 0; pool < POOLS; pool++)
		growth += sorter->held_bytes[pool] - round->held_bytes[pool];
	for (size_t kind = 0; kind < PINNED_KINDS; kind++)
		growth += sorter->pinned_bytes[kind] - round->pinned_bytes[kind];
	if (growth < 0)
		return;
	memcpy(round->held_bytes, sorter->held_bytes, sizeof(round->held_bytes));
	memcpy(round->pinned_bytes, sorter->pinned_bytes, sizeof(round->pinned_bytes));
}

/*
 * Turns the reading's visits into a running total for the round. A page that is new since the last
 * reading was touched to make it, which is no visit that a slow tier would get.
 */
static void count_visits(struct sorter *sorter, struct round *round, bool is_first_reading)
{
	struct service_history *service = sorter->service;

	for (size_t pool = 0; pool < POOLS; pool++) {
		struct pool_reading *now = &sorter->point.pools[pool];
		double added = now->visits - (round->points.count ? service->visits[pool] : 0);
		double grown = sorter->held_bytes[pool] - service->held_bytes[pool];

		if (!is_first_reading && (pool == POOL_PRIVATE || pool == POOL_HUGE))
			added -= fmax(grown, 0) * now->visits / fmax(now->if_apart, 1);
		if (round->points.count && pool != POOL_CACHE)
			round->bits_set += fmax(added, 0) * (1 - sorter->estimated_visits[pool] /
									 fmax(now->visits, 1));
		service->visits[pool] = now->visits;
		service->held_bytes[pool] = sorter->held_bytes[pool];
		now->visits =
			fmax(added, 0) +
			(round->points.count ? vec_last(&round->points)->pools[pool].visits : 0);
	}
}

static void add_waits(struct wait_sums *sums, const struct wait_sums *more)
{
	for (size_t pool = 0; pool <= POOLS; pool++) {
		sums->on_dram[pool] += more->on_dram[pool];
		sums->on_slow[pool] += more->on_slow[pool];
		sums->unread[pool] += more->unread[pool];
	}
	sums->unplaced += more->unplaced;
	sums->lap_rates += more->lap_rates;
	sums->steps += more->steps;
	sums->lead += more->lead;
}

static bool has_fallen(const struct sorter *sorter)
{
	double touched = 0;

	for (size_t pool = 0; pool < POOLS; pool++)
		touched += sorter->point.pools[pool].if_apart;
	return sorter->fallen_bytes > FALL_SHARE_MAX * touched + FALL_BYTES_MAX;
}

static int add_to_round(struct sorter *sorter, uint64_t time)
{
	struct service_history *service = sorter->service;
	const struct touched_mapping *mappings = sorter->mappings;
	bool is_first_reading = !service->rounds.count;
	bool begins =
		is_first_reading || vec_last(&service->rounds)->number != sorter->reading->round;
	struct round *round = begins ? vec_push(&service->rounds) : vec_last(&service->rounds);
	int ret = round ? 0 : -ENOMEM;

	for (const struct touched_process *process = sorter->processes;
	     !ret && process != sorter->processes_end; mappings += process++->mapping_count)
		ret = process->pid ? follow_process(sorter, process, mappings) : 0;
	if (ret)
		return ret;
	if (begins)
		*round = (struct round){
			sorter->reading->round,
			time - MIN_OF(time, round_saturating(sorter->point.seconds * NS_PER_SEC)),
			.cpu_seconds_before = sorter->cpu_seconds
		};
	else
		add_waits(&round->waits, &service->pending);
	service->pending = (struct wait_sums){ 0 };
	round->end = time;
	sorter->point.cpu_seconds = round->cpu_seconds += sorter->cpu_seconds;
	keep_largest(round, sorter);
	count_visits(sorter, round, is_first_reading);
	/* The reading before a fall may already have come after the bits were cleared. */
	if (!round->is_disturbed && has_fallen(sorter) && round->points.count)
		round->points.count--;
	round->is_disturbed |= has_fallen(sorter) || sorter->reading->flags & READING_DISTURBED;
	return round->is_disturbed ? 0 : vec_append(&round->points, sorter->point);
}

static struct service_history *find_service(struct history *history, const char *name)
{
	const char *kept = names_add(&history->names, name);

	vec_foreach(service, &history->services)
		if (service->name == kept)
			return service;
	if (!kept || vec_append(&history->services, (struct service_history){ kept }))
		return NULL;
	return vec_last(&history->services);
}

static int add_service(struct sorter *sorter, const struct touched_service *part, uint64_t time)
{
	struct service_history *service = sorter->service;
	int ret = service ? sort_mappings(sorter) : -ENOMEM;

	if (ret)
		return ret;
	sorter->point.waits_left = part->waits_watched >= WAITS_WATCHED_MIN
					   ? 1 - (double)part->waits_touched / part->waits_watched
					   : NAN;
	service->started = part->started;
	service->kernel_bytes = fmax(service->kernel_bytes, (double)part->kernel_bytes);
	service->shared_bytes = fmax(service->shared_bytes, sorter->shared_bytes);
	if (!(sorter->reading->flags & READING_LONG))
		return add_to_round(sorter, time);
	/* A later long round adds only the spans that no earlier one has reached. */
	if (service->long_round.points.count &&
	    vec_last(&service->long_round.points)->seconds >= sorter->point.seconds)
		return 0;
	return vec_append(&service->long_round.points, sorter->point);
}

int history_add_reading(struct history *history, const struct working_set_reading *reading,
			uint64_t time)
{
	struct hash files = HASH_INIT(struct file_use, sizeof(struct object_key));
	struct sorter sorter = { .processes_end = reading->processes.items,
				 .mappings_end = reading->mappings.items };
	int ret = 0;

	history->method = reading->method;
	vec_foreach(part, &reading->services) {
		if (ret || !part->process_count)
			continue;
		sorter = (struct sorter){
			history,
			reading,
			find_service(history, reading->names.data + part->name),
			sorter.processes_end,
			sorter.processes_end + part->process_count,
			sorter.mappings_end,
			.objects = HASH_INIT(struct object, sizeof(struct object_key)),
			.files = &files,
		};
		ret = add_service(&sorter, part, time);
		hash_free(&sorter.objects);
	}
	hash_free(&files);
	return ret;
}

struct known_process *history_process(const struct history *history, uint32_t pid)
{
	return hash_find(&history->processes, &(uint64_t){ pid });
}

const struct known_range *known_ranges_find(const struct known_ranges *ranges, uint64_t address)
{
	return vec_search(ranges, &address, compare_address_to_range);
}
