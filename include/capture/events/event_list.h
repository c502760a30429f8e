/* The events to be sampled or counted: from their names to open descriptors. */
#pragma once

#include <pthread.h>
#include <sys/ioctl.h>

#include "capture/host.h"
#include "capture/target/target.h"
#include "recording/format/event.h"

/* What every event of a recording carries, and what one that samples memory adds. */
#define SAMPLE_ORIGIN                                                                              \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define SAMPLE_MEMORY                                                                              \
	(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP)

struct reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost; /* if the attr has PERF_FORMAT_LOST */
};

struct descriptor {
	int fd;
	int cpu;   /* -1 for any */
	pid_t tid; /* -1 for any */
	uint64_t id;
	struct reading carried; /* from the cgroups that it has been moved from */
};

/* perf's events that are read from a clock. They can be counted, but not sampled. */
enum time_event {
	TIME_NONE,
	TIME_DURATION,
	TIME_USER,
	TIME_SYSTEM,
};

enum privilege_level {
	LEVEL_ANY,
	LEVEL_USER,
	LEVEL_KERNEL,
};

struct capture_event {
	struct perf_event_attr attr;
	char name[160];
	struct idlist cpus;   /* those that its PMU can be opened on; empty for all */
	bool joins_group;     /* of the event before it */
	bool is_twin;	      /* the event before it, on another kind of core */
	bool most_precise;    /* lower precise_ip until the CPU accepts it */
	bool has_rate;	      /* its own period or frequency, which -c and -F leave alone */
	bool is_optional;     /* if it cannot be opened, it is just left without descriptors */
	bool has_own_counter; /* it takes none of those that sampled events need */
	uint64_t period_unit; /* if not 0, its PMU takes only multiples of this */

	enum time_event time; /* event_list_open() passes over such an event */
	const char *filter;   /* of a counted tracepoint; may be NULL */

	/* For a recorder. */
	int measurement;	    /* its index, or NO_MEASUREMENT */
	bool is_private;	    /* a job consumes all its samples; the file does not list it */
	bool is_enabled_by_job;	    /* and neither by event_list_enable() nor by an exec */
	bool is_inspected;	    /* jobs see its samples on their way to the file */
	bool follows_data_mappings; /* it is closed if a process changes them very often */
	/* It runs on whole CPUs, and the recorder keeps only the target's records. */
	bool is_filtered;
	uint64_t strangers;	       /* see event_take_strangers() */
	bool checks_filter;	       /* it is opened only if the measured events are filtered */
	pthread_mutex_t *renewal_lock; /* if it may be moved to another cgroup while it is read */
	uint64_t file_sample_type;     /* the fields of its samples, if a job rewrites them */

	VEC(struct descriptor) descriptors;
};

/* A zeroed list is empty. Adding moves the events. */
struct event_list {
	struct capture_event *items;
	size_t count;
	size_t capacity;
};

/* NULL if out of memory. */
struct capture_event *event_list_add(struct event_list *list, const char *name, uint32_t type,
				     uint64_t config);

/* Adds @config of the sysfs PMU @pmu, which the host has, for the CPUs of that PMU. */
struct capture_event *event_list_add_on_pmu(struct event_list *list, const struct host *host,
					    const char *name, const char *pmu, uint64_t config);

/* Adds @system:@name. Returns -ENOENT, with a message, if this kernel has none such. */
int event_list_add_tracepoint(struct event_list *list, const struct host *host, const char *system,
			      const char *name, struct error *err);

/* The same for all that match two shell patterns, in order of name. @suffix ends each name. */
int event_list_add_tracepoints(struct event_list *list, const struct host *host,
			       const char *systems, const char *names, const char *suffix,
			       struct error *err);

/*
 * Adds the events of one -e argument: generic, libpfm, PMU, raw, watchpoint and tracepoint names,
 * with commas between them and {} around groups. A core event of a hybrid CPU adds its twin too,
 * and a tracepoint's name may be a shell pattern.
 */
int event_list_parse(struct event_list *list, const struct host *host, const char *text,
		     struct error *err);

/* Gives an event the fields, the clock and the rate that all events of a recording share. */
void event_prepare_sampling(struct capture_event *event, uint64_t period, uint64_t frequency);

/*
 * Sets this many samples a second, or fewer if the kernel's limit is near. For a hardware event the
 * recorder turns that into a fixed period, within its budget for the machine: job_sample_rate.c.
 */
void event_set_default_frequency(struct capture_event *event, const struct host *host,
				 uint64_t frequency);

/* Whether it samples one occurrence in many, and not each. */
static inline bool event_is_periodic(const struct capture_event *event)
{
	return event->attr.freq || event->attr.sample_period > 1;
}

/* Keeps @event to user space or to the kernel, whatever its modifiers said. */
void event_limit_to(struct capture_event *event, const struct host *host,
		    enum privilege_level level);

enum open_mode {
	OPEN_TO_SAMPLE, /* tasks get a descriptor on each CPU, as rings need */
	OPEN_TO_COUNT,	/* tasks get one for any CPU */
};

/*
 * Opens every event, disabled, on @target. What an older kernel refuses and a recording can do
 * without is dropped from the attr. A refusal is explained with its remedy.
 */
int event_list_open(struct event_list *list, const struct host *host, const struct target *target,
		    enum open_mode mode, struct error *err);

/*
 * Whether the events from @first on would open, on this thread or else on a CPU. They may change
 * as above.
 */
int event_list_try(struct event_list *list, size_t first, const struct host *host, bool on_tasks,
		   struct error *err);

/* Whether enough descriptors are left, after those of @event, for the rest of a recording. */
bool event_leaves_descriptors(const struct capture_event *event, const struct host *host);

struct cgroup_move {
	const struct host *host;
	int cgroup_fd;
	/* May be NULL. Called with each new descriptor, before it is enabled in the place of @old.
	 */
	int (*connect)(void *context, const struct descriptor *old, int fd, uint64_t id);
	void *context;
};

/* Opens and enables the events on another cgroup. Descriptors keep their numbers, ids and totals.
 */
int event_list_move_to_cgroup(struct event_list *list, const struct cgroup_move *move);

/* Describes why the kernel refused @event with @result, and the remedy. Returns @result. */
int event_explain_refusal(const struct capture_event *event, const struct host *host,
			  enum target_kind target, int result, struct error *err);

/* Makes an ioctl() on each descriptor, and returns 0 or the last failure. */
int event_control(const struct capture_event *event, unsigned long request, const void *argument);

/* Events on a command are enabled by its exec, and enabling leaves them to it. */
void event_list_enable(const struct event_list *list);
void event_list_disable(const struct event_list *list);

/* The totals so far, those of inherited events included. Safe from any thread. */
int event_read(const struct capture_event *event, const struct descriptor *descriptor,
	       struct reading *reading);
/* The sum over its descriptors. On failure it has what could be read. */
int event_read_total(const struct capture_event *event, struct reading *total);

void event_close(struct capture_event *event);
/* Adds @event, with its name, measurement and the ids of its descriptors, to those that decode
 * records. */
int event_add_for_decoding(const struct capture_event *event, struct events *events);

/* Drops the events from @count on. */
void event_list_truncate(struct event_list *list, size_t count);
/* Closes the descriptors too. */
void event_list_free(struct event_list *list);

/* The records of other processes that the filter has dropped since the last call. */
static inline uint64_t event_take_strangers(struct capture_event *event)
{
	uint64_t count = event->strangers;

	event->strangers = 0;
	return count;
}
