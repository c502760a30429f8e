/* Moves a set's pages a batch at a time, and reads back where they are. */
#pragma once

#include "base/progress.h"
#include "features/move/move_set.h"
#include "features/move/node_room.h"

struct mover_options {
	const struct sysroot *root;
	uint64_t bytes_per_second;
	struct keep_free keep_free;
	bool is_undo; /* pages that are on their target already then count as in place */
	struct progress progress;
};

/*
 * Fills in the runs' moved and failed bytes. Only a page that is on its run's source node is
 * touched. It stops early with -EINTR at a signal, and with -ENOSPC when a node fills up; the
 * figures so far then still hold. SIGINT, SIGTERM and SIGHUP stay blocked afterwards.
 */
int mover_run(struct move_set *set, const struct mover_options *options, struct error *err);

/* Sets the message for a failed move_pages(2) on @pid, and returns @result. */
int mover_explain_refusal(struct error *err, int result, int pid);
