/* The file that "export" writes. memtype-export(1) lists its metrics. */
#pragma once

#include "analysis/metrics.h"

void view_metrics(const struct metrics *metrics, struct buffer *out);
