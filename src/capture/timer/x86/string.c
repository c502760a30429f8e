/*
 * String instructions. The CPU runs a repeated one a cache line at a time, so that is what counts
 * as a load, and not each element.
 */
#include "capture/timer/x86/cpu.h"

#define LINE 64
/* A longer run ends the walk: its loads fill the window, or its stores would. */
#define LONGEST_RUN ((uint64_t)LINE * X86_MAX_LOADS)

enum string_kind {
	MOVE,
	FILL,
	FETCH,
	COMPARE,
	SCAN,
};

static struct x86_value ahead(struct x86_cpu *cpu, unsigned int pointer, uint64_t bytes)
{
	return x86_apply(&cpu->pool, cpu->backwards ? X86_SUB : X86_ADD, 8, cpu->general[pointer],
			 x86_known(bytes));
}

static struct x86_value element(struct x86_cpu *cpu, unsigned int pointer, uint64_t offset,
				unsigned int size)
{
	struct x86_value address = ahead(cpu, pointer, offset);

	if (offset % LINE == 0)
		return x86_load(cpu, address, size);
	return x86_peek(cpu, x86_force(&cpu->pool, address), 0, size);
}

/* Returns whether a repeat goes on. */
static bool compare_elements(struct x86_cpu *cpu, const struct x86_instruction *instruction,
			     uint64_t offset)
{
	unsigned int size = instruction->size;
	struct x86_value a = instruction->variant == SCAN ? x86_get(cpu, X86_RAX, size)
							  : element(cpu, X86_RSI, offset, size);
	struct x86_value b = element(cpu, X86_RDI, offset, size);
	struct x86_value difference = x86_apply(&cpu->pool, X86_SUB, size, a, b);
	uint64_t differs;

	x86_flags_derive(&cpu->flags, X86_SUB, size, a, b, difference);
	return instruction->repeat && x86_require(cpu, difference, &differs) &&
	       (differs != 0) == (instruction->repeat == X86_REPEAT_UNEQUAL);
}

/* Returns how many bytes it went through, as do the next two. */
static uint64_t compare(struct x86_cpu *cpu, const struct x86_instruction *instruction,
			uint64_t bytes)
{
	for (uint64_t offset = 0; offset < bytes; offset += instruction->size)
		if (!compare_elements(cpu, instruction, offset))
			return offset + instruction->size;
	return bytes;
}

static uint64_t transfer_one(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	unsigned int size = instruction->size;
	struct x86_value value = instruction->variant == FILL ? x86_get(cpu, X86_RAX, size)
							      : element(cpu, X86_RSI, 0, size);

	if (instruction->variant == FETCH)
		x86_set(cpu, X86_RAX, size, value);
	else
		x86_store(cpu, cpu->general[X86_RDI], size, value);
	return size;
}

static uint64_t transfer_many(struct x86_cpu *cpu, const struct x86_instruction *instruction,
			      uint64_t bytes)
{
	unsigned int size = instruction->size;
	struct x86_value value = x86_unknown();

	if (instruction->variant == FILL)
		value = x86_apply(&cpu->pool, X86_MUL, 8, x86_get(cpu, X86_RAX, size),
				  x86_known(UINT64_MAX / x86_mask(size)));
	else
		for (uint64_t offset = 0; offset < bytes && !cpu->window.stop; offset += LINE)
			x86_note_load(cpu, ahead(cpu, X86_RSI, offset));
	if (instruction->variant == FETCH)
		x86_set(cpu, X86_RAX, size, value);
	else
		x86_store(cpu, ahead(cpu, X86_RDI, cpu->backwards ? bytes - size : 0), bytes,
			  value);
	return bytes;
}

static void run_string(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	enum string_kind kind = instruction->variant;
	uint64_t count = 1, most = LONGEST_RUN / instruction->size, bytes;

	if (instruction->repeat && (!x86_require(cpu, cpu->general[X86_RCX], &count) || !count))
		return;
	bytes = (count < most ? count : most) * instruction->size;
	if (kind == COMPARE || kind == SCAN)
		bytes = compare(cpu, instruction, bytes);
	else if (instruction->repeat)
		bytes = transfer_many(cpu, instruction, bytes);
	else
		bytes = transfer_one(cpu, instruction);
	/* A tick inside a repeated instruction is that one's time, so the walk ends there. */
	if (bytes == LONGEST_RUN || (instruction->repeat && !cpu->window.instructions))
		x86_stop(cpu, X86_STOP_WINDOW);
	if (kind != FILL && kind != SCAN)
		x86_set(cpu, X86_RSI, 8, ahead(cpu, X86_RSI, bytes));
	if (kind != FETCH)
		x86_set(cpu, X86_RDI, 8, ahead(cpu, X86_RDI, bytes));
	if (instruction->repeat)
		x86_set(cpu, X86_RCX, 8, x86_known(count - bytes / instruction->size));
}

#define STRING_RULES(name, kind)                                                                   \
	X86_RULE(name##B, run_string, kind), X86_RULE(name##W, run_string, kind),                  \
		X86_RULE(name##D, run_string, kind), X86_RULE(name##Q, run_string, kind)

const struct x86_rule x86_string_rules[] = {
	STRING_RULES(MOVS, MOVE),    STRING_RULES(STOS, FILL), STRING_RULES(LODS, FETCH),
	STRING_RULES(CMPS, COMPARE), STRING_RULES(SCAS, SCAN), { 0 },
};
