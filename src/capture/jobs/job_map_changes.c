/* Notices when memory is added, removed or reconfigured, or a CPU comes or goes, mid-recording. */
#include "capture/recorder/job.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/map/iomem.h"

#define SETTLING_TIME (2 * NS_PER_SEC) /* sysfs catches up with a change after iomem shows it */

struct map_changes {
	struct recorder *recorder;
	int iomem_fd; /* shows addresses without privileges: the kernel goes by who opened it */
	struct machine machine;
	struct buffer iomem, posted;
	uint64_t last_check;
	uint64_t settled; /* until then, sysfs is read again too */
};

static void free_changes(void *state)
{
	struct map_changes *changes = state;

	file_close(&changes->iomem_fd);
	machine_free(&changes->machine);
	buffer_free(&changes->iomem);
	buffer_free(&changes->posted);
}

static int prepare(struct recorder *recorder, void *state)
{
	struct map_changes *changes = state;

	changes->last_check = monotonic_ns();
	changes->iomem_fd = sysroot_open(recorder->host.root, O_RDONLY, "/proc/iomem");
	if (changes->iomem_fd < 0)
		return error_system(recorder->err, -changes->iomem_fd, "cannot open /proc/iomem");
	/* A copy of the machine, because other jobs read the host's from their threads. */
	machine_encode(&recorder->host.machine, &changes->posted);
	if (changes->posted.failed)
		return -ENOMEM;
	return machine_decode(&changes->machine, changes->posted.data, changes->posted.size);
}

/* The new map is dated to the last check, since added memory may have been in use from then on. */
static int post_if_changed(struct map_changes *changes)
{
	struct buffer json = { 0 }, *posted = &changes->posted;
	int ret = machine_read_memory(&changes->machine, changes->recorder->host.root);

	machine_encode(&changes->machine, &json);
	ret = ret ? ret : buffer_status(&json);
	if (!ret && !string_equal(json.data, posted->data)) {
		buffer_truncate(posted, 0);
		buffer_add(posted, json.data, json.size);
		recorder_post(changes->recorder, PAYLOAD_MACHINE, changes->last_check, &json);
	}
	buffer_free(&json);
	return ret ? ret : buffer_status(posted);
}

/* A read that overlaps a change can give a torn map. The next check then gets a whole one. */
static int check_whole(const struct buffer *text)
{
	struct iomem iomem = { 0 };
	int ret = iomem_parse(&iomem, buffer_string(text), &(struct error){ 0 });

	iomem_free(&iomem);
	return ret;
}

static int check_map(struct map_changes *changes)
{
	struct buffer *known = &changes->machine.iomem, swapped = *known;
	int ret;

	buffer_truncate(&changes->iomem, 0);
	lseek(changes->iomem_fd, 0, SEEK_SET);
	ret = file_read_all(changes->iomem_fd, &changes->iomem, IOMEM_TEXT_MAX);
	if (ret)
		return error_system(changes->recorder->err, -ret, "cannot read /proc/iomem again");
	if (!string_equal(changes->iomem.data, buffer_string(known))) {
		ret = check_whole(&changes->iomem);
		if (ret)
			return ret == -ENOMEM ? ret : 0;
		*known = changes->iomem;
		changes->iomem = swapped;
		changes->settled = monotonic_ns() + SETTLING_TIME;
	}
	return changes->last_check < changes->settled ? post_if_changed(changes) : 0;
}

static int check_cpus(const struct map_changes *changes)
{
	struct recorder *recorder = changes->recorder;
	const struct target *target = &recorder->target;
	struct idlist online = { 0 };
	int ret = sysroot_read_ids(recorder->host.root, &online, "/sys/devices/system/cpu/online");

	vec_foreach(cpu, &target->cpus)
		if (!ret && !idlist_has(&online, *cpu) &&
		    (!target_is_tasks(target) || recorder->is_filtering))
			recorder_note(
				recorder, NOTE_WARNING, "cpu_offline",
				"CPU %d went offline during the recording, and gave no samples from then on, even if it came back.",
				*cpu);
	vec_foreach(cpu, &online)
		if (!idlist_has(&target->cpus, *cpu) && !target->options->cpus.count)
			recorder_note(
				recorder, NOTE_WARNING, "cpu_online",
				"CPU %d came online during the recording, and what ran on it was not sampled.",
				*cpu);
	vec_free(&online);
	return ret == -ENOMEM ? ret : 0;
}

static int check(void *state, struct buffer *out)
{
	struct map_changes *changes = state;
	uint64_t now = monotonic_ns();
	int ret = check_map(changes);

	changes->last_check = now;
	return ret ? ret : check_cpus(changes);
}

const struct recorder_job map_changes_job = {
	.state_size = sizeof(struct map_changes),
	.prepare = prepare,
	.end_batch = check,
	.finish = check,
	.free = free_changes,
};
