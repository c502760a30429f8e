/*
 * The physical frames that a scan has met, so that a shared one counts once. Frames belong to the
 * current process until it is kept or dropped. It takes two bits a frame, where there are any.
 */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

#define FRAME_CHUNK_SHIFT 16

struct frame_word {
	uint64_t current;
	uint64_t earlier;
};

/* Starts zeroed. */
struct frame_set {
	struct hash chunks;
	VEC(struct frame_word *) touched; /* those with a current frame */
};

struct new_frames {
	uint64_t in_process;
	uint64_t in_all;
};

/* Adds @count frames, and adds to @fresh how many of them had not been met. */
int frame_set_add(struct frame_set *set, uint64_t frame, uint64_t count, struct new_frames *fresh);

/* Ends the current process. Unless it is kept, it is as if it had never been added. */
void frame_set_end_process(struct frame_set *set, bool keep);

void frame_set_free(struct frame_set *set);
