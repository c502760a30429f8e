#include "capture/host.h"

#include <sys/syscall.h>
#include <unistd.h>

static int open_in_kernel(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			  int group_fd, unsigned long flags)
{
	long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd,
			  flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? errno_result() : (int)fd;
}

int host_init(struct host *host, const struct sysroot *root, struct error *err)
{
	int ret;

	*host = (struct host){ .root = root, .open_event = open_in_kernel };
	ret = machine_read(&host->machine, root, err);
	if (!ret && !host->machine.online_cpus.count)
		return error_set(err, ENOENT,
				 "cannot read /sys/devices/system/cpu/online: mount sysfs on /sys");
	return ret;
}

void host_free(struct host *host)
{
	machine_free(&host->machine);
}

bool host_has_online_pmu(const struct host *host, const char *pmu)
{
	char cpus[8];

	return machine_pmu_by_name(&host->machine, pmu) &&
	       (sysroot_read_line(host->root, cpus, sizeof(cpus),
				  "/sys/bus/event_source/devices/%s/cpus", pmu) ||
		cpus[0]);
}

uint64_t host_max_sample_rate(const struct host *host)
{
	return (uint64_t)sysroot_read_number(host->root, INT64_MAX,
					     "/proc/sys/kernel/perf_event_max_sample_rate");
}

int host_try_dummy(const struct host *host, pid_t pid, int cpu, unsigned long flags)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, ATTR_SIZE, PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	int fd = host->open_event(host, &attr, pid, cpu, -1, flags);

	if (fd >= 0)
		close(fd);
	return MIN_OF(fd, 0);
}
