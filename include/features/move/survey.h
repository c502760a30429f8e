/* Sets a plan's placement beside where the pages are now, and lists those that have to move. */
#pragma once

#include "features/move/move_set.h"
#include "features/move/node_room.h"
#include "features/plan/plan.h"

/* Why pages stay where they are, though the plan has them elsewhere. */
enum hold {
	HOLD_DAX,
	HOLD_POLICY,
	HOLD_CPUSET,
	HOLD_UNPROVEN,
	HOLD_SHARED_FILE,
	HOLD_MAPPING_CHANGED,
	HOLDS,
};

struct survey_request {
	const struct sysroot *root;
	const struct machine *machine;
	const struct memory_map *map;
	const struct plan *plan;
	struct keep_free keep_free;
	bool force; /* move what HOLD_POLICY and HOLD_UNPROVEN would keep */
	struct progress progress;
};

/* Starts zeroed. */
struct survey {
	struct move_set set; /* demotions first, since they make room for the promotions */
	uint64_t held_bytes[HOLDS];
	uint64_t shared_bytes; /* of the set, that other processes map too */
	/* Of the recorded mappings as they are now. The share is of the plan's samples. */
	uint64_t dram_bytes;
	double slow_share;
	bool lacks_room; /* then @room_error says where, and the set must not be applied */
	struct error room_error;
	struct notes notes;
};

/*
 * Changes nothing. It fails unless this is the recorded boot and at least one recorded process
 * still runs. The caller calls survey_free() even on failure.
 */
int survey_run(struct survey *survey, const struct survey_request *request, struct error *err);
void survey_free(struct survey *survey);
