/* The perf.data format: its headers, and the records that perf adds to the kernel's. */
#pragma once

#include "base/buffer.h"
#include "base/kernel_abi.h"

#define PERF_MAGIC "PERFILE2"
#define PIPE_HEADER_SIZE 16
#define RECORD_SIZE_MAX 65528 /* the last multiple of 8 that a u16 holds */

/* The size of our attrs. It is that of Linux 4.18, since perf refuses one larger than its own. */
#define ATTR_SIZE PERF_ATTR_SIZE_VER5

/* The kernel's perf_event_header, and what follows it. It need not be aligned. */
struct record {
	uint32_t type;
	uint16_t misc;
	uint16_t size; /* of all of it */
	uint8_t body[];
} __attribute__((packed));

enum {
	RECORD_ATTR = 64,
	RECORD_FIRST_OF_PERF = RECORD_ATTR,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_TOTAL_MEM = 10,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_STAT = 19,
	FEATURE_MEM_TOPOLOGY = 22,
	FEATURE_BPF_PROG_INFO = 25,
	FEATURE_BPF_BTF = 26,
	FEATURE_COMPRESSED = 27,
	FEATURES_KNOWN = 32,
	FEATURE_BITS = 256,
};

struct file_section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_entry_size; /* an attr, and the section of its ids */
	struct file_section attrs;
	struct file_section data;
	struct file_section unused;
	uint64_t features[FEATURE_BITS / 64];
};

static inline struct cursor record_body(const struct record *record)
{
	return cursor_over(record->body, record->size - sizeof(*record));
}

/* Starts a record in @out; record_end() pads it to 8 bytes and fills in its size. */
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
void record_end(struct buffer *out, size_t begun_at);

/* A string in a record: its NUL, and padding to 8 bytes. */
void record_add_string(struct buffer *out, const char *string);

/* The trailer of a record that is no sample, as all of our events have it. */
void record_add_origin(struct buffer *out, uint32_t pid, uint32_t tid, uint64_t time, uint32_t cpu,
		       uint64_t id);
