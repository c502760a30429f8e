#include "support/rig.h"

#include <fcntl.h>

#define LOAD_LATENCY 0x1cd

static int open_in_mock(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			int group_fd, unsigned long flags)
{
	const struct rig *rig = host->test_state;
	bool is_hybrid = host_has_online_pmu(host, "cpu_atom");

	if (attr->sample_type & rig->unknown_fields || attr->read_format & rig->unknown_formats)
		return -EINVAL;
	if (attr->precise_ip > rig->max_precise)
		return -EOPNOTSUPP;
	if (attr->type != PERF_TYPE_SOFTWARE &&
	    (attr->type == ATOM_TYPE) != (is_hybrid && cpu >= 2))
		return -ENOENT;
	if (attr->config == UNKNOWN_CONFIG ||
	    (flags & PERF_FLAG_PID_CGROUP && rig->lacks_controller))
		return -ENOENT;
	if (rig->latency_needs_leader && attr->config == LOAD_LATENCY && group_fd < 0)
		return -ENODATA;
	if (attr->type == IBS_TYPE &&
	    (attr->exclude_kernel || attr->exclude_guest || attr->exclude_hv ||
	     (!attr->freq && attr->sample_period % 16) ||
	     (pid >= 0 && !machine_kernel_at_least(&host->machine, 6, 2))))
		return -EINVAL;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

void rig_begin(struct rig *rig, const char *vendor, int family, int model, const char *release)
{
	*rig = (struct rig){ .max_precise = 3 };
	fake_root_create(&rig->fake);
	fake_root_describe(&rig->fake, vendor, family, model, release, "0-3");
}

void rig_boot(struct rig *rig)
{
	if (host_init(&rig->host, &rig->fake.root, &rig->err))
		abort();
	rig->host.open_event = open_in_mock;
	rig->host.test_state = rig;
}

void rig_end(struct rig *rig)
{
	event_list_free(&rig->events);
	host_free(&rig->host);
	fake_root_remove(&rig->fake);
}
