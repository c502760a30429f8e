/* The latency of a recorded machine's DRAM, and how much slower its slow tier is. */
#pragma once

#include "features/plan/sizing/sizing.h"
#include "recording/payloads/memory_speed.h"

/* From the firmware's word, else from @speed, else by assumption. */
struct tier_latencies tier_latencies_of(const struct recording *recording,
					const struct memory_speed *speed);
