#include "capture/timer/x86/flags.h"

uint64_t x86_flag_mask(enum x86_flag flag)
{
	static const uint16_t masks[X86_FLAGS] = {
		[X86_CARRY] = 0x1, [X86_PARITY] = 0x4,	   [X86_ZERO] = 0x40,
		[X86_SIGN] = 0x80, [X86_OVERFLOW] = 0x800,
	};

	return masks[flag];
}

void x86_flags_load(struct x86_flags *flags, uint64_t rflags)
{
	for (enum x86_flag flag = 0; flag < X86_FLAGS; flag++)
		x86_flag_set(flags, flag, x86_known((rflags & x86_flag_mask(flag)) != 0));
}

void x86_flags_forget(struct x86_flags *flags, uint64_t rflags_mask)
{
	for (enum x86_flag flag = 0; rflags_mask && flag < X86_FLAGS; flag++)
		if (rflags_mask & x86_flag_mask(flag))
			x86_flag_set(flags, flag, x86_unknown());
}

static struct x86_value top_bit(struct x86_pool *pool, unsigned int size, struct x86_value value)
{
	return x86_apply(pool, X86_SHR, size, value, x86_known(size * 8 - 1));
}

/* A difference is checked as the sum that undoes it: result + b = a. */
static struct x86_value carry_or_overflow(const struct x86_flags *flags, struct x86_pool *pool,
					  enum x86_flag flag)
{
	bool adds = flags->operation == X86_ADD;
	struct x86_value term = adds ? flags->a : flags->result;
	struct x86_value sum = adds ? flags->result : flags->a;
	struct x86_value bits;

	if (!adds && flags->operation != X86_SUB)
		return x86_known(0);
	/* Overflow: both terms differ in sign from the sum. */
	bits = x86_apply(pool, X86_AND, 8, x86_apply(pool, X86_XOR, 8, term, sum),
			 x86_apply(pool, X86_XOR, 8, flags->b, sum));
	/* It is also the carry into the top bit, exclusive-or the carry out of it. */
	if (flag == X86_CARRY) {
		bits = x86_apply(pool, X86_XOR, 8, bits, sum);
		bits = x86_apply(pool, X86_XOR, 8, bits, term);
		bits = x86_apply(pool, X86_XOR, 8, bits, flags->b);
	}
	return top_bit(pool, flags->size, bits);
}

struct x86_value x86_flag(const struct x86_flags *flags, struct x86_pool *pool, enum x86_flag flag)
{
	struct x86_value ones;

	if (flags->given & 1U << flag)
		return flags->values[flag];
	switch (flag) {
	case X86_ZERO:
		return x86_apply(pool, X86_EQUAL, 1, flags->result, x86_known(0));
	case X86_SIGN:
		return top_bit(pool, flags->size, flags->result);
	case X86_PARITY:
		ones = x86_apply(pool, X86_COUNT_ONES, 1, x86_narrow(pool, flags->result, 1),
				 x86_known(0));
		return x86_apply(pool, X86_AND, 1, x86_apply(pool, X86_XOR, 1, ones, x86_known(1)),
				 x86_known(1));
	default:
		return carry_or_overflow(flags, pool, flag);
	}
}

struct x86_value x86_condition(const struct x86_flags *flags, struct x86_pool *pool,
			       unsigned int condition)
{
	static const enum x86_flag first_flag[] = {
		X86_OVERFLOW, X86_CARRY,  X86_ZERO, X86_CARRY,
		X86_SIGN,     X86_PARITY, X86_SIGN, X86_SIGN,
	};
	unsigned int positive = condition & ~1U;
	struct x86_value holds = x86_flag(flags, pool, first_flag[condition / 2]);

	if (positive == X86_IF_LESS || positive == X86_IF_LESS_OR_EQUAL)
		holds = x86_apply(pool, X86_XOR, 1, holds, x86_flag(flags, pool, X86_OVERFLOW));
	if (positive == X86_IF_BELOW_OR_EQUAL || positive == X86_IF_LESS_OR_EQUAL)
		holds = x86_apply(pool, X86_OR, 1, holds, x86_flag(flags, pool, X86_ZERO));
	return condition & 1 ? x86_apply(pool, X86_XOR, 1, holds, x86_known(1)) : holds;
}
