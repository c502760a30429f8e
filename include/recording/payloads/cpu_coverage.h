/*
 * The CPU_TIME payload: the time that the kernel charged to the target, beside the time that the
 * samples stand for. Each counts from the last one, about a second earlier.
 */
#pragma once

#include "base/time_span.h"
#include "recording/format/payload.h"

/* Starts zeroed. */
struct cpu_coverage {
	uint64_t target_ns;
	uint64_t sampled_ns;
	uint64_t tick_ns; /* if @sampled_ns comes from counting ticks of a clock, their period */
	bool per_task;	  /* each thread began a sampling period of its own */
};

/* @since is when the counting began; the time of the payload is when it ended. */
void cpu_coverage_encode(const struct cpu_coverage *time, uint64_t since, struct buffer *json);

/*
 * Adds a CPU_TIME payload if it overlaps @span, and passes over any other. Returns 0, -ENOMEM or
 * -EBADMSG.
 */
int cpu_coverage_add(struct cpu_coverage *time, const struct payload *payload,
		     struct time_span span);

/* The share of the target's time that the samples stand for, at most 1; NAN if it had none. */
double cpu_coverage_share(const struct cpu_coverage *time);
