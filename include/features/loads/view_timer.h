/* What became of the timer source's ticks, beside the table that they gave. */
#pragma once

#include "output/doc.h"
#include "recording/payloads/timer_stats.h"

/* With NULL, for a measurement of another source, the same keys are null. */
void view_timer(struct doc_node *measurement, const struct timer_stats *stats);
