#include "model/residency_history.h"

static void take_over(struct residency *to, struct residency *from)
{
	residency_free(to);
	*to = *from;
	*from = (struct residency){ 0 };
}

/* The last snapshot moves to @peak when a smaller one follows, so neither is ever copied. */
static void add_snapshot(struct residency_history *history, struct residency *snapshot)
{
	if (history->count && residency_history_peak(history) == &history->last)
		take_over(&history->peak, &history->last);
	history->count += snapshot->time >= history->span.start;
	take_over(&history->last, snapshot);
}

int residency_history_add(struct residency_history *history, const struct payload *payload)
{
	struct residency snapshot = { 0 };
	int ret;

	if (payload->kind != PAYLOAD_RESIDENCY ||
	    (history->span.end && payload->time > history->span.end))
		return 0;
	ret = residency_decode(&snapshot, payload->data, payload->size, payload->time,
			       recording_map(history->recording, payload->time));
	if (ret)
		return recording_survive(history->recording, ret,
					 "a residency snapshot is malformed");
	if (snapshot.has_target)
		add_snapshot(history, &snapshot);
	else
		take_over(&history->counters, &snapshot);
	return 0;
}

void residency_history_free(struct residency_history *history)
{
	residency_free(&history->last);
	residency_free(&history->peak);
	residency_free(&history->counters);
}

const struct residency *residency_history_last(const struct residency_history *history)
{
	return history->last.has_target ? &history->last : NULL;
}

const struct residency *residency_history_peak(const struct residency_history *history)
{
	if (residency_bytes(&history->peak, RESIDENCY_ANY_TYPE) >
	    residency_bytes(&history->last, RESIDENCY_ANY_TYPE))
		return &history->peak;
	return residency_history_last(history);
}

const struct residency *residency_history_typical(const struct residency_history *history)
{
	const struct residency *peak = residency_history_peak(history);
	uint64_t last_bytes = residency_bytes(&history->last, RESIDENCY_ANY_TYPE);

	return peak && last_bytes < residency_bytes(peak, RESIDENCY_ANY_TYPE) / 4 * 3
		       ? peak
		       : &history->last;
}

const struct memory_stats *residency_history_counters(const struct residency_history *history)
{
	if (history->last.has_target && history->last.time >= history->counters.time)
		return &history->last.machine;
	return history->counters.machine.nodes.count ? &history->counters.machine : NULL;
}
