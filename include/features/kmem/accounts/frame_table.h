/* Who holds each live page frame. Its memory follows the live frames. A holder is never 0. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

#define FRAME_RUN 64			   /* frames are kept in aligned runs of this many */
#define FRAME_RUNS_MAX (UINT32_C(1) << 24) /* 4 TiB of 4 KiB pages */

struct frame_run {
	uint64_t number;
	uint64_t live;	   /* a bit for each frame */
	uint32_t *holders; /* for each frame; NULL while one holder has all that are live */
	uint32_t sole_holder;
};

struct frame_table {
	struct hash runs;
};

void frame_table_free(struct frame_table *table);

/* Is told of @count frames that were taken from @holder. */
typedef void frames_released(void *context, uint32_t holder, uint64_t count);

/*
 * Takes the frames from whoever holds them, and gives them to @holder, or to nobody for 0. Returns
 * how many were live, -ENOMEM or -E2BIG.
 */
int64_t frame_table_give(struct frame_table *table, uint64_t first, uint64_t count, uint32_t holder,
			 frames_released *released, void *context);

/* The same for one frame, as most blocks are; but it returns the frame's last holder, or 0. */
int64_t frame_table_give_one(struct frame_table *table, uint64_t frame, uint32_t holder);
