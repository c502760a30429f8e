/* Fills a snapshot from /proc and /sys. */
#include "machine/machine.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/machine_nodes.h"

#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology"

static void copy_cpuinfo_value(char *to, size_t size, const char *cpuinfo, const char *label)
{
	const char *value = strstr(cpuinfo, label);

	value = value ? strchr(value, ':') : NULL;
	if (!value)
		return;
	value += strspn(value, ": ");
	string_copy(to, MIN_OF(size, strcspn(value, "\n") + 1), value);
}

static void read_cpu_model(struct machine *machine, const struct sysroot *root)
{
	char cpuinfo[4096] = ""; /* the first CPU's entry; all of the file is slow to produce */
	int fd = sysroot_open(root, O_RDONLY, "/proc/cpuinfo");
	struct cpu_model *cpu = &machine->cpu;

	if (fd >= 0)
		file_read(fd, cpuinfo, sizeof(cpuinfo) - 1);
	file_close(&fd);
	copy_cpuinfo_value(cpu->vendor, sizeof(cpu->vendor), cpuinfo, "vendor_id");
	copy_cpuinfo_value(cpu->name, sizeof(cpu->name), cpuinfo, "model name");
	cpu->family = (int)labelled_number(cpuinfo, "cpu family");
	cpu->model = (int)labelled_number(cpuinfo, "\nmodel");
	machine->is_virtual = strstr(cpuinfo, " hypervisor");
}

static void read_identity(struct machine *machine, const struct sysroot *root)
{
	struct utsname names;

	sysroot_read_line(root, machine->hostname, sizeof(machine->hostname),
			  "/proc/sys/kernel/hostname");
	sysroot_read_line(root, machine->release, sizeof(machine->release),
			  "/proc/sys/kernel/osrelease");
	sysroot_read_line(root, machine->boot_id, sizeof(machine->boot_id),
			  "/proc/sys/kernel/random/boot_id");
	if (sysroot_read_line(root, machine->arch, sizeof(machine->arch),
			      "/proc/sys/kernel/arch") &&
	    uname(&names) == 0)
		string_copy(machine->arch, sizeof(machine->arch), names.machine);
	machine->page_size = (uint32_t)sysconf(_SC_PAGESIZE);
	machine->numa_balancing =
		(int)sysroot_read_number(root, -1, "/proc/sys/kernel/numa_balancing");
	machine->demotion_enabled =
		(int)sysroot_read_number(root, -1, "/sys/kernel/mm/numa/demotion_enabled");
}

static int read_cpus(struct machine *machine, const struct sysroot *root)
{
	int ret = sysroot_read_ids(root, &machine->online_cpus, "/sys/devices/system/cpu/online");

	vec_foreach(id, &machine->online_cpus) {
		struct machine_cpu *cpu;

		if (*id >= MACHINE_CPUS_MAX)
			break;
		cpu = machine_add_cpu(machine, (uint32_t)*id);
		if (!cpu)
			return -ENOMEM;
		cpu->socket =
			(int)sysroot_read_number(root, -1, TOPOLOGY "/physical_package_id", *id);
		/* Kernels that know of no dies have no such file, or -1 in it. */
		cpu->die = (int)sysroot_read_number(root, 0, TOPOLOGY "/die_id", *id);
		cpu->die = MAX_OF(cpu->die, 0);
		cpu->core = (int)sysroot_read_number(root, -1, TOPOLOGY "/core_id", *id);
	}
	return optional(ret);
}

static int read_pmus(struct machine *machine, const struct sysroot *root)
{
	struct folder folder = { 0 };
	int ret = sysroot_list(root, &folder, "/sys/bus/event_source/devices");

	vec_foreach(entry, &folder) {
		int64_t type = sysroot_read_number(
			root, -1, "/sys/bus/event_source/devices/%s/type", entry->name);
		struct machine_pmu pmu = { .type = (uint32_t)type };

		string_copy(pmu.name, sizeof(pmu.name), entry->name);
		if (!ret && type >= 0)
			ret = vec_append(&machine->pmus, pmu);
	}
	vec_free(&folder);
	return ret;
}

/* A device's place in the device tree shows what is behind it. */
static const char *bus_behind(const struct sysroot *root, const char *bus, const char *name)
{
	char target[1024];

	sysroot_read_link(root, target, sizeof(target), "/sys/bus/%s/devices/%s", bus, name);
	if (string_equal(bus, "nd") || strstr(target, "/ndbus"))
		return "nvdimm";
	return string_equal(bus, "cxl") || strstr(target, "/decoder") ? "cxl" : "";
}

