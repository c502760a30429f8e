/*
 * The names of two events that a recording of waits has beside Intel's samples of misses. They have
 * one fixed period and no address, so the ratio of their samples is the share of time spent
 * stalled.
 */
#pragma once

#define STALLS_EVENT_NAME "cycle_activity.stalls_l3_miss"
#define STALLS_CYCLES_EVENT_NAME "cycles"
