/* Loads worked out, by job_timer.c, from the registers at each tick of a clock. */
#include "capture/events/source.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/scan/pointer_chase.h"
#include "capture/timer/timer_sample.h"
#include "machine/proc/namespaces.h"
#include "machine/pages/pagemap.h"

/*
 * Decoding a tick is costly but gives many samples. The rate is odd, to stay out of step with other
 * timers.
 */
#define DEFAULT_FREQUENCY 41
/* Finding a wait is cheap, and gives one sample at most. */
#define WAITS_FREQUENCY 499
#define WAITS_STACK_BYTES 256
#define YAMA_NO_ATTACH 3

/* For the self-test of waits. */
#define TICK_NS 250000
#define TICKS_WANTED 60
#define ROUNDS_MAX 4000
#define RING_PAGES 4 /* enough that it never wraps */
/* The chase's loop is a few bytes long. Ticks elsewhere fell in the flushing between its runs. */
#define LOOP_BYTES 12
#define TRUSTED_SHARE 0.8

struct tick {
	struct perf_event_header header;
	uint64_t ip;
};

struct landings {
	uint64_t read; /* bytes of the ring */
	unsigned int in_loop, behind_load;
};

static void count_landings(struct landings *landings, const struct perf_event_mmap_page *ring,
			   size_t page, uint64_t after_load)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	struct tick tick;

	while (landings->read + sizeof(tick) <= MIN_OF(head, RING_PAGES * page)) {
		memcpy(&tick, (const char *)ring + page + landings->read, sizeof(tick));
		landings->read += MAX_OF(tick.header.size, sizeof(tick));
		if (tick.header.type != PERF_RECORD_SAMPLE)
			continue;
		landings->in_loop += tick.ip - (after_load - LOOP_BYTES) < 2 * LOOP_BYTES;
		landings->behind_load += tick.ip == after_load;
	}
}

static int watch_chase(int fd, const struct pointer_chase *chase, struct landings *landings)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (RING_PAGES + 1) * page;
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return errno_result();
	for (size_t round = 0; round < ROUNDS_MAX && landings->in_loop < TICKS_WANTED &&
			       landings->read < (RING_PAGES - 1) * page;
	     round++) {
		pointer_chase_flush(chase);
		count_landings(landings, ring, page, pointer_chase_run(chase));
	}
	munmap(ring, size);
	return 0;
}

/* Whether ticks land behind the load that the CPU waits for; an emulator's do not. Takes 50 ms. */
static int wait_self_test(const struct host *host, struct error *err)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TICK_NS,
		.sample_type = PERF_SAMPLE_IP,
		.exclude_kernel = 1,
	};
	struct landings landings = { 0 };
	struct pointer_chase chase;
	int fd = -1, ret = pointer_chase_init(&chase, CHASE_ANY_NODE);

	if (!ret)
		fd = host->open_event(host, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (!ret)
		ret = fd < 0 ? fd : watch_chase(fd, &chase, &landings);
	file_close(&fd);
	pointer_chase_free(&chase);
	if (ret)
		return error_system(err, -ret, "cannot test where the timer's ticks land");
	if (landings.in_loop < TICKS_WANTED / 4 ||
	    landings.behind_load < TRUSTED_SHARE * landings.in_loop)
		return error_set(
			err, ENOTSUP,
			"ticks do not show where this CPU waits: in a test that does nothing but wait, %u of %u landed behind the load",
			landings.behind_load, landings.in_loop);
	return 0;
}

static int check_host(const struct host *host, struct error *err)
{
	if (!string_equal(host->machine.arch, "x86_64"))
		return error_set(err, ENOTSUP, "the timer source follows only x86-64 code");
	if (sysroot_read_number(host->root, 0, "/proc/sys/kernel/yama/ptrace_scope") >=
	    YAMA_NO_ATTACH)
		return error_set(
			err, EPERM,
			"the timer source reads the target's code, which kernel.yama.ptrace_scope=3 forbids until the next boot");
	if (pid_namespace_is_foreign(host->root))
		return error_set(err, EINVAL, FOREIGN_PROC_MESSAGE);
	return pagemap_check_access(host->root, err);
}

static int add_events(const struct host *host, const struct source_request *request,
		      struct event_list *list, struct measurement *measurement, struct error *err)
{
	struct capture_event *event;
	struct kcore_layout kernel;
	bool finds_waits = request->access == ACCESS_WAITS;
	int result, kcore;

	if (request->access != ACCESS_LOADS && !finds_waits)
		return error_set(
			err, ENOTSUP,
			"the timer source gives only --access loads or waits; anything else takes PEBS or IBS");
	result = check_host(host, err);
	if (!result && finds_waits)
		result = wait_self_test(host, err);
	if (result)
		return result;
	event = event_list_add(list, "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	if (!event)
		return -ENOMEM;
	event_set_default_frequency(event, host, finds_waits ? WAITS_FREQUENCY : DEFAULT_FREQUENCY);
	event->attr.exclude_idle = 1;
	/* Lockdown forbids the kernel's registers along with its code. */
	kcore = timer_open_kcore(host->root, &kernel);
	timer_sample_request(&event->attr, kcore >= 0);
	file_close(&kcore);
	if (finds_waits)
		event->attr.sample_stack_user = WAITS_STACK_BYTES;
	*measurement = (struct measurement){
		.name = "timer",
		.source = SOURCE_TIMER,
		.access = request->access,
		.weight = WEIGHT_TIME,
	};
	return 0;
}

const struct source timer_source = {
	.kind = SOURCE_TIMER,
	.summary = "loads worked out from timer ticks, weighted by time; needs no PMU",
	.add_events = add_events,
};
