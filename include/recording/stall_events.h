/* The events by which older recordings sampled stalls, with one fixed period and no address. */
#pragma once

#define STALLS_EVENT_NAME "cycle_activity.stalls_l3_miss"
#define STALLS_CYCLES_EVENT_NAME "cycles"
