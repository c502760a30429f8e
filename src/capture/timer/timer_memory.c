#include "capture/timer/timer_memory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/pages/pagemap.h"

#define OPEN_PROCESSES 1024
#define SLOTS_A_PID 8 /* among which its own is looked for */
#define MAX_PAGES 32
#define SYSTEM_CALL_EFFORT 3
#define MAX_GROUPS 64
/* Each pagemap entry costs the kernel a cache miss, and the call costs about four. */
#define GROUP_PAGES 4

/* Both files stay bound to the address space that they were opened on. */
struct process {
	uint32_t pid;
	/* Not process_vm_readv(): it pins pages, which gives the target copies of shared ones. */
	int mem;
	int pagemap;
	uint64_t last_used; /* 0 for a free slot */
	uint32_t fs_tid;    /* the last thread whose fs base was found */
	uint64_t fs_base;
};

struct timer_memory {
	struct sysroot root;
	struct process processes[OPEN_PROCESSES];
	struct process *current; /* NULL if it could not be opened */
	bool has_vanished;
	struct code_history *history;
	uint32_t past_pid;
	uint64_t past_time;
	uint64_t uses;
	unsigned int effort, max_effort;
	bool spent;
	unsigned int group_count, page_count;
	uint64_t group_numbers[MAX_GROUPS];
	uint64_t groups[MAX_GROUPS][GROUP_PAGES];
	uint64_t page_numbers[MAX_PAGES];
	uint64_t lines_read[MAX_PAGES]; /* a bit for each cache line */
	uint8_t pages[MAX_PAGES][TIMER_PAGE_SIZE];
};

struct timer_memory *timer_memory_new(const struct sysroot *root)
{
	struct timer_memory *memory = calloc(1, sizeof(*memory));

	if (memory)
		memory->root = *root;
	return memory;
}

static void close_process(struct process *process)
{
	if (!process->last_used)
		return;
	file_close(&process->mem);
	file_close(&process->pagemap);
	process->last_used = 0;
}

static void close_all(struct timer_memory *memory)
{
	for (size_t i = 0; i < OPEN_PROCESSES; i++)
		close_process(&memory->processes[i]);
}

void timer_memory_free(struct timer_memory *memory)
{
	if (memory)
		close_all(memory);
	free(memory);
}

/* The process's slot, or else the one that has been idle longest. */
static struct process *find_slot(struct timer_memory *memory, uint32_t pid)
{
	struct process *first = &memory->processes[pid * SLOTS_A_PID % OPEN_PROCESSES];
	struct process *oldest = first;

	for (struct process *process = first; process < first + SLOTS_A_PID; process++) {
		if (process->last_used && process->pid == pid)
			return process;
		if (process->last_used < oldest->last_used)
			oldest = process;
	}
	return oldest;
}

void timer_memory_forget(struct timer_memory *memory, uint32_t pid)
{
	struct process *process = find_slot(memory, pid);

	if (process->pid == pid)
		close_process(process);
}

/* By way of the thread, because the process's first one may have exited. */
static int open_process(const struct sysroot *root, struct process *process, uint32_t pid,
			uint32_t tid)
{
	int mem = sysroot_open(root, O_RDONLY, "/proc/%u/mem", tid);
	int pagemap = mem < 0 ? mem : pagemap_open(root, (pid_t)tid);

	if (pagemap < 0) {
		file_close(&mem);
		return pagemap == -ENOENT ? -ESRCH : pagemap;
	}
	close_process(process);
	*process = (struct process){ .pid = pid, .mem = mem, .pagemap = pagemap };
	return 0;
}

static int turn_to(struct timer_memory *memory, uint32_t pid, uint32_t tid)
{
	struct process *process = find_slot(memory, pid);
	int result = 0;

	if (!process->last_used || process->pid != pid)
		result = open_process(&memory->root, process, pid, tid);
	if (result == -EMFILE) {
		close_all(memory);
		result = open_process(&memory->root, process, pid, tid);
	}
	if (result == -ESRCH && tid != pid) /* a short thread of a process that goes on */
		result = open_process(&memory->root, process, pid, pid);
	if (result)
		return result;
	process->last_used = ++memory->uses;
	memory->current = process;
	return 0;
}

int timer_memory_begin(struct timer_memory *memory, uint32_t pid, uint32_t tid, unsigned int effort)
{
	int result;

	memory->current = NULL;
	memory->past_pid = pid;
	memory->effort = memory->group_count = memory->page_count = 0;
	memory->max_effort = effort;
	memory->spent = false;
	result = memory->history ? 0 : turn_to(memory, pid, tid);
	memory->has_vanished = result == -ESRCH;
	return result;
}

void timer_memory_use_history(struct timer_memory *memory, struct code_history *history,
			      uint64_t time)
{
	memory->history = history;
	memory->past_time = time;
}

bool timer_memory_has_vanished(const struct timer_memory *memory)
{
	return memory->has_vanished;
}

