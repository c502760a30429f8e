/* The events of a recording, and which of them a record belongs to. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "recording/format/record.h"

#define EVENTS_MAX 4096
#define EVENT_IDS_MAX (UINT32_C(1) << 22)
#define FIELD_ABSENT UINT8_MAX
#define NO_MEASUREMENT (-1)

/*
 * A sample has three runs of fixed fields, with fields of varying length between them. These are
 * offsets in bytes within each run, or FIELD_ABSENT.
 */
struct sample_layout {
	uint8_t ip, tid, time, addr, id, cpu, period, head_size;
	uint8_t weight, data_src, middle_size;
	uint8_t phys_addr, cgroup, data_page_size, tail_size;
	bool is_fixed;	    /* nothing lies between the runs */
	bool is_tracepoint; /* only raw data does, and perhaps a call chain */
};

struct event {
	struct perf_event_attr attr;
	struct sample_layout layout;
	uint64_t fixed_period; /* of a sample that states none */
	char name[160];
	size_t index;
	int measurement;  /* its index in the recording, or NO_MEASUREMENT */
	uint64_t samples; /* so far, whatever their time */
};

#define EVENT_CACHE_SLOTS 4096

struct event_id {
	uint64_t id;
	struct event *event;
};

/* A zeroed table is empty. Events never move. */
struct events {
	struct event **items;
	size_t count;
	size_t capacity;
	struct hash ids;
	struct event_id *cache; /* by id modulo its size: the kernel hands out ids in a row */
};

/* Takes an attr of any size. Returns 0, -ENOMEM or -E2BIG; the new event is the last. */
int events_add(struct events *events, const void *attr, size_t attr_size);
int events_add_id(struct events *events, struct event *event, uint64_t id);
struct event *events_by_id(const struct events *events, uint64_t id);
void events_free(struct events *events);

/* Sets the layout and the fixed period from the attr. */
void event_lay_out(struct event *event);

/* The event of a SAMPLE record, or NULL. */
static inline struct event *events_of_sample(const struct events *events,
					     const struct record *record)
{
	size_t at = events->count ? events->items[0]->layout.id : FIELD_ABSENT;
	const struct event_id *cached;
	uint64_t id;

	if (events->count <= 1 || at == FIELD_ABSENT)
		return events->count ? events->items[0] : NULL;
	if (unlikely(record->size < sizeof(*record) + at + sizeof(id)))
		return NULL;
	id = load_u64(record->body + at);
	cached = &events->cache[id % EVENT_CACHE_SLOTS];
	return likely(cached->id == id && cached->event) ? cached->event : events_by_id(events, id);
}

/* Who wrote a kernel record that is no sample, and when. Unknown is 0, or -1 for the others. */
struct origin {
	struct event *event;
	uint64_t time;
	uint32_t pid, tid;
};

struct origin events_origin(const struct events *events, const struct record *record);

static inline bool attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
	return attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/* Sets the type and config for a name such as "minor-faults", if it is one. */
bool attr_from_generic_name(struct perf_event_attr *attr, const char *name);
