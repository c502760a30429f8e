/* Reads the holders of memory that /proc/meminfo counts as used, but in none of its parts. */
#include "machine/meminfo/memory_stats.h"

#include <unistd.h>

#define VIRTIO_BALLOONS "/sys/bus/virtio/drivers/virtio_balloon"
#define DEFLATE_ON_OOM_FEATURE 2

enum holder_file {
	FILE_VMSTAT,
	FILE_SOCKSTAT,
	FILE_ZFS,
	FILE_CGROUPS,
	FILE_HYBRID_CGROUPS,
	FILES
};

static const char *const paths[FILES] = {
	[FILE_VMSTAT] = "/proc/vmstat",
	[FILE_SOCKSTAT] = "/proc/net/sockstat",
	[FILE_ZFS] = "/proc/spl/kstat/zfs/arcstats",
	[FILE_CGROUPS] = "/sys/fs/cgroup/cgroup.stat",
	[FILE_HYBRID_CGROUPS] = "/sys/fs/cgroup/unified/cgroup.stat",
};

/* The number after the first @label from where @line begins on, or -1. */
static int64_t number_in_line(const char *text, const char *line, const char *label)
{
	const char *at = strstr(text, line);

	return at ? labelled_number(at, label) : -1;
}

/* A negative @count is unknown. */
static void set_holder(struct memory_counters *machine, enum memory_stat stat, int64_t count,
		       uint64_t unit)
{
	machine->bytes[stat] = count < 0 ? 0 : (uint64_t)count * unit;
	machine->known_holders |= (uint32_t)(count >= 0) << stat;
}

/* Hyper-V's and Xen's drivers lower MemTotal, and so does virtio's unless it deflates on OOM. */
static int is_balloon_outside_total(const struct sysroot *root)
{
	struct folder devices = { 0 };
	int ret = sysroot_list(root, &devices, VIRTIO_BALLOONS);
	bool is_outside = sysroot_exists(root, "/sys/bus/vmbus/drivers/hv_balloon") ||
			  sysroot_exists(root, "/sys/devices/system/xen_memory");

	vec_foreach(device, &devices) {
		char features[8] = "";

		sysroot_read_line(root, features, sizeof(features), VIRTIO_BALLOONS "/%s/features",
				  device->name);
		is_outside |= features[DEFLATE_ON_OOM_FEATURE] == '0';
	}
	vec_free(&devices);
	return ret ? ret : is_outside;
}

/* Older kernels have no Balloon line, and only count the pages that went in and out. */
static int set_balloon(struct memory_counters *machine, const struct sysroot *root,
		       const char *meminfo, const char *vmstat, uint64_t page_size)
{
	int64_t kib = labelled_number(meminfo, "Balloon"),
		inflated = labelled_number(vmstat, "balloon_inflate");
	int is_outside;

	if (kib >= 0)
		set_holder(machine, MEMSTAT_BALLOON, kib, KIB);
	else if (inflated >= 0)
		set_holder(machine, MEMSTAT_BALLOON,
			   inflated - MAX_OF(labelled_number(vmstat, "balloon_deflate"), 0),
			   page_size);
	is_outside = machine->bytes[MEMSTAT_BALLOON] ? is_balloon_outside_total(root) : 0;
	if (is_outside)
		machine->bytes[MEMSTAT_BALLOON] = 0;
	return MIN_OF(is_outside, 0);
}

static void set_holders(struct memory_counters *machine, const char *meminfo,
			const struct buffer *files, uint64_t page_size)
{
	const char *sockets = buffer_string(&files[FILE_SOCKSTAT]);
	int64_t tcp_pages = number_in_line(sockets, "TCP:", " mem ");
	int64_t udp_pages = number_in_line(sockets, "UDP:", " mem ");
	uint64_t *bytes = machine->bytes;

	set_holder(machine, MEMSTAT_ZSWAP, labelled_number(meminfo, "Zswap"), KIB);
	/* zswap and zram share one allocator, which counts the pages of both. */
	set_holder(machine, MEMSTAT_ZRAM,
		   labelled_number(buffer_string(&files[FILE_VMSTAT]), "nr_zspages"), page_size);
	bytes[MEMSTAT_ZRAM] -= MIN_OF(bytes[MEMSTAT_ZRAM], bytes[MEMSTAT_ZSWAP]);
	/* ZFS writes a name, 4 for the type of 64 bits, and the value. */
	set_holder(machine, MEMSTAT_ZFS_CACHE,
		   number_in_line(buffer_string(&files[FILE_ZFS]), "\nsize ", " 4 "), 1);
	if (tcp_pages >= 0 && udp_pages >= 0)
		set_holder(machine, MEMSTAT_SOCKET_BUFFERS,
			   (int64_t)((uint64_t)tcp_pages + (uint64_t)udp_pages), page_size);
}

int memory_stats_read_holders(struct memory_stats *stats, const struct sysroot *root,
			      const char *meminfo, struct error *err)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
	struct buffer files[FILES] = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < FILES; i++) {
		ret = sysroot_read(root, &files[i], "%s", paths[i]);
		if (ret == -ENOENT || ret == -EACCES || ret == -EPERM)
			ret = 0;
		else if (ret)
			ret = error_system(err, -ret, "cannot read %s", paths[i]);
	}
	set_holders(&stats->machine, meminfo, files, page_size);
	stats->dying_cgroups = labelled_number(
		buffer_string(
			&files[files[FILE_CGROUPS].size ? FILE_CGROUPS : FILE_HYBRID_CGROUPS]),
		"nr_dying_descendants");
	ret = ret ? ret
		  : set_balloon(&stats->machine, root, meminfo, buffer_string(&files[FILE_VMSTAT]),
				page_size);
	for (size_t i = 0; i < FILES; i++)
		buffer_free(&files[i]);
	return ret;
}
