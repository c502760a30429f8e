/* Follows ticks in a made-up /proc, where memory, page tables and the kernel are plain files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/timer/timer_tick.h"
#include "machine/pages/pagemap.h"

#define PID 5000000 /* more than any real one */
#define PERIOD 10101010
#define CODE 0x10000
#define DATA 0x20000
#define ABSENT 0x30000
#define STACK 0x40800
#define FRAME_OFFSET UINT64_C(0x700000000) /* from a virtual address to its physical one */

#define KERNEL_TEXT UINT64_C(0xffffffff9a000000)
#define KERNEL_TEXT_OFFSET 4096
#define LINEAR_MAP UINT64_C(0xffff9c4000000000)
#define VMALLOC UINT64_C(0xffffb00000000000)
#define PMEM UINT64_C(0x2000000000) /* beyond the RAM that kcore lists */

#define SYSCALL "\x0f\x05"

struct fixture {
	char folder[64];
	struct sysroot root;
	int proc, mem, pagemap, kcore;
	struct timer_follower follower;
	struct timer_tick tick;
	struct timer_loads loads;
	uint64_t stack[4];
};

static void put(int fd, uint64_t offset, const void *bytes, size_t size)
{
	assert_int_equal(pwrite(fd, bytes, size, (off_t)offset), size);
}

static void put_word(int fd, uint64_t offset, uint64_t word)
{
	put(fd, offset, &word, sizeof(word));
}

static void make_kcore(int fd)
{
	const struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[4];
	} kcore = {
		{ ELFMAG, .e_phoff = sizeof(Elf64_Ehdr), .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 4 },
		{ { PT_NOTE },
		  { PT_LOAD, .p_offset = KERNEL_TEXT_OFFSET, .p_vaddr = KERNEL_TEXT,
		    .p_paddr = 16 * MIB, .p_memsz = 4096 },
		  { PT_LOAD, .p_vaddr = VMALLOC, .p_paddr = UINT64_MAX, .p_memsz = GIB },
		  { PT_LOAD, .p_vaddr = LINEAR_MAP + MIB, .p_paddr = MIB, .p_memsz = GIB } },
	};

	put(fd, 0, &kcore, sizeof(kcore));
}

static int set_up(void **state)
{
	static const uint64_t mapped[] = { CODE, DATA, STACK };
	struct fixture *f = test_calloc(1, sizeof(*f));
	char path[128];

	strcpy(f->folder, "/tmp/memtype-test-XXXXXX");
	f->root.path = mkdtemp(f->folder);
	snprintf(path, sizeof(path), "%s/proc", f->folder);
	assert_int_equal(mkdir(path, 0700), 0);
	f->proc = open(path, O_RDONLY);
	assert_int_equal(mkdirat(f->proc, "5000000", 0700), 0);
	f->mem = openat(f->proc, "5000000/mem", O_RDWR | O_CREAT, 0600);
	f->pagemap = openat(f->proc, "5000000/pagemap", O_RDWR | O_CREAT, 0600);
	f->kcore = openat(f->proc, "kcore", O_RDWR | O_CREAT, 0600);
	assert_int_equal(ftruncate(f->mem, MIB) | ftruncate(f->pagemap, MIB), 0);
	for (size_t i = 0; i < ARRAY_SIZE(mapped); i++)
		put_word(f->pagemap, mapped[i] / 4096 * 8,
			 PAGEMAP_PRESENT | (mapped[i] + FRAME_OFFSET) / 4096);
	make_kcore(f->kcore);
	f->tick = (struct timer_tick){
		.pid = PID,
		.tid = PID,
		.period = PERIOD,
		.registers.general[X86_RSP] = STACK,
		.stack = (const uint8_t *)f->stack,
		.stack_size = sizeof(f->stack),
	};
	*state = f;
	return timer_follower_init(&f->follower, &f->root);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;
	char path[128];

	timer_follower_free(&f->follower);
	unlinkat(f->proc, "5000000/mem", 0);
	unlinkat(f->proc, "5000000/pagemap", 0);
	unlinkat(f->proc, "5000000", AT_REMOVEDIR);
	unlinkat(f->proc, "kcore", 0);
	snprintf(path, sizeof(path), "%s/proc", f->folder);
	rmdir(path);
	rmdir(f->folder);
	close(f->proc);
	close(f->mem);
	close(f->pagemap);
	close(f->kcore);
	test_free(f);
	return 0;
}

static enum tick_outcome follow_bytes(struct fixture *f, const char *code, size_t size)
{
	put(f->mem, CODE, code, size);
	put(f->kcore, KERNEL_TEXT_OFFSET, code, size);
	f->tick.registers.ip = f->tick.in_kernel ? KERNEL_TEXT : CODE;
	return timer_follow(&f->follower, &f->tick, &f->loads);
}

#define follow(f, code) follow_bytes(f, code, sizeof(code) - 1)

static void expect_load(const struct fixture *f, uint64_t address, uint64_t physical)
{
	const struct timer_load *found = NULL;
	uint64_t period = 0;

	for (unsigned int i = 0; i < f->loads.count; i++) {
		period += f->loads.items[i].period;
		if (f->loads.items[i].address == address)
			found = &f->loads.items[i];
	}
	assert_int_equal(period, PERIOD);
	assert_true(found && found->physical == physical);
}

