/* Loads worked out, by job_timer.c, from the registers at each tick of a clock. */
#include "capture/events/source.h"

#include "base/file.h"
#include "capture/timer/timer_sample.h"
#include "capture/timer/wait_self_test.h"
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
