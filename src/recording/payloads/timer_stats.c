#include "recording/payloads/timer_stats.h"

#include "base/json.h"

static const struct tick_outcome_info outcomes[TICK_OUTCOMES] = {
#define TICK_OUTCOME(outcome, ...) { __VA_ARGS__ },
#include "tick_outcomes.def"
};

const struct tick_outcome_info *tick_outcome_info(enum tick_outcome outcome)
{
	return &outcomes[outcome];
}

/* NULL when out of memory. */
static json_t *encode_amounts(const uint64_t amounts[TICK_OUTCOMES])
{
	json_t *object = json_object();

	for (size_t i = 0; i < TICK_OUTCOMES; i++) {
		if (amounts[i] && json_object_set_new(object, outcomes[i].name,
						      json_integer((json_int_t)amounts[i]))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

void timer_stats_encode(const struct timer_stats *stats, uint64_t since, struct buffer *json)
{
	json_finish(json, json_pack("{sI sI so so}", "since", (json_int_t)since, "passed_over",
				    (json_int_t)stats->passed_over, "outcomes",
				    encode_amounts(stats->outcomes), "nanoseconds",
				    encode_amounts(stats->ns)));
}

static void add_amounts(uint64_t amounts[TICK_OUTCOMES], json_t *object)
{
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *name = json_object_iter_key(at);
		size_t i = 0;

		while (i < TICK_OTHER && !string_equal(outcomes[i].name, name))
			i++;
		amounts[i] = add_saturating(amounts[i], json_get_count(object, name));
	}
}

/* The running total is what is rounded, so that no tick is gained or lost. */
static void divide_by_time(struct timer_stats *stats)
{
	uint64_t ticks = timer_stats_coverage(stats).ticks, given = 0;
	double all_ns = 0, ns = 0;

	for (size_t i = 0; i < TICK_OUTCOMES; i++)
		all_ns += (double)stats->ns[i];
	for (size_t i = 0; all_ns > 0 && i < TICK_OUTCOMES; i++) {
		ns += (double)stats->ns[i];
		stats->outcomes[i] = round_saturating((double)ticks * ns / all_ns) - given;
		given += stats->outcomes[i];
	}
}

int timer_stats_add(struct timer_stats *stats, const struct payload *payload, struct time_span span)
{
	json_t *object;
	int result;

	if (payload->kind != PAYLOAD_TIMER || payload->time < span.start)
		return 0;
	result = json_parse_object(payload->data, payload->size, &object);
	if (result)
		return result;
	if (!span.end || json_get_count(object, "since") <= span.end) {
		add_amounts(stats->outcomes, json_object_get(object, "outcomes"));
		add_amounts(stats->ns, json_object_get(object, "nanoseconds"));
		divide_by_time(stats);
		stats->passed_over =
			add_saturating(stats->passed_over, json_get_count(object, "passed_over"));
	}
	json_decref(object);
	return 0;
}

struct timer_coverage timer_stats_coverage(const struct timer_stats *stats)
{
	struct timer_coverage coverage = { 0 };

	for (size_t i = 0; i < TICK_OUTCOMES; i++) {
		uint64_t ticks = stats->outcomes[i],
			 with_loads = outcomes[i].gives_loads ? ticks : 0;

		coverage.ticks = add_saturating(coverage.ticks, ticks);
		coverage.with_loads = add_saturating(coverage.with_loads, with_loads);
		if (outcomes[i].in_kernel) {
			coverage.kernel_unresolved =
				add_saturating(coverage.kernel_unresolved, ticks - with_loads);
			continue;
		}
		coverage.user_ticks = add_saturating(coverage.user_ticks, ticks);
		coverage.user_with_loads = add_saturating(coverage.user_with_loads, with_loads);
	}
	coverage.of_waits = stats->outcomes[TICK_LOAD_WAIT] || stats->outcomes[TICK_STORE_WAIT] ||
			    stats->outcomes[TICK_NO_WAIT];
	return coverage;
}
