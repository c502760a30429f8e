/* What goes into a walk over a thread's code, and what comes out: registers, memory and loads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define X86_MAX_LOADS 256

/* In the order of their encoding. */
enum x86_register {
	X86_RAX,
	X86_RCX,
	X86_RDX,
	X86_RBX,
	X86_RSP,
	X86_RBP,
	X86_RSI,
	X86_RDI,
	X86_R8,
	X86_REGISTERS = 16,
};

struct x86_registers {
	uint64_t general[X86_REGISTERS];
	uint64_t ip;
	uint64_t flags;
	uint64_t fs_base; /* 0 when unknown */
	uint16_t unknown; /* a bit for each general register whose value is lost */
};

struct x86_target {
	/* Copies up to size bytes of code and returns how many; 0 if there are none to be had. */
	size_t (*read_code)(void *context, uint64_t address, void *bytes, size_t size);
	/* Copies exactly size bytes, at most 8, or fails. */
	bool (*read_data)(void *context, uint64_t address, void *bytes, size_t size);
	void *context;
};

/* A repeated string instruction counts as one load for each 64 bytes. */
struct x86_load {
	uint64_t ip;
	uint64_t address; /* 0 when it depends on an unknown value */
};

enum x86_stop {
	X86_RUNNING,
	X86_STOP_WINDOW,      /* went as far as was asked, or as there is room for */
	X86_STOP_UNKNOWN,     /* needed a value that is not modelled, such as a vector register's */
	X86_STOP_DATA,	      /* needed a value that read_data did not give */
	X86_STOP_CODE,	      /* read_code gave nothing, or nothing that decodes */
	X86_STOP_SYSTEM_CALL, /* the thread enters the kernel */
	X86_STOP_INSTRUCTION, /* one whose effect on control or memory is not modelled */
	X86_STOP_FAULT,	      /* a wild address or a division error, which the CPU would trap */
};

struct x86_window {
	struct x86_load loads[X86_MAX_LOADS]; /* in program order */
	unsigned int count;
	unsigned int instructions; /* how many were completed */
	enum x86_stop stop;
};
