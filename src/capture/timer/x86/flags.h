/*
 * The five flags that conditions test. Most are never looked at, so an instruction leaves its
 * operands here and a flag is worked out on demand. A flag that the CPU leaves undefined is
 * unknown.
 */
#pragma once

#include "capture/timer/x86/value.h"

enum x86_flag {
	X86_CARRY,
	X86_PARITY,
	X86_ZERO,
	X86_SIGN,
	X86_OVERFLOW,
	X86_FLAGS,
};

/* In the order of their encoding: adding 1 negates a condition. */
enum x86_condition {
	X86_IF_OVERFLOW = 0,
	X86_IF_BELOW = 2,
	X86_IF_ZERO = 4,
	X86_IF_BELOW_OR_EQUAL = 6,
	X86_IF_SIGN = 8,
	X86_IF_PARITY = 10,
	X86_IF_LESS = 12,
	X86_IF_LESS_OR_EQUAL = 14,
};

struct x86_flags {
	struct x86_value a, b, result;
	enum x86_operation operation;
	unsigned int size;
	unsigned int given; /* a bit for each flag that is in values[] instead */
	struct x86_value values[X86_FLAGS];
};

/* The flag's bit in rflags. */
uint64_t x86_flag_mask(enum x86_flag flag);

void x86_flags_load(struct x86_flags *flags, uint64_t rflags);
void x86_flags_forget(struct x86_flags *flags, uint64_t rflags_mask);

/*
 * Sets all five from a result. Carry and overflow follow from X86_ADD and X86_SUB, with or without
 * a carry in, and are clear after any other operation.
 */
static inline void x86_flags_derive(struct x86_flags *flags, enum x86_operation operation,
				    unsigned int size, struct x86_value a, struct x86_value b,
				    struct x86_value result)
{
	flags->a = a;
	flags->b = b;
	flags->result = result;
	flags->operation = operation;
	flags->size = size;
	flags->given = 0;
}

static inline void x86_flag_set(struct x86_flags *flags, enum x86_flag flag, struct x86_value value)
{
	flags->given |= 1U << flag;
	flags->values[flag] = value;
}

/* These give 1 or 0. */
struct x86_value x86_flag(const struct x86_flags *flags, struct x86_pool *pool, enum x86_flag flag);
struct x86_value x86_condition(const struct x86_flags *flags, struct x86_pool *pool,
			       unsigned int condition);
