/* The timer source's two kinds of sample: ticks from the kernel, and loads for the file. */
#pragma once

#include "capture/timer/timer_tick.h"
#include "recording/format/sample.h"

/* Enough for the frames that a walk returns through. */
#define TIMER_STACK_BYTES 2048

/* A tick, copied out of its ring. */
struct timer_sample {
	uint64_t id, time, cgroup;
	uint32_t cpu;
	bool is_64_bit;
	struct timer_tick tick;
	uint8_t stack[TIMER_STACK_BYTES];
	size_t chain_length; /* 0 unless call chains were asked for */
	uint64_t chain[PERF_MAX_STACK_DEPTH + PERF_MAX_CONTEXTS_PER_STACK];
};

/* Asks for the fields that a tick needs. */
void timer_sample_request(struct perf_event_attr *attr, bool kernel_registers);

/* The fields that the loads of such an event have. Registers and stack never reach the file. */
uint64_t timer_sample_file_type(const struct perf_event_attr *attr);

/* @to must not move afterwards. */
void timer_sample_take(struct timer_sample *to, const struct sample *sample);

void timer_sample_write(const struct timer_sample *from, const struct timer_load *load,
			uint64_t file_type, struct buffer *out);
