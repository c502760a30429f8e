/*
 * Checks walks against the real CPU: a walk predicts some instructions of a stopped program, the
 * program is single-stepped through them, and the loads, registers and flags must agree.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/walk_result.h"

#define CACHE_LINE 64

struct program {
	pid_t pid;
	int memory;
	bool exited;
	struct x86_registers now;
	struct x86_load loads[2 * X86_MAX_LOADS];
	unsigned int load_count;
};

struct tally {
	unsigned long steps, predicted;
	unsigned long loads, known_loads;
	unsigned long registers, known_registers;
};

static size_t read_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct program *program = context;
	ssize_t got = pread(program->memory, bytes, size, (off_t)address);

	return got < 0 ? 0 : (size_t)got;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size)
{
	return read_code(context, address, bytes, size) == size;
}

static void await_stop(struct program *program)
{
	struct user_regs_struct r;
	int status;

	assert_int_equal(waitpid(program->pid, &status, 0), program->pid);
	program->exited = !WIFSTOPPED(status);
	if (program->exited) {
		assert_int_equal(status, 0);
		return;
	}
	assert_int_equal(WSTOPSIG(status), SIGTRAP);
	assert_int_equal(ptrace(PTRACE_GETREGS, program->pid, NULL, &r), 0);
	program->now = (struct x86_registers){
		.general = { r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9,
			     r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 },
		.ip = r.rip,
		.flags = r.eflags,
		.fs_base = r.fs_base,
	};
}

static void start(struct program *program, const char *const *argv)
{
	char path[64];

	program->pid = fork();
	assert_true(program->pid >= 0);
	if (!program->pid) {
		char *environment[] = { NULL };

		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvpe(argv[0], (char *const *)(uintptr_t)argv, environment);
		_exit(127);
	}
	await_stop(program);
	snprintf(path, sizeof(path), "/proc/%d/mem", program->pid);
	program->memory = open(path, O_RDONLY);
	assert_true(program->memory >= 0);
}

static uint64_t value_of(const struct program *program, ZydisRegister part)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

	if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
		return 0;
	return program->now.general[whole - ZYDIS_REGISTER_RAX];
}

/* From the real registers, sharing nothing with the walk but Zydis. */
static void note_loads(struct program *program, const ZydisDisassembledInstruction *next)
{
	const ZydisDecodedInstruction *info = &next->info;

	if (info->mnemonic == ZYDIS_MNEMONIC_NOP || info->meta.category == ZYDIS_CATEGORY_PREFETCH)
		return;
	for (unsigned int i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *operand = &next->operands[i];
		uint64_t address;

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
			continue;
		address = (uint64_t)operand->mem.disp.value + value_of(program, operand->mem.base) +
			  value_of(program, operand->mem.index) * operand->mem.scale;
		if (operand->mem.base == ZYDIS_REGISTER_RIP)
			address += program->now.ip + info->length;
		if (operand->mem.segment == ZYDIS_REGISTER_FS)
			address += program->now.fs_base;
		if (info->meta.category == ZYDIS_CATEGORY_BITBYTE && i == 0 &&
		    operand->size == 64 && operand[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
			address +=
				(uint64_t)((int64_t)value_of(program, operand[1].reg.value) >> 6) *
				8;
		assert_true(program->load_count < 2 * X86_MAX_LOADS);
		program->loads[program->load_count++] =
			(struct x86_load){ program->now.ip, address };
	}
}

/* A repeated string instruction takes a step for each element. */
static void run_instruction(struct program *program)
{
	ZydisDisassembledInstruction next;
	uint64_t ip = program->now.ip, offset = 0;
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = read_code(program, ip, code, sizeof(code));
	bool repeats;

	assert_true(ZYAN_SUCCESS(
		ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, ip, code, size, &next)));
	repeats = next.info.attributes &
		  (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
	do {
		if (offset % CACHE_LINE == 0 && (!repeats || program->now.general[X86_RCX]))
			note_loads(program, &next);
		offset += next.operands[0].size / 8;
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, program->pid, NULL, NULL), 0);
		await_stop(program);
	} while (repeats && !program->exited && program->now.ip == ip);
}

