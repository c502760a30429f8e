#include "capture/timer/timer_tick.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "capture/timer/x86/wait.h"

/* These bound the cost of a tick: see tests/bench/timer.sh before changing them. */
#define USER_INSTRUCTIONS 1280
#define KERNEL_INSTRUCTIONS 256
#define KERNEL_WAIT_INSTRUCTIONS 32
#define READ_EFFORT 100

#define FEW_LOADS 8

/* Leaf functions keep values this far below the stack pointer, outside a tick's copy. */
#define RED_ZONE 128
#define FRAME_CHECK 16

struct view {
	struct timer_memory *memory;
	const struct timer_tick *tick;
};

int timer_open_kcore(const struct sysroot *root, struct kcore_layout *layout)
{
	int fd = sysroot_open(root, O_RDONLY, "/proc/kcore");

	if (fd < 0 || (!kcore_read_layout(layout, fd) && layout->text_start))
		return fd;
	file_close(&fd);
	return -ENOEXEC;
}

int timer_follower_init(struct timer_follower *follower, const struct sysroot *root)
{
	*follower = (struct timer_follower){
		.walker = x86_walker_new(),
		.memory = timer_memory_new(root),
	};
	follower->kcore = timer_open_kcore(root, &follower->kernel);
	return follower->walker && follower->memory ? 0 : -ENOMEM;
}

void timer_follower_free(struct timer_follower *follower)
{
	x86_walker_free(follower->walker);
	timer_memory_free(follower->memory);
	file_close(&follower->kcore);
}

static size_t read_user_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct view *view = context;

	return timer_memory_read(view->memory, address, bytes, size);
}

static bool read_now(const struct view *view, uint64_t address, void *bytes, size_t size)
{
	size_t got = timer_memory_read(view->memory, address, bytes, size);

	if (got && got < size)
		got += timer_memory_read(view->memory, address + got, (uint8_t *)bytes + got,
					 size - got);
	return got == size;
}

/* A function that had reused the stack frame since the tick would have changed these words. */
static bool frame_is_intact(const struct view *view)
{
	uint8_t now[FRAME_CHECK];

	return view->tick->stack_size >= FRAME_CHECK &&
	       read_now(view, view->tick->registers.general[X86_RSP], now, FRAME_CHECK) &&
	       memcmp(now, view->tick->stack, FRAME_CHECK) == 0;
}

static bool read_user_data(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct view *view = context;
	const struct timer_tick *tick = view->tick;
	uint64_t offset = address - tick->registers.general[X86_RSP];

	if (offset < tick->stack_size && size <= tick->stack_size - offset) {
		memcpy(bytes, tick->stack + offset, size);
		return true;
	}
	if (offset + RED_ZONE < RED_ZONE && !frame_is_intact(view))
		return false;
	return read_now(view, address, bytes, size);
}

static void pick_loads(struct timer_follower *follower, const struct timer_tick *tick,
		       const struct x86_load *window, unsigned int count, struct timer_loads *loads)
{
	struct x86_pick picks[X86_MAX_PICKS];

	loads->count = x86_pick(window, count, tick->period, &follower->seed, picks);
	for (unsigned int i = 0; i < loads->count; i++) {
		const struct x86_load *load = &window[picks[i].index];

		loads->items[i] = (struct timer_load){
			.ip = load->ip,
			.address = load->address,
			.period = picks[i].weight,
		};
	}
}

static bool has_address(const struct x86_window *window)
{
	for (unsigned int i = 0; i < window->count; i++)
		if (window->loads[i].address)
			return true;
	return false;
}

static enum tick_outcome why_no_load(const struct timer_follower *follower,
				     const struct x86_window *window)
{
	static const enum tick_outcome outcomes[] = {
		[X86_STOP_WINDOW] = TICK_NO_LOAD_NEARBY,
		[X86_STOP_UNKNOWN] = TICK_UNKNOWN_VALUE,
		[X86_STOP_DATA] = TICK_UNREADABLE_VALUE,
		[X86_STOP_CODE] = TICK_CODE_GONE,
		[X86_STOP_SYSTEM_CALL] = TICK_SYSTEM_CALL,
		[X86_STOP_INSTRUCTION] = TICK_UNSUPPORTED_INSTRUCTION,
		[X86_STOP_FAULT] = TICK_STALE_VALUE,
	};

	if (window->count)
		return TICK_UNKNOWN_VALUE;
	return timer_memory_is_spent(follower->memory) ? TICK_NO_LOAD_NEARBY
						       : outcomes[window->stop];
}

static enum tick_outcome find_user_loads(struct timer_follower *follower,
					 const struct timer_tick *tick,
					 const struct x86_target *target, struct timer_loads *loads)
{
	struct x86_registers registers = tick->registers;
	const struct x86_window *window;
	enum tick_outcome outcome;
	bool cut_short;

	registers.fs_base = timer_memory_fs_base(follower->memory, tick->tid);
	window = x86_walk(follower->walker, target, &registers, USER_INSTRUCTIONS);
	cut_short = window->stop != X86_STOP_WINDOW;
	outcome = why_no_load(follower, window);
	if (outcome == TICK_UNKNOWN_VALUE && !window->count)
		window = x86_walk_back(follower->walker, target, &registers);
	if (!has_address(window))
		return outcome;
	pick_loads(follower, tick, window->loads, window->count, loads);
	return window->count < FEW_LOADS && cut_short ? TICK_USER_FEW_LOADS : TICK_USER_LOADS;
}

