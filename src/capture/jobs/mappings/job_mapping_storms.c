/*
 * Reads /proc/PID/maps from time to time, for what the kernel's records do not show. At first that
 * is anonymous memory that mremap has grown in place or moved to a fixed address.
 *
 * Following every mmap costs a process a quarter of its speed if it does little else, and fills the
 * file. When one does that, this job closes the events that follow changes of data mappings, and
 * polls for all of them from then on. Disabling the events is not enough: at each mmap the kernel
 * walks all of a task's events, enabled or not. Executable mappings are always followed.
 */
#include "capture/recorder/job.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "recording/format/sideband.h"

/* A process may make this many changes a second for ever: 0.7 GiB of file an hour. */
#define CHANGES_A_SECOND 2000
/* Changes allowed above that rate, as at start-up: in all, and at recently changed addresses. */
#define BURST_CHANGES 65536
#define BURST_REPEATS 1024
#define RECENT_ADDRESSES 256

#define POLL_INTERVAL (250 * NS_PER_MS)
#define POLL_REST_FACTOR 1000 /* polling takes at most one part in this many of the time */
#define POLL_NS_A_BYTE 10000  /* and writes at most 100 kB a second */

/* A process's changes above the allowed rate. */
struct excess {
	uint64_t pid;
	uint64_t changes, repeats;
};

struct storms {
	struct recorder *recorder;
	size_t data_event;
	struct hash excesses;
	uint64_t recent[RECENT_ADDRESSES];
	uint64_t forgiven_at;
	uint64_t strangers; /* other processes' changes above the allowed rate */
	atomic_bool has_met_storm;
};

struct maps_poll {
	bool takes_files;    /* else only anonymous memory, heaps included */
	VEC(uint64_t) known; /* a digest of each mapping of the last poll, sorted */
};

/* Data mappings move to an event of their own, which can be closed. */
static int prepare(struct recorder *recorder, void *state)
{
	struct perf_event_attr *tracking;
	struct capture_event *event;
	struct storms *storms = state;

	if (!recorder->measurements.count)
		return JOB_IDLE;
	event = event_list_add(&recorder->events, "dummy:u", PERF_TYPE_SOFTWARE,
			       PERF_COUNT_SW_DUMMY);
	if (!event)
		return -ENOMEM;
	storms->forgiven_at = monotonic_ns();
	storms->data_event = recorder->events.count - 1;
	storms->excesses = HASH_INIT(struct excess, sizeof(uint64_t));
	tracking = &recorder->events.items[recorder->tracking_event].attr;
	tracking->mmap_data = 0;
	event->is_private = event->follows_data_mappings = true;
	event->attr.sample_period = 1;
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	event->attr.mmap2 = event->attr.mmap_data = 1;
	return 0;
}

static void stop_following(struct storms *storms)
{
	if (storms->has_met_storm)
		return;
	vec_foreach(event, &storms->recorder->events)
		if (event->follows_data_mappings)
			event_control(event, PERF_EVENT_IOC_DISABLE, NULL);
	storms->has_met_storm = true;
	recorder_note(
		storms->recorder, NOTE_INFO, "mappings_polled",
		"A process changed its mappings thousands of times a second. To spare it, data mappings were from then on read at intervals: samples in short-lived ones may be charged to [unknown] or to an earlier mapping, and new blocks have no allocator's name. Memory types are not affected.");
}

/* Other threads may still use the descriptors, so they are made to lead to /dev/null. */
static void close_events(const struct recorder *recorder)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	vec_foreach(event, &recorder->events)
		vec_foreach(descriptor, &event->descriptors)
			if (event->follows_data_mappings && nothing >= 0)
				dup3(nothing, descriptor->fd, O_CLOEXEC);
	file_close(&nothing);
}

static int count_change(struct storms *storms, uint64_t pid, bool is_repeat)
{
	struct excess *excess = hash_insert(&storms->excesses, &pid);

	if (!excess)
		return -ENOMEM;
	if (excess->changes < BURST_CHANGES && excess->repeats < BURST_REPEATS) {
		excess->changes++;
		excess->repeats += is_repeat;
		return 0;
	}
	stop_following(storms);
	return JOB_DROP;
}

static int take_record(void *state, const struct record *record, const struct origin *origin,
		       struct buffer *out)
{
	struct storms *storms = state;
	struct mmap_record map;
	uint64_t key, *recent;
	bool is_repeat;

	if (!origin->event || origin->event->index != storms->data_event)
		return 0;
	/* This event gets forks, exits and code too, which the tracking event has already. */
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
	    (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)))
		return JOB_DROP;
	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(&map, record))
		return 0;
	key = hash_mix(map.start) + map.length + map.pid;
	recent = &storms->recent[hash_cache_slot(key, RECENT_ADDRESSES)];
	is_repeat = *recent == key;
	*recent = key;
	return count_change(storms, map.pid, is_repeat);
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	struct storms *storms = state;

	if (!storms->recorder->events.items[sample->event->index].follows_data_mappings)
		return 0;
	return count_change(storms, sample_pid(sample), false);
}

