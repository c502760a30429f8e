/*
 * Saves the values of the sampled events as the recording goes on.
 *
 * The kernel throttles a hardware event by stopping it, count and all. So each gets a second
 * counter that only counts; a software event goes on counting by itself. A filtered event counts
 * other processes too, so it has only the second counter. One that would not fit the hardware's
 * counters is done without.
 */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/events/stall_counters.h"
#include "recording/format/stat_records.h"
#include "recording/payloads/counter_readings.h"

#define INTERVAL NS_PER_SEC
#define BYTES_PER_INTERVAL (4 * KIB) /* more readings than that are taken less often */
#define REST_PER_WORK 200	     /* reading takes at most 0.5% of the time */

struct counters {
	struct recorder *recorder;
	struct event_list separate;
	VEC(uint64_t) separate_ids;	  /* of the sampled event that each stands beside */
	VEC(struct counter_reading) sums; /* by CPU plus 1 */
	struct buffer payload;
	size_t payload_size; /* of the last one */
};

static bool is_counted(const struct recorder *recorder, const struct capture_event *event)
{
	return event->measurement != NO_MEASUREMENT && !event->is_private &&
	       measurement_is_counted(&recorder->measurements.items[event->measurement]);
}

static int prepare(struct recorder *recorder, void *state)
{
	vec_foreach(event, &recorder->events)
		if (is_counted(recorder, event))
			return 0;
	return JOB_IDLE;
}

static int add_separate(struct counters *counters, const struct capture_event *sampled)
{
	const struct perf_event_attr *attr = &sampled->attr;
	struct capture_event *event =
		event_list_add(&counters->separate, sampled->name, attr->type, attr->config);
	int ret = 0;

	if (!event)
		return -ENOMEM;
	event->is_optional = true;
	event->measurement = sampled->measurement;
	event->renewal_lock = sampled->renewal_lock;
	event->attr.config1 = attr->config1;
	event->attr.config2 = attr->config2;
	event->attr.exclude_user = attr->exclude_user;
	event->attr.exclude_kernel = attr->exclude_kernel;
	event->attr.exclude_hv = attr->exclude_hv;
	event->attr.exclude_host = attr->exclude_host;
	/* Precise events do not count in guests, so the separate counter must not either. */
	event->attr.exclude_guest = attr->exclude_guest || attr->precise_ip;
	vec_foreach(cpu, &sampled->cpus)
		ret = ret ? ret : idlist_add(&event->cpus, *cpu);
	return ret ? ret : vec_append(&counters->separate_ids, sampled->descriptors.items[0].id);
}

/* Where every occurrence is sampled, the samples and the losses are the count. */
static bool needs_separate(const struct recorder *recorder, const struct capture_event *event)
{
	const struct target *target = &recorder->target;

	if (!event->is_filtered)
		return attr_is_hardware(&event->attr);
	return event_is_periodic(event) && target_is_tasks(target) && !target->options->cpus.count;
}

/* All events of a measurement get a second counter or none does, since their counts are added. */
static bool has_room(const struct counters *counters, const struct capture_event *sampled)
{
	const struct recorder *recorder = counters->recorder;
	uint32_t type = sampled->attr.type;
	int left = core_counters_left(&recorder->host, type, &recorder->events,
				      &recorder->stall_counters);

	vec_foreach(event, &recorder->events)
		left -= event->attr.type == type && event->measurement == sampled->measurement;
	vec_foreach(event, &counters->separate)
		left -= event->attr.type == type && event->measurement != sampled->measurement;
	return left >= 0;
}

static int start(void *state, struct buffer *out)
{
	struct counters *counters = state;
	struct recorder *recorder = counters->recorder;
	struct error ignored = { 0 };
	int ret = 0;

	vec_foreach(event, &recorder->events)
		if (!ret && is_counted(recorder, event) && event->descriptors.count &&
		    needs_separate(recorder, event) && has_room(counters, event))
			ret = add_separate(counters, event);
	if (ret || !counters->separate.count)
		return ret;
	/* If these counters cannot be opened, the sampled events' own values are used. */
	ret = event_list_open(&counters->separate, &recorder->host, &recorder->target,
			      OPEN_TO_COUNT, &ignored);
	if (ret || !event_leaves_descriptors(vec_last(&counters->separate), &recorder->host))
		event_list_free(&counters->separate);
	recorder->counters = &counters->separate;
	return ret == -ENOMEM ? ret : 0;
}

/* Fails with -ENODATA if any part of the count is missing. */
static int add_event(struct counters *counters, const struct capture_event *event, uint64_t id,
		     uint32_t flags)
{
	counters->sums.count = 0;
	vec_foreach(descriptor, &event->descriptors) {
		size_t place = descriptor->cpu < 0 ? 0 : (size_t)descriptor->cpu + 1;
		struct counter_reading *sum;
		struct reading reading;

		if (vec_extend(&counters->sums, place + 1))
			return -ENOMEM;
		if (event_read(event, descriptor, &reading))
			return -ENODATA;
		sum = &counters->sums.items[place];
		*sum = (struct counter_reading){ id,
						 descriptor->cpu,
						 flags,
						 sum->value + reading.value,
						 sum->enabled_ns + reading.enabled_ns,
						 sum->running_ns + reading.running_ns };
	}
	vec_foreach(sum, &counters->sums)
		if (sum->id)
			counter_readings_add(&counters->payload, sum);
	return 0;
}

static int post_readings(struct counters *counters, bool is_final)
{
	struct recorder *recorder = counters->recorder;
	uint64_t began = monotonic_ns();
	int ret = 0;

	buffer_truncate(&counters->payload, 0);
	counter_readings_begin(&counters->payload, is_final);
	vec_foreach(event, &recorder->events)
		if (!ret && is_counted(recorder, event) && event->descriptors.count &&
		    !event->is_filtered)
			ret = add_event(counters, event, event->descriptors.items[0].id, 0);
	for (size_t i = 0; !ret && i < counters->separate.count; i++)
		ret = add_event(counters, &counters->separate.items[i],
				counters->separate_ids.items[i], READING_SEPARATE);
	counters->payload_size = counters->payload.size;
	if (!ret)
		recorder_post(recorder, PAYLOAD_COUNTERS, began + (monotonic_ns() - began) / 2,
			      &counters->payload);
	return ret == -ENODATA ? 0 : ret;
}

static int run(void *state, struct error *err)
{
	struct counters *counters = state;
	uint64_t rest = INTERVAL;
	int ret = 0;

	event_list_enable(&counters->separate);
	while (!ret && recorder_sleep(counters->recorder, rest)) {
		uint64_t began = monotonic_ns();

		ret = post_readings(counters, false);
		rest = MAX_OF(INTERVAL * (1 + counters->payload_size / BYTES_PER_INTERVAL),
			      (monotonic_ns() - began) * REST_PER_WORK);
	}
	event_list_disable(&counters->separate);
	return ret;
}

static int finish(void *state, struct buffer *out)
{
	return post_readings(state, true);
}

static void free_counters(void *state)
{
	struct counters *counters = state;

	event_list_free(&counters->separate);
	vec_free(&counters->separate_ids);
	vec_free(&counters->sums);
	buffer_free(&counters->payload);
}

const struct recorder_job event_totals_job = {
	.state_size = sizeof(struct counters),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.free = free_counters,
};
