#include "features/plan/sizing/evidence.h"

#include <math.h>

#include "recording/stall_events.h"

static void follow_stream(struct sizing_evidence *evidence, const struct resolved_sample *sample)
{
	uint64_t key = sample_ip(sample->raw) + ((uint64_t)sample_tid(sample->raw) << 40);
	struct last_wait *stream = &evidence->streams[hash_cache_slot(key, STREAM_SLOTS)];
	uint64_t page = sample->address / SMALL_PAGE_BYTES;

	evidence->steps_up += stream->key == key && page > stream->page;
	evidence->steps_down += stream->key == key && page < stream->page;
	*stream = (struct last_wait){ key, page };
}

static int take_wait(void *state, const struct resolved_sample *sample)
{
	struct sizing_evidence *evidence = state;
	const struct memory_class *class = &sample->segment->class;
	const struct wait_sample wait = { sample_pid(sample->raw), sample->address, sample->time,
					  (double)sample->period, class->tier == TIER_SLOW };

	if (sample->measurement != evidence->measurement)
		return 0;
	evidence->weight += wait.weight;
	/* Such memory stays where it is, whatever DRAM there is. */
	if (class->tier == TIER_FAST || class->tier == TIER_DEVICE ||
	    (class->is_memory && !class->is_ram))
		return 0;
	if (sample->range.mapping->kind == MAPPING_KERNEL) {
		evidence->kernel_weight += wait.weight;
		return 0;
	}
	if (sample->address)
		follow_stream(evidence, sample);
	return wait_pages_add(&evidence->waits, &wait);
}

static int count_cycles(void *state, const struct sample_run *run)
{
	const struct sample *sample = &run->first;
	struct sizing_evidence *evidence = state;

	if (sample->event->measurement != NO_MEASUREMENT)
		return 0;
	evidence->stall_samples +=
		(double)run->count * string_equal(sample->event->name, STALLS_EVENT_NAME);
	evidence->cycle_samples +=
		(double)run->count * string_equal(sample->event->name, STALLS_CYCLES_EVENT_NAME);
	return 0;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct sizing_evidence *evidence = state;
	int ret = 0;

	if (payload->kind == PAYLOAD_MEMORY_SPEED) {
		ret = memory_speed_decode(&evidence->speed, payload->data, payload->size);
	} else if (payload->kind == PAYLOAD_WORKING_SET) {
		ret = working_set_decode(&evidence->reading, payload->data, payload->size);
		ret = ret ? ret : touch_history_add(&evidence->history, &evidence->reading);
	}
	if (ret != -EBADMSG)
		return ret;
	recording_mark_damaged(evidence->model->recording,
			       "a reading of the working set or of the latencies is malformed");
	return 0;
}

/* The timer's ticks tell both where the waits are and how long, so they come before misses. */
static const struct measurement *measurement_of_waits(const struct recording *recording)
{
	const struct measurement *best = NULL;

	vec_foreach(measurement, &recording->measurements)
		if (measurement->access == ACCESS_WAITS &&
		    (!best || measurement->source == SOURCE_TIMER))
			best = measurement;
	return best;
}

int sizing_begin(struct sizing_evidence **result, struct model *model)
{
	struct sizing_evidence *evidence = calloc(1, sizeof(*evidence));
	struct consumer consumer = { evidence, .payload = take_payload, .needs = NEEDS_RESIDENCY };

	*result = evidence;
	if (!evidence)
		return -ENOMEM;
	evidence->model = model;
	evidence->measurement = measurement_of_waits(model->recording);
	touch_history_init(&evidence->history);
	wait_pages_init(&evidence->waits);
	if (model_add(model, consumer))
		return -ENOMEM;
	if (!evidence->measurement)
		return 0;
	if (evidence->measurement->source == SOURCE_PEBS &&
	    model_add(model, (struct consumer){ evidence, .run = count_cycles }))
		return -ENOMEM;
	return model_add(model, (struct consumer){ evidence, .resolved = take_wait,
						   .needs = NEEDS_MAPPING });
}

double sizing_touched_share(const struct sizing_evidence *evidence, uint32_t pid, uint64_t address)
{
	const struct pooled_range *range = touch_history_find(&evidence->history, pid, address);

	return range && range->pool != POOL_HUGETLB ? range->touched_share : NAN;
}

void sizing_evidence_free(struct sizing_evidence *evidence)
{
	if (!evidence)
		return;
	touch_history_free(&evidence->history);
	working_set_reading_free(&evidence->reading);
	vec_free(&evidence->speed.nodes);
	wait_pages_free(&evidence->waits);
	free(evidence);
}
