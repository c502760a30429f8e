/* Plans for other commands: the options that ask the question, and the placement that answers it.
 */
#pragma once

#include "features/plan/placement.h"
#include "options/input.h"
#include "options/input_folder.h"

/* Start from PLAN_REQUEST_INIT. A figure that is 0 was not given. */
struct plan_request {
	struct input_paths inputs; /* with none, the default recording */
	struct map_options map;
	double slowdown, capture; /* fractions */
	bool has_slowdown;
	uint64_t fast_bytes;
	uint64_t granule;
	uint64_t slow_latency_ns;
	double slow_factor;
	double headroom;
};

#define PLAN_REQUEST_INIT ((struct plan_request){ .headroom = 0.1 })

/* -i, --slowdown, --capture, --fast, --slow-latency and --granule. */
struct option_group plan_request_options(struct plan_request *request);
/* Frees the overrides too. */
void plan_request_free(struct plan_request *request);

/* With several recordings, all of this is of the one that needs the most DRAM. */
struct plan_answer {
	struct placement placement;
	uint64_t dram_bytes;
	double share;	     /* of the measurement, that this much DRAM serves */
	double slowdown;     /* NAN if the recording cannot tell */
	bool is_lower_bound; /* then memory outside DRAM is not proven cold */
	bool is_damaged;
	char boot_id[40];
	uint64_t start, end; /* of the recording, on that boot's monotonic clock */
	struct notes notes;
};

/* Reads the recordings and plans. The caller calls plan_answer_free() even on failure. */
int plan_request_answer(struct cli *cli, const struct plan_request *request,
			struct plan_answer *answer);
void plan_answer_free(struct plan_answer *answer);
