/* What a recording holds beside its samples. */
#pragma once

#include "model/replay.h"

struct inventory {
	struct {
		uint64_t count;
		uint64_t bytes;
	} payloads[PAYLOAD_KINDS];
};

struct consumer inventory_begin(struct inventory *inventory);
