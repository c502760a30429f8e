/*
 * Makes recordings with known content, for tests and benchmarks. Any failure aborts.
 *
 * Call synth_init(), adjust the machine, add events, synth_begin(), add records, synth_finish().
 */
#pragma once

#include "recording/format/payload.h"
#include "recording/payloads/session.h"
#include "recording/writer.h"

/* The default map: 64 GiB of each, on nodes 0, 1 and 2. Node 0 has the CPUs 0 and 1. */
#define SYNTH_RAM UINT64_C(0x100000000)
#define SYNTH_PMEM UINT64_C(0x2000000000) /* in kmem mode */
#define SYNTH_CXL UINT64_C(0x4000000000)
#define SYNTH_TIER_SIZE (64 * GIB)

struct synth {
	struct machine machine;
	struct session session; /* its start and end follow the samples unless they are set */
	struct events events;
	struct measurements measurements;
	struct writer writer; /* its is_pipe, compress and features may be set before the begin */
	bool as_perf;	      /* leave our payloads out, as perf would */
	struct payload_queue payloads;
	struct buffer records; /* append any whole records; they are written with the next round */
	uint64_t last_time;
};

struct synth_sample {
	size_t event;
	uint32_t pid, tid, cpu;
	uint64_t time, ip, addr, phys_addr, period, weight, data_src, cgroup, page_size;
	bool in_kernel;
	const uint64_t *callchain;
	size_t callchain_count;
	const void *raw;
	size_t raw_size;
};

void synth_init(struct synth *synth);

/* An event with the usual fields and PERIOD, as a measurement of its own. Returns its index. */
size_t synth_add_measurement(struct synth *synth, enum source_kind source, enum access access);
/* Any event, in no measurement. IDENTIFIER, TID, TIME and CPU are added. */
size_t synth_add_event(struct synth *synth, const char *name, struct perf_event_attr attr);

static inline uint64_t synth_event_id(size_t event)
{
	return 100 + event;
}

void synth_begin(struct synth *synth, const char *path);
/* Only the fields that its event has are written. A round ends by itself every so often. */
void synth_sample(struct synth *synth, struct synth_sample sample);
/* Goes out with the next round; or before the first sample, if there has been none. */
void synth_payload(struct synth *synth, enum payload_kind kind, uint64_t time,
		   const struct buffer *data);
void synth_round(struct synth *synth);
/* Writes END and the features, closes the file, and frees @synth. */
void synth_finish(struct synth *synth);

/* Seeded and the same everywhere. @state may start as any number. */
uint64_t synth_random(uint64_t *state);
/* From 0 up to, but not including, 1. */
double synth_uniform(uint64_t *state);

/* Creates an empty temporary file and gives its name; the caller unlinks it. */
void synth_temporary_path(char path[64]);