static bool is_within_rate(void *entry, void *context)
{
	const struct excess *excess = entry;

	return !excess->changes && !excess->repeats;
}

/* Reduces each excess by the changes that the rate has allowed since the last call. */
static int forgive(void *state, struct buffer *out)
{
	struct storms *storms = state;
	struct capture_event *event = &storms->recorder->events.items[storms->data_event];
	uint64_t now = monotonic_ns();
	uint64_t allowed = (now - storms->forgiven_at) / (NS_PER_SEC / CHANGES_A_SECOND);

	storms->strangers += event_take_strangers(event);
	/* A plan's events slow other processes too, and it can do with polls. */
	if (storms->recorder->options->for_plan && storms->strangers > BURST_CHANGES)
		stop_following(storms);
	if (allowed < CHANGES_A_SECOND / 10)
		return 0;
	storms->forgiven_at = now;
	storms->strangers = excess_over(storms->strangers, allowed);
	hash_foreach(struct excess, excess, &storms->excesses) {
		excess->changes -= MIN_OF(excess->changes, allowed);
		excess->repeats -= MIN_OF(excess->repeats, allowed / 2);
	}
	hash_remove_if(&storms->excesses, is_within_rate, NULL);
	return 0;
}

/* A mapping that has gone needs no record, since no sample can land where it was. */
static int add_new_mappings(struct recorder *recorder, struct maps_poll *poll, struct buffer *out)
{
	struct maps_poll next = { poll->takes_files };
	struct proc_maps maps = { 0 };
	struct idlist pids = { 0 };
	int ret = recorder_list_pids(recorder, &pids);

	vec_foreach(pid, &pids) {
		struct stamp stamp = { .time = monotonic_ns(),
				       .id = recorder_tracking_id(recorder) };

		/* A process may end at any moment, so only a lack of memory is a failure. */
		if (!ret && proc_maps_read(&maps, recorder->host.root, *pid) == -ENOMEM)
			ret = -ENOMEM;
		vec_foreach(map, &maps) {
			const uint64_t key[] = { (uint64_t)*pid, map->start, map->end, map->offset,
						 map->inode };
			uint64_t digest = hash_key(key, sizeof(key));
			struct mmap_record record = mmap_record_of(*pid, map);

			if (ret || map->protection & PROT_EXEC || strlen(map->name) >= PATH_MAX ||
			    (map->inode && !poll->takes_files))
				continue;
			ret = vec_append(&next.known, digest);
			if (!vec_search(&poll->known, &digest, compare_u64))
				mmap_record_add(out, &record, stamp);
		}
	}
	vec_free(&pids);
	proc_maps_free(&maps);
	vec_sort(&next.known, compare_u64);
	vec_free(&poll->known);
	*poll = next;
	return ret ? ret : buffer_status(out);
}

/* Sets *@due to the earliest time for the next poll. */
static int poll_once(struct recorder *recorder, struct maps_poll *poll, uint64_t *due)
{
	uint64_t began = thread_cpu_ns();
	struct buffer records = { 0 };
	int ret = add_new_mappings(recorder, poll, &records);

	*due = monotonic_ns() +
	       MAX_OF((thread_cpu_ns() - began) * POLL_REST_FACTOR, records.size * POLL_NS_A_BYTE);
	recorder_post_records(recorder, &records);
	return ret;
}

static int run(void *state, struct error *err)
{
	struct storms *storms = state;
	const struct record_options *options = storms->recorder->options;
	struct maps_poll poll = { 0 };
	/* The target has just been described, which took as long as a poll. */
	uint64_t due = monotonic_ns() + storms->recorder->describing_ns * POLL_REST_FACTOR;
	int ret = 0;

	while (!ret && recorder_sleep(storms->recorder, POLL_INTERVAL)) {
		bool storm_is_new = storms->has_met_storm && !poll.takes_files;

		poll.takes_files |= storm_is_new;
		if (storm_is_new ||
		    (monotonic_ns() >= due &&
		     (poll.takes_files || (!options->no_remaps && !options->traces_remaps))))
			ret = poll_once(storms->recorder, &poll, &due);
		if (storm_is_new)
			close_events(storms->recorder);
	}
	vec_free(&poll.known);
	return ret;
}

static void free_storms(void *state)
{
	hash_free(&((struct storms *)state)->excesses);
}

const struct recorder_job mapping_storms_job = {
	.stage = JOB_DROPS_RECORDS,
	.state_size = sizeof(struct storms),
	.prepare = prepare,
	.sample = take_sample,
	.record = take_record,
	.end_pass = forgive,
	.run = run,
	.free = free_storms,
	.run_privileges = PRIVILEGE(CAP_SYS_PTRACE),
};
