/*
 * Sizes DRAM from what "record --plan" measures: where a workload waits for memory, and how much it
 * touches over growing spans. docs/capacity.md has the method.
 *
 * Call sizing_begin() before the model's replay, and sizing_finish() after it.
 */
#pragma once

#include "features/plan/sizing/need_curve.h"
#include "model/model.h"
#include "recording/payloads/working_set.h"

#define SIZING_SLOWDOWN_DEFAULT 0.05
/* Published idle latencies are 1.9 to 2.4 times DRAM's for CXL, and 2.7 times for Optane. */
#define SIZING_FACTOR_DEFAULT 2.5

enum wait_source {
	WAITS_UNMEASURED, /* the curve then takes each visit to a page for one miss */
	WAITS_FROM_TICKS,
	WAITS_FROM_STALLS,
};

enum latency_source {
	LATENCY_ASSUMED,
	LATENCY_GIVEN,
	LATENCY_HMAT,
	LATENCY_MEASURED,
};

struct tier_latencies {
	double dram_ns;
	double factor; /* the slow tier's over DRAM's */
	enum latency_source dram_source, factor_source;
};

struct working_set_point {
	uint64_t span_ns;
	uint64_t bytes;
};

/* It outlives its recording. */
struct sizing {
	bool has_evidence;     /* a working set was recorded */
	bool has_curve;	       /* and there is enough of it */
	struct error too_thin; /* else why not, and how long to record */
	struct need_curve curve;

	enum touch_method method;
	VEC(struct working_set_point) working_set;
	enum wait_source wait_source;
	/* Shares of the CPU time as it was recorded; NAN if not measured. */
	double wait_share, kernel_share;
	double stream_share;	 /* of the waits, in loops that go through memory in order */
	bool is_bandwidth_bound; /* it waits much, and mostly in those */
	double cpu_seconds;
	double unread_share; /* of those, outside the readings: mostly in short-lived processes */
	uint64_t page_cache_bytes; /* a cgroup's unmapped files, whose use the bits do not show */
	struct tier_latencies latencies;
};

struct sizing_evidence;

/* The caller calls sizing_evidence_free() even on failure, which is -ENOMEM. */
int sizing_begin(struct sizing_evidence **evidence, struct model *model);
/* Call it once. The caller calls sizing_free() even on failure, which is -ENOMEM. */
int sizing_finish(struct sizing *sizing, struct sizing_evidence *evidence);

/* The share of the mapping at @address that was touched in its last span; NAN if unknown. */
double sizing_touched_share(const struct sizing_evidence *evidence, uint32_t pid, uint64_t address);

/* The least DRAM at which the workload runs at most @slowdown slower, on one edge of the curve. */
uint64_t sizing_least_dram(const struct sizing *sizing, enum need_edge edge, double slowdown);
/* The DRAM to buy for that: the same, or more if data that is in constant use would not fit. */
uint64_t sizing_dram_for(const struct sizing *sizing, enum need_edge edge, double slowdown);

void sizing_evidence_free(struct sizing_evidence *evidence);
void sizing_free(struct sizing *sizing);
