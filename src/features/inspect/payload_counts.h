/* What a recording holds beside its samples. */
#pragma once

#include "model/replay.h"

struct payload_counts {
	struct {
		uint64_t count;
		uint64_t bytes;
	} payloads[PAYLOAD_KINDS];
};

struct consumer payload_counts_begin(struct payload_counts *counts);
