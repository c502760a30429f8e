/* duration_time, user_time and system_time, which are read from clocks and not from counters. */
#include "capture/counting/counter_session.h"

/* The kernel numbers its events from 1 upwards, so it never gets as far as this. */
#define FIRST_ID (UINT64_C(1) << 62)

int time_events_open(struct counter_session *counters)
{
	const struct target *scope = &counters->scope;
	bool follows_threads = target_is_tasks(scope) && !scope->options->cpus.count;

	vec_foreach(event, &counters->list) {
		/* Like perf, we put the one reading on the first CPU or thread. */
		struct descriptor descriptor = {
			.fd = -1,
			.cpu = follows_threads ? -1 : scope->cpus.items[0],
			.tid = -1,
			.id = FIRST_ID + (uint64_t)(event - counters->list.items),
		};

		if (!event->time)
			continue;
		if (event->time != TIME_DURATION && counters->target.kind != TARGET_COMMAND)
			notes_add(
				&counters->notes, NOTE_INFO, "time_needs_command",
				"user_time and system_time are known only when the target is a command. For other targets, count task-clock.");
		else if (vec_append(&event->descriptors, descriptor))
			return -ENOMEM;
	}
	return 0;
}

struct reading time_event_read(const struct counter_session *counters,
			       const struct capture_event *event)
{
	uint64_t elapsed_ns = counters->session.end - counters->session.start;

	if (event->time == TIME_DURATION)
		return (struct reading){ elapsed_ns, elapsed_ns, elapsed_ns };
	if (!counters->cpu_time.is_known)
		return (struct reading){ 0 };
	return (struct reading){ event->time == TIME_USER ? counters->cpu_time.user_ns
							  : counters->cpu_time.system_ns,
				 elapsed_ns, elapsed_ns };
}
