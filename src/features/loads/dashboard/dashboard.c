#include "features/loads/dashboard/dashboard.h"

#include "recording/payloads/residency.h"

#define SHARED_SLOT (DASHBOARD_SLOT_UNKNOWN - 1)
#define DRAWS_PER_COLUMN 30 /* fewer make the shares jump about */
#define COLUMNS_MIN 8	    /* after merging for that */
#define READINGS_MAX 1024

static int name_slot(struct dashboard *dashboard, unsigned int slot, uint32_t type,
		     const char *name)
{
	dashboard->slots[slot].type = type;
	dashboard->slots[slot].name = names_add(&dashboard->names, name);
	return dashboard->slots[slot].name ? (int)slot : -ENOMEM;
}

/* Returns the slot, or -ENOMEM. */
static int slot_of(struct dashboard *dashboard, uint32_t type)
{
	unsigned int slot =
		type == MEMORY_UNKNOWN ? DASHBOARD_SLOT_UNKNOWN : MIN_OF(type, MEMORY_UNKNOWN);
	const struct dashboard_slot *slots = dashboard->slots;

	while (slot < SHARED_SLOT && slots[slot].name && slots[slot].type != type)
		slot++;
	if (!slots[slot].name)
		return name_slot(dashboard, slot, type,
				 memory_type_name(&dashboard->recording->types, type));
	if (slots[slot].type != type && slots[slot].type != UINT32_MAX)
		return name_slot(dashboard, slot, UINT32_MAX, "Other types");
	return (int)slot;
}

static void halve_columns(struct dashboard_activity *activity)
{
	for (size_t column = 1; column < activity->columns; column++) {
		for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++) {
			activity->over_time[column / 2][slot] += activity->over_time[column][slot];
			activity->over_time[column][slot] = 0;
		}
	}
	activity->columns = (activity->columns + 1) / 2;
	activity->shift++;
}

static void add_over_time(struct dashboard_activity *activity, uint64_t time, unsigned int slot,
			  double weight)
{
	uint64_t since = excess_over(time, activity->first_time);

	while (unlikely(since >> activity->shift >= DASHBOARD_COLUMNS))
		halve_columns(activity);
	activity->columns = MAX_OF(activity->columns, (since >> activity->shift) + 1);
	activity->over_time[since >> activity->shift][slot] += weight;
	activity->weights[slot] += weight;
	activity->weight += weight;
	activity->samples++;
	activity->draws += time != activity->last_time;
	activity->last_time = time;
}

static struct dashboard_activity *activity_of(struct dashboard *dashboard,
					      const struct resolved_sample *sample)
{
	struct dashboard_activity **activity =
		&dashboard->activities.items[sample->measurement_index];

	if (likely(*activity))
		return *activity;
	*activity = calloc(1, sizeof(**activity));
	if (!*activity)
		return NULL;
	(*activity)->measurement = *sample->measurement;
	(*activity)->first_time = sample->time;
	(*activity)->process_weights = HASH_INIT(struct dashboard_user, sizeof(void *));
	(*activity)->mapping_weights = HASH_INIT(struct dashboard_user, sizeof(void *));
	return *activity;
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct dashboard *dashboard = state;
	struct dashboard_activity *activity = activity_of(dashboard, sample);
	int slot = slot_of(dashboard, sample->segment->class.type);
	struct dashboard_user user = { .weight = (double)sample->period };
	struct heat_point point = {
		.time = sample->time,
		.physical = sample->physical,
		.offset = sample_mapping_offset(sample),
		.mapping = sample->range.mapping,
		.weight = (float)user.weight,
		.slot = (uint32_t)slot,
	};

	if (!activity || slot < 0)
		return -ENOMEM;
	add_over_time(activity, point.time, point.slot, user.weight);
	user.identity = user.process = sample->process->name;
	if (dashboard_user_add(&activity->process_weights, &user, point.slot))
		return -ENOMEM;
	user.identity = user.mapping = point.mapping;
	if (dashboard_user_add(&activity->mapping_weights, &user, point.slot))
		return -ENOMEM;
	return dashboard_heat_add(dashboard, activity, &point);
}

/* At the limit, each new reading replaces the last one. */
static int add_reading(struct dashboard *dashboard, const struct residency *snapshot)
{
	if (!snapshot->machine.machine.bytes[MEMSTAT_TOTAL] ||
	    (dashboard->readings.count && snapshot->time <= vec_last(&dashboard->readings)->time))
		return 0;
	dashboard->readings.count = MIN_OF(dashboard->readings.count, READINGS_MAX - 1);
	return vec_append(&dashboard->readings,
			  (struct dashboard_reading){ snapshot->time, snapshot->machine.machine });
}

