/*
 * Values of up to 64 bits that are known, unknown, or not worked out yet.
 *
 * Reading a target's memory costs system calls, and most loaded values never reach an address or a
 * branch. So a load gives a pending value, an operation on a pending value gives another, and
 * x86_force() does the reads and the arithmetic for just those that matter.
 */
#pragma once

#include "capture/timer/x86/thread.h"

#define X86_MAX_PENDING 8192

/* Sizes are in bytes. Operands and results are zero-extended from theirs. */
enum x86_operation {
	X86_ADD,
	X86_SUB,
	X86_AND,
	X86_OR,
	X86_XOR,
	X86_SHL,
	X86_SHR,
	X86_SAR,
	X86_ROL,
	X86_ROR,
	X86_MUL,
	X86_MUL_HIGH,
	X86_MUL_HIGH_SIGNED,
	X86_BELOW,  /* 1 or 0 */
	X86_EQUAL,  /* 1 or 0 */
	X86_EXTEND, /* a, sign-extended from b bytes */
	X86_MERGE,  /* a, with its low "size" bytes replaced by b; the result has 8 bytes */
	X86_COUNT_ONES,
	X86_TRAILING_ZEROS,
	X86_LEADING_ZEROS,
	X86_SWAP_BYTES,
	X86_DEPOSIT,
	X86_EXTRACT,
	X86_CRC32, /* of the "size" bytes of b, continuing from a; the result has 4 bytes */
	X86_BYTES_EQUAL,
	X86_BYTES_MINIMUM,
	X86_BYTES_SIGNS,
	X86_REAL_ADD, /* of floats or doubles, by their size */
	X86_REAL_SUB,
	X86_REAL_MUL,
	X86_REAL_DIV,
	X86_REAL_ORDER,	       /* the rflags that comparing them gives */
	X86_REAL_FROM_INTEGER, /* in these three, b is the size of a */
	X86_REAL_TRUNCATE,
	X86_REAL_RESIZE,
	X86_READ,    /* memory at a */
	X86_SETTLED, /* a is the result */
};

enum x86_state {
	X86_KNOWN,
	X86_UNKNOWN,
	X86_UNREADABLE, /* unknown, because read_data failed */
	X86_PENDING,
};

struct x86_value {
	uint64_t bits; /* when pending, an index in the pool */
	enum x86_state state;
};

struct x86_pending {
	struct x86_value a, b;
	enum x86_operation operation;
	unsigned int size;
};

struct x86_pool {
	const struct x86_target *target;
	unsigned int count;
	struct x86_pending pending[X86_MAX_PENDING];
	uint16_t work[X86_MAX_PENDING];
};

static inline struct x86_value x86_known(uint64_t bits)
{
	return (struct x86_value){ bits, X86_KNOWN };
}

static inline struct x86_value x86_unknown(void)
{
	return (struct x86_value){ 0, X86_UNKNOWN };
}

static inline uint64_t x86_mask(unsigned int size)
{
	return size >= 8 ? UINT64_MAX : (UINT64_C(1) << (size * 8)) - 1;
}

static inline int64_t x86_signed(uint64_t bits, unsigned int size)
{
	uint64_t sign = x86_mask(size) ^ (x86_mask(size) >> 1);

	return (int64_t)(((bits & x86_mask(size)) ^ sign) - sign);
}

uint64_t x86_compute(enum x86_operation operation, unsigned int size, uint64_t a, uint64_t b);

/* The result is pending if an operand is; and unknown if one is, or if the pool is full. */
struct x86_value x86_apply(struct x86_pool *pool, enum x86_operation operation, unsigned int size,
			   struct x86_value a, struct x86_value b);

/* The low bytes of a value. */
struct x86_value x86_narrow(struct x86_pool *pool, struct x86_value value, unsigned int size);

/* The condition is 1 or 0. */
struct x86_value x86_select(struct x86_pool *pool, struct x86_value condition,
			    struct x86_value if_true, struct x86_value if_false);

/* The same value, no longer pending. */
struct x86_value x86_force(struct x86_pool *pool, struct x86_value value);
