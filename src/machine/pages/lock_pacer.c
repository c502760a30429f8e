#include "machine/pages/lock_pacer.h"

#include <time.h>

#include "base/units.h"
#include "machine/pages/pagemap.h"

/* Small pages take about 30 ns each; huge pages and holes take a tenth of that. */
#define SLICE_LEAST 128
#define SLICE_MOST 8192
#define KERNEL_SLICE 512 /* entries after which the kernel itself lets go of the lock */
#define SLICE_SHORT_NS 3000
#define SLICE_LONG_NS 7000
#define BURST_NS 40000
/* Enough for a small process, whose rests would cost as much again. */
#define FIRST_BURST_NS 250000
#define REST_NS 1000 /* the kernel's timer slack makes it about 55 us */

void lock_pacer_count(struct lock_pacer *pacer, uint64_t held_ns)
{
	pacer->held_ns += held_ns;
	if (pacer->held_ns < FIRST_BURST_NS)
		return;
	nanosleep(&(struct timespec){ .tv_nsec = REST_NS }, NULL);
	pacer->held_ns = FIRST_BURST_NS - BURST_NS;
}

ssize_t lock_pacer_read(struct lock_pacer *pacer, int fd, uint64_t page, uint64_t *entries,
			size_t count)
{
	size_t done = 0;

	pacer->slice = MAX_OF(pacer->slice, SLICE_LEAST);
	while (done < count) {
		size_t wanted = MIN_OF(pacer->slice, count - done);
		uint64_t started = monotonic_ns(), took, hold;
		ssize_t got = pagemap_read(fd, page + done, entries + done, wanted);

		if (got < 0)
			return got;
		done += (size_t)got;
		if ((size_t)got < wanted)
			break;
		took = monotonic_ns() - started;
		hold = took / MAX_OF(wanted / KERNEL_SLICE, 1);
		if (hold > SLICE_LONG_NS)
			pacer->slice = MAX_OF(pacer->slice / 2, SLICE_LEAST);
		else if (hold < SLICE_SHORT_NS && wanted == pacer->slice)
			pacer->slice = MIN_OF(pacer->slice * 2, SLICE_MOST);
		lock_pacer_count(pacer, took);
	}
	return (ssize_t)done;
}
