/* Which access a tick is taken to have waited for, on small pieces of machine code. */
#include "base/macros.h"
#include "capture/timer/x86/wait.h"
#include "support/unit.h"

#define CODE 0x400000
#define PADDING 128 /* of nops, on both sides */
#define DATA 0x600000
#define HEAP 0x700000 /* not readable */

struct program {
	uint8_t code[2 * PADDING + 64];
	uint64_t data[2];
};

static size_t read_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct program *program = context;
	uint64_t offset = MIN_OF(address - (CODE - PADDING), sizeof(program->code));

	size = MIN_OF(size, sizeof(program->code) - offset);
	memcpy(bytes, program->code + offset, size);
	return size;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct program *program = context;

	if (address - DATA > sizeof(program->data) - size)
		return false;
	memcpy(bytes, (const uint8_t *)program->data + (address - DATA), size);
	return true;
}

/* The tick lands between @before and @after, which hold no zero byte. rsi points to the data. */
static void check(const char *before, const char *after, uint64_t rax, enum x86_wait_kind kind,
		  uint64_t address)
{
	struct program program = { .data = { HEAP + 0x5000 } };
	const struct x86_target target = { read_code, read_data, &program };
	const struct x86_registers registers = { { [X86_RAX] = rax,
						   [X86_RCX] = 3,
						   [X86_RBX] = HEAP,
						   [X86_RSI] = DATA,
						   [X86_RDI] = HEAP + 64 },
						 CODE + strlen(before) };
	struct x86_walker *walker = x86_walker_new();
	struct x86_wait wait;

	assert_non_null(walker);
	memset(program.code, 0x90, sizeof(program.code));
	mempcpy(mempcpy(program.code + PADDING, before, strlen(before)), after, strlen(after));
	wait = x86_find_wait(walker, &target, &registers);
	assert_int_equal(wait.kind, kind);
	assert_int_equal(wait.address, address);
	x86_walker_free(walker);
}

static void loads_and_stores_give_their_address(void **state)
{
	/* mov 0x10(%rbx,%rcx,8),%rax; and mov %rax,(%rbx) */
	check("\x48\x8b\x44\xcb\x10", "", 0, X86_WAIT_LOAD, HEAP + 0x28);
	check("\x48\x89\x03", "", 0, X86_WAIT_STORE, HEAP);
}

static void arithmetic_and_the_stack_are_no_waits(void **state)
{
	/* lea 0x10(%rbx),%rax; mov 8(%rsp),%rax; and a load that is not the last instruction */
	check("\x48\x8d\x43\x10", "", 0, X86_WAIT_NONE, 0);
	check("\x48\x8b\x44\x24\x08", "", 0, X86_WAIT_NONE, 0);
	check("\x48\x8b\x03\x48\xff\xc0", "\x48\x8b\x03", 0, X86_WAIT_NONE, 0);
}

static void an_overwritten_address_is_recovered(void **state)
{
	/* mov (%rsi),%rax; mov 8(%rax),%rax: from the instruction before */
	check("\x48\x8b\x06\x48\x8b\x40\x08", "", 1, X86_WAIT_LOAD, HEAP + 0x5008);
	/* mov 8(%rax),%rax; jmp back: from the next trip */
	check("\x48\x8b\x40\x08", "\xeb\xfa", HEAP + 0x9000, X86_WAIT_LOAD, HEAP + 0x9008);
	/* The same with ud2 after it: the loaded pointer, or nothing if that points nowhere. */
	check("\x48\x8b\x40\x08", "\x0f\x0b", DATA, X86_WAIT_LOAD, DATA);
	check("\x48\x8b\x40\x08", "\x0f\x0b", 42, X86_WAIT_LOAD, 0);
}

static void a_comparison_retires_with_its_branch(void **state)
{
	/* cmp %rax,(%rbx); jne: not taken, taken over a nop, and taken backwards */
	check("\x48\x39\x03\x75\x10", "", 0, X86_WAIT_LOAD, HEAP);
	check("\x48\x39\x03\x75\x01\x90", "", 0, X86_WAIT_LOAD, HEAP);
	check("", "\x90\x48\x39\x03\x75\xfa", 0, X86_WAIT_LOAD, HEAP);
	check("\x48\x39\x03\x75\x10\x90", "", 0, X86_WAIT_NONE, 0);
}

static void a_repeat_is_interrupted_itself(void **state)
{
	/* rep movsb; and rep stosb */
	check("", "\xf3\xa4", 0, X86_WAIT_COPY, DATA);
	check("", "\xf3\xaa", 0, X86_WAIT_STORE, HEAP + 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_and_stores_give_their_address),
		cmocka_unit_test(arithmetic_and_the_stack_are_no_waits),
		cmocka_unit_test(an_overwritten_address_is_recovered),
		cmocka_unit_test(a_comparison_retires_with_its_branch),
		cmocka_unit_test(a_repeat_is_interrupted_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
