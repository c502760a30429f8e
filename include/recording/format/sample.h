/*
 * A view of a SAMPLE record. Decoding only checks its size and finds its parts; a field costs
 * nothing until it is asked for. A field that the event lacks reads as 0, or -1 for an id.
 */
#pragma once

#include "recording/format/event.h"

/* Bytes inside the record, which need not be aligned. */
struct sample_bytes {
	const uint8_t *at;
	size_t size;
};

struct sample {
	const struct event *event;
	const struct record *record;
	const uint8_t *middle, *tail; /* see struct sample_layout */
	/* Valid only if the event has the field. */
	struct sample_bytes callchain; /* u64 each: addresses, and PERF_CONTEXT_* marks */
	struct sample_bytes raw;
	struct sample_bytes user_regs; /* the ABI, then the registers; empty in a kernel thread */
	struct sample_bytes user_stack;
	struct sample_bytes interrupt_regs; /* like user_regs */
};

static inline bool sample_has(const struct sample *sample, uint64_t field)
{
	return sample->event->attr.sample_type & field;
}

bool sample_decode_varying(struct sample *sample);

/* Tracepoints come by the million, and have no other field of varying length. */
static inline bool sample_decode_tracepoint(struct sample *sample)
{
	const struct sample_layout *layout = &sample->event->layout;
	const uint8_t *body = sample->record->body;
	size_t size = sample->record->size - sizeof(*sample->record), at = layout->head_size;

	if (sample_has(sample, PERF_SAMPLE_CALLCHAIN)) {
		if (at + sizeof(uint64_t) > size || load_u64(body + at) > size)
			return false;
		sample->callchain = (struct sample_bytes){ body + at + sizeof(uint64_t),
							   load_u64(body + at) * sizeof(uint64_t) };
		at += sizeof(uint64_t) + sample->callchain.size;
	}
	if (at + sizeof(uint32_t) > size)
		return false;
	sample->raw = (struct sample_bytes){ body + at + sizeof(uint32_t), load_u32(body + at) };
	at += sizeof(uint32_t) + sample->raw.size;
	if (at + layout->middle_size + layout->tail_size > size)
		return false;
	sample->middle = body + at;
	sample->tail = sample->middle + layout->middle_size;
	return true;
}

/* False if the record is too short for its event. */
static inline bool sample_decode(struct sample *sample, const struct event *event,
				 const struct record *record)
{
	const struct sample_layout *layout = &event->layout;

	sample->event = event;
	sample->record = record;
	if (layout->is_tracepoint)
		return sample_decode_tracepoint(sample);
	if (!layout->is_fixed)
		return sample_decode_varying(sample);
	sample->middle = record->body + layout->head_size;
	sample->tail = sample->middle + layout->middle_size;
	return record->size >=
	       sizeof(*record) + layout->head_size + layout->middle_size + layout->tail_size;
}

static inline uint64_t sample_field(const uint8_t *run, uint8_t offset, uint64_t fallback)
{
	return offset == FIELD_ABSENT ? fallback : load_u64(run + offset);
}

static inline uint32_t sample_id_field(const struct sample *sample, uint8_t offset, size_t half)
{
	return offset == FIELD_ABSENT ? UINT32_MAX
				      : load_u32(sample->record->body + offset + 4 * half);
}

static inline uint64_t sample_ip(const struct sample *sample)
{
	return sample_field(sample->record->body, sample->event->layout.ip, 0);
}

static inline uint32_t sample_pid(const struct sample *sample)
{
	return sample_id_field(sample, sample->event->layout.tid, 0);
}

static inline uint32_t sample_tid(const struct sample *sample)
{
	return sample_id_field(sample, sample->event->layout.tid, 1);
}

static inline uint32_t sample_cpu(const struct sample *sample)
{
	return sample_id_field(sample, sample->event->layout.cpu, 0);
}

static inline uint64_t sample_time(const struct sample *sample)
{
	return sample_field(sample->record->body, sample->event->layout.time, 0);
}

/* The same for a SAMPLE record that has not been decoded; 0 if it cannot be. */
uint64_t sample_record_time(const struct events *events, const struct record *record);

static inline uint64_t sample_addr(const struct sample *sample)
{
	return sample_field(sample->record->body, sample->event->layout.addr, 0);
}

/* How many events the sample stands for. */
static inline uint64_t sample_period(const struct sample *sample)
{
	return sample_field(sample->record->body, sample->event->layout.period,
			    sample->event->fixed_period);
}

/* In core cycles. Both forms of the weight have it in their low half. */
static inline uint32_t sample_latency(const struct sample *sample)
{
	return (uint32_t)sample_field(sample->middle, sample->event->layout.weight, 0);
}

static inline uint64_t sample_data_src(const struct sample *sample)
{
	return sample_field(sample->middle, sample->event->layout.data_src, 0);
}

/* Analyses call measurement_address(), which also filters. */
static inline uint64_t sample_phys_addr(const struct sample *sample)
{
	return sample_field(sample->tail, sample->event->layout.phys_addr, 0);
}

static inline uint64_t sample_cgroup(const struct sample *sample)
{
	return sample_field(sample->tail, sample->event->layout.cgroup, 0);
}

static inline uint64_t sample_data_page_size(const struct sample *sample)
{
	return sample_field(sample->tail, sample->event->layout.data_page_size, 0);
}

static inline bool sample_in_kernel(const struct sample *sample)
{
	return (sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* One of the event's user registers, in a sample that has them. They follow the ABI, by number. */
static inline uint64_t sample_user_register(const struct sample *sample, unsigned int number)
{
	uint64_t lower = sample->event->attr.sample_regs_user & ((UINT64_C(1) << number) - 1);

	return load_u64(sample->user_regs.at +
			sizeof(uint64_t) * (1 + (size_t)__builtin_popcountll(lower)));
}
