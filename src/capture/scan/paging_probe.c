/*
 * A large heap is slow to load from partly because its page tables miss the caches too. To have the
 * tables without the heap, one small file in memory is mapped many times over. It is flushed from
 * the caches before it is timed, since no file that is cheap to make is larger than a server's.
 */
#include "capture/scan/paging_probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/stats.h"
#include "base/units.h"
#include "capture/scan/pointer_chase.h"

#define PAGE_LINES (SMALL_PAGE_BYTES / LINE_BYTES)
#define LINE_ENTRIES 8 /* of a page table: using one page of so many loads all of its lines */
#define FILE_BYTES (8 * MIB)
#define SPAN_MIN (64 * MIB) /* more pages than a TLB holds */
#define SPAN_MAX (2 * GIB)
#define STREAMS 4
#define RUNS 5
#define RUN_LINES 4096 /* all runs together load a sixth of the file */

struct probe {
	char *memory;
	uint64_t span, step; /* one page in each step of the span is used */
	uint64_t random;
};

/* Each copy of the file uses other pages of it, so that all of it is used. */
static volatile char *line_at(const struct probe *probe, uint64_t page, uint64_t line)
{
	uint64_t offset = page * probe->step;

	return probe->memory + offset +
	       (offset / FILE_BYTES * SMALL_PAGE_BYTES & (probe->step - 1)) +
	       line % PAGE_LINES * LINE_BYTES;
}

static uint64_t page_for(const struct probe *probe, uint64_t random)
{
	return (random >> 32) * (probe->span / probe->step) >> 32;
}

/* Adds @ns to the earlier probes of a figure, and returns their median. */
static uint64_t settle(struct memory_speed *speed, size_t figure, uint64_t ns)
{
	speed->probed[figure][speed->probes] = ns;
	return stats_median_u64(speed->probed[figure], speed->probes + 1);
}

/* The memory is all zero, so adding what was loaded only makes each visit wait for the last. */
static uint64_t time_visits(struct probe *probe, uint64_t lines)
{
	uint64_t times[RUNS];

	if (!flush_from_caches(probe->memory, FILE_BYTES, LINE_BYTES))
		return 0;
	for (size_t run = 0; run < RUNS; run++) {
		times[run] = thread_cpu_ns();
		for (size_t i = 0; i < RUN_LINES / lines; i++) {
			uint64_t random = hash_mix(++probe->random), sum = 0;

			for (uint64_t line = 0; line < lines; line++)
				sum += (uint64_t)*line_at(probe, page_for(probe, random),
							  random + line);
			probe->random += sum;
		}
		times[run] = thread_cpu_ns() - times[run];
	}
	return stats_median_u64(times, RUNS) * lines / RUN_LINES;
}

/* Each page once, in an order that no prefetcher follows. */
static uint64_t time_pass(struct probe *probe)
{
	const uint64_t pages = SPAN_MIN / SMALL_PAGE_BYTES;
	uint64_t began = thread_cpu_ns(), page = 0, line = ++probe->random;

	for (uint64_t i = 0; i < pages; i++)
		page = (page * 4093 + 1 + (uint64_t)*line_at(probe, page, hash_mix(line + i))) %
		       pages;
	return (thread_cpu_ns() - began) / pages;
}

/* Four streams at once, as a loop over several arrays has. */
static uint64_t time_stream(const struct probe *probe)
{
	volatile char *copy =
		probe->memory + FILE_BYTES; /* the flush brings the first into the TLB */
	uint64_t began;

	if (!flush_from_caches(probe->memory, FILE_BYTES, LINE_BYTES))
		return 0;
	began = thread_cpu_ns();
	for (uint64_t offset = 0; offset < FILE_BYTES / STREAMS; offset += LINE_BYTES)
		for (uint64_t stream = 0; stream < STREAMS; stream++)
			(void)copy[stream * (FILE_BYTES / STREAMS) + offset];
	return (thread_cpu_ns() - began) / (FILE_BYTES / SMALL_PAGE_BYTES);
}

static uint64_t time_bit_setting(struct probe *probe)
{
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	uint64_t added[RUNS];

	for (size_t run = 0; run < RUNS; run++) {
		uint64_t cleared;

		file_write(fd, "3", 1); /* those of files' pages, and no others */
		cleared = time_pass(probe);
		added[run] = excess_over(cleared, time_pass(probe));
	}
	file_close(&fd);
	return stats_median_u64(added, RUNS);
}

/* Maps the pages of the next visits. A write maps one, where a read would map its neighbours. */
static bool extend_span(struct probe *probe, int fd, uint64_t span)
{
	uint64_t from = probe->span;

	probe->span = span;
	probe->step = (from ? LINE_ENTRIES : 1) * SMALL_PAGE_BYTES;
	for (uint64_t at = from; at < span; at += FILE_BYTES)
		if (mmap(probe->memory + at, FILE_BYTES, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED | (from ? 0 : MAP_POPULATE), fd, 0) == MAP_FAILED)
			return false;
	for (uint64_t i = 1; from && i <= (uint64_t)RUNS * RUN_LINES; i++)
		*line_at(probe, page_for(probe, hash_mix(probe->random + i)), 0) = 0;
	/* Those pages must not be the ones that the TLB and the core's own caches hold. */
	for (uint64_t at = 0; from && at < SPAN_MIN; at += SMALL_PAGE_BYTES / 4)
		(void)*(volatile char *)(probe->memory + at + at / FILE_BYTES * LINE_BYTES);
	return true;
}

int paging_probe(struct memory_speed *speed)
{
	static const uint64_t spans[CHASE_SPANS] = { SPAN_MIN, LINE_ENTRIES * SPAN_MIN, SPAN_MAX };
	struct probe probe = { mmap(NULL, SPAN_MAX, PROT_NONE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) };
	int fd = memfd_create("probe", MFD_CLOEXEC), ret = 0;
	bool goes_on = probe.memory != MAP_FAILED && fd >= 0 &&
		       sysconf(_SC_PAGESIZE) == SMALL_PAGE_BYTES &&
		       !fallocate(fd, 0, 0, FILE_BYTES);

	for (size_t i = 0; goes_on && i < ARRAY_SIZE(spans) && extend_span(&probe, fd, spans[i]);
	     i++) {
		struct chase_latency chase = { spans[i], settle(speed, PROBED_CHASES + i,
								time_visits(&probe, 1)) };

		if (!i) {
			speed->page_read_ns =
				settle(speed, PROBED_READ, time_visits(&probe, PAGE_LINES));
			speed->page_stream_ns = settle(speed, PROBED_STREAM, time_stream(&probe));
			speed->bit_setting_ns = settle(speed, PROBED_BIT, time_bit_setting(&probe));
		}
		speed->chases.count = i;
		goes_on = chase.ns && !(ret = vec_append(&speed->chases, chase));
	}
	speed->probes = goes_on ? speed->probes + 1 : PAGING_PROBES;
	if (probe.memory != MAP_FAILED)
		munmap(probe.memory, SPAN_MAX);
	file_close(&fd);
	return ret;
}
