#include "recording/format/sample.h"

#define BRANCH_ENTRY_SIZE 24
#define BRANCH_COUNTERS (UINT64_C(1) << 19) /* Linux 6.8: a u64 more for each branch */

static struct sample_bytes take_array(struct cursor *body, uint64_t count, size_t size)
{
	const uint8_t *at = cursor_take_array(body, count, size);

	return (struct sample_bytes){ at, at ? count * size : 0 };
}

static void skip_read(struct cursor *body, uint64_t format)
{
	uint64_t times = (uint64_t)__builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t words =
		1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

	cursor_take_array(body, times, sizeof(uint64_t));
	cursor_take_array(body, members, words * sizeof(uint64_t));
}

static void skip_branches(struct cursor *body, uint64_t format)
{
	uint64_t count = cursor_u64(body);

	if (format & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(body);
	cursor_take_array(body, count, BRANCH_ENTRY_SIZE + (format & BRANCH_COUNTERS ? 8 : 0));
}

static struct sample_bytes take_registers(struct cursor *body, uint64_t mask)
{
	struct cursor ahead = *body;

	if (cursor_u64(&ahead) != PERF_SAMPLE_REGS_ABI_NONE)
		return take_array(body, 1 + (uint64_t)__builtin_popcountll(mask), sizeof(uint64_t));
	*body = ahead;
	return (struct sample_bytes){ 0 };
}

/* The room for the stack is followed by how much of it the kernel could fill. */
static struct sample_bytes take_stack(struct cursor *body)
{
	struct sample_bytes stack = take_array(body, cursor_u64(body), 1);
	uint64_t filled = stack.size ? cursor_u64(body) : 0;

	stack.size = MIN_OF(stack.size, filled);
	return stack;
}

bool sample_decode_varying(struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	const struct sample_layout *layout = &sample->event->layout;
	struct cursor body = record_body(sample->record);
	uint64_t fields = attr->sample_type;

	cursor_take(&body, layout->head_size);
	if (fields & PERF_SAMPLE_READ)
		skip_read(&body, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_array(&body, cursor_u64(&body), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = take_array(&body, cursor_u32(&body), 1);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->user_regs = take_registers(&body, attr->sample_regs_user);
	if (fields & PERF_SAMPLE_STACK_USER)
		sample->user_stack = take_stack(&body);
	sample->middle = cursor_take(&body, layout->middle_size);
	if (fields & PERF_SAMPLE_REGS_INTR)
		sample->interrupt_regs = take_registers(&body, attr->sample_regs_intr);
	sample->tail = cursor_take(&body, layout->tail_size);
	return !body.failed;
}

uint64_t sample_record_time(const struct events *events, const struct record *record)
{
	const struct event *event = events_of_sample(events, record);
	struct sample sample;

	return event && sample_decode(&sample, event, record) ? sample_time(&sample) : 0;
}
