/* What a walk does when it cannot know, on small pieces of machine code. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include <string.h>

#include "capture/timer/x86/walk.h"

#define CODE 0x400000
#define PADDING 128 /* of nops, before the code */
#define DATA 0x600000
#define UNMAPPED 0x700000

#define LOAD_RAX_FROM_RSI "\x48\x8b\x06"
#define LOAD_RBX_FROM_RAX "\x48\x8b\x18"
#define STORE_RBX_AT_RAX "\x48\x89\x18"
#define ADD_RSI_DATA_TO_RAX "\x48\x03\x06"
#define TEST_RAX_AND_SKIP "\x48\x85\xc0\x75\x00"
#define RAX_FROM_FLOAT "\xf2\x48\x0f\x2c\xc0"
#define SYSCALL "\x0f\x05"

struct machine {
	struct x86_walker *walker;
	struct x86_target target;
	struct x86_registers registers;
	uint8_t code[256];
	size_t code_size;
	size_t code_step; /* the most that one read gives */
	uint64_t data[8];
	unsigned int data_reads;
};

static size_t read_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct machine *machine = context;
	uint64_t offset = address - (CODE - PADDING);

	if (offset >= machine->code_size)
		return 0;
	if (size > machine->code_size - offset)
		size = machine->code_size - offset;
	if (size > machine->code_step)
		size = machine->code_step;
	memcpy(bytes, machine->code + offset, size);
	return size;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size)
{
	struct machine *machine = context;

	machine->data_reads++;
	if (address - DATA > sizeof(machine->data) - size)
		return false;
	memcpy(bytes, (uint8_t *)machine->data + (address - DATA), size);
	return true;
}

static int set_up(void **state)
{
	struct machine *machine = test_calloc(1, sizeof(*machine));

	machine->walker = x86_walker_new();
	machine->target = (struct x86_target){ read_code, read_data, machine };
	machine->registers.ip = CODE;
	machine->registers.general[X86_RSI] = DATA;
	machine->registers.general[X86_RDI] = UNMAPPED;
	machine->code_step = SIZE_MAX;
	machine->data[0] = DATA + 16;
	*state = machine;
	return !machine->walker;
}

static int tear_down(void **state)
{
	struct machine *machine = *state;

	x86_walker_free(machine->walker);
	test_free(machine);
	return 0;
}

static const struct x86_window *walk_bytes(struct machine *machine, const char *code, size_t size)
{
	memset(machine->code, 0x90, PADDING);
	memcpy(machine->code + PADDING, code, size);
	machine->code_size = PADDING + size;
	return x86_walk(machine->walker, &machine->target, &machine->registers, 2000);
}

#define walk(machine, code) walk_bytes(machine, code, sizeof(code) - 1)

static void expect(const struct x86_window *window, enum x86_stop stop, unsigned int count,
		   uint64_t last_address)
{
	assert_int_equal(window->stop, stop);
	assert_int_equal(window->count, count);
	if (count)
		assert_int_equal(window->loads[count - 1].address, last_address);
}

static void reads_only_the_values_that_matter(void **state)
{
	struct machine *machine = *state;

	expect(walk(machine, ADD_RSI_DATA_TO_RAX "\xeb\xfb"), X86_STOP_WINDOW, X86_MAX_LOADS, DATA);
	assert_int_equal(machine->data_reads, 0);
	expect(walk(machine, LOAD_RAX_FROM_RSI LOAD_RBX_FROM_RAX SYSCALL), X86_STOP_SYSTEM_CALL, 2,
	       DATA + 16);
	assert_int_equal(machine->data_reads, 1);
}

static void an_unknown_value_ends_the_walk_where_it_matters(void **state)
{
	expect(walk(*state, RAX_FROM_FLOAT LOAD_RAX_FROM_RSI SYSCALL), X86_STOP_SYSTEM_CALL, 1,
	       DATA);
	expect(walk(*state, RAX_FROM_FLOAT LOAD_RBX_FROM_RAX SYSCALL), X86_STOP_SYSTEM_CALL, 1, 0);
	expect(walk(*state, RAX_FROM_FLOAT TEST_RAX_AND_SKIP SYSCALL), X86_STOP_UNKNOWN, 0, 0);
	expect(walk(*state, RAX_FROM_FLOAT STORE_RBX_AT_RAX SYSCALL), X86_STOP_UNKNOWN, 0, 0);
	/* vpgatherdd ymm0, [rsi + ymm1 * 4], ymm2 */
	expect(walk(*state, "\xc4\xe2\x6d\x90\x04\x8e" SYSCALL), X86_STOP_SYSTEM_CALL, 1, 0);
	/* vmovdqu64 zmm16, [rsi + 64], whose displacement is scaled */
	expect(walk(*state, "\x62\xe1\xfe\x48\x6f\x46\x01"), X86_STOP_CODE, 1, DATA + 64);
}

