/*
 * A large heap is slow to load from partly because its page tables miss the caches too. To have the
 * tables without the heap, one file in memory is mapped many times over.
 */
#include "capture/scan/paging_probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/units.h"

#define PAGE_BYTES (4 * KIB)
#define LINE_BYTES 64
#define LINE_ENTRIES 8 /* of a page table: using one page of so many loads all of its lines */
#define SPAN_MAX (2 * GIB)
#define STREAMS 4
#define RUNS 5
#define RUN_LOADS 4000

struct probe {
	char *memory;
	uint64_t random;
};

/* The one page of each eight that is used. Eight copies of the file together use all of it. */
static volatile uint64_t *page_at(const struct probe *probe, uint64_t group)
{
	uint64_t offset = group * LINE_ENTRIES * PAGE_BYTES;

	return (void *)(probe->memory + offset +
			offset / PAGING_PROBE_BYTES % LINE_ENTRIES * PAGE_BYTES);
}

/* The memory is all zero, so adding what was loaded only makes each load wait for the last. */
static uint64_t time_loads(struct probe *probe, uint64_t span, size_t words)
{
	uint64_t times[RUNS];

	for (size_t run = 0; run < RUNS; run++) {
		times[run] = thread_cpu_ns();
		for (size_t i = 0; i < RUN_LOADS; i++) {
			uint64_t random = hash_mix(++probe->random), sum = 0;
			volatile uint64_t *page =
				span > PAGING_PROBE_BYTES
					? page_at(probe, (random >> 32) * (span / LINE_ENTRIES /
									   PAGE_BYTES) >>
								 32)
					: (uint64_t *)(void *)(probe->memory +
							       ((random >> 32) *
									(span / PAGE_BYTES) >>
								32) * PAGE_BYTES);

			for (size_t line = 0; line < words; line++)
				sum += page[(random + line) % (PAGE_BYTES / LINE_BYTES) *
					    (LINE_BYTES / sizeof(*page))];
			probe->random += sum;
		}
		times[run] = thread_cpu_ns() - times[run];
	}
	qsort(times, RUNS, sizeof(*times), compare_u64);
	return times[RUNS / 2] / RUN_LOADS;
}

/* Each page once, in an order that no prefetcher follows. */
static uint64_t time_pass(struct probe *probe)
{
	const uint64_t pages = PAGING_PROBE_BYTES / PAGE_BYTES;
	uint64_t began = thread_cpu_ns(), page = 0, line = ++probe->random;

	for (uint64_t i = 0; i < pages; i++)
		page = (page * 4093 + 1 +
			*(volatile uint64_t *)(void *)(probe->memory + page * PAGE_BYTES +
						       hash_mix(line + i) %
							       (PAGE_BYTES / LINE_BYTES) *
							       LINE_BYTES)) %
		       pages;
	return (thread_cpu_ns() - began) / pages;
}

/* Four streams at once, as a loop over several arrays has. */
static uint64_t time_stream(const struct probe *probe)
{
	uint64_t began = thread_cpu_ns();

	for (uint64_t offset = 0; offset < PAGING_PROBE_BYTES / STREAMS; offset += LINE_BYTES)
		for (uint64_t stream = 0; stream < STREAMS; stream++)
			(void)*(volatile char *)(probe->memory +
						 stream * (PAGING_PROBE_BYTES / STREAMS) + offset);
	return (thread_cpu_ns() - began) / (PAGING_PROBE_BYTES / PAGE_BYTES);
}

static uint64_t time_bit_setting(struct probe *probe)
{
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	uint64_t added[RUNS];

	for (size_t run = 0; run < RUNS; run++) {
		uint64_t cleared;

		file_write(fd, "3", 1); /* those of files' pages, and no others */
		cleared = time_pass(probe);
		added[run] = cleared - MIN_OF(cleared, time_pass(probe));
	}
	file_close(&fd);
	qsort(added, RUNS, sizeof(*added), compare_u64);
	return added[RUNS / 2];
}

/* A write maps one page, where a read would map its neighbours too. */
static bool map_copies(struct probe *probe, int fd, uint64_t from, uint64_t to)
{
	for (uint64_t at = from; at < to; at += PAGING_PROBE_BYTES)
		if (mmap(probe->memory + at, PAGING_PROBE_BYTES, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED | (at ? 0 : MAP_POPULATE), fd, 0) == MAP_FAILED)
			return false;
	for (uint64_t group = from / LINE_ENTRIES / PAGE_BYTES;
	     group < to / LINE_ENTRIES / PAGE_BYTES; group++)
		*page_at(probe, group) = 0;
	return true;
}

int paging_probe(struct memory_speed *speed)
{
	static const uint64_t spans[] = { 0, PAGING_PROBE_BYTES, LINE_ENTRIES * PAGING_PROBE_BYTES,
					  SPAN_MAX };
	struct probe probe = { mmap(NULL, SPAN_MAX, PROT_NONE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) };
	int fd = memfd_create("probe", MFD_CLOEXEC), ret = 0;
	bool is_ready = probe.memory != MAP_FAILED && fd >= 0 &&
			sysconf(_SC_PAGESIZE) == PAGE_BYTES &&
			!fallocate(fd, 0, 0, PAGING_PROBE_BYTES);

	for (size_t i = 1; !ret && is_ready && i < ARRAY_SIZE(spans) &&
			   map_copies(&probe, fd, spans[i - 1], spans[i]);
	     i++) {
		if (i == 1) {
			speed->page_read_ns = time_loads(&probe, spans[i], PAGE_BYTES / LINE_BYTES);
			speed->page_stream_ns = time_stream(&probe);
			speed->bit_setting_ns = time_bit_setting(&probe);
		}
		ret = vec_append(
			&speed->chases,
			(struct chase_latency){ spans[i], time_loads(&probe, spans[i], 1) });
	}
	if (probe.memory != MAP_FAILED)
		munmap(probe.memory, SPAN_MAX);
	file_close(&fd);
	return ret;
}