static uint64_t pagemap_entry(struct timer_memory *memory, uint64_t page)
{
	uint64_t number = page / GROUP_PAGES, *group;
	unsigned int slot = 0;
	ssize_t got;

	if (!memory->current)
		return 0;
	while (slot < memory->group_count && memory->group_numbers[slot] != number)
		slot++;
	if (slot < memory->group_count)
		return memory->groups[slot][page % GROUP_PAGES];
	if (slot < MAX_GROUPS)
		memory->group_count++;
	else
		slot--;
	group = memory->groups[slot];
	memory->group_numbers[slot] = number;
	memory->effort += SYSTEM_CALL_EFFORT;
	memset(group, 0, sizeof(*memory->groups));
	got = pagemap_read(memory->current->pagemap, number * GROUP_PAGES, group, GROUP_PAGES);
	if (got < 0)
		memset(group, 0, sizeof(*memory->groups));
	/* Reads give nothing past the last user address too, but page 0 is always there. */
	if (!got && !pagemap_read(memory->current->pagemap, 0, &(uint64_t){ 0 }, 1))
		memory->has_vanished = true;
	return group[page % GROUP_PAGES];
}

static bool has_effort(struct timer_memory *memory)
{
	memory->spent |= memory->effort >= memory->max_effort || memory->page_count == MAX_PAGES;
	return !memory->spent;
}

static bool read_page(struct timer_memory *memory, uint64_t page, uint8_t *bytes)
{
	ssize_t got;

	if (memory->history) {
		memset(bytes, 0, TIMER_PAGE_SIZE); /* as a mapping has past the end of its file */
		return code_history_read(memory->history, memory->past_pid, memory->past_time,
					 page * TIMER_PAGE_SIZE, bytes, TIMER_PAGE_SIZE);
	}
	if (!(pagemap_entry(memory, page) & PAGEMAP_PRESENT))
		return false;
	memory->effort += SYSTEM_CALL_EFFORT;
	got = pread(memory->current->mem, bytes, TIMER_PAGE_SIZE, (off_t)(page * TIMER_PAGE_SIZE));
	memory->has_vanished |= !got;
	return got == TIMER_PAGE_SIZE;
}

/* The page's slot, or -1. */
static int load_page(struct timer_memory *memory, uint64_t page)
{
	unsigned int slot = memory->page_count;

	for (unsigned int i = 0; i < slot; i++)
		if (memory->page_numbers[i] == page)
			return (int)i;
	if (!has_effort(memory) || !read_page(memory, page, memory->pages[slot]))
		return -1;
	memory->page_numbers[slot] = page;
	memory->lines_read[slot] = 0;
	return (int)memory->page_count++;
}

size_t timer_memory_read(struct timer_memory *memory, uint64_t address, void *bytes, size_t size)
{
	int slot = load_page(memory, address / TIMER_PAGE_SIZE);
	size_t offset = address % TIMER_PAGE_SIZE;
	uint64_t line = UINT64_C(1) << (offset / LINE_BYTES);

	if (slot < 0)
		return 0;
	/* Only a new cache line takes effort: a loop reads the same one again for nothing. */
	if (!(memory->lines_read[slot] & line)) {
		if (memory->lines_read[slot] && !has_effort(memory))
			return 0;
		memory->lines_read[slot] |= line;
		memory->effort++;
	}
	size = MIN_OF(size, TIMER_PAGE_SIZE - offset);
	memcpy(bytes, memory->pages[slot] + offset, size);
	return size;
}

bool timer_memory_is_spent(const struct timer_memory *memory)
{
	return memory->spent;
}

uint64_t timer_memory_translate(struct timer_memory *memory, uint64_t address)
{
	uint64_t entry = pagemap_entry(memory, address / TIMER_PAGE_SIZE);

	if (!(entry & PAGEMAP_PRESENT))
		return 0;
	return (entry & PAGEMAP_FRAME) * TIMER_PAGE_SIZE + address % TIMER_PAGE_SIZE;
}

static bool holds(struct timer_memory *memory, uint64_t address, uint64_t expected)
{
	uint64_t word;

	return timer_memory_read(memory, address, &word, sizeof(word)) && word == expected;
}

/*
 * glibc gives the kernel the address of a list in each thread's control block, which is where fs
 * points. The block starts less than 1 KiB before the list, with its own address in words 0 and 2.
 */
static uint64_t find_control_block(struct timer_memory *memory, uint32_t tid)
{
	uint64_t list = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &list, &size) || list < KIB)
		return 0;
	for (uint64_t block = list & -UINT64_C(16); block > list - KIB; block -= 16)
		if (holds(memory, block, block) && holds(memory, block + 16, block))
			return block;
	return 0;
}

uint64_t timer_memory_fs_base(struct timer_memory *memory, uint32_t tid)
{
	struct process *process = memory->current;
	unsigned int effort = memory->effort;

	if (!process)
		return 0;
	if (process->fs_tid != tid || !process->fs_base) {
		process->fs_tid = tid;
		process->fs_base = find_control_block(memory, tid);
		/* This search must not use up the effort that the thread's walk may spend. */
		memory->effort = effort;
		memory->spent = false;
	}
	return process->fs_base;
}
