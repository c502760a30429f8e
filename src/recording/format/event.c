#include "recording/format/event.h"

#include <stdio.h>
#include <strings.h>

#define VARYING_FIELDS                                                                             \
	(PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |   \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)
#define ORIGIN_FIELDS                                                                              \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
#define GENERIC(name, type, config) { name, PERF_TYPE_##type, PERF_COUNT_##config },
#include "generic_events.def"
};

bool attr_from_generic_name(struct perf_event_attr *attr, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (strcasecmp(name, generic_events[i].name) != 0)
			continue;
		attr->type = generic_events[i].type;
		attr->config = generic_events[i].config;
		return true;
	}
	return false;
}

/* For files that name no events. */
static void name_from_attr(struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(event->name, sizeof(event->name), "mem:0x%llx",
			 (unsigned long long)attr->bp_addr);
	else
		snprintf(event->name, sizeof(event->name), "type=%u,config=0x%llx", attr->type,
			 (unsigned long long)attr->config);
	for (size_t i = ARRAY_SIZE(generic_events); i--;)
		if (generic_events[i].type == attr->type &&
		    generic_events[i].config == attr->config)
			string_copy(event->name, sizeof(event->name), generic_events[i].name);
}

static uint8_t place(const struct event *event, uint64_t field, uint8_t *size)
{
	if (!(event->attr.sample_type & field))
		return FIELD_ABSENT;
	*size += sizeof(uint64_t);
	return (uint8_t)(*size - sizeof(uint64_t));
}

void event_lay_out(struct event *event)
{
	struct sample_layout *layout = &event->layout;
	uint8_t identifier;

	*layout = (struct sample_layout){ .is_fixed = !(event->attr.sample_type & VARYING_FIELDS) };
	layout->is_tracepoint = (event->attr.sample_type & VARYING_FIELDS &
				 ~(uint64_t)PERF_SAMPLE_CALLCHAIN) == PERF_SAMPLE_RAW;
	identifier = place(event, PERF_SAMPLE_IDENTIFIER, &layout->head_size);
	layout->ip = place(event, PERF_SAMPLE_IP, &layout->head_size);
	layout->tid = place(event, PERF_SAMPLE_TID, &layout->head_size);
	layout->time = place(event, PERF_SAMPLE_TIME, &layout->head_size);
	layout->addr = place(event, PERF_SAMPLE_ADDR, &layout->head_size);
	layout->id = place(event, PERF_SAMPLE_ID, &layout->head_size);
	layout->id = MIN_OF(layout->id, identifier);
	place(event, PERF_SAMPLE_STREAM_ID, &layout->head_size);
	layout->cpu = place(event, PERF_SAMPLE_CPU, &layout->head_size);
	layout->period = place(event, PERF_SAMPLE_PERIOD, &layout->head_size);

	layout->weight = place(event, PERF_SAMPLE_WEIGHT_TYPE, &layout->middle_size);
	layout->data_src = place(event, PERF_SAMPLE_DATA_SRC, &layout->middle_size);
	place(event, PERF_SAMPLE_TRANSACTION, &layout->middle_size);

	layout->phys_addr = place(event, PERF_SAMPLE_PHYS_ADDR, &layout->tail_size);
	layout->cgroup = place(event, PERF_SAMPLE_CGROUP, &layout->tail_size);
	layout->data_page_size = place(event, PERF_SAMPLE_DATA_PAGE_SIZE, &layout->tail_size);

	event->fixed_period = event->attr.freq ? 1 : MAX_OF(event->attr.sample_period, 1);
}

int events_add(struct events *events, const void *attr, size_t attr_size)
{
	struct event *event;

	if (events->count == EVENTS_MAX)
		return -E2BIG;
	if (!events->cache) {
		events->ids = HASH_INIT(struct event_id, sizeof(uint64_t));
		events->cache = calloc(EVENT_CACHE_SLOTS, sizeof(*events->cache));
	}
	event = events->cache ? vec_push_new(events) : NULL;
	if (!event)
		return -ENOMEM;
	memcpy(&event->attr, attr, MIN_OF(attr_size, sizeof(event->attr)));
	event->index = events->count - 1;
	event->measurement = NO_MEASUREMENT;
	event_lay_out(event);
	name_from_attr(event);
	return 0;
}

int events_add_id(struct events *events, struct event *event, uint64_t id)
{
	struct event_id *entry;

	if (events->ids.count == EVENT_IDS_MAX)
		return -E2BIG;
	entry = hash_insert(&events->ids, &id);
	if (!entry)
		return -ENOMEM;
	entry->event = event;
	events->cache[id % EVENT_CACHE_SLOTS] = *entry;
	return 0;
}

struct event *events_by_id(const struct events *events, uint64_t id)
{
	const struct event_id *entry = hash_find(&events->ids, &id);

	if (entry)
		return entry->event;
	/* perf gives id 0 to the records that it makes up itself. */
	return events->count == 1 || (events->count && !id) ? events->items[0] : NULL;
}

void events_free(struct events *events)
{
	vec_foreach(event, events)
		free(*event);
	free(events->cache);
	hash_free(&events->ids);
	vec_free(events);
}

/* All events of a file keep the id at one distance from the end of a record. */
static struct event *event_of_trailer(const struct events *events, const struct record *record)
{
	uint64_t fields = events->items[0]->attr.sample_type;
	size_t back = sizeof(uint64_t);

	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return events->items[0];
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		back *= 1 + (size_t)__builtin_popcountll(fields &
							 (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (record->size < sizeof(*record) + back)
		return NULL;
	return events_by_id(events, load_u64((const uint8_t *)record + record->size - back));
}

struct origin events_origin(const struct events *events, const struct record *record)
{
	struct origin origin = { .pid = UINT32_MAX, .tid = UINT32_MAX };
	struct cursor body = record_body(record);
	uint64_t fields;
	size_t size;

	if (!events->count || !events->items[0]->attr.sample_id_all ||
	    record->type >= RECORD_FIRST_OF_PERF)
		return origin;
	origin.event = event_of_trailer(events, record);
	fields = (origin.event ? origin.event : events->items[0])->attr.sample_type & ORIGIN_FIELDS;
	size = sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
	if (!cursor_take(&body, body.left - size))
		return origin;
	if (fields & PERF_SAMPLE_TID) {
		origin.pid = cursor_u32(&body);
		origin.tid = cursor_u32(&body);
	}
	if (fields & PERF_SAMPLE_TIME)
		origin.time = cursor_u64(&body);
	return origin;
}