static bool was_copied_lately(struct timer_follower *follower, uint64_t address)
{
	uint64_t page = address / TIMER_PAGE_SIZE;
	uint64_t *slot = &follower->copied_pages[hash_cache_slot(page, TIMER_COPIED_PAGES)];
	bool was = *slot == page;

	*slot = page;
	return was;
}

/* A buffer that is copied again and again is in the cache, so the other end is what is slow. */
static uint64_t slow_end(struct timer_follower *follower, const struct x86_wait *copy)
{
	bool source_is_cached = was_copied_lately(follower, copy->address);

	return !was_copied_lately(follower, copy->destination) && source_is_cached
		       ? copy->destination
		       : copy->address;
}

static enum tick_outcome find_user_wait(struct timer_follower *follower,
					const struct timer_tick *tick,
					const struct x86_target *target, struct timer_loads *loads)
{
	struct x86_wait wait = x86_find_wait(follower->walker, target, &tick->registers);

	if (wait.kind == X86_WAIT_NO_CODE)
		return TICK_CODE_AMBIGUOUS;
	if (wait.kind == X86_WAIT_NONE)
		return TICK_NO_WAIT;
	if (wait.kind == X86_WAIT_COPY)
		wait.address = slow_end(follower, &wait);
	loads->items[loads->count++] =
		(struct timer_load){ wait.ip, wait.address, .period = tick->period };
	return wait.kind == X86_WAIT_STORE ? TICK_STORE_WAIT : TICK_LOAD_WAIT;
}

static size_t read_kernel_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct timer_follower *follower = context;
	const struct kcore_layout *kernel = &follower->kernel;
	ssize_t got;

	if (address < kernel->text_start || address >= kernel->text_end)
		return 0;
	got = file_read_at(follower->kcore, bytes, MIN_OF(size, kernel->text_end - address),
			   kernel->text_offset + (address - kernel->text_start));
	return got < 0 ? 0 : (size_t)got;
}

static bool read_no_data(void *context, uint64_t address, void *bytes, size_t size)
{
	return false;
}

static bool is_in_loop(const struct x86_window *window, const struct x86_load *load)
{
	for (const struct x86_load *other = window->loads; other < window->loads + window->count;
	     other++)
		if (other->ip == load->ip && other->address != load->address)
			return true;
	return false;
}

/*
 * The kernel's data is never read. Its copy routines differ by version and CPU, and some are
 * inlined, so they are known by what they do: a repeated string instruction, or a loop that steps
 * through memory on registers alone.
 */
static unsigned int find_copy(struct timer_follower *follower, const struct timer_tick *tick,
			      struct x86_load *copy)
{
	const struct x86_target target = { read_kernel_code, read_no_data, follower };
	const struct x86_window *window =
		x86_walk(follower->walker, &target, &tick->registers,
			 follower->finds_waits ? KERNEL_WAIT_INSTRUCTIONS : KERNEL_INSTRUCTIONS);
	bool in_repeat = window->stop == X86_STOP_WINDOW && !window->instructions;
	unsigned int count = 0;

	for (const struct x86_load *load = window->loads; load < window->loads + window->count;
	     load++)
		if (load->address && (in_repeat || is_in_loop(window, load)))
			copy[count++] = *load;
	return count;
}

static enum tick_outcome follow_kernel(struct timer_follower *follower,
				       const struct timer_tick *tick, struct timer_loads *loads)
{
	struct x86_load copy[X86_MAX_LOADS];
	unsigned int count;
	bool has_user;

	if (follower->kcore < 0)
		return TICK_KERNEL_UNREADABLE;
	count = find_copy(follower, tick, copy);
	pick_loads(follower, tick, copy, follower->finds_waits ? MIN_OF(count, 1) : count, loads);
	if (!loads->count)
		return TICK_KERNEL_NOT_COPYING;
	has_user = !timer_memory_begin(follower->memory, tick->pid, tick->tid, 0);
	for (struct timer_load *load = loads->items; load < loads->items + loads->count; load++) {
		if (load->address >= follower->kernel.linear_start)
			load->physical = kcore_translate(&follower->kernel, load->address);
		else if (has_user)
			load->physical = timer_memory_translate(follower->memory, load->address);
	}
	return TICK_KERNEL_LOADS;
}

enum tick_outcome timer_follow(struct timer_follower *follower, const struct timer_tick *tick,
			       struct timer_loads *loads)
{
	struct view view = { follower->memory, tick };
	const struct x86_target target = { read_user_code, read_user_data, &view };
	enum tick_outcome outcome;
	int ret;

	loads->count = 0;
	if (tick->in_kernel)
		return follow_kernel(follower, tick, loads);
	ret = timer_memory_begin(follower->memory, tick->pid, tick->tid, READ_EFFORT);
	if (ret)
		return ret == -ESRCH ? TICK_CODE_GONE : TICK_NOT_PERMITTED;
	outcome = follower->finds_waits ? find_user_wait(follower, tick, &target, loads)
					: find_user_loads(follower, tick, &target, loads);
	/* The record of an exec may have been lost, so the next tick opens the process afresh. */
	if (outcome == TICK_CODE_GONE || outcome == TICK_CODE_AMBIGUOUS)
		timer_memory_forget(follower->memory, tick->pid);
	for (struct timer_load *load = loads->items; load < loads->items + loads->count; load++)
		if (load->address)
			load->physical = timer_memory_translate(follower->memory, load->address);
	return outcome;
}
