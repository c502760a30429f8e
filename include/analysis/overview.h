/*
 * What the HTML pages of "report" and "plan" both show of a recording: bytes installed, resident
 * and accessed by type, shares over time, a heat map, top processes and mappings, and how kernel
 * memory grew. Once finished, an overview no longer needs its recording.
 */
#pragma once

#include "recording/replay.h"

struct overview;

/* Makes *@overview, which the caller frees even on failure, and fills @consumer. */
int overview_begin(struct overview **overview, const struct recording *recording,
		   struct consumer *consumer);
/* After the replay. */
int overview_finish(struct overview *overview);
void overview_free(struct overview *overview);
