/* Instructions that move integers: between registers and memory, and on and off the stack. */
#include "capture/timer/x86/cpu.h"

static void run_move(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_write(cpu, &instruction->operands[0], x86_read(cpu, &instruction->operands[1]));
}

static void run_extend(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0], *from = &instruction->operands[1];

	x86_write(cpu, to,
		  x86_apply(&cpu->pool, X86_EXTEND, to->size, x86_read(cpu, from),
			    x86_known(from->size)));
}

/* The variant is the size of the result, here and below. */
static void run_widen_rax(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	unsigned int size = instruction->variant;

	x86_set(cpu, X86_RAX, size,
		x86_apply(&cpu->pool, X86_EXTEND, size, x86_get(cpu, X86_RAX, size / 2),
			  x86_known(size / 2)));
}

static void run_sign_to_rdx(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	unsigned int size = instruction->variant;

	x86_set(cpu, X86_RDX, size,
		x86_apply(&cpu->pool, X86_SAR, size, x86_get(cpu, X86_RAX, size), x86_known(63)));
}

static void run_lea(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];

	x86_write(cpu, to,
		  x86_narrow(&cpu->pool, x86_address(cpu, &instruction->operands[1]), to->size));
}

static void run_exchange(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	/* Memory is written first, while the registers of its address are unchanged. */
	unsigned int first = operands[1].kind == X86_OPERAND_MEMORY;
	struct x86_value a = x86_read(cpu, &operands[first]);
	struct x86_value b = x86_read(cpu, &operands[!first]);

	x86_write(cpu, &operands[first], b);
	x86_write(cpu, &operands[!first], a);
}

static void run_swap_bytes(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_value value = x86_read(cpu, &instruction->operands[instruction->count - 1]);

	if (instruction->count == 1 && to->size == 2)
		value = x86_unknown();
	x86_write(cpu, to, x86_apply(&cpu->pool, X86_SWAP_BYTES, to->size, value, x86_known(0)));
}

static void run_push(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_push(cpu, instruction->size, x86_read(cpu, &instruction->operands[0]));
}

static void run_pop(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_write(cpu, &instruction->operands[0], x86_pop(cpu, instruction->size));
}

static void run_leave(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_set(cpu, X86_RSP, 8, cpu->general[X86_RBP]);
	x86_set(cpu, X86_RBP, instruction->size, x86_pop(cpu, instruction->size));
}

const struct x86_rule x86_move_rules[] = {
	X86_RULE(MOV, run_move, 0),
	X86_RULE(MOVZX, run_move, 0),
	X86_RULE(MOVNTI, run_move, 0),
	X86_RULE(MOVSX, run_extend, 0),
	X86_RULE(MOVSXD, run_extend, 0),
	X86_RULE(CBW, run_widen_rax, 2),
	X86_RULE(CWDE, run_widen_rax, 4),
	X86_RULE(CDQE, run_widen_rax, 8),
	X86_RULE(CWD, run_sign_to_rdx, 2),
	X86_RULE(CDQ, run_sign_to_rdx, 4),
	X86_RULE(CQO, run_sign_to_rdx, 8),
	X86_RULE(LEA, run_lea, 0),
	X86_RULE(XCHG, run_exchange, 0),
	X86_RULE(BSWAP, run_swap_bytes, 0),
	X86_RULE(MOVBE, run_swap_bytes, 0),
	X86_RULE(PUSH, run_push, 0),
	X86_RULE(POP, run_pop, 0),
	X86_RULE(LEAVE, run_leave, 0),
	{ 0 },
};
