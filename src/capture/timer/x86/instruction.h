/*
 * Decoded instructions, in a form that is small enough to cache and does not depend on where the
 * code lies. To model one more instruction, add a rule to the table of the file where it belongs.
 */
#pragma once

#include <Zydis/Zydis.h>

#include "capture/timer/x86/thread.h"

#define X86_MAX_LENGTH 15
#define X86_MAX_OPERANDS 3

/* As the base or index of an address. */
#define X86_NO_REGISTER 16
#define X86_NEXT_IP 17
#define X86_VECTOR_INDEX 18

enum x86_operand_kind {
	X86_OPERAND_REGISTER,
	X86_OPERAND_HIGH_BYTE, /* ah, ch, dh, bh */
	X86_OPERAND_VECTOR,    /* xmm or ymm, 0 to 15 */
	X86_OPERAND_IMMEDIATE,
	X86_OPERAND_MEMORY,
};

enum x86_segment {
	X86_FLAT,
	X86_FS,
	X86_GS,
};

struct x86_operand {
	uint64_t constant; /* an immediate or a displacement, sign-extended */
	uint16_t size;	   /* bytes */
	uint8_t kind;
	uint8_t number; /* of the register, or of the address's base */
	uint8_t index;
	uint8_t scale;
	uint8_t segment;
	uint8_t address_size;
};

enum x86_repeat {
	X86_ONCE,
	X86_REPEAT,
	X86_REPEAT_EQUAL,
	X86_REPEAT_UNEQUAL,
};

struct x86_cpu;
struct x86_instruction;

typedef void x86_handler(struct x86_cpu *cpu, const struct x86_instruction *instruction);

struct x86_instruction {
	uint8_t bytes[X86_MAX_LENGTH];
	uint8_t length;
	x86_handler *handler;
	uint8_t variant; /* from the rule */
	uint8_t size;	 /* the operand size in bytes */
	uint8_t count;	 /* of operands */
	uint8_t repeat;
	bool vex;
	bool branches;
	bool fills_vector;	  /* any vector or mask register */
	bool loads;		  /* from its explicit memory operand */
	bool stores;		  /* to it */
	uint16_t general_written; /* a bit for each register */
	uint16_t vectors_written;
	uint16_t flags_written; /* as in rflags */
	struct x86_operand operands[X86_MAX_OPERANDS];
};

/* Tables of rules end with a zeroed one. */
struct x86_rule {
	x86_handler *handler;
	ZydisMnemonic mnemonic;
	uint8_t variant; /* tells apart the instructions that share a handler */
	uint8_t size;	 /* if not 0, in place of the operand size */
};

#define X86_RULE(name, handler, ...)                                                               \
	{                                                                                          \
		handler, ZYDIS_MNEMONIC_##name, __VA_ARGS__                                        \
	}

#define X86_SSE_AND_AVX(name, ...) X86_RULE(name, __VA_ARGS__), X86_RULE(V##name, __VA_ARGS__)

extern const struct x86_rule x86_move_rules[], x86_arithmetic_rules[], x86_bit_rules[],
	x86_control_rules[], x86_string_rules[], x86_vector_rules[], x86_real_rules[];

/* For an instruction with no rule: notes its load, and makes all that it writes unknown. */
x86_handler x86_run_opaque;
/* Ends the walk, with the variant as the reason. */
x86_handler x86_run_stop;

struct x86_decoder {
	ZydisDecoder zydis;
	const struct x86_rule *rules[ZYDIS_MNEMONIC_MAX_VALUE + 1];
};

void x86_decoder_init(struct x86_decoder *decoder);

/* Fails if the bytes do not start with a whole, valid instruction. */
bool x86_decode(const struct x86_decoder *decoder, const uint8_t *bytes, size_t size,
		struct x86_instruction *instruction);
