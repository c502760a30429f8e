/* Integer arithmetic, logic and comparison. */
#include "capture/timer/x86/cpu.h"

static bool same_register(const struct x86_operand *a, const struct x86_operand *b)
{
	return a->kind == X86_OPERAND_REGISTER && b->kind == a->kind && a->number == b->number;
}

/* Applies an operation to the first two operands and a carry, and sets the flags. */
static struct x86_value combine(struct x86_cpu *cpu, const struct x86_instruction *instruction,
				struct x86_value carry)
{
	const struct x86_operand *operands = instruction->operands;
	enum x86_operation operation = instruction->variant;
	struct x86_value a = x86_read(cpu, &operands[0]);
	struct x86_value b = x86_read(cpu, &operands[1]);
	unsigned int size = operands[0].size;
	struct x86_value result;

	/* XOR or SUB of a register with itself gives 0, even if its value is unknown. */
	if ((operation == X86_XOR || operation == X86_SUB) &&
	    same_register(&operands[0], &operands[1]))
		a = b = x86_known(0);
	result = x86_apply(&cpu->pool, operation, size, a, b);
	if (carry.state != X86_KNOWN || carry.bits)
		result = x86_apply(&cpu->pool, operation, size, result, carry);
	x86_flags_derive(&cpu->flags, operation, size, a, b, result);
	return result;
}

static void run_binary(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	x86_write(cpu, &instruction->operands[0], combine(cpu, instruction, x86_known(0)));
}

static void run_with_carry(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct x86_value carry = x86_flag(&cpu->flags, &cpu->pool, X86_CARRY);

	x86_write(cpu, &instruction->operands[0], combine(cpu, instruction, carry));
}

static void run_compare(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	combine(cpu, instruction, x86_known(0));
}

static void run_step(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operand = &instruction->operands[0];
	struct x86_value carry = x86_flag(&cpu->flags, &cpu->pool, X86_CARRY);
	struct x86_value a = x86_read(cpu, operand), one = x86_known(1);
	struct x86_value result =
		x86_apply(&cpu->pool, instruction->variant, operand->size, a, one);

	x86_flags_derive(&cpu->flags, instruction->variant, operand->size, a, one, result);
	x86_flag_set(&cpu->flags, X86_CARRY, carry);
	x86_write(cpu, operand, result);
}

static void run_negate(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operand = &instruction->operands[0];
	struct x86_value b = x86_read(cpu, operand);
	struct x86_value result = x86_apply(&cpu->pool, X86_SUB, operand->size, x86_known(0), b);

	x86_flags_derive(&cpu->flags, X86_SUB, operand->size, x86_known(0), b, result);
	x86_write(cpu, operand, result);
}

static void run_not(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operand = &instruction->operands[0];

	x86_write(cpu, operand,
		  x86_apply(&cpu->pool, X86_XOR, operand->size, x86_read(cpu, operand),
			    x86_known(UINT64_MAX)));
}

static void run_exchange_add(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	struct x86_value sum = combine(cpu, instruction, x86_known(0));

	x86_write(cpu, &operands[0], sum);
	if (operands[0].kind != operands[1].kind || operands[0].number != operands[1].number)
		x86_write(cpu, &operands[1], cpu->flags.a);
}

static void run_compare_exchange(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	unsigned int size = operands[0].size;
	struct x86_value expected = x86_get(cpu, X86_RAX, size);
	struct x86_value found = x86_read(cpu, &operands[0]);
	struct x86_value difference = x86_apply(&cpu->pool, X86_SUB, size, expected, found);
	uint64_t differs;

	if (!x86_require(cpu, difference, &differs))
		return;
	x86_flags_derive(&cpu->flags, X86_SUB, size, expected, found, difference);
	if (differs)
		x86_set(cpu, X86_RAX, size, found);
	else
		x86_write(cpu, &operands[0], x86_read(cpu, &operands[1]));
}

/* Where a double-width product, or a quotient and its remainder, go. */
static void set_pair(struct x86_cpu *cpu, unsigned int size, struct x86_value low,
		     struct x86_value high)
{
	static const struct x86_operand ah = { .kind = X86_OPERAND_HIGH_BYTE, .size = 1 };

	x86_set(cpu, X86_RAX, size, low);
	if (size == 1)
		x86_write(cpu, &ah, high);
	else
		x86_set(cpu, X86_RDX, size, high);
}

