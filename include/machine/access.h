/* What kind of memory access an event samples. */
#pragma once

enum access {
	ACCESS_LOADS,
	ACCESS_MISSES, /* loads that no cache served */
	ACCESS_STORES,
	ACCESS_SLOW_LOADS, /* loads above a latency */
	ACCESS_WAITS,	   /* the loads and stores that the CPU was held up by */
	ACCESS_FAULTS,
	ACCESS_OTHER,
};

/* The word in JSON, in recordings and after --access. */
const char *access_name(enum access access);
/* ACCESS_OTHER for a word that is not known. */
enum access access_from_name(const char *name);
/* A plural for sentences: "cache misses". */
const char *access_noun(enum access access);
/* A clause that says why such samples alone give too small a hot set. */
const char *access_blind_spot(enum access access);
