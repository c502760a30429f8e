/* Shifts, rotations, and instructions that test, count and gather bits. */
#include "capture/timer/x86/cpu.h"

static struct x86_value bit_at(struct x86_cpu *cpu, struct x86_value value,
			       struct x86_value position)
{
	return x86_apply(&cpu->pool, X86_AND, 1, x86_apply(&cpu->pool, X86_SHR, 8, value, position),
			 x86_known(1));
}

static struct x86_value is_zero(struct x86_cpu *cpu, struct x86_value value)
{
	return x86_apply(&cpu->pool, X86_EQUAL, 1, value, x86_known(0));
}

static struct x86_value shift_count(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	return x86_apply(&cpu->pool, X86_AND, 1,
			 x86_read(cpu, &instruction->operands[instruction->count - 1]),
			 x86_known(instruction->operands[0].size == 8 ? 63 : 31));
}

static void set_shift_flags(struct x86_cpu *cpu, enum x86_operation operation, unsigned int size,
			    struct x86_value before, struct x86_value after, uint64_t count)
{
	uint64_t width = (uint64_t)size * 8;
	struct x86_value carry = x86_unknown(), overflow = x86_unknown();

	if (operation == X86_ROL || operation == X86_ROR) {
		carry = bit_at(cpu, after, x86_known(operation == X86_ROL ? 0 : width - 1));
	} else {
		x86_flags_derive(&cpu->flags, operation, size, before, before, after);
		if (count < width)
			carry = bit_at(cpu, before,
				       x86_known(operation == X86_SHL ? width - count : count - 1));
	}
	if (count == 1)
		overflow = bit_at(cpu, x86_apply(&cpu->pool, X86_XOR, size, before, after),
				  x86_known(width - 1));
	x86_flag_set(&cpu->flags, X86_CARRY, carry);
	x86_flag_set(&cpu->flags, X86_OVERFLOW, overflow);
}

/* With three operands it is a double shift, which fills from the second. */
static void run_shift(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	enum x86_operation operation = instruction->variant;
	struct x86_pool *pool = &cpu->pool;
	unsigned int size = operands[0].size;
	uint64_t width = (uint64_t)size * 8;
	struct x86_value before = x86_read(cpu, &operands[0]);
	struct x86_value count = x86_force(pool, shift_count(cpu, instruction));
	struct x86_value after;

	if (instruction->count == 3 && count.state == X86_KNOWN && count.bits > width)
		count = x86_unknown();
	after = x86_apply(pool, operation, size, before, count);
	if (count.state != X86_KNOWN) {
		x86_flags_forget(&cpu->flags, UINT64_MAX);
	} else if (count.bits) {
		if (instruction->count == 3)
			after = x86_apply(pool, X86_OR, size, after,
					  x86_apply(pool, operation == X86_SHL ? X86_SHR : X86_SHL,
						    size, x86_read(cpu, &operands[1]),
						    x86_known(width - count.bits)));
		set_shift_flags(cpu, operation, size, before, after, count.bits);
	}
	x86_write(cpu, &operands[0], after);
}

static void run_flagless_shift(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	struct x86_value value = x86_read(cpu, &operands[1]);

	x86_write(cpu, &operands[0],
		  x86_apply(&cpu->pool, instruction->variant, operands[0].size, value,
			    shift_count(cpu, instruction)));
}

