#include "capture/timer/timer_sample.h"

#include <asm/perf_regs.h>

#include "capture/events/event_list.h"

/* The kernel's numbers for rax to rflags, and r8 to r15. Segment registers lie between. */
#define LOW_REGISTERS ((UINT64_C(2) << PERF_REG_X86_FLAGS) - 1)
#define REGISTERS (LOW_REGISTERS | UINT64_C(0xff) << PERF_REG_X86_R8)

void timer_sample_request(struct perf_event_attr *attr, bool kernel_registers)
{
	attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CGROUP |
			     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = REGISTERS;
	attr->sample_stack_user = TIMER_STACK_BYTES;
	if (kernel_registers) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = REGISTERS;
	}
}

uint64_t timer_sample_file_type(const struct perf_event_attr *attr)
{
	return SAMPLE_ORIGIN | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
	       PERF_SAMPLE_PHYS_ADDR |
	       (attr->sample_type & (PERF_SAMPLE_CGROUP | PERF_SAMPLE_CALLCHAIN));
}

static bool take_registers(struct x86_registers *to, struct sample_bytes from)
{
	static const enum x86_register order[] = {
		X86_RAX, X86_RBX, X86_RCX, X86_RDX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
	};
	struct cursor cursor = cursor_over(from.at, from.size);
	uint64_t abi = cursor_u64(&cursor);

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		to->general[order[i]] = cursor_u64(&cursor);
	to->ip = cursor_u64(&cursor);
	to->flags = cursor_u64(&cursor);
	for (size_t i = X86_R8; i < X86_REGISTERS; i++)
		to->general[i] = cursor_u64(&cursor);
	return abi == PERF_SAMPLE_REGS_ABI_64 && !cursor.failed;
}

void timer_sample_take(struct timer_sample *to, const struct sample *sample)
{
	struct timer_tick *tick = &to->tick;

	to->id = sample_field(sample->record->body, sample->event->layout.id, 0);
	to->time = sample_time(sample);
	to->cgroup = sample_cgroup(sample);
	to->cpu = sample_cpu(sample);
	to->chain_length = 0;
	if (sample_has(sample, PERF_SAMPLE_CALLCHAIN) && sample->callchain.size) {
		to->chain_length =
			MIN_OF(sample->callchain.size, sizeof(to->chain)) / sizeof(*to->chain);
		memcpy(to->chain, sample->callchain.at, to->chain_length * sizeof(*to->chain));
	}
	*tick = (struct timer_tick){
		.pid = sample_pid(sample),
		.tid = sample_tid(sample),
		.period = sample_period(sample),
		.in_kernel = (sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) !=
			     PERF_RECORD_MISC_USER,
		.stack = to->stack,
	};
	if (tick->in_kernel) {
		to->is_64_bit = true;
		if (sample_has(sample, PERF_SAMPLE_REGS_INTR))
			take_registers(&tick->registers, sample->interrupt_regs);
		return;
	}
	to->is_64_bit = take_registers(&tick->registers, sample->user_regs);
	tick->stack_size = MIN_OF(sample->user_stack.size, sizeof(to->stack));
	if (tick->stack_size)
		memcpy(to->stack, sample->user_stack.at, tick->stack_size);
}

void timer_sample_write(const struct timer_sample *from, const struct timer_load *load,
			uint64_t file_type, struct buffer *out)
{
	const struct timer_tick *tick = &from->tick;
	size_t begun_at =
		record_begin(out, PERF_RECORD_SAMPLE,
			     tick->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	const uint64_t fields[] = {
		from->id,     load->ip,	     (uint64_t)tick->tid << 32 | tick->pid,
		from->time,   load->address, from->cpu,
		load->period,
	};

	buffer_add(out, fields, sizeof(fields));
	if (file_type & PERF_SAMPLE_CALLCHAIN) {
		buffer_add_u64(out, from->chain_length);
		buffer_add(out, from->chain, from->chain_length * sizeof(*from->chain));
	}
	buffer_add_u64(out, load->physical);
	if (file_type & PERF_SAMPLE_CGROUP)
		buffer_add_u64(out, from->cgroup);
	record_end(out, begun_at);
}
