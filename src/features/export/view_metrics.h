/* The file that "export" writes. memtype-export(1) lists its metrics. */
#pragma once

#include "features/export/metrics.h"

void view_metrics(const struct metrics *metrics, struct buffer *out);
