#include "capture/events/encode.h"

#include <perfmon/pfmlib.h>
#include <stdlib.h>

#define INACTIVE_SWITCH "LIBPFM_ENCODE_INACTIVE"

/* libpfm's pfm_perf_encode_arg_t, whose header cannot be included beside <linux/perf_event.h>. */
struct perf_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index;
	int cpu;
	int flags;
	int padding;
};

/* We choose the PMU from /proc/cpuinfo, and libpfm only allows that through its environment. */
static int initialize(void)
{
	bool was_set = getenv(INACTIVE_SWITCH);
	int ret;

	setenv(INACTIVE_SWITCH, "1", 0);
	ret = pfm_initialize(); /* does nothing the second time */
	if (!was_set)
		unsetenv(INACTIVE_SWITCH);
	return ret;
}

static bool is_present(int event_index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

	return pfm_get_event_info(event_index, PFM_OS_PERF_EVENT_EXT, &event) == PFM_SUCCESS &&
	       pfm_get_pmu_info(event.pmu, &pmu) == PFM_SUCCESS && pmu.is_present;
}

int libpfm_encode(const char *name, bool must_be_present, struct perf_event_attr *attr,
		  const char **reason)
{
	struct perf_event_attr encoded = { .size = ATTR_SIZE };
	struct perf_encoding encoding = { .attr = &encoded, .size = sizeof(encoding) };
	int ret = initialize();

	if (ret == PFM_SUCCESS)
		ret = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						PFM_OS_PERF_EVENT_EXT, &encoding);
	*reason = ret == PFM_SUCCESS ? "it is another CPU's event" : pfm_strerror(ret);
	if (ret != PFM_SUCCESS || (must_be_present && !is_present(encoding.index)))
		return -ENOENT;
	*attr = encoded;
	attr->size = ATTR_SIZE;
	return 0;
}
