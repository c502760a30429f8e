#include "features/usage/tiering_activity.h"

#include "base/units.h"

/* The span is widened to the readings around it, so no move within it is missed. */
static void add_reading(struct tiering_activity *activity, uint64_t time,
			const struct tiering *reading)
{
	if (activity->readings && activity->span.end && activity->last_time >= activity->span.end)
		return;
	if (!activity->readings || time <= activity->span.start) {
		activity->first = *reading;
		activity->first_time = time;
	}
	activity->last = *reading;
	activity->last_time = time;
	activity->readings++;
}

int tiering_activity_read(struct tiering_activity *activity, const struct sysroot *root)
{
	struct tiering reading;
	int ret = tiering_read(&reading, root);

	if (!ret)
		add_reading(activity, monotonic_ns(), &reading);
	return ret;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct cursor cursor = cursor_over(payload->data, payload->size);
	struct tiering_activity *activity = state;
	struct tiering reading;

	if (payload->kind != PAYLOAD_TIERING)
		return 0;
	if (tiering_decode(&reading, &cursor))
		recording_mark_damaged(activity->recording,
				       "a reading of the kernel's tiering is malformed");
	else
		add_reading(activity, payload->time, &reading);
	return 0;
}

int tiering_activity_begin(struct tiering_activity *activity, struct model *model)
{
	const struct machine *machine = &model->recording->machine;
	bool is_ours = model->recording->is_ours;

	/* Older recordings have two of the settings, and no readings. */
	*activity = (struct tiering_activity){
		.last = { is_ours ? machine->numa_balancing : TIERING_UNKNOWN,
			  is_ours ? machine->demotion_enabled : TIERING_UNKNOWN, TIERING_UNKNOWN,
			  TIERING_UNKNOWN },
		.span = model->span,
		.recording = model->recording,
	};
	for (size_t i = 0; i < TIERING_COUNTERS; i++)
		activity->last.counters[i] = TIERING_UNKNOWN;
	return is_ours ? model_add(model, (struct consumer){ activity, .payload = take_payload })
		       : 0;
}

static int64_t bytes_of(int64_t pages, uint32_t page_size)
{
	int64_t bytes;

	return pages < 0 || __builtin_mul_overflow(pages, page_size, &bytes) ? TIERING_UNKNOWN
									     : bytes;
}

static bool has_tiered_ram(const struct memory_map *map)
{
	vec_foreach(node, &map->nodes)
		if (node->ram_bytes && node->tier != TIER_DRAM && node->tier != TIER_DEVICE)
			return true;
	return false;
}

void tiering_activity_finish(struct tiering_activity *activity, const struct memory_map *map,
			     uint32_t page_size)
{
	const int64_t *totals = activity->last.counters;

	for (enum tiering_counter counter = 0; counter < TIERING_COUNTERS; counter++)
		activity->increases[counter] =
			activity->last_time > activity->first_time
				? tiering_increase(&activity->first, &activity->last, counter)
				: TIERING_UNKNOWN;
	activity->promoted_bytes = bytes_of(activity->increases[TIERING_PROMOTED], page_size);
	activity->demoted_bytes = bytes_of(activity->increases[TIERING_DEMOTED], page_size);
	activity->has_one_kernel_tier = memory_map_has_one_kernel_tier(map);
	activity->is_relevant =
		has_tiered_ram(map) || totals[TIERING_PROMOTED] > 0 || totals[TIERING_DEMOTED] > 0;
}
