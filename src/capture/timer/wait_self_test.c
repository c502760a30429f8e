#include "capture/timer/wait_self_test.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/scan/pointer_chase.h"

#define TICK_NS 250000
#define TICKS_WANTED 60
#define ROUNDS_MAX 4000
#define RING_PAGES 4 /* enough that it never wraps */
/* The chase's loop is a few bytes long. Ticks elsewhere fell in the flushing between its runs. */
#define LOOP_BYTES 12
#define TRUSTED_SHARE 0.8

struct tick {
	struct perf_event_header header;
	uint64_t ip;
};

struct landings {
	uint64_t read; /* bytes of the ring */
	unsigned int in_loop, behind_load;
};

static void count_landings(struct landings *landings, const struct perf_event_mmap_page *ring,
			   size_t page, uint64_t after_load)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	struct tick tick;

	while (landings->read + sizeof(tick) <= MIN_OF(head, RING_PAGES * page)) {
		memcpy(&tick, (const char *)ring + page + landings->read, sizeof(tick));
		landings->read += MAX_OF(tick.header.size, sizeof(tick));
		if (tick.header.type != PERF_RECORD_SAMPLE)
			continue;
		landings->in_loop += tick.ip - (after_load - LOOP_BYTES) < 2 * LOOP_BYTES;
		landings->behind_load += tick.ip == after_load;
	}
}

static int watch_chase(int fd, const struct pointer_chase *chase, struct landings *landings)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (RING_PAGES + 1) * page;
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return errno_result();
	for (size_t round = 0; round < ROUNDS_MAX && landings->in_loop < TICKS_WANTED &&
			       landings->read < (RING_PAGES - 1) * page;
	     round++) {
		pointer_chase_flush(chase);
		count_landings(landings, ring, page, pointer_chase_run(chase));
	}
	munmap(ring, size);
	return 0;
}

int wait_self_test(const struct host *host, struct error *err)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = TICK_NS,
		.sample_type = PERF_SAMPLE_IP,
		.exclude_kernel = 1,
	};
	struct landings landings = { 0 };
	struct pointer_chase chase;
	int fd = -1, ret = pointer_chase_init(&chase, CHASE_ANY_NODE);

	if (!ret)
		fd = host->open_event(host, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (!ret)
		ret = fd < 0 ? fd : watch_chase(fd, &chase, &landings);
	file_close(&fd);
	pointer_chase_free(&chase);
	if (ret)
		return error_system(err, -ret, "cannot test where the timer's ticks land");
	if (landings.in_loop < TICKS_WANTED / 4 ||
	    landings.behind_load < TRUSTED_SHARE * landings.in_loop)
		return error_set(
			err, ENOTSUP,
			"ticks do not show where this CPU waits: in a test that does nothing but wait, %u of %u landed behind the load",
			landings.behind_load, landings.in_loop);
	return 0;
}
