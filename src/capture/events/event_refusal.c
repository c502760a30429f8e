/* Turns an errno from perf_event_open into a cause and a remedy. */
#include "capture/events/event_list.h"

#include <inttypes.h>
#include <stdio.h>

#include "machine/privilege.h"

#define DEBIAN_LOCKED_LEVEL 3 /* and above: Debian and Ubuntu then want CAP_SYS_ADMIN */

/* The highest perf_event_paranoid at which anyone may open the event. */
static int paranoid_level_needed(const struct perf_event_attr *attr, bool on_tasks)
{
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW)
		return -1;
	if (!on_tasks)
		return 0;
	return attr->sample_type & PERF_SAMPLE_PHYS_ADDR || !attr->exclude_kernel ? 1 : 2;
}

static void explain_permission(const struct capture_event *event, const struct host *host,
			       bool on_tasks, struct error *err)
{
	int level = privilege_paranoid_level(host->root);
	int needed = paranoid_level_needed(&event->attr, on_tasks);
	char what[256];

	if (level > needed)
		snprintf(what, sizeof(what), "with kernel.perf_event_paranoid at %d, opening %s",
			 level, event->name);
	else
		snprintf(what, sizeof(what), "opening %s on this target", event->name);
	privilege_explain(
		err, PRIVILEGE(level >= DEBIAN_LOCKED_LEVEL ? CAP_SYS_ADMIN : CAP_PERFMON), what);
	if (level > needed)
		error_format(
			err, false,
			"%s (or allow it to all users: sudo sysctl kernel.perf_event_paranoid=%d)",
			err->message, needed);
}

static const char *cause_of(int number, const struct perf_event_attr *attr)
{
	switch (number) {
	case ENOENT:
	case ENODEV:
		return "this machine has no such event, or no PMU, as in most virtual machines; 'memtype check' shows what it has";
	case EOPNOTSUPP:
		return attr->precise_ip
			       ? "the CPU cannot sample it that precisely, or the hypervisor does not pass PEBS on; try :P, or --source timer"
			       : "it can be counted but not sampled; use 'memtype stat'";
	case ENOSPC:
		return "all of the CPU's watchpoint registers are taken; watch fewer addresses";
	case EMFILE:
	case ENFILE:
		return "it takes a descriptor for each CPU and thread, and there are too many; raise the hard limit (ulimit -Hn), or use -G or -C";
	case ENODATA:
		return "this CPU samples it only in a group that mem-loads-aux leads; use --min-latency";
	case EBUSY:
		return "another profiler has the PMU to itself; stop that one first";
	case ENOSYS:
		return "this kernel was built without CONFIG_PERF_EVENTS, or a seccomp filter hides it";
	case EINVAL:
		return "the kernel does not accept it in this form; 'memtype check' shows what works here";
	default:
		return strerror(number);
	}
}

static int explain_invalid(const struct capture_event *event, const struct host *host,
			   enum target_kind target, struct error *err)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t most = host_max_sample_rate(host);

	if (attr->freq && attr->sample_freq > most)
		return error_set(
			err, EINVAL,
			"the kernel allows at most %" PRIu64
			" samples a second: lower -F, or raise kernel.perf_event_max_sample_rate",
			most);
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error_set(
			err, EINVAL,
			"the CPU refuses %s: a watchpoint is 1, 2, 4 or 8 bytes, aligned to its length, and on x86 either 'rw' or 'w'",
			event->name);
	if (event->period_unit && target != TARGET_CPUS && target != TARGET_MACHINE &&
	    !machine_kernel_at_least(&host->machine, 6, 2))
		return error_set(
			err, EINVAL,
			"before Linux 6.2, IBS cannot follow a process or a cgroup: record with -a or -C");
	if (event->period_unit && (attr->exclude_user || attr->exclude_kernel))
		return error_set(
			err, EINVAL,
			"this kernel's IBS cannot tell user from kernel: leave out the modifiers of %s",
			event->name);
	return 0;
}

int event_explain_refusal(const struct capture_event *event, const struct host *host,
			  enum target_kind target, int result, struct error *err)
{
	if (result == -EACCES || result == -EPERM)
		explain_permission(event, host, target_kind_is_tasks(target), err);
	else if (result != -EINVAL || !explain_invalid(event, host, target, err))
		error_format(err, false, "cannot open %s: %s", event->name,
			     cause_of(-result, &event->attr));
	return result;
}
