/* Times the disk that has the services' largest file, by direct reads from all over that file. */
#include <fcntl.h>
#include <sched.h>
#include <time.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/touch/scanner.h"

#define FILE_BYTES_MIN (16 * MIB)
#define SHORT_READS 40
#define WAKING_READS 10
#define LONG_READS 8
#define PROBE_TIME (50 * NS_PER_MS)

struct probed_file {
	int fd;
	uint64_t size;
	void *block;
};

/* The mean time, or 0. It leaves out the slowest tenth, in which we also waited for a CPU. */
static uint64_t time_reads(const struct probed_file *file, size_t size, size_t count,
			   uint64_t rest_ns)
{
	uint64_t began = monotonic_ns(), times[SHORT_READS], sum = 0;
	size_t done = 0;

	for (; done < count && (!done || monotonic_ns() - began < PROBE_TIME); done++) {
		uint64_t start;

		nanosleep(&(struct timespec){ .tv_nsec = (long)MIN_OF(rest_ns, PROBE_TIME) }, NULL);
		start = monotonic_ns();
		if (file_read_at(file->fd, file->block, size,
				 hash_mix(start) % (file->size / size) * size) < 0)
			return 0;
		times[done] = monotonic_ns() - start;
	}
	qsort(times, done, sizeof(*times), compare_u64);
	done -= done / 10;
	for (size_t i = 0; i < done; i++)
		sum += times[i];
	return sum / MAX_OF(done, 1);
}

bool touch_scan_probe_disk(const struct touch_scan *scan, struct memory_speed *speed)
{
	struct probed_file largest = { -1, FILE_BYTES_MIN, aligned_alloc(4 * KIB, MIB) };
	uint64_t long_ns = 0;
	cpu_set_t own, readers;

	CPU_ZERO(&readers);
	vec_foreach(service, &scan->services) {
		hash_foreach(const struct open_file, file, &service->open_files.files) {
			if (file->size <= largest.size || file->is_in_memory || file->is_write_only)
				continue;
			file_close(&largest.fd);
			largest.fd = open_file_open(&service->open_files, file);
			largest.size = file->size;
			sched_getaffinity(file->pid, sizeof(readers), &readers);
		}
	}
	if (largest.block && largest.fd >= 0 && !fcntl(largest.fd, F_SETFL, O_DIRECT | O_NOATIME)) {
		/* A read takes longer on a CPU that must be woken by the one with the interrupt. */
		bool has_moved = !sched_getaffinity(0, sizeof(own), &own) &&
				 !sched_setaffinity(0, sizeof(readers), &readers);
		/* The first read can take 50 times as long as the rest, so it sets no pace. */
		uint64_t pace_ns = time_reads(&largest, 4 * KIB, WAKING_READS, 0);

		speed->disk_busy_read_ns = time_reads(&largest, 4 * KIB, SHORT_READS, pace_ns);
		speed->disk_read_ns = time_reads(&largest, 4 * KIB, SHORT_READS,
						 DISK_REST_FACTOR * speed->disk_busy_read_ns);
		long_ns = time_reads(&largest, MIB, LONG_READS, 0);
		speed->disk_bytes_per_second = long_ns ? MIB * NS_PER_SEC / long_ns : 0;
		if (has_moved)
			sched_setaffinity(0, sizeof(own), &own);
	}
	file_close(&largest.fd);
	free(largest.block);
	return long_ns;
}
