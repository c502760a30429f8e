/*
 * The state of a walk, and the steps that instruction handlers are made of.
 *
 * Handlers do not check for failure. A step that cannot be taken sets window.stop, and from then on
 * nothing is stored, noted or written to a general register.
 */
#pragma once

#include "capture/timer/x86/flags.h"
#include "capture/timer/x86/instruction.h"

#define X86_VECTORS 16
#define X86_LANES 4 /* of 64 bits in a ymm register */
#define X86_MAX_STORES 1024

/* A walk sees its own stores laid over the target's memory. */
struct x86_store {
	uint64_t address;
	unsigned int size; /* at most 8 */
	struct x86_value value;
};

struct x86_cpu {
	uint64_t ip;
	uint64_t next_ip;
	uint64_t fs_base;
	bool backwards; /* the direction flag */
	struct x86_value general[X86_REGISTERS];
	struct x86_value vectors[X86_VECTORS][X86_LANES];
	struct x86_flags flags;
	struct x86_window window;
	struct x86_pool pool;
	unsigned int store_count;
	struct x86_store stores[X86_MAX_STORES]; /* in program order */
};

void x86_cpu_reset(struct x86_cpu *cpu, const struct x86_target *target,
		   const struct x86_registers *start);

/* Only the first reason is kept. */
void x86_stop(struct x86_cpu *cpu, enum x86_stop reason);

/* Gives a value that the walk cannot go on without, or ends the walk. */
bool x86_require(struct x86_cpu *cpu, struct x86_value value, uint64_t *bits);

struct x86_value x86_get(struct x86_cpu *cpu, unsigned int number, unsigned int size);
/* As on the CPU, writing 4 bytes clears the upper half, and writing fewer keeps the rest. */
void x86_set(struct x86_cpu *cpu, unsigned int number, unsigned int size, struct x86_value value);

struct x86_value x86_address(struct x86_cpu *cpu, const struct x86_operand *operand);

/* Adds a load to the window, and returns its address, no longer pending. */
struct x86_value x86_note_load(struct x86_cpu *cpu, struct x86_value address);
/* What lies at an offset from an address that x86_note_load() returned. */
struct x86_value x86_peek(struct x86_cpu *cpu, struct x86_value address, unsigned int offset,
			  unsigned int size);
struct x86_value x86_load(struct x86_cpu *cpu, struct x86_value address, unsigned int size);

/* More than 8 bytes are filled with copies of the value. */
void x86_store(struct x86_cpu *cpu, struct x86_value address, uint64_t size,
	       struct x86_value value);

/* Any operand but a vector register. Each read of a memory operand is a load. */
struct x86_value x86_read(struct x86_cpu *cpu, const struct x86_operand *operand);
void x86_write(struct x86_cpu *cpu, const struct x86_operand *operand, struct x86_value value);

void x86_push(struct x86_cpu *cpu, unsigned int size, struct x86_value value);
struct x86_value x86_pop(struct x86_cpu *cpu, unsigned int size);