/* The variant is what to do to the bit: X86_OR, X86_XOR, X86_AND to clear, X86_READ to keep. */
static void run_bit_test(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	struct x86_operand word = instruction->operands[0];
	struct x86_pool *pool = &cpu->pool;
	struct x86_value position = x86_read(cpu, &instruction->operands[1]);
	struct x86_value zero = x86_flag(&cpu->flags, pool, X86_ZERO);
	struct x86_value value, mask;
	uint64_t offset;

	/* In memory, a position from a register may reach far beyond the word. */
	if (word.kind == X86_OPERAND_MEMORY &&
	    instruction->operands[1].kind == X86_OPERAND_REGISTER) {
		if (!x86_require(cpu, position, &offset))
			return;
		word.constant +=
			(uint64_t)(x86_signed(offset, word.size) >> 3) & -(uint64_t)word.size;
	}
	position = x86_apply(pool, X86_AND, 1, position, x86_known(word.size * 8U - 1));
	value = x86_read(cpu, &word);
	x86_flags_forget(&cpu->flags, UINT64_MAX);
	x86_flag_set(&cpu->flags, X86_ZERO, zero);
	x86_flag_set(&cpu->flags, X86_CARRY, bit_at(cpu, value, position));
	if (instruction->variant == X86_READ)
		return;
	mask = x86_apply(pool, X86_SHL, 8, x86_known(1), position);
	if (instruction->variant == X86_AND)
		mask = x86_apply(pool, X86_XOR, 8, mask, x86_known(UINT64_MAX));
	x86_write(cpu, &word, x86_apply(pool, instruction->variant, word.size, value, mask));
}

static void run_count(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_value value = x86_read(cpu, &instruction->operands[1]);
	struct x86_value count =
		x86_apply(&cpu->pool, instruction->variant, to->size, value, x86_known(0));

	x86_flags_forget(&cpu->flags, UINT64_MAX);
	x86_flag_set(&cpu->flags, X86_ZERO, is_zero(cpu, count));
	x86_flag_set(&cpu->flags, X86_CARRY,
		     instruction->variant == X86_COUNT_ONES ? x86_known(0) : is_zero(cpu, value));
	x86_write(cpu, to, count);
}

static void run_scan(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_pool *pool = &cpu->pool;
	struct x86_value value = x86_read(cpu, &instruction->operands[1]);
	struct x86_value none = is_zero(cpu, value);
	struct x86_value position =
		x86_apply(pool, instruction->variant, to->size, value, x86_known(0));

	if (instruction->variant == X86_LEADING_ZEROS)
		position = x86_apply(pool, X86_SUB, 1, x86_known(to->size * 8U - 1), position);
	x86_flags_forget(&cpu->flags, UINT64_MAX);
	x86_flag_set(&cpu->flags, X86_ZERO, none);
	x86_write(cpu, to, x86_select(pool, none, x86_unknown(), position));
}

static void finish_bmi(struct x86_cpu *cpu, const struct x86_operand *to, struct x86_value result,
		       struct x86_value carry)
{
	x86_flags_derive(&cpu->flags, X86_AND, to->size, result, result, result);
	x86_flag_set(&cpu->flags, X86_CARRY, carry);
	x86_flag_set(&cpu->flags, X86_PARITY, x86_unknown());
	x86_write(cpu, to, result);
}

static void run_and_not(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	struct x86_value inverse = x86_apply(&cpu->pool, X86_XOR, 8, x86_read(cpu, &operands[1]),
					     x86_known(UINT64_MAX));

	finish_bmi(cpu, &operands[0],
		   x86_apply(&cpu->pool, X86_AND, operands[0].size, inverse,
			     x86_read(cpu, &operands[2])),
		   x86_known(0));
}

/* The variant combines the value with the value less one. */
static void run_lowest_bit(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_value value = x86_read(cpu, &instruction->operands[1]);
	struct x86_value less = x86_apply(&cpu->pool, X86_SUB, to->size, value, x86_known(1));

	finish_bmi(cpu, to, x86_apply(&cpu->pool, instruction->variant, to->size, value, less),
		   is_zero(cpu, value));
}

static void run_isolate_bit(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *to = &instruction->operands[0];
	struct x86_value value = x86_read(cpu, &instruction->operands[1]);
	struct x86_value negated = x86_apply(&cpu->pool, X86_SUB, to->size, x86_known(0), value);

	finish_bmi(cpu, to, x86_apply(&cpu->pool, X86_AND, to->size, value, negated),
		   x86_apply(&cpu->pool, X86_BELOW, 1, x86_known(0), value));
}

