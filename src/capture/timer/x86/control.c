/* Branches, calls and returns, and all else that tests or sets a flag alone. */
#include "capture/timer/x86/cpu.h"

static struct x86_value destination(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operand = &instruction->operands[0];

	if (operand->kind == X86_OPERAND_IMMEDIATE)
		return x86_known(cpu->next_ip + operand->constant);
	return x86_read(cpu, operand);
}

static void go_to(struct x86_cpu *cpu, struct x86_value address)
{
	x86_require(cpu, address, &cpu->next_ip);
}

static void branch_if(struct x86_cpu *cpu, const struct x86_instruction *instruction,
		      struct x86_value condition)
{
	uint64_t taken;

	if (x86_require(cpu, condition, &taken) && taken)
		go_to(cpu, destination(cpu, instruction));
}

static void run_jump(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	go_to(cpu, destination(cpu, instruction));
}

static void run_call(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	uint64_t return_address = cpu->next_ip;

	go_to(cpu, destination(cpu, instruction));
	x86_push(cpu, 8, x86_known(return_address));
}

static void run_return(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	uint64_t popped = 8 + (instruction->count ? instruction->operands[0].constant : 0);
	struct x86_value top = cpu->general[X86_RSP];

	go_to(cpu, x86_load(cpu, top, 8));
	x86_set(cpu, X86_RSP, 8, x86_apply(&cpu->pool, X86_ADD, 8, top, x86_known(popped)));
}

static void run_branch(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	branch_if(cpu, instruction, x86_condition(&cpu->flags, &cpu->pool, instruction->variant));
}

static void run_branch_if_no_count(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	branch_if(cpu, instruction,
		  x86_apply(&cpu->pool, X86_EQUAL, 1, cpu->general[X86_RCX], x86_known(0)));
}

static void run_loop(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct x86_value left =
		x86_apply(&cpu->pool, X86_SUB, 8, cpu->general[X86_RCX], x86_known(1));

	branch_if(cpu, instruction, left);
	x86_set(cpu, X86_RCX, 8, left);
}

/* The load happens whether or not the condition holds. */
static void run_move_if(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_value condition = x86_condition(&cpu->flags, &cpu->pool, instruction->variant);
	struct x86_value value = x86_read(cpu, &instruction->operands[1]);

	x86_write(cpu, to, x86_select(&cpu->pool, condition, value, x86_read(cpu, to)));
}

static void run_set_if(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_write(cpu, &instruction->operands[0],
		  x86_condition(&cpu->flags, &cpu->pool, instruction->variant));
}

static void run_set_carry(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_flag_set(&cpu->flags, X86_CARRY, x86_known(instruction->variant));
}

static void run_set_direction(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	cpu->backwards = instruction->variant;
}

#define CONDITION_RULES(suffix, condition)                                                         \
	X86_RULE(J##suffix, run_branch, condition),                                                \
		X86_RULE(JN##suffix, run_branch, (condition) + 1),                                 \
		X86_RULE(CMOV##suffix, run_move_if, condition),                                    \
		X86_RULE(CMOVN##suffix, run_move_if, (condition) + 1),                             \
		X86_RULE(SET##suffix, run_set_if, condition),                                      \
		X86_RULE(SETN##suffix, run_set_if, (condition) + 1)

const struct x86_rule x86_control_rules[] = {
	CONDITION_RULES(O, X86_IF_OVERFLOW),
	CONDITION_RULES(B, X86_IF_BELOW),
	CONDITION_RULES(Z, X86_IF_ZERO),
	CONDITION_RULES(BE, X86_IF_BELOW_OR_EQUAL),
	CONDITION_RULES(S, X86_IF_SIGN),
	CONDITION_RULES(P, X86_IF_PARITY),
	CONDITION_RULES(L, X86_IF_LESS),
	CONDITION_RULES(LE, X86_IF_LESS_OR_EQUAL),
	X86_RULE(JMP, run_jump, 0),
	X86_RULE(CALL, run_call, 0),
	X86_RULE(RET, run_return, 0),
	X86_RULE(JRCXZ, run_branch_if_no_count, 0),
	X86_RULE(LOOP, run_loop, 0),
	X86_RULE(CLC, run_set_carry, 0),
	X86_RULE(STC, run_set_carry, 1),
	X86_RULE(CLD, run_set_direction, false),
	X86_RULE(STD, run_set_direction, true),
	X86_RULE(SYSCALL, x86_run_stop, X86_STOP_SYSTEM_CALL),
	X86_RULE(SYSENTER, x86_run_stop, X86_STOP_SYSTEM_CALL),
	X86_RULE(INT, x86_run_stop, X86_STOP_SYSTEM_CALL),
	X86_RULE(INT1, x86_run_stop, X86_STOP_INSTRUCTION),
	X86_RULE(INT3, x86_run_stop, X86_STOP_INSTRUCTION),
	X86_RULE(UD0, x86_run_stop, X86_STOP_INSTRUCTION),
	X86_RULE(UD1, x86_run_stop, X86_STOP_INSTRUCTION),
	X86_RULE(UD2, x86_run_stop, X86_STOP_INSTRUCTION),
	{ 0 },
};