/* sysfs keeps the older words for the modes. */
static const char *mode_name(const char *sysfs_mode)
{
	if (string_equal(sysfs_mode, "memory"))
		return "fsdax";
	if (string_equal(sysfs_mode, "dax"))
		return "devdax";
	return string_equal(sysfs_mode, "safe") ? "sector" : sysfs_mode;
}

static int read_device(struct machine *machine, const struct sysroot *root, const char *bus,
		       const char *name)
{
#define DEVICE_NUMBER(file, fallback)                                                              \
	sysroot_read_number(root, fallback, "/sys/bus/%s/devices/%s/" file, bus, name)
	struct machine_device device = {
		.start = (uint64_t)DEVICE_NUMBER("resource", 0),
		.size = (uint64_t)DEVICE_NUMBER("size", 0),
		.node = (int)DEVICE_NUMBER("target_node", -1),
		.home = (int)DEVICE_NUMBER("numa_node", -1),
	};
#undef DEVICE_NUMBER
	char mode[sizeof(device.mode)];

	if (!device.size || machine->devices.count == MACHINE_DEVICES_MAX)
		return 0; /* no size: a seed from which the next device would be made */
	sysroot_read_line(root, mode, sizeof(mode), "/sys/bus/%s/devices/%s/mode", bus, name);
	string_copy(device.mode, sizeof(device.mode), mode_name(mode));
	string_copy(device.name, sizeof(device.name), name);
	string_copy(device.bus, sizeof(device.bus), bus_behind(root, bus, name));
	return vec_append(&machine->devices, device);
}

static int read_bus(struct machine *machine, const struct sysroot *root, const char *bus,
		    const char *prefix)
{
	struct folder folder = { 0 };
	int ret = sysroot_list(root, &folder, "/sys/bus/%s/devices", bus);

	vec_foreach(entry, &folder)
		if (!ret && string_starts(entry->name, prefix))
			ret = read_device(machine, root, bus, entry->name);
	vec_free(&folder);
	return ret;
}

int machine_read_memory(struct machine *machine, const struct sysroot *root)
{
	int64_t kib = sysroot_read_labelled(root, "MemTotal", "/proc/meminfo");

	machine->total_bytes = (uint64_t)MAX_OF(kib, 0) * KIB;
	machine->nodes.count = 0;
	machine->node_ranges.count = 0;
	machine->devices.count = 0;
	if (machine_read_nodes(machine, root) || machine_read_node_ranges(machine, root) ||
	    read_bus(machine, root, "nd", "namespace") || read_bus(machine, root, "dax", "dax") ||
	    read_bus(machine, root, "cxl", "region"))
		return -ENOMEM;
	return 0;
}

int machine_read(struct machine *machine, const struct sysroot *root, struct error *err)
{
	int ret;

	machine_init(machine);
	if (root->path && !sysroot_exists(root, "/proc") && !sysroot_exists(root, "/sys"))
		return error_set(
			err, ENOENT,
			"%s holds neither proc nor sys: --sysroot takes the folder above them",
			root->path);
	read_identity(machine, root);
	read_cpu_model(machine, root);
	ret = sysroot_read(root, &machine->iomem, "/proc/iomem");
	machine->iomem_errno = -ret;
	if (ret)
		buffer_truncate(&machine->iomem, 0);
	if (ret == -ENOMEM || read_cpus(machine, root) || read_pmus(machine, root))
		return -ENOMEM;
	return machine_read_memory(machine, root);
}

int machine_require_iomem(const struct machine *machine, const struct sysroot *root,
			  struct error *err)
{
	const char *top = root->path ? root->path : "";
	const char *remedy = root->path ? "save it on that machine with 'sudo cat /proc/iomem'"
					: "run on the host, or in a privileged container";

	if (strspn(buffer_string(&machine->iomem), " \n") < machine->iomem.size)
		return 0;
	if (machine->iomem_errno && machine->iomem_errno != ENOENT)
		return error_set(err, EIO, "%s/proc/iomem is unreadable (%s): %s", top,
				 strerror(machine->iomem_errno), remedy);
	return error_set(err, ENOENT, "%s/proc/iomem is %s: %s", top,
			 machine->iomem_errno ? "missing" : "empty", remedy);
}
