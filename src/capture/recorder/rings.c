#include "capture/recorder/rings.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/privilege.h"

#define SMALLEST_DEFAULT (16 * KIB)

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static void close_rings(struct rings *rings)
{
	vec_foreach(ring, &rings->all) {
		if (ring->control)
			munmap(ring->control, page_size() + ring->size);
		file_close(&ring->fd);
	}
	rings->all.count = 0;
}

/*
 * The ring is mapped from a dummy event on ourselves. A ring mapped from one of the target's events
 * would report POLLHUP for ever once that thread ended, although other threads still write to it.
 */
static int open_ring(struct ring *ring, const struct host *host)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = (uint32_t)MIN_OF(ring->size / 4, MIB),
	};
	void *mapping;

	ring->fd = host->open_event(host, &attr, 0, ring->cpu, -1, 0);
	if (ring->fd < 0)
		return ring->fd;
	/* Writable, or the kernel would overwrite records that we have not read. */
	mapping = mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd,
		       0);
	if (mapping == MAP_FAILED)
		return errno_result();
	ring->control = mapping;
	ring->data = (const uint8_t *)mapping + page_size();
	return 0;
}

static int open_all(struct rings *rings, const struct host *host, const struct idlist *cpus,
		    uint64_t size)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < cpus->count; i++) {
		rings->all.items[rings->all.count++] =
			(struct ring){ .cpu = cpus->items[i], .size = size };
		ret = open_ring(vec_last(&rings->all), host);
	}
	if (ret)
		close_rings(rings);
	return ret;
}

int rings_connect(const struct rings *rings, int cpu, int fd)
{
	const struct ring *ring = vec_search(&rings->all, &cpu, compare_int);

	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno_result() : 0;
}

static int connect_events(struct rings *rings, const struct event_list *events, struct error *err)
{
	vec_foreach(ring, &rings->all)
		if (epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, ring->fd,
			      &(struct epoll_event){ .events = EPOLLIN }))
			return error_system(err, errno, "cannot watch the buffers");
	vec_foreach(event, events) {
		vec_foreach(descriptor, &event->descriptors) {
			int ret = rings_connect(rings, descriptor->cpu, descriptor->fd);

			if (ret)
				return error_system(err, -ret, "cannot send %s to its buffer",
						    event->name);
		}
	}
	return 0;
}

int rings_open(struct rings *rings, const struct event_list *events, const struct host *host,
	       const struct idlist *cpus, uint64_t bytes, bool exact, struct error *err)
{
	uint64_t size = page_size();
	int ret;

	rings->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (rings->poll_fd < 0)
		return error_system(err, errno, "cannot watch the buffers");
	if (vec_reserve(&rings->all, cpus->count))
		return -ENOMEM;
	while (size < bytes)
		size *= 2;
	ret = open_all(rings, host, cpus, size);
	while ((ret == -EPERM || ret == -ENOMEM) && !exact && size > SMALLEST_DEFAULT)
		ret = open_all(rings, host, cpus, size /= 2);
	if (ret == -EPERM) {
		privilege_explain(err, PRIVILEGE(CAP_IPC_LOCK), "locking that much");
		error_prefix(
			err,
			"buffers of %s a CPU exceed kernel.perf_event_mlock_kb and ulimit -l; use a smaller -m",
			format_size(size).text);
		return ret;
	}
	if (ret)
		return error_system(err, -ret, "cannot map buffers of %s a CPU (try a smaller -m)",
				    format_size(size).text);
	return connect_events(rings, events, err);
}

void rings_free(struct rings *rings)
{
	close_rings(rings);
	vec_free(&rings->all);
	file_close(&rings->poll_fd);
}

void ring_drain(struct ring *ring, struct buffer *out)
{
	/* Acquire: no read of a record may move before the read of the head that covers it. */
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	size_t size = MIN_OF(head - tail, ring->size), at = tail & (ring->size - 1);
	size_t before_end = MIN_OF(size, ring->size - at);

	/* The kernel tells of a loss only with the next record that it writes. */
	if (size)
		ring->was_full = size > ring->size - MIN_OF(ring->size / 2, 8 * KIB);
	buffer_add(out, ring->data + at, before_end);
	buffer_add(out, ring->data, size - before_end);
	/* Release: the kernel must not see the space as free before we have finished reading it. */
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}