static struct x86_value low_bits(struct x86_pool *pool, struct x86_value value,
				 struct x86_value count)
{
	struct x86_value limit = x86_apply(pool, X86_SHL, 8, x86_known(1), count);

	return x86_apply(pool, X86_AND, 8, value, x86_apply(pool, X86_SUB, 8, limit, x86_known(1)));
}

static void run_zero_high(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	struct x86_value count = x86_narrow(&cpu->pool, x86_read(cpu, &operands[2]), 1);

	finish_bmi(
		cpu, &operands[0], low_bits(&cpu->pool, x86_read(cpu, &operands[1]), count),
		x86_apply(&cpu->pool, X86_BELOW, 1, x86_known(operands[0].size * 8U - 1), count));
}

static void run_field(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *operands = instruction->operands;
	struct x86_pool *pool = &cpu->pool;
	struct x86_value control = x86_read(cpu, &operands[2]);
	struct x86_value value = x86_apply(pool, X86_SHR, 8, x86_read(cpu, &operands[1]),
					   x86_narrow(pool, control, 1));

	finish_bmi(cpu, &operands[0],
		   low_bits(pool, value, x86_apply(pool, X86_SHR, 1, control, x86_known(8))),
		   x86_known(0));
	x86_flag_set(&cpu->flags, X86_SIGN, x86_unknown());
}

/* Applies the variant to the last two operands. */
static void run_flagless(struct x86_cpu *cpu, const struct x86_instruction *instruction)
{
	const struct x86_operand *last = &instruction->operands[instruction->count - 1];
	struct x86_value a = x86_read(cpu, last - 1);

	x86_write(cpu, &instruction->operands[0],
		  x86_apply(&cpu->pool, instruction->variant, last->size, a, x86_read(cpu, last)));
}

const struct x86_rule x86_bit_rules[] = {
	X86_RULE(SHL, run_shift, X86_SHL),
	X86_RULE(SHR, run_shift, X86_SHR),
	X86_RULE(SAR, run_shift, X86_SAR),
	X86_RULE(ROL, run_shift, X86_ROL),
	X86_RULE(ROR, run_shift, X86_ROR),
	X86_RULE(SHLD, run_shift, X86_SHL),
	X86_RULE(SHRD, run_shift, X86_SHR),
	X86_RULE(SHLX, run_flagless_shift, X86_SHL),
	X86_RULE(SHRX, run_flagless_shift, X86_SHR),
	X86_RULE(SARX, run_flagless_shift, X86_SAR),
	X86_RULE(RORX, run_flagless_shift, X86_ROR),
	X86_RULE(BT, run_bit_test, X86_READ),
	X86_RULE(BTS, run_bit_test, X86_OR),
	X86_RULE(BTR, run_bit_test, X86_AND),
	X86_RULE(BTC, run_bit_test, X86_XOR),
	X86_RULE(POPCNT, run_count, X86_COUNT_ONES),
	X86_RULE(TZCNT, run_count, X86_TRAILING_ZEROS),
	X86_RULE(LZCNT, run_count, X86_LEADING_ZEROS),
	X86_RULE(BSF, run_scan, X86_TRAILING_ZEROS),
	X86_RULE(BSR, run_scan, X86_LEADING_ZEROS),
	X86_RULE(ANDN, run_and_not, 0),
	X86_RULE(BLSR, run_lowest_bit, X86_AND),
	X86_RULE(BLSMSK, run_lowest_bit, X86_XOR),
	X86_RULE(BLSI, run_isolate_bit, 0),
	X86_RULE(BZHI, run_zero_high, 0),
	X86_RULE(BEXTR, run_field, 0),
	X86_RULE(PDEP, run_flagless, X86_DEPOSIT),
	X86_RULE(PEXT, run_flagless, X86_EXTRACT),
	X86_RULE(CRC32, run_flagless, X86_CRC32),
	{ 0 },
};
