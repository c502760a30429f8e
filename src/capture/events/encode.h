/* From the name of a hardware event to its attr. */
#pragma once

#include "capture/events/event_list.h"

#define EVENT_TEXT_MAX 256

/*
 * Asks libpfm. A name may start with "pmu::", and that PMU need not be this machine's unless
 * @must_be_present. Returns 0, or -ENOENT with libpfm's reason.
 */
int libpfm_encode(const char *name, bool must_be_present, struct perf_event_attr *attr,
		  const char **reason);

/* Sets the type and config for perf's cache names, such as "LLC-load-misses". */
bool cache_event_encode(const char *name, struct perf_event_attr *attr);

/*
 * Applies terms such as "event=0xd0,umask=0x81" or "mem-loads,ldlat=30", by the formats and the
 * events that sysfs lists for @pmu, and the events that we list for the CPU.
 */
int pmu_apply_terms(const struct host *host, const char *pmu, const char *terms,
		    struct capture_event *event, struct error *err);

/* Whether sysfs has a file such as "events/mem-loads" or "format/cnt_ctl" for @pmu. */
bool pmu_has(const struct host *host, const char *pmu, const char *folder, const char *name);

/* The config of an event that data/intel_cpus.def names for the cores of @pmu. */
bool listed_event_config(const struct host *host, const char *pmu, const char *name,
			 uint64_t *config);
