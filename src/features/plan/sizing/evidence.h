/* What sizing collects during a replay. */
#pragma once

#include "features/plan/sizing/sizing.h"
#include "features/plan/sizing/wait_pages.h"
#include "recording/payloads/memory_speed.h"

#define STREAM_SLOTS 1024

/* Where one instruction of one thread last waited. */
struct last_wait {
	uint64_t key, page;
};

struct sizing_evidence {
	struct model *model;
	const struct measurement *measurement; /* of waits; NULL if there is none */
	struct touch_history history;
	struct working_set_reading reading;
	struct memory_speed speed;

	struct wait_pages waits;
	/* Weights of the measurement's samples: all, and those in the kernel's own addresses. */
	double weight, kernel_weight;
	double stall_samples, cycle_samples;

	struct last_wait streams[STREAM_SLOTS];
	double steps_up, steps_down;
};
