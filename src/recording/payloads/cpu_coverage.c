#include "recording/payloads/cpu_coverage.h"

#include <math.h>

#include "base/json.h"

void cpu_coverage_encode(const struct cpu_coverage *time, uint64_t since, struct buffer *json)
{
	json_finish(json, json_pack("{sI sI sI sI sb}", "since", (json_int_t)since, "target_ns",
				    (json_int_t)time->target_ns, "sampled_ns",
				    (json_int_t)time->sampled_ns, "tick_ns",
				    (json_int_t)time->tick_ns, "per_task", time->per_task));
}

int cpu_coverage_add(struct cpu_coverage *time, const struct payload *payload,
		     struct time_span span)
{
	json_t *object;
	int ret;

	if (payload->kind != PAYLOAD_CPU_TIME || payload->time < span.start)
		return 0;
	ret = json_parse_object(payload->data, payload->size, &object);
	if (ret)
		return ret;
	if (!span.end || json_get_count(object, "since") <= span.end) {
		time->target_ns =
			add_saturating(time->target_ns, json_get_count(object, "target_ns"));
		time->sampled_ns =
			add_saturating(time->sampled_ns, json_get_count(object, "sampled_ns"));
		time->tick_ns = json_get_count(object, "tick_ns");
		time->per_task = json_is_true(json_object_get(object, "per_task"));
	}
	json_decref(object);
	return 0;
}

double cpu_coverage_share(const struct cpu_coverage *time)
{
	return time->target_ns ? fmin((double)time->sampled_ns / (double)time->target_ns, 1)
			       : (double)NAN;
}
