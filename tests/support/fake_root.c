#include "support/fake_root.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

void fake_root_create(struct fake_root *fake)
{
	string_copy(fake->folder, sizeof(fake->folder), "/tmp/memtype-test.XXXXXX");
	fake->root.path = mkdtemp(fake->folder);
	if (!fake->root.path)
		abort();
}

void fake_root_write(const struct fake_root *fake, const char *path, const char *format, ...)
{
	char full[PATH_MAX];
	va_list args;
	FILE *file;

	snprintf(full, sizeof(full), "%s%s", fake->folder, path);
	for (char *slash = full + strlen(fake->folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(full, 0755);
		*slash = '/';
	}
	file = fopen(full, "w");
	if (!file)
		abort();
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void fake_root_remove(const struct fake_root *fake)
{
	nftw(fake->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void fake_root_describe(const struct fake_root *fake, const char *vendor, int family, int model,
			const char *release, const char *online_cpus)
{
	fake_root_write(
		fake, "/proc/cpuinfo",
		"processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: Test\n",
		vendor, family, model);
	fake_root_write(fake, "/proc/sys/kernel/osrelease", "%s\n", release);
	fake_root_write(fake, "/sys/devices/system/cpu/online", "%s\n", online_cpus);
}

void fake_root_add_core_pmu(const struct fake_root *fake, const char *name, int type,
			    const char *cpus)
{
	const char *const files[][2] = {
		{ "format/event", "config:0-7,32-35" },
		{ "format/umask", "config:8-15" },
		{ "format/inv", "config:23" },
		{ "format/ldlat", "config1:0-15" },
		{ "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
		{ "cpus", cpus },
	};
	char path[128];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", name);
	fake_root_write(fake, path, "%d\n", type);
	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i][1]; i++) {
		snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/%s", name,
			 files[i][0]);
		fake_root_write(fake, path, "%s\n", files[i][1]);
	}
}