static void a_page_is_read_only_if_it_is_mapped(void **state)
{
	struct fixture *f = *state;

	put_word(f->mem, DATA, DATA + 64);
	put_word(f->mem, ABSENT, DATA + 128);
	/* mov rax, [rsi]; mov rax, [rax] */
	f->tick.registers.general[X86_RSI] = DATA;
	assert_int_equal(follow(f, "\x48\x8b\x06\x48\x8b\x00" SYSCALL), TICK_USER_FEW_LOADS);
	expect_load(f, DATA + 64, DATA + 64 + FRAME_OFFSET);
	f->tick.registers.general[X86_RSI] = ABSENT;
	assert_int_equal(follow(f, "\x48\x8b\x06\x48\x8b\x00" SYSCALL), TICK_USER_FEW_LOADS);
	expect_load(f, ABSENT, 0);
	assert_int_equal(f->loads.count, 1);
}

static void the_stack_is_as_it_was_at_the_tick(void **state)
{
	struct fixture *f = *state;

	f->stack[0] = DATA + 8;
	put_word(f->mem, STACK, DATA + 16);
	put_word(f->mem, STACK - 8, DATA + 24);
	/* pop rax; mov rax, [rax] */
	follow(f, "\x58\x48\x8b\x00" SYSCALL);
	expect_load(f, DATA + 8, DATA + 8 + FRAME_OFFSET);
	/* mov rax, [rsp - 8]; mov rax, [rax]: below rsp, so only in an unchanged frame */
	follow(f, "\x48\x8b\x44\x24\xf8\x48\x8b\x00" SYSCALL);
	expect_load(f, STACK - 8, STACK - 8 + FRAME_OFFSET);
	assert_int_equal(f->loads.count, 1);
	put_word(f->mem, STACK, DATA + 8);
	follow(f, "\x48\x8b\x44\x24\xf8\x48\x8b\x00" SYSCALL);
	expect_load(f, DATA + 24, DATA + 24 + FRAME_OFFSET);
}

static void a_tick_without_loads_says_why(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(follow(f, SYSCALL), TICK_SYSTEM_CALL);
	assert_int_equal(follow(f, "\xeb\xfe"), TICK_NO_LOAD_NEARBY);
	/* movq rax, xmm0; mov rax, [rax] */
	assert_int_equal(follow(f, "\x66\x48\x0f\x7e\xc0\x48\x8b\x00" SYSCALL), TICK_UNKNOWN_VALUE);
	/* mov rax, [rax], which is 0 */
	assert_int_equal(follow(f, "\x48\x8b\x00"), TICK_STALE_VALUE);
	f->tick.pid = f->tick.tid = PID + 1;
	assert_int_equal(follow(f, SYSCALL), TICK_CODE_GONE);
	assert_int_equal(f->loads.count, 0);
}

static void the_kernel_gives_loads_only_in_copies(void **state)
{
	struct fixture *f = *state;
	uint64_t *registers = f->tick.registers.general;

	f->tick.in_kernel = true;
	registers[X86_RDI] = DATA;
	registers[X86_RCX] = 2;
	/* rep movsb, as for read() from a DAX file, for write(), and from vmalloc */
	registers[X86_RSI] = LINEAR_MAP + PMEM;
	assert_int_equal(follow(f, "\xf3\xa4"), TICK_KERNEL_LOADS);
	expect_load(f, LINEAR_MAP + PMEM, PMEM);
	registers[X86_RSI] = DATA;
	follow(f, "\xf3\xa4");
	expect_load(f, DATA, DATA + FRAME_OFFSET);
	registers[X86_RSI] = VMALLOC;
	follow(f, "\xf3\xa4");
	expect_load(f, VMALLOC, 0);
	/* 1: mov rax, [rsi]; add rsi, 8; dec ecx; jnz 1b; ret */
	registers[X86_RSI] = LINEAR_MAP + PMEM;
	assert_int_equal(follow(f, "\x48\x8b\x06\x48\x83\xc6\x08\xff\xc9\x75\xf5\xc3"),
			 TICK_KERNEL_LOADS);
	expect_load(f, LINEAR_MAP + PMEM + 8, PMEM + 8);
	assert_int_equal(follow(f, "\x48\x8b\x06\xc3"), TICK_KERNEL_NOT_COPYING);

	put(f->kcore, 0, "junk", 4);
	timer_follower_free(&f->follower);
	assert_int_equal(timer_follower_init(&f->follower, &f->root), 0);
	assert_int_equal(follow(f, "\xf3\xa4"), TICK_KERNEL_UNREADABLE);
}

static void a_real_page_is_not_faulted_in(void **state)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct timer_memory *memory = timer_memory_new(&(struct sysroot){ NULL });
	unsigned char resident, byte;

	assert_int_equal(timer_memory_begin(memory, (uint32_t)getpid(), (uint32_t)getpid(), 100),
			 0);
	assert_int_equal(timer_memory_read(memory, (uintptr_t)page, &byte, 1), 0);
	assert_int_equal(mincore(page, 4096, &resident), 0);
	assert_int_equal(resident & 1, 0);
	timer_memory_free(memory);
	munmap(page, 4096);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_page_is_read_only_if_it_is_mapped),
		TEST(the_stack_is_as_it_was_at_the_tick),
		TEST(a_tick_without_loads_says_why),
		TEST(the_kernel_gives_loads_only_in_copies),
		cmocka_unit_test(a_real_page_is_not_faulted_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
