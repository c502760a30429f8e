/* The arithmetic behind each operation, on known values. */
#include "capture/timer/x86/value.h"

#define CRC32C_POLYNOMIAL 0x82f63b78U /* bit-reversed */

static uint64_t rotate_left(uint64_t bits, uint64_t count, unsigned int size)
{
	unsigned int width = size * 8;

	count &= width - 1;
	return count ? bits << count | bits >> (width - count) : bits;
}

static uint64_t move_masked_bits(uint64_t bits, uint64_t mask, bool deposit)
{
	uint64_t result = 0;

	for (uint64_t packed = 1; mask; mask &= mask - 1, packed <<= 1) {
		uint64_t spread = mask & -mask;

		if (bits & (deposit ? packed : spread))
			result |= deposit ? spread : packed;
	}
	return result;
}

static uint64_t crc32c(uint64_t crc, uint64_t bits, unsigned int size)
{
	for (unsigned int i = 0; i < size * 8; i++)
		crc = crc >> 1 ^ ((crc ^ bits >> i) & 1 ? CRC32C_POLYNOMIAL : 0);
	return crc;
}

static uint64_t each_byte(enum x86_operation operation, uint64_t a, uint64_t b)
{
	uint64_t result = 0;

	for (unsigned int shift = 0; shift < 64; shift += 8) {
		uint64_t x = a >> shift & 0xff, y = b >> shift & 0xff;

		if (operation == X86_BYTES_EQUAL)
			result |= (x == y ? UINT64_C(0xff) : 0) << shift;
		else
			result |= (x < y ? x : y) << shift;
	}
	return result;
}

union real {
	uint64_t bits;
	float narrow;
	double wide;
};

static double real_from(uint64_t bits, uint64_t size)
{
	union real real = { bits };

	return size == 4 ? (double)real.narrow : real.wide;
}

/* A double is wide enough that float arithmetic done in it still rounds the same. */
static uint64_t real_bits(double number, unsigned int size)
{
	union real real = { 0 };

	if (size == 4)
		real.narrow = (float)number;
	else
		real.wide = number;
	return real.bits;
}

/* Out of range, the CPU gives the lowest integer. */
static uint64_t real_truncate(double number, unsigned int size)
{
	uint64_t lowest = x86_mask(size) / 2 + 1;

	if (number < (double)lowest && number > -(double)lowest)
		return (uint64_t)(int64_t)number;
	return lowest;
}

static uint64_t compute_real(enum x86_operation operation, unsigned int size, uint64_t a,
			     uint64_t b)
{
	enum {
		CARRY = 0x1,
		PARITY = 0x4,
		ZERO = 0x40
	};
	double x = real_from(a, size), y = real_from(b, size);
	int64_t integer;

	switch (operation) {
	case X86_REAL_ADD:
		return real_bits(x + y, size);
	case X86_REAL_SUB:
		return real_bits(x - y, size);
	case X86_REAL_MUL:
		return real_bits(x * y, size);
	case X86_REAL_DIV:
		return real_bits(x / y, size);
	case X86_REAL_ORDER:
		if (__builtin_isunordered(x, y))
			return CARRY | PARITY | ZERO;
		if (x < y)
			return CARRY;
		return x > y ? 0 : ZERO;
	case X86_REAL_FROM_INTEGER:
		integer = x86_signed(a, (unsigned int)b);
		return real_bits(size == 4 ? (double)(float)integer : (double)integer, size);
	case X86_REAL_TRUNCATE:
		return real_truncate(real_from(a, b), size);
	default:
		return real_bits(real_from(a, b), size);
	}
}

uint64_t x86_compute(enum x86_operation operation, unsigned int size, uint64_t a, uint64_t b)
{
	uint64_t mask = x86_mask(size);
	unsigned int width = size * 8;

	switch (operation) {
	case X86_ADD:
		return (a + b) & mask;
	case X86_SUB:
		return (a - b) & mask;
	case X86_AND:
		return a & b & mask;
	case X86_OR:
		return (a | b) & mask;
	case X86_XOR:
		return (a ^ b) & mask;
	case X86_SHL:
		return b < 64 ? a << b & mask : 0;
	case X86_SHR:
		return b < 64 ? a >> b & mask : 0;
	case X86_MUL:
		return a * b & mask;
	case X86_EQUAL:
		return a == b;
	case X86_SAR:
		return (uint64_t)(x86_signed(a, size) >> (b < 64 ? b : 63)) & mask;
	case X86_ROL:
		return rotate_left(a, b, size) & mask;
	case X86_ROR:
		return rotate_left(a, -b, size) & mask;
	case X86_MUL_HIGH:
		return (uint64_t)((__uint128_t)a * b >> width) & mask;
	case X86_MUL_HIGH_SIGNED:
		return (uint64_t)((__int128_t)x86_signed(a, size) * x86_signed(b, size) >> width) &
		       mask;
	case X86_BELOW:
		return a < b;
	case X86_EXTEND:
		return (uint64_t)x86_signed(a, (unsigned int)b) & mask;
	case X86_MERGE:
		return (a & ~mask) | (b & mask);
	case X86_CRC32:
		return crc32c(a & UINT32_MAX, b, size);
	case X86_COUNT_ONES:
		return (uint64_t)__builtin_popcountll(a);
	case X86_TRAILING_ZEROS:
		return a ? (uint64_t)__builtin_ctzll(a) : width;
	case X86_LEADING_ZEROS:
		return a ? (uint64_t)__builtin_clzll(a) - (64 - width) : width;
	case X86_SWAP_BYTES:
		return __builtin_bswap64(a) >> (64 - width);
	case X86_DEPOSIT:
	case X86_EXTRACT:
		return move_masked_bits(a, b, operation == X86_DEPOSIT) & mask;
	case X86_BYTES_SIGNS:
		return move_masked_bits(a, UINT64_C(0x8080808080808080), false);
	case X86_BYTES_EQUAL:
	case X86_BYTES_MINIMUM:
		return each_byte(operation, a, b);
	default:
		return compute_real(operation, size, a, b) & mask;
	}
}
