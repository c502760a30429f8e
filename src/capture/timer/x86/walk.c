/* Fetches instructions, through the cache, and runs them. */
#include "capture/timer/x86/walk.h"

#include "capture/timer/x86/cpu.h"
#include "capture/timer/x86/look_back.h"

#include <stdlib.h>
#include <string.h>

#define CACHED_INSTRUCTIONS 16384
#define CODE_BYTES 256
#define LOOK_BACK 64 /* bytes, and the bits of a mask */
/* More than any one instruction needs, a repeated comparison aside. */
#define PENDING_HEADROOM 256

struct x86_walker {
	struct x86_cpu cpu;
	struct x86_decoder decoder;
	/* The code last read in this walk. */
	uint64_t code_start;
	size_t code_size;
	uint8_t code[CODE_BYTES];
	/* By address. The code there may have changed since, so its bytes must match too. */
	struct x86_instruction cache[CACHED_INSTRUCTIONS];
};

struct x86_walker *x86_walker_new(void)
{
	struct x86_walker *walker = calloc(1, sizeof(*walker));

	if (walker)
		x86_decoder_init(&walker->decoder);
	return walker;
}

void x86_walker_free(struct x86_walker *walker)
{
	free(walker);
}

static bool read_more_code(struct x86_walker *walker)
{
	const struct x86_target *target = walker->cpu.pool.target;
	size_t have = walker->code_size;

	walker->code_size += target->read_code(target->context, walker->code_start + have,
					       walker->code + have, CODE_BYTES - have);
	return walker->code_size > have;
}

/* From the code that has been read already. */
static const struct x86_instruction *decode_at(struct x86_walker *walker, uint64_t ip)
{
	struct x86_instruction *slot =
		&walker->cache[(ip + (ip >> 16) * 40503) % CACHED_INSTRUCTIONS];
	uint64_t offset = ip - walker->code_start;
	size_t size;

	if (offset >= walker->code_size)
		return NULL;
	size = walker->code_size - offset;
	if (slot->length && slot->length <= size &&
	    !memcmp(slot->bytes, walker->code + offset, slot->length))
		return slot;
	return x86_decode(&walker->decoder, walker->code + offset, size, slot) ? slot : NULL;
}

static const struct x86_instruction *fetch(struct x86_walker *walker, uint64_t ip)
{
	const struct x86_instruction *instruction = decode_at(walker, ip);

	if (instruction)
		return instruction;
	walker->code_start = ip;
	walker->code_size = 0;
	while (!instruction && walker->code_size < X86_MAX_LENGTH && read_more_code(walker))
		instruction = decode_at(walker, ip);
	return instruction;
}

static void step(struct x86_walker *walker)
{
	struct x86_cpu *cpu = &walker->cpu;
	const struct x86_instruction *instruction = fetch(walker, cpu->ip);

	if (!instruction) {
		x86_stop(cpu, X86_STOP_CODE);
		return;
	}
	cpu->next_ip = cpu->ip + instruction->length;
	instruction->handler(cpu, instruction);
	if (cpu->window.stop) {
		/* The instruction may have been only partly evaluated. */
		x86_flags_forget(&cpu->flags, instruction->flags_written);
		for (unsigned int left = instruction->general_written; left; left &= left - 1)
			cpu->general[__builtin_ctz(left)] = x86_unknown();
		return;
	}
	cpu->ip = cpu->next_ip;
	cpu->window.instructions++;
}

const struct x86_window *x86_walk(struct x86_walker *walker, const struct x86_target *target,
				  const struct x86_registers *start, unsigned int max_instructions)
{
	struct x86_cpu *cpu = &walker->cpu;

	x86_cpu_reset(cpu, target, start);
	walker->code_size = 0;
	while (!cpu->window.stop) {
		if (cpu->window.instructions == max_instructions ||
		    cpu->pool.count > X86_MAX_PENDING - PENDING_HEADROOM)
			x86_stop(cpu, X86_STOP_WINDOW);
		else
			step(walker);
	}
	return &cpu->window;
}

/*
 * Bit N is set if an instruction surely starts N bytes into the code before ip. One of the first
 * fifteen bytes starts a real one, so a start is sure if every decoding that ends at ip has it.
 */
static uint64_t find_starts(struct x86_walker *walker, uint64_t ip)
{
	uint64_t sure = UINT64_MAX;

	walker->code_start = ip - LOOK_BACK;
	walker->code_size = 0;
	while (walker->code_size < LOOK_BACK)
		if (!read_more_code(walker))
			return 0;
	for (unsigned int first = 0; first < X86_MAX_LENGTH; first++) {
		const struct x86_instruction *instruction;
		unsigned int offset = first;
		uint64_t starts = 0;

		while (offset < LOOK_BACK &&
		       (instruction = decode_at(walker, walker->code_start + offset))) {
			starts |= UINT64_C(1) << offset;
			offset += instruction->length;
		}
		if (offset == LOOK_BACK)
			sure &= starts;
	}
	return sure == UINT64_MAX ? 0 : sure;
}

unsigned int x86_decode_before(struct x86_walker *walker, const struct x86_target *target,
			       uint64_t ip, struct x86_instruction *before, unsigned int max)
{
	unsigned int count = 0;
	uint64_t starts;

	walker->cpu.pool.target = target;
	starts = find_starts(walker, ip);
	for (unsigned int offset = LOOK_BACK; offset-- && count < max;) {
		uint64_t start = walker->code_start + offset;
		const struct x86_instruction *instruction;

		if (!(starts >> offset & 1))
			continue;
		instruction = decode_at(walker, start);
		if (!instruction || start + instruction->length != ip)
			break;
		before[count++] = *instruction;
		ip = start;
	}
	return count;
}

unsigned int x86_decode_from(struct x86_walker *walker, const struct x86_target *target,
			     uint64_t ip, struct x86_instruction *from, unsigned int max)
{
	const struct x86_instruction *instruction;
	unsigned int count = 0;

	walker->cpu.pool.target = target;
	walker->code_size = 0;
	for (; count < max && (instruction = fetch(walker, ip)); ip += instruction->length)
		from[count++] = *instruction;
	return count;
}

static bool only_fills_vectors(const struct x86_instruction *instruction)
{
	return instruction->fills_vector && !instruction->general_written && !instruction->stores;
}

const struct x86_window *x86_walk_back(struct x86_walker *walker, const struct x86_target *target,
				       const struct x86_registers *start)
{
	struct x86_instruction before[LOOK_BACK / 3]; /* none that fills a vector is shorter */
	unsigned int known = x86_decode_before(walker, target, start->ip, before, LOOK_BACK / 3);
	struct x86_registers earlier = *start;
	unsigned int count = 0;

	while (count < known && only_fills_vectors(&before[count]))
		earlier.ip -= before[count++].length;
	return x86_walk(walker, target, &earlier, count);
}

struct x86_cpu *x86_walker_cpu(struct x86_walker *walker)
{
	return &walker->cpu;
}
