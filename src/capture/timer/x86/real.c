/*
 * Scalar floating point, because programs branch on it and make indexes from it. Rounding is taken
 * to be to nearest, as every process starts with. A rule's size is that of the number.
 */
#include "capture/timer/x86/cpu.h"

static struct x86_value read_real(struct x86_cpu *cpu, const struct x86_operand *operand,
				  unsigned int size)
{
	if (operand->kind == X86_OPERAND_VECTOR)
		return x86_narrow(&cpu->pool, cpu->vectors[operand->number][0], size);
	return x86_read(cpu, operand);
}

/* The rest of the register comes from the operand before the last, which SSE makes the same one. */
static void write_real(struct x86_cpu *cpu, const struct x86_instruction *instruction,
		       struct x86_value value)
{
	const struct x86_value *rest =
		cpu->vectors[instruction->operands[instruction->count - 2].number];
	struct x86_value *lanes = cpu->vectors[instruction->operands[0].number];

	lanes[0] = instruction->size == 8 ? value
					  : x86_apply(&cpu->pool, X86_MERGE, 4, rest[0], value);
	lanes[1] = rest[1];
	if (instruction->vex)
		lanes[2] = lanes[3] = x86_known(0);
}

static const struct x86_operand *last_operand(const struct x86_instruction *instruction)
{
	return &instruction->operands[instruction->count - 1];
}

static void run_move(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0], *from = last_operand(instruction);
	struct x86_value value = read_real(cpu, from, instruction->size);

	if (to->kind == X86_OPERAND_MEMORY) {
		x86_write(cpu, to, value);
		return;
	}
	if (from->kind == X86_OPERAND_MEMORY)
		cpu->vectors[to->number][0] = cpu->vectors[to->number][1] = x86_known(0);
	write_real(cpu, instruction, value);
}

/* Applies the variant to the last two operands. */
static struct x86_value combine(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *last = last_operand(instruction);
	struct x86_value a = read_real(cpu, last - 1, instruction->size);

	return x86_apply(&cpu->pool, instruction->variant, instruction->size, a,
			 read_real(cpu, last, instruction->size));
}

static void run_binary(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	write_real(cpu, instruction, combine(cpu, instruction));
}

static void run_compare(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct x86_value order = combine(cpu, instruction);

	x86_flags_load(&cpu->flags, 0);
	for (enum x86_flag flag = X86_CARRY; flag <= X86_ZERO; flag++)
		x86_flag_set(&cpu->flags, flag,
			     x86_apply(&cpu->pool, X86_BELOW, 1, x86_known(0),
				       x86_apply(&cpu->pool, X86_AND, 1, order,
						 x86_known(x86_flag_mask(flag)))));
}

static void run_from_integer(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *from = last_operand(instruction);

	write_real(cpu, instruction,
		   x86_apply(&cpu->pool, X86_REAL_FROM_INTEGER, instruction->size,
			     x86_read(cpu, from), x86_known(from->size)));
}

static void run_truncate(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];

	x86_write(cpu, to,
		  x86_apply(&cpu->pool, X86_REAL_TRUNCATE, to->size,
			    read_real(cpu, last_operand(instruction), instruction->size),
			    x86_known(instruction->size)));
}

static void run_resize(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	unsigned int size = instruction->size == 8 ? 4 : 8;

	write_real(cpu, instruction,
		   x86_apply(&cpu->pool, X86_REAL_RESIZE, instruction->size,
			     read_real(cpu, last_operand(instruction), size), x86_known(size)));
}

#define FLOAT_AND_DOUBLE(name, handler, variant)                                                   \
	X86_SSE_AND_AVX(name##SS, handler, variant, 4),                                            \
		X86_SSE_AND_AVX(name##SD, handler, variant, 8)

const struct x86_rule x86_real_rules[] = {
	FLOAT_AND_DOUBLE(MOV, run_move, 0),
	FLOAT_AND_DOUBLE(ADD, run_binary, X86_REAL_ADD),
	FLOAT_AND_DOUBLE(SUB, run_binary, X86_REAL_SUB),
	FLOAT_AND_DOUBLE(MUL, run_binary, X86_REAL_MUL),
	FLOAT_AND_DOUBLE(DIV, run_binary, X86_REAL_DIV),
	FLOAT_AND_DOUBLE(COMI, run_compare, X86_REAL_ORDER),
	FLOAT_AND_DOUBLE(UCOMI, run_compare, X86_REAL_ORDER),
	FLOAT_AND_DOUBLE(CVTSI2, run_from_integer, 0),
	X86_SSE_AND_AVX(CVTTSS2SI, run_truncate, 0, 4),
	X86_SSE_AND_AVX(CVTTSD2SI, run_truncate, 0, 8),
	X86_SSE_AND_AVX(CVTSD2SS, run_resize, 0, 4),
	X86_SSE_AND_AVX(CVTSS2SD, run_resize, 0, 8),
	{ 0 },
};
