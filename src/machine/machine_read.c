/* Fills a snapshot from /proc and /sys. */
#include "machine/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define NODES "/sys/devices/system/node"
#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology"
#define TIERS "/sys/devices/virtual/memory_tiering"

/* Most of sysfs is optional, but a snapshot with holes from a lack of memory is not. */
static int optional(int result)
{
	return result == -ENOMEM ? result : 0;
}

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
	char demotion[8];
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
	if (!sysroot_read_line(root, demotion, sizeof(demotion),
			       "/sys/kernel/mm/numa/demotion_enabled"))
		machine->demotion_enabled = string_equal(demotion, "true");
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

static int read_memory_total(const struct sysroot *root, int node, uint64_t *bytes)
{
	struct buffer meminfo = { 0 };
	int ret = node < 0 ? sysroot_read(root, &meminfo, "/proc/meminfo")
			   : sysroot_read(root, &meminfo, NODES "/node%d/meminfo", node);
	int64_t kib = labelled_number(buffer_string(&meminfo), "MemTotal");

	*bytes = kib > 0 ? (uint64_t)kib * KIB : 0;
	buffer_free(&meminfo);
	return optional(ret);
}

static int read_node_cpus(struct machine *machine, const struct sysroot *root,
			  struct machine_node *node)
{
	struct idlist cpus = { 0 };
	int ret = optional(sysroot_read_ids(root, &cpus, NODES "/node%d/cpulist", node->id));

	node->home = cpus.count ? node->id : -1;
	vec_foreach(cpu, &cpus)
		if ((size_t)*cpu < machine->cpus.count)
			machine->cpus.items[*cpu].node = node->id;
	vec_free(&cpus);
	return ret;
}

static int read_node_blocks(struct machine *machine, const struct sysroot *root, int node)
{
	struct folder folder = { 0 };
	uint64_t size;
	char line[32];
	int ret;

	sysroot_read_line(root, line, sizeof(line), "/sys/devices/system/memory/block_size_bytes");
	if (parse_hex(line, &size) || !size)
		return 0;
	ret = sysroot_list(root, &folder, NODES "/node%d", node);
	vec_foreach(entry, &folder) {
		int block = name_number(entry->name, "memory");

		if (!ret && block >= 0)
			ret = machine_add_block(machine, node, (uint64_t)block * size, size);
	}
	vec_free(&folder);
	return ret;
}

static uint64_t read_hmat(const struct sysroot *root, int node, const char *name)
{
	/* Class 1 counts only CPUs as initiators; class 0 may be a GPU's view. */
	int64_t value =
		sysroot_read_number(root, 0, NODES "/node%d/access1/initiators/%s", node, name);

	if (!value)
		value = sysroot_read_number(root, 0, NODES "/node%d/access0/initiators/%s", node,
					    name);
	return (uint64_t)MAX_OF(value, 0);
}

static int read_node(struct machine *machine, const struct sysroot *root, int id)
{
	struct machine_node node = {
		.id = id,
		.tier = -1,
		.read_latency_ns = read_hmat(root, id, "read_latency"),
		.write_latency_ns = read_hmat(root, id, "write_latency"),
		.read_bandwidth_mbs = read_hmat(root, id, "read_bandwidth"),
		.has_memory_side_cache =
			sysroot_exists(root, NODES "/node%d/memory_side_cache", id),
	};

	if (read_memory_total(root, id, &node.total_bytes) ||
	    read_node_cpus(machine, root, &node) || read_node_blocks(machine, root, id))
		return -ENOMEM;
	return vec_append(&machine->nodes, node);
}

/* The file has one distance for each online node. A tie leaves the home unknown. */
static int read_home(const struct machine *machine, const struct sysroot *root, int id)
{
	long nearest = LONG_MAX;
	char line[4096], *at = line;
	int home = -1;

	sysroot_read_line(root, line, sizeof(line), NODES "/node%d/distance", id);
	vec_foreach(other, &machine->nodes) {
		long distance = strtol(at, &at, 10);

		if (other->home != other->id || distance <= 0 || distance > nearest)
			continue;
		home = distance < nearest ? other->id : -1;
		nearest = distance;
	}
	return home;
}

static int read_tiers(struct machine *machine, const struct sysroot *root)
{
	struct folder folder = { 0 };
	int ret = sysroot_list(root, &folder, TIERS);

	vec_foreach(entry, &folder) {
		struct idlist nodes = { 0 };

		if (sysroot_read_ids(root, &nodes, TIERS "/%s/nodelist", entry->name) == -ENOMEM)
			ret = -ENOMEM;
		vec_foreach(node, &machine->nodes)
			if (idlist_has(&nodes, node->id))
				node->tier = name_number(entry->name, "memory_tier");
		vec_free(&nodes);
	}
	vec_free(&folder);
	return ret;
}

static int read_nodes(struct machine *machine, const struct sysroot *root)
{
	struct folder folder = { 0 };
	int ret = sysroot_list(root, &folder, NODES);

	vec_foreach(entry, &folder)
		if (!ret && name_number(entry->name, "node") >= 0)
			ret = read_node(machine, root, name_number(entry->name, "node"));
	vec_free(&folder);
	vec_foreach(node, &machine->nodes)
		if (node->home < 0)
			node->home = read_home(machine, root, node->id);
	return ret ? ret : read_tiers(machine, root);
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
	machine->nodes.count = 0;
	machine->node_ranges.count = 0;
	machine->devices.count = 0;
	if (read_memory_total(root, -1, &machine->total_bytes) || read_nodes(machine, root) ||
	    read_bus(machine, root, "nd", "namespace") || read_bus(machine, root, "dax", "dax") ||
	    read_bus(machine, root, "cxl", "region"))
		return -ENOMEM;
	return 0;
}

int machine_read_boot_time(const struct sysroot *root, uint64_t *seconds)
{
	struct buffer stat = { 0 };
	int ret = sysroot_read(root, &stat, "/proc/stat");
	int64_t booted = labelled_number(buffer_string(&stat), "\nbtime");

	*seconds = (uint64_t)MAX_OF(booted, 0);
	buffer_free(&stat);
	return optional(ret);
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
	if (ret && ret != -ENOENT && ret != -EACCES && ret != -EPERM)
		return error_system(err, -ret, "cannot read /proc/iomem");
	if (read_cpus(machine, root) || read_pmus(machine, root))
		return -ENOMEM;
	return machine_read_memory(machine, root);
}