static int take_resident(struct dashboard *dashboard, const struct residency *snapshot)
{
	uint64_t all = residency_bytes(snapshot, RESIDENCY_ANY_TYPE), left = all;

	if (!snapshot->has_target ||
	    (all < dashboard->resident_bytes && !dashboard->uses_last_snapshot))
		return 0;
	for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++)
		dashboard->slots[slot].resident = 0;
	for (uint32_t type = 0; left && type < memory_type_count(&dashboard->recording->types);
	     type++) {
		uint64_t bytes = residency_bytes(snapshot, type);
		int slot = bytes ? slot_of(dashboard, type) : 0;

		if (slot < 0)
			return slot;
		dashboard->slots[slot].resident =
			add_saturating(dashboard->slots[slot].resident, bytes);
		left -= MIN_OF(left, bytes);
	}
	dashboard->has_resident = true;
	dashboard->resident_bytes = all;
	dashboard->resident_time = snapshot->time;
	return 0;
}

/* A damaged snapshot is passed over: the analysis of residency reports it. */
static int add_payload(void *state, const struct payload *payload)
{
	struct dashboard *dashboard = state;
	struct residency snapshot = { 0 };
	int ret;

	if (payload->kind != PAYLOAD_RESIDENCY || payload->time < dashboard->span.start ||
	    (dashboard->span.end && payload->time > dashboard->span.end))
		return 0;
	ret = residency_decode(&snapshot, payload->data, payload->size, payload->time,
			       recording_map(dashboard->recording, payload->time));
	ret = ret ? ret : add_reading(dashboard, &snapshot);
	ret = ret ? ret : take_resident(dashboard, &snapshot);
	residency_free(&snapshot);
	return ret == -EBADMSG ? 0 : ret;
}

static int take_installed(struct dashboard *dashboard, const struct memory_map *map)
{
	for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++)
		dashboard->slots[slot].installed = 0;
	vec_foreach(segment, &map->segments) {
		int slot;

		if (!segment->class.is_memory)
			continue;
		slot = slot_of(dashboard, segment->class.type);
		if (slot < 0)
			return slot;
		dashboard->slots[slot].installed = add_saturating(dashboard->slots[slot].installed,
								  memory_segment_size(segment));
	}
	return 0;
}

int dashboard_begin(struct dashboard **made, struct model *model)
{
	struct dashboard *dashboard = *made = calloc(1, sizeof(*dashboard));

	if (!dashboard)
		return -ENOMEM;
	dashboard->recording = model->recording;
	dashboard->span = model->span;
	if (vec_extend(&dashboard->activities, model->counts.count) ||
	    model_add(model, (struct consumer){ dashboard, .payload = add_payload,
						.resolved = add_sample, .needs = NEEDS_MAPPING }))
		return -ENOMEM;
	/* So that installed memory has the first choice of slots. */
	return take_installed(dashboard, recording_map(model->recording, 0));
}

static int finish_activity(struct dashboard *dashboard, struct dashboard_activity *activity)
{
	while (activity->columns >= 2 * COLUMNS_MIN &&
	       activity->draws < activity->columns * DRAWS_PER_COLUMN)
		halve_columns(activity);
	if (dashboard_top_finish(&activity->processes, &activity->process_weights,
				 &dashboard->names) ||
	    dashboard_top_finish(&activity->mappings, &activity->mapping_weights,
				 &dashboard->names))
		return -ENOMEM;
	return dashboard_heat_finish(dashboard, activity);
}

static void free_counts(struct dashboard *dashboard)
{
	vec_foreach(activity, &dashboard->activities) {
		if (!*activity)
			continue;
		hash_free(&(*activity)->process_weights);
		hash_free(&(*activity)->mapping_weights);
		vec_free(&(*activity)->points);
	}
	dashboard->recording = NULL;
}

int dashboard_finish(struct dashboard *dashboard)
{
	const struct recording *recording = dashboard->recording;
	uint64_t end = dashboard->span.end ? dashboard->span.end : UINT64_MAX;
	int ret = take_installed(dashboard, recording_map(recording, end));

	dashboard->start = recording_start(recording);
	vec_foreach(activity, &dashboard->activities)
		if (!ret && *activity)
			ret = finish_activity(dashboard, *activity);
	free_counts(dashboard);
	return ret;
}

static void free_bands(struct dashboard_bands *bands)
{
	vec_foreach(band, bands)
		free(band->shares);
	vec_free(bands);
}

void dashboard_free(struct dashboard *dashboard)
{
	if (!dashboard)
		return;
	free_counts(dashboard);
	vec_foreach(activity, &dashboard->activities) {
		if (!*activity)
			continue;
		free_bands(&(*activity)->by_type);
		free_bands(&(*activity)->by_mapping);
		free(*activity);
	}
	vec_free(&dashboard->activities);
	vec_free(&dashboard->readings);
	names_free(&dashboard->names);
	free(dashboard);
}
