#include "features/loads/dashboard/dashboard.h"

#include "recording/payloads/residency.h"

#define SHARED_SLOT (OVERVIEW_SLOT_UNKNOWN - 1)
#define DRAWS_PER_COLUMN 30 /* fewer make the shares jump about */
#define COLUMNS_MIN 8	    /* after merging for that */
#define READINGS_MAX 1024

static int name_slot(struct overview *overview, unsigned int slot, uint32_t type, const char *name)
{
	overview->slots[slot].type = type;
	overview->slots[slot].name = names_add(&overview->names, name);
	return overview->slots[slot].name ? (int)slot : -ENOMEM;
}

/* Returns the slot, or -ENOMEM. */
static int slot_of(struct overview *overview, uint32_t type)
{
	unsigned int slot =
		type == MEMORY_UNKNOWN ? OVERVIEW_SLOT_UNKNOWN : MIN_OF(type, MEMORY_UNKNOWN);
	const struct overview_slot *slots = overview->slots;

	while (slot < SHARED_SLOT && slots[slot].name && slots[slot].type != type)
		slot++;
	if (!slots[slot].name)
		return name_slot(overview, slot, type,
				 memory_type_name(&overview->recording->types, type));
	if (slots[slot].type != type && slots[slot].type != UINT32_MAX)
		return name_slot(overview, slot, UINT32_MAX, "Other types");
	return (int)slot;
}

static void halve_columns(struct overview_activity *activity)
{
	for (size_t column = 1; column < activity->columns; column++) {
		for (size_t slot = 0; slot < OVERVIEW_SLOTS; slot++) {
			activity->over_time[column / 2][slot] += activity->over_time[column][slot];
			activity->over_time[column][slot] = 0;
		}
	}
	activity->columns = (activity->columns + 1) / 2;
	activity->shift++;
}

static void add_over_time(struct overview_activity *activity, uint64_t time, unsigned int slot,
			  double weight)
{
	uint64_t since = time - MIN_OF(time, activity->first_time);

	while (unlikely(since >> activity->shift >= OVERVIEW_COLUMNS))
		halve_columns(activity);
	activity->columns = MAX_OF(activity->columns, (since >> activity->shift) + 1);
	activity->over_time[since >> activity->shift][slot] += weight;
	activity->weights[slot] += weight;
	activity->weight += weight;
	activity->samples++;
	activity->draws += time != activity->last_time;
	activity->last_time = time;
}

static struct overview_activity *activity_of(struct overview *overview, const struct sample *sample)
{
	struct overview_activity **activity =
		&overview->activities.items[sample->event->measurement];

	if (likely(*activity))
		return *activity;
	*activity = calloc(1, sizeof(**activity));
	if (!*activity)
		return NULL;
	(*activity)->measurement = *recording_measurement(overview->recording, sample);
	(*activity)->first_time = sample_time(sample);
	(*activity)->process_weights = HASH_INIT(struct overview_user, sizeof(void *));
	(*activity)->mapping_weights = HASH_INIT(struct overview_user, sizeof(void *));
	return *activity;
}

static int add_point(struct overview *overview, const struct sample *sample,
		     struct heat_point *point)
{
	struct overview_activity *activity = activity_of(overview, sample);
	const struct process *process = processes_find(&overview->processes, sample_pid(sample));
	struct overview_user user = { .weight = (double)sample_period(sample) };
	const struct span *span;
	uint64_t address;

	if (!activity || !process)
		return -ENOMEM;
	address = sample_data_address(&activity->measurement, sample);
	span = processes_span(&overview->processes, process, address);
	point->mapping = span->mapping;
	point->offset = span->offset + (address - span->start);
	point->weight = (float)user.weight;
	add_over_time(activity, point->time, point->slot, user.weight);

	user.identity = user.process = process->name;
	if (overview_user_add(&activity->process_weights, &user, point->slot))
		return -ENOMEM;
	user.identity = user.mapping = span->mapping;
	if (overview_user_add(&activity->mapping_weights, &user, point->slot))
		return -ENOMEM;
	return overview_heat_add(overview, activity, point);
}

static int add_sample(void *state, const struct sample *sample)
{
	struct overview *overview = state;
	const struct recording *recording = overview->recording;
	const struct measurement *measurement = recording_measurement(recording, sample);
	struct heat_point point = { .time = sample_time(sample) };
	int slot;

	if (!measurement || !measurement_address(measurement, sample, &point.physical))
		return 0;
	slot = slot_of(
		overview,
		memory_map_find(recording_map(recording, point.time), point.physical)->class.type);
	if (slot < 0)
		return slot;
	point.slot = (uint32_t)slot;
	return add_point(overview, sample, &point);
}

static int add_record(void *state, const struct record *record, const struct origin *origin)
{
	struct overview *overview = state;

	return processes_record(&overview->processes, record, origin);
}

