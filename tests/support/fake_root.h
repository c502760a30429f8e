/* A folder that stands in for /proc and /sys. Any failure aborts. */
#pragma once

#include "machine/sysroot.h"

struct fake_root {
	char folder[64];
	struct sysroot root;
};

/* @fake must not move. */
void fake_root_create(struct fake_root *fake);
/* @path begins with "/"; the folders on the way are made. */
void fake_root_write(const struct fake_root *fake, const char *path, const char *format, ...)
	PRINTF_LIKE(3, 4);
void fake_root_remove(const struct fake_root *fake);

/* /proc/cpuinfo, the release and the online CPUs. */
void fake_root_describe(const struct fake_root *fake, const char *vendor, int family, int model,
			const char *release, const char *online_cpus);
/* A PMU with the formats of an x86 core. @cpus may be NULL. */
void fake_root_add_core_pmu(const struct fake_root *fake, const char *name, int type,
			    const char *cpus);
