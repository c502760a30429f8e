/*
 * The SSE and AVX instructions that integers pass through: the moves with which compilers copy
 * structures, and the byte comparisons of libc's string routines. A tick does not come with the
 * vector registers, so each is unknown until the walk fills it.
 */
#include "capture/timer/x86/cpu.h"

#include <string.h>

struct lanes {
	struct x86_value lane[X86_LANES];
};

/* An operand of any kind; the lanes beyond its size are zero. */
static struct lanes read_lanes(struct x86_cpu *cpu, const struct x86_operand *operand)
{
	struct lanes lanes = { 0 };

	if (operand->kind == X86_OPERAND_VECTOR) {
		memcpy(lanes.lane, cpu->vectors[operand->number],
		       operand->size / 8 * sizeof(*lanes.lane));
	} else if (operand->size <= 8) {
		lanes.lane[0] = x86_read(cpu, operand);
	} else {
		struct x86_value address = x86_note_load(cpu, x86_address(cpu, operand));

		for (unsigned int i = 0; i < operand->size / 8U; i++)
			lanes.lane[i] = x86_peek(cpu, address, i * 8, 8);
	}
	return lanes;
}

/* To the first operand. VEX clears the rest of a register, where SSE keeps it. */
static void write_lanes(struct x86_cpu *cpu, const struct x86_instruction *instruction,
			const struct lanes *lanes)
{
	const struct x86_operand *operand = &instruction->operands[0];
	unsigned int count = operand->size / 8;

	if (operand->kind == X86_OPERAND_VECTOR) {
		for (unsigned int i = 0; i < (instruction->vex ? X86_LANES : count); i++)
			cpu->vectors[operand->number][i] =
				i < count ? lanes->lane[i] : x86_known(0);
	} else if (operand->size <= 8) {
		x86_write(cpu, operand, lanes->lane[0]);
	} else {
		struct x86_value address = x86_address(cpu, operand);

		for (uint64_t i = 0; i < count; i++)
			x86_store(cpu, x86_apply(&cpu->pool, X86_ADD, 8, address, x86_known(i * 8)),
				  8, lanes->lane[i]);
	}
}

static void run_move(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct lanes lanes = read_lanes(cpu, &instruction->operands[1]);

	write_lanes(cpu, instruction, &lanes);
}

/* The variant is the size of the element, here and below. */
static struct x86_value first_element(struct x86_cpu *cpu,
				      const struct x86_instruction *instruction)
{
	return x86_narrow(&cpu->pool, read_lanes(cpu, &instruction->operands[1]).lane[0],
			  instruction->variant);
}

static void run_move_element(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct lanes lanes = { { first_element(cpu, instruction) } };

	write_lanes(cpu, instruction, &lanes);
}

static void run_broadcast(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct x86_value lane = x86_apply(&cpu->pool, X86_MUL, 8, first_element(cpu, instruction),
					  x86_known(UINT64_MAX / x86_mask(instruction->variant)));
	struct lanes lanes = { { lane, lane, lane, lane } };

	write_lanes(cpu, instruction, &lanes);
}

/* The variant is the operation on each pair of lanes; X86_MERGE pairs up the even lanes instead. */
static void run_binary(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *last = &instruction->operands[instruction->count - 1];
	enum x86_operation operation = instruction->variant;
	struct lanes a = read_lanes(cpu, last - 1), b = read_lanes(cpu, last);
	bool same = last->kind == X86_OPERAND_VECTOR && last->number == last[-1].number;

	if (same && (operation == X86_XOR || operation == X86_BYTES_EQUAL))
		a = b = (struct lanes){ 0 };
	for (unsigned int i = 0; i < instruction->operands[0].size / 8U; i++) {
		if (operation != X86_MERGE)
			a.lane[i] = x86_apply(&cpu->pool, operation, 8, a.lane[i], b.lane[i]);
		else if (i % 2)
			a.lane[i] = b.lane[i - 1];
	}
	write_lanes(cpu, instruction, &a);
}

static void run_signs(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *from = &instruction->operands[1];
	struct lanes lanes = read_lanes(cpu, from);
	struct x86_pool *pool = &cpu->pool;
	struct x86_value mask = x86_known(0);

	for (uint64_t i = 0; i < from->size / 8U; i++) {
		struct x86_value signs =
			x86_apply(pool, X86_BYTES_SIGNS, 8, lanes.lane[i], x86_known(0));

		mask = x86_apply(pool, X86_OR, 4, mask,
				 x86_apply(pool, X86_SHL, 4, signs, x86_known(i * 8)));
	}
	x86_write(cpu, &instruction->operands[0], mask);
}

static void run_zero_upper(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	for (unsigned int i = 0; i < X86_VECTORS; i++)
		cpu->vectors[i][2] = cpu->vectors[i][3] = x86_known(0);
}

const struct x86_rule x86_vector_rules[] = {
	X86_SSE_AND_AVX(MOVAPS, run_move, 0),
	X86_SSE_AND_AVX(MOVUPS, run_move, 0),
	X86_SSE_AND_AVX(MOVAPD, run_move, 0),
	X86_SSE_AND_AVX(MOVUPD, run_move, 0),
	X86_SSE_AND_AVX(MOVDQA, run_move, 0),
	X86_SSE_AND_AVX(MOVDQU, run_move, 0),
	X86_SSE_AND_AVX(MOVD, run_move_element, 4),
	X86_SSE_AND_AVX(MOVQ, run_move_element, 8),
	X86_SSE_AND_AVX(PXOR, run_binary, X86_XOR),
	X86_SSE_AND_AVX(XORPS, run_binary, X86_XOR),
	X86_SSE_AND_AVX(XORPD, run_binary, X86_XOR),
	X86_SSE_AND_AVX(ANDPS, run_binary, X86_AND),
	X86_SSE_AND_AVX(ANDPD, run_binary, X86_AND),
	X86_SSE_AND_AVX(POR, run_binary, X86_OR),
	X86_SSE_AND_AVX(PAND, run_binary, X86_AND),
	X86_SSE_AND_AVX(PADDQ, run_binary, X86_ADD),
	X86_SSE_AND_AVX(PSUBQ, run_binary, X86_SUB),
	X86_SSE_AND_AVX(PCMPEQB, run_binary, X86_BYTES_EQUAL),
	X86_SSE_AND_AVX(PMINUB, run_binary, X86_BYTES_MINIMUM),
	X86_SSE_AND_AVX(PUNPCKLQDQ, run_binary, X86_MERGE),
	X86_SSE_AND_AVX(PMOVMSKB, run_signs, 0),
	X86_RULE(VPBROADCASTB, run_broadcast, 1),
	X86_RULE(VPBROADCASTD, run_broadcast, 4),
	X86_RULE(VPBROADCASTQ, run_broadcast, 8),
	X86_RULE(VZEROUPPER, run_zero_upper, 0),
	{ 0 },
};