/* The variant is the operation that gives the upper half. */
static void run_multiply(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	unsigned int size = operands[0].size, count = instruction->count;
	struct x86_pool *pool = &cpu->pool;
	struct x86_value a =
		count == 1 ? x86_get(cpu, X86_RAX, size) : x86_read(cpu, &operands[count - 2]);
	struct x86_value b = x86_read(cpu, &operands[count - 1]);
	struct x86_value low = x86_apply(pool, X86_MUL, size, a, b);
	struct x86_value high = x86_apply(pool, instruction->variant, size, a, b);
	struct x86_value excess = high;

	if (instruction->variant == X86_MUL_HIGH_SIGNED)
		excess = x86_apply(pool, X86_XOR, size, high,
				   x86_apply(pool, X86_SAR, size, low, x86_known(63)));
	excess = x86_apply(pool, X86_BELOW, 1, x86_known(0), excess);
	x86_flags_derive(&cpu->flags, X86_MUL, size, a, b, x86_unknown());
	x86_flag_set(&cpu->flags, X86_CARRY, excess);
	x86_flag_set(&cpu->flags, X86_OVERFLOW, excess);
	if (count == 1)
		set_pair(cpu, size, low, high);
	else
		x86_write(cpu, &operands[0], low);
}

static void run_mulx(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	unsigned int size = operands[0].size;
	struct x86_value a = x86_get(cpu, X86_RDX, size), b = x86_read(cpu, &operands[2]);

	x86_write(cpu, &operands[1], x86_apply(&cpu->pool, X86_MUL, size, a, b));
	x86_write(cpu, &operands[0], x86_apply(&cpu->pool, X86_MUL_HIGH, size, a, b));
}

static void divide(struct x86_cpu *cpu, unsigned int size, bool is_signed, __uint128_t dividend,
		   uint64_t divisor)
{
	uint64_t mask = x86_mask(size), largest = mask, quotient, remainder;
	bool negative = is_signed && dividend >> (size * 16 - 1);
	bool flip = negative;

	/* Divide the magnitudes, which cannot overflow. */
	if (negative)
		dividend = -dividend & ((__uint128_t)mask << (size * 8) | mask);
	if (is_signed && x86_signed(divisor, size) < 0) {
		divisor = -divisor & mask;
		flip = !flip;
	}
	if (is_signed)
		largest = mask / 2 + flip;
	if (!divisor || dividend / divisor > largest) {
		x86_stop(cpu, X86_STOP_FAULT);
		return;
	}
	quotient = (uint64_t)(dividend / divisor);
	remainder = (uint64_t)dividend - quotient * divisor;
	set_pair(cpu, size, x86_known((flip ? -quotient : quotient) & mask),
		 x86_known((negative ? -remainder : remainder) & mask));
}

/* The variant says whether it is signed. */
static void run_divide(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	unsigned int size = instruction->operands[0].size;
	struct x86_value parts[] = {
		x86_read(cpu, &instruction->operands[0]),
		x86_get(cpu, X86_RAX, size == 1 ? 2 : size),
		size == 1 ? x86_known(0) : x86_get(cpu, X86_RDX, size),
	};

	x86_flags_forget(&cpu->flags, UINT64_MAX);
	for (unsigned int i = 0; i < 3; i++) {
		parts[i] = x86_force(&cpu->pool, parts[i]);
		if (parts[i].state != X86_KNOWN) {
			set_pair(cpu, size, parts[i], parts[i]);
			return;
		}
	}
	divide(cpu, size, instruction->variant,
	       (__uint128_t)parts[2].bits << (size * 8) | parts[1].bits, parts[0].bits);
}

const struct x86_rule x86_arithmetic_rules[] = {
	X86_RULE(ADD, run_binary, X86_ADD),
	X86_RULE(SUB, run_binary, X86_SUB),
	X86_RULE(AND, run_binary, X86_AND),
	X86_RULE(OR, run_binary, X86_OR),
	X86_RULE(XOR, run_binary, X86_XOR),
	X86_RULE(ADC, run_with_carry, X86_ADD),
	X86_RULE(SBB, run_with_carry, X86_SUB),
	X86_RULE(CMP, run_compare, X86_SUB),
	X86_RULE(TEST, run_compare, X86_AND),
	X86_RULE(INC, run_step, X86_ADD),
	X86_RULE(DEC, run_step, X86_SUB),
	X86_RULE(NEG, run_negate, 0),
	X86_RULE(NOT, run_not, 0),
	X86_RULE(XADD, run_exchange_add, X86_ADD),
	X86_RULE(CMPXCHG, run_compare_exchange, 0),
	X86_RULE(MUL, run_multiply, X86_MUL_HIGH),
	X86_RULE(IMUL, run_multiply, X86_MUL_HIGH_SIGNED),
	X86_RULE(MULX, run_mulx, 0),
	X86_RULE(DIV, run_divide, false),
	X86_RULE(IDIV, run_divide, true),
	{ 0 },
};