static void unreadable_and_wild_addresses_end_it(void **state)
{
	struct machine *machine = *state;

	machine->data[0] = 8;
	expect(walk(machine, LOAD_RAX_FROM_RSI LOAD_RBX_FROM_RAX), X86_STOP_FAULT, 1, DATA);
	machine->registers.general[X86_RSI] = UNMAPPED;
	expect(walk(machine, LOAD_RAX_FROM_RSI LOAD_RBX_FROM_RAX), X86_STOP_DATA, 1, UNMAPPED);
	/* div rcx; xsave [rsi]; wrfsbase rax; ud2 */
	expect(walk(machine, "\x48\xf7\xf1"), X86_STOP_FAULT, 0, 0);
	expect(walk(machine, "\x0f\xae\x26"), X86_STOP_INSTRUCTION, 0, 0);
	expect(walk(machine, "\xf3\x48\x0f\xae\xd0"), X86_STOP_INSTRUCTION, 0, 0);
	expect(walk(machine, "\x0f\x0b"), X86_STOP_INSTRUCTION, 0, 0);
}

static void fs_is_used_only_when_known(void **state)
{
	struct machine *machine = *state;

	/* mov rax, fs:[0x28] */
	expect(walk(machine, "\x64\x48\x8b\x04\x25\x28\0\0\0"), X86_STOP_CODE, 1, 0);
	machine->registers.fs_base = DATA;
	expect(walk(machine, "\x64\x48\x8b\x04\x25\x28\0\0\0"), X86_STOP_CODE, 1, DATA + 0x28);
}

static void rewritten_code_is_decoded_anew(void **state)
{
	struct machine *machine = *state;

	/* mov rax, [rsi + 8], and then the same with 24 */
	expect(walk(machine, "\x48\x8b\x46\x08"), X86_STOP_CODE, 1, DATA + 8);
	expect(walk(machine, "\x48\x8b\x46\x18"), X86_STOP_CODE, 1, DATA + 24);
	expect(walk(machine, "\x48\x8b\x46"), X86_STOP_CODE, 0, 0);
	machine->code_step = 1;
	expect(walk(machine, "\x48\x8b\x46\x10"), X86_STOP_CODE, 1, DATA + 16);
}

static void an_interrupted_copy_keeps_its_tick(void **state)
{
	struct machine *machine = *state;

	/* rep movsb */
	machine->registers.general[X86_RCX] = 130;
	expect(walk(machine, "\xf3\xa4" LOAD_RAX_FROM_RSI), X86_STOP_WINDOW, 3, DATA + 128);
	expect(walk(machine, "\x90\xf3\xa4" LOAD_RAX_FROM_RSI), X86_STOP_CODE, 4, DATA + 130);
	machine->registers.general[X86_RCX] = UINT64_MAX;
	expect(walk(machine, "\x90\xf3\xa4"), X86_STOP_WINDOW, X86_MAX_LOADS, DATA + 255 * 64);
}

static void looks_back_only_over_vector_loads(void **state)
{
	struct machine *machine = *state;

	/* vmovdqu ymm1, [rsi]; vpcmpeqb ymm1, ymm1, [rdi]; the tick; vpmovmskb eax, ymm1 */
	machine->registers.ip = CODE + 11;
	expect(walk(machine, LOAD_RAX_FROM_RSI
		    "\xc5\xfe\x6f\x0e\xc5\xf5\x74\x0f\xc5\xfd\xd7\xc1" TEST_RAX_AND_SKIP),
	       X86_STOP_UNKNOWN, 0, 0);
	expect(x86_walk_back(machine->walker, &machine->target, &machine->registers),
	       X86_STOP_WINDOW, 2, UNMAPPED);
	/* With add rsi, 32 after the load, rsi is no longer what the load used. */
	machine->registers.ip = CODE + 8;
	walk(machine, "\xc5\xfe\x6f\x0e\x48\x83\xc6\x20\xc5\xfd\xd7\xc1" TEST_RAX_AND_SKIP);
	expect(x86_walk_back(machine->walker, &machine->target, &machine->registers),
	       X86_STOP_WINDOW, 0, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reads_only_the_values_that_matter),
		TEST(an_unknown_value_ends_the_walk_where_it_matters),
		TEST(unreadable_and_wild_addresses_end_it),
		TEST(fs_is_used_only_when_known),
		TEST(rewritten_code_is_decoded_anew),
		TEST(an_interrupted_copy_keeps_its_tick),
		TEST(looks_back_only_over_vector_loads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