static void expect(const struct program *program, uint64_t from, const char *what,
		   uint64_t predicted, uint64_t real)
{
	ZydisDisassembledInstruction first;
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = { 0 };

	if (predicted == real)
		return;
	assert_true(pread(program->memory, code, sizeof(code), (off_t)from) > 0);
	ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, from, code, sizeof(code), &first);
	fail_msg("walk from %#lx (%s): %s is %#lx, but %#lx on the CPU", from, first.text, what,
		 predicted, real);
}

static void check_loads(const struct program *program, const struct x86_window *window,
			uint64_t from, struct tally *tally)
{
	/* A walk that stops within an instruction may have noted that one's loads too. */
	assert_true(window->count >= program->load_count);
	for (unsigned int i = program->load_count; i < window->count; i++)
		expect(program, from, "an extra load's ip", window->loads[i].ip, program->now.ip);
	for (unsigned int i = 0; i < program->load_count; i++) {
		const struct x86_load *load = &window->loads[i];

		expect(program, from, "a load's ip", load->ip, program->loads[i].ip);
		if (load->address)
			expect(program, from, "an address", load->address,
			       program->loads[i].address);
		tally->loads++;
		tally->known_loads += load->address != 0;
	}
}

static void check_walk(struct program *program, struct x86_walker *walker, unsigned int length,
		       struct tally *tally)
{
	const struct x86_target target = { read_code, read_data, program };
	const struct x86_window *window = x86_walk(walker, &target, &program->now, length);
	uint64_t from = program->now.ip, known_flags;
	struct x86_registers end;
	uint32_t known;

	x86_walk_result(walker, &end, &known, &known_flags);
	assert_int_not_equal(window->stop, X86_STOP_FAULT);
	assert_int_not_equal(window->stop, X86_STOP_CODE);
	program->load_count = 0;
	tally->predicted += window->instructions;
	tally->steps += window->instructions ? window->instructions : 1;
	if (!window->instructions) {
		run_instruction(program);
		return;
	}
	for (unsigned int i = 0; i < window->instructions; i++)
		run_instruction(program);
	expect(program, from, "ip", end.ip, program->now.ip);
	expect(program, from, "rflags", end.flags, program->now.flags & known_flags);
	for (unsigned int i = 0; i < X86_REGISTERS; i++)
		if (known & 1U << i)
			expect(program, from, ZydisRegisterGetString(ZYDIS_REGISTER_RAX + i),
			       end.general[i], program->now.general[i]);
	tally->registers += X86_REGISTERS;
	tally->known_registers += (unsigned long)__builtin_popcount(known);
	check_loads(program, window, from, tally);
}

/* Stepping is slow, so the dynamic linker is gone through only for a program that does not trap. */
static void check_program(const char *const *argv, bool traps, unsigned int longest_walk)
{
	struct x86_walker *walker = x86_walker_new();
	struct program program = { 0 };
	struct tally tally = { 0 };

	assert_non_null(walker);
	start(&program, argv);
	if (traps) {
		assert_int_equal(ptrace(PTRACE_CONT, program.pid, NULL, NULL), 0);
		await_stop(&program);
	}
	for (unsigned int walk = 0; !program.exited; walk++)
		check_walk(&program, walker, 1 + walk * 37 % longest_walk, &tally);
	close(program.memory);
	x86_walker_free(walker);
	/* A walk that knew nothing would agree with any CPU. */
	assert_true(tally.steps > 30000);
	assert_true(tally.predicted * 100 >= tally.steps * 98);
	assert_true(tally.known_loads * 100 >= tally.loads * 99);
	assert_true(tally.known_registers * 100 >= tally.registers * 90);
}

static void check_workload(unsigned int longest_walk)
{
	const char *folder = getenv("BUILD");
	char path[4096];

	snprintf(path, sizeof(path), "%s/workloads/instructions", folder ? folder : "build");
	check_program((const char *[]){ path, "--trap", NULL }, true, longest_walk);
}

static void each_instruction_alone(void **state)
{
	(void)state;
	check_workload(1);
}

static void long_walks_with_their_own_stores(void **state)
{
	(void)state;
	check_workload(500);
}

static void a_real_program(void **state)
{
	(void)state;
	check_program((const char *[]){ "sort", "--parallel=1", "/etc/passwd", NULL }, false, 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_instruction_alone),
		cmocka_unit_test(long_walks_with_their_own_stores),
		cmocka_unit_test(a_real_program),
	};
	cpu_set_t here;

	/* Stepping is several times quicker when it wakes no other CPU. */
	CPU_ZERO(&here);
	CPU_SET((size_t)sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
