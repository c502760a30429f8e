#include "features/loads/dashboard/dashboard.h"

#include "recording/payloads/residency.h"

#define SHARED_SLOT (DASHBOARD_SLOT_UNKNOWN - 1)
#define DRAWS_PER_COLUMN 30 /* fewer make the shares jump about */
#define COLUMNS_MIN 8	    /* after merging for that */
#define READINGS_MAX 1024

/* Names the slot, if @type is its first or its second. */
static unsigned int slot_of(struct dashboard *dashboard, uint32_t type)
{
	unsigned int slot =
		type == MEMORY_UNKNOWN ? DASHBOARD_SLOT_UNKNOWN : MIN_OF(type, MEMORY_UNKNOWN);
	const struct memory_types *types = &dashboard->model->recording->types;
	struct dashboard_slot *slots = dashboard->slots;

	while (slot < SHARED_SLOT && slots[slot].name && slots[slot].type != type)
		slot++;
	if (!slots[slot].name)
		slots[slot] = (struct dashboard_slot){ memory_type_name(types, type), type };
	else if (slots[slot].type != type)
		slots[slot].name = "Other types";
	return slot;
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

/* @mapping is NULL for the top processes. Equal names have one address, so that is their key. */
static int add_to_user(struct dashboard_top *top, const struct mapping *mapping,
		       const struct resolved_sample *sample, unsigned int slot)
{
	const char *process = sample->process->name;
	const void *key = mapping ? (const void *)mapping : process;
	struct dashboard_user *user = vec_find_or_add(&top->users, &top->numbers, &key,
						      (struct dashboard_user){ process, mapping });

	if (!user)
		return -ENOMEM;
	if (user->process != process)
		user->process = NULL;
	user->weights[slot] += (double)sample->period;
	user->weight += (double)sample->period;
	return 0;
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct dashboard *dashboard = state;
	struct dashboard_activity *activity =
		&dashboard->activities.items[sample->measurement_index];
	struct heat_point point = {
		.time = sample->time,
		.physical = sample->physical,
		.offset = sample_mapping_offset(sample),
		.mapping = sample->range.mapping,
		.weight = (float)sample->period,
		.slot = slot_of(dashboard, sample->segment->class.type),
	};

	if (!activity->samples) {
		activity->measurement = sample->measurement;
		activity->first_time = sample->time;
	}
	add_over_time(activity, point.time, point.slot, (double)sample->period);
	if (add_to_user(&activity->processes, NULL, sample, point.slot) ||
	    add_to_user(&activity->mappings, point.mapping, sample, point.slot))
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

/* A damaged snapshot is passed over: the analysis of residency reports it. */
static int add_payload(void *state, const struct payload *payload)
{
	struct dashboard *dashboard = state;
	const struct model *model = dashboard->model;
	struct residency snapshot = { 0 };
	int ret;

	if (payload->kind != PAYLOAD_RESIDENCY || payload->time < model->span.start ||
	    (model->span.end && payload->time > model->span.end))
		return 0;
	ret = residency_decode(&snapshot, payload->data, payload->size, payload->time,
			       recording_map(model->recording, payload->time));
	ret = ret ? ret : add_reading(dashboard, &snapshot);
	residency_free(&snapshot);
	return ret == -EBADMSG ? 0 : ret;
}

static void take_resident(struct dashboard *dashboard, const struct residency *snapshot)
{
	size_t types = memory_type_count(&dashboard->model->recording->types);
	uint64_t left = residency_bytes(snapshot, RESIDENCY_ANY_TYPE);

	dashboard->has_resident = true;
	dashboard->resident_bytes = left;
	dashboard->resident_time = snapshot->time;
	for (uint32_t type = 0; left && type < types; type++) {
		uint64_t bytes = residency_bytes(snapshot, type);

		if (bytes)
			dashboard->resident[slot_of(dashboard, type)] += (double)bytes;
		left = excess_over(left, bytes);
	}
}

static void take_installed(struct dashboard *dashboard, uint64_t time)
{
	dashboard->installed_bytes = 0;
	memset(dashboard->installed, 0, sizeof(dashboard->installed));
	vec_foreach(segment, &recording_map(dashboard->model->recording, time)->segments) {
		uint64_t bytes = memory_segment_size(segment);

		if (!segment->class.is_memory)
			continue;
		dashboard->installed[slot_of(dashboard, segment->class.type)] += (double)bytes;
		dashboard->installed_bytes = add_saturating(dashboard->installed_bytes, bytes);
	}
}

int dashboard_begin(struct dashboard *dashboard, struct model *model)
{
	*dashboard = (struct dashboard){ .model = model };
	/* So that installed memory has the first choice of slots. */
	take_installed(dashboard, 0);
	if (vec_extend(&dashboard->activities, model->counts.count))
		return -ENOMEM;
	return model_add(model, (struct consumer){ dashboard, .payload = add_payload,
						   .resolved = add_sample,
						   .needs = NEEDS_MAPPING | NEEDS_RESIDENCY });
}

/* Ties are broken by name or mapping number, so that one file always gives the same page. */
static int compare_users(const void *left, const void *right)
{
	const struct dashboard_user *a = left, *b = right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return a->mapping ? COMPARE(a->mapping->index, b->mapping->index)
			  : strcmp(a->process, b->process);
}

static void rank_users(struct dashboard_top *top)
{
	vec_sort(&top->users, compare_users);
	for (; top->users.count > DASHBOARD_TOP; top->rest_count++) {
		const struct dashboard_user *user = &top->users.items[--top->users.count];

		for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++)
			top->rest.weights[slot] += user->weights[slot];
		top->rest.weight += user->weight;
	}
}

int dashboard_finish(struct dashboard *dashboard)
{
	const struct model *model = dashboard->model;
	const struct residency *last = residency_history_last(&model->residency);

	if (last)
		take_resident(dashboard, last);
	dashboard->start = recording_start(model->recording);
	take_installed(dashboard, model->span.end ? model->span.end : UINT64_MAX);
	vec_foreach(activity, &dashboard->activities) {
		while (activity->columns >= 2 * COLUMNS_MIN &&
		       activity->draws < activity->columns * DRAWS_PER_COLUMN)
			halve_columns(activity);
		rank_users(&activity->processes);
		rank_users(&activity->mappings);
		if (dashboard_heat_finish(activity))
			return -ENOMEM;
	}
	return 0;
}

static void free_bands(struct dashboard_bands *bands)
{
	vec_foreach(band, bands)
		free(band->shares);
	vec_free(bands);
}

void dashboard_free(struct dashboard *dashboard)
{
	vec_foreach(activity, &dashboard->activities) {
		vec_free(&activity->processes.users);
		hash_free(&activity->processes.numbers);
		vec_free(&activity->mappings.users);
		hash_free(&activity->mappings.numbers);
		vec_free(&activity->points);
		free_bands(&activity->by_type);
		free_bands(&activity->by_mapping);
	}
	vec_free(&dashboard->activities);
	vec_free(&dashboard->readings);
}