/* Past the limit, the last reading makes way for each later one. */
static int add_reading(struct overview *overview, const struct residency *snapshot)
{
	if (!snapshot->machine.machine.bytes[MEMSTAT_TOTAL] ||
	    (overview->readings.count && snapshot->time <= vec_last(&overview->readings)->time))
		return 0;
	overview->readings.count = MIN_OF(overview->readings.count, READINGS_MAX - 1);
	return vec_append(&overview->readings,
			  (struct overview_reading){ snapshot->time, snapshot->machine.machine });
}

static int take_resident(struct overview *overview, const struct residency *snapshot)
{
	uint64_t all = residency_bytes(snapshot, RESIDENCY_ANY_TYPE), left = all;

	if (!snapshot->has_target ||
	    (all < overview->resident_bytes && !overview->uses_last_snapshot))
		return 0;
	for (size_t slot = 0; slot < OVERVIEW_SLOTS; slot++)
		overview->slots[slot].resident = 0;
	for (uint32_t type = 0; left && type < memory_type_count(&overview->recording->types);
	     type++) {
		uint64_t bytes = residency_bytes(snapshot, type);
		int slot = bytes ? slot_of(overview, type) : 0;

		if (slot < 0)
			return slot;
		overview->slots[slot].resident =
			add_saturating(overview->slots[slot].resident, bytes);
		left -= MIN_OF(left, bytes);
	}
	overview->has_resident = true;
	overview->resident_bytes = all;
	overview->resident_time = snapshot->time;
	return 0;
}

/* A damaged snapshot is passed over: the analysis of residency reports it. */
static int add_payload(void *state, const struct payload *payload)
{
	struct overview *overview = state;
	struct residency snapshot = { 0 };
	int ret;

	if (payload->kind != PAYLOAD_RESIDENCY)
		return processes_payload(&overview->processes, payload);
	if (payload->time < overview->span.start ||
	    (overview->span.end && payload->time > overview->span.end))
		return 0;
	ret = residency_decode(&snapshot, payload->data, payload->size, payload->time,
			       recording_map(overview->recording, payload->time));
	ret = ret ? ret : add_reading(overview, &snapshot);
	ret = ret ? ret : take_resident(overview, &snapshot);
	residency_free(&snapshot);
	return ret == -EBADMSG ? 0 : ret;
}

static int take_installed(struct overview *overview, const struct memory_map *map)
{
	for (size_t slot = 0; slot < OVERVIEW_SLOTS; slot++)
		overview->slots[slot].installed = 0;
	vec_foreach(segment, &map->segments) {
		int slot;

		if (!segment->class.is_memory)
			continue;
		slot = slot_of(overview, segment->class.type);
		if (slot < 0)
			return slot;
		overview->slots[slot].installed = add_saturating(overview->slots[slot].installed,
								 memory_segment_size(segment));
	}
	return 0;
}

int overview_begin(struct overview **made, const struct recording *recording,
		   struct consumer *consumer)
{
	struct overview *overview = *made = calloc(1, sizeof(*overview));

	if (!overview)
		return -ENOMEM;
	overview->recording = recording;
	*consumer = (struct consumer){ overview, true, add_sample, add_record, add_payload };
	if (processes_init(&overview->processes, recording) ||
	    vec_extend(&overview->activities, recording->measurements.count))
		return -ENOMEM;
	/* So that installed memory has the first choice of slots. */
	return take_installed(overview, recording_map(recording, 0));
}

static int finish_activity(struct overview *overview, struct overview_activity *activity)
{
	while (activity->columns >= 2 * COLUMNS_MIN &&
	       activity->draws < activity->columns * DRAWS_PER_COLUMN)
		halve_columns(activity);
	if (overview_top_finish(&activity->processes, &activity->process_weights,
				&overview->names) ||
	    overview_top_finish(&activity->mappings, &activity->mapping_weights, &overview->names))
		return -ENOMEM;
	return overview_heat_finish(overview, activity);
}

static void free_counts(struct overview *overview)
{
	vec_foreach(activity, &overview->activities) {
		if (!*activity)
			continue;
		hash_free(&(*activity)->process_weights);
		hash_free(&(*activity)->mapping_weights);
		vec_free(&(*activity)->points);
	}
	if (overview->recording)
		processes_free(&overview->processes);
	overview->recording = NULL;
}

int overview_finish(struct overview *overview)
{
	const struct recording *recording = overview->recording;
	uint64_t end = overview->span.end ? overview->span.end : UINT64_MAX;
	int ret = take_installed(overview, recording_map(recording, end));

	overview->start = recording_start(recording);
	vec_foreach(activity, &overview->activities)
		if (!ret && *activity)
			ret = finish_activity(overview, *activity);
	free_counts(overview);
	return ret;
}

static void free_bands(struct overview_bands *bands)
{
	vec_foreach(band, bands)
		free(band->shares);
	vec_free(bands);
}

void overview_free(struct overview *overview)
{
	if (!overview)
		return;
	free_counts(overview);
	vec_foreach(activity, &overview->activities) {
		if (!*activity)
			continue;
		free_bands(&(*activity)->by_type);
		free_bands(&(*activity)->by_mapping);
		free(*activity);
	}
	vec_free(&overview->activities);
	vec_free(&overview->readings);
	names_free(&overview->names);
	free(overview);
}
