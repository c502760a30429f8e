/* The what-if file of "memtype plan", and what a plan makes of it. See memtype-plan(1). */
#pragma once

#include "base/units.h"
#include "features/plan/curve/curve.h"

#define WHAT_IF_TIERS 6
#define WHAT_IF_CANDIDATES 64
#define WHAT_IF_SERVICES 64
#define WHAT_IF_NAME_SIZE 64
#define WHAT_IF_SERVICE_SIZE 160
#define WHAT_IF_DRAM 0 /* the first tier is always there */

/* Of a GiB; NAN if not given. */
struct prices {
	double dram, slow;
	char currency[CURRENCY_SIZE]; /* as the user wrote it, or "" */
};

struct what_if_tier {
	char name[WHAT_IF_NAME_SIZE];
	struct latency latency;
	uint64_t bandwidth; /* 0 if not given */
	double price;
};

struct what_if_candidate {
	char name[WHAT_IF_NAME_SIZE];
	uint64_t bytes[WHAT_IF_TIERS];
};

struct what_if_service {
	char name[WHAT_IF_SERVICE_SIZE];
	double slowdown;
};

struct what_if {
	double data_growth, process_growth; /* factors: 1 for none */
	struct what_if_tier tiers[WHAT_IF_TIERS];
	size_t tier_count;
	struct what_if_candidate candidates[WHAT_IF_CANDIDATES];
	size_t candidate_count;
	struct what_if_service services[WHAT_IF_SERVICES];
	size_t service_count;
	char currency[CURRENCY_SIZE];
};

/* With several hosts, that of the one on which the candidate does worst. */
struct candidate_outcome {
	double cost;		      /* NAN where unknown, like those below */
	double shares[WHAT_IF_TIERS]; /* of the accesses, that each tier serves */
	double latency_ns;
	double dram_bytes; /* that the workload gets, before its growth */
	struct slowdown slowdown;
	bool knows_fit, is_within_limit;
	uint64_t shortfall; /* of all tiers together; or of DRAM, for what must be there */
};

struct what_if_result {
	double latencies[WHAT_IF_TIERS]; /* in nanoseconds */
	double bandwidths[WHAT_IF_TIERS];
	enum figure_source sources[WHAT_IF_TIERS];
	struct candidate_outcome outcomes[WHAT_IF_CANDIDATES];
	int chosen; /* the cheapest candidate within the limit, or -1 */
};

/* Cuts up @text, which has been through text_normalize(). */
int what_if_parse(struct what_if *what_if, char *text, struct error *err);
int what_if_load(struct what_if *what_if, const char *path, struct error *err);

/* For an option or a file. Each sets a message on failure. @currency is set if @text has one. */
int price_parse(const char *text, double *price, char currency[CURRENCY_SIZE], struct error *err);
int slowdown_parse(const char *text, double *slowdown, struct error *err);

/* The limit for a service by its whole name, or by the last part of its path; NULL if none. */
const struct what_if_service *what_if_service(const struct what_if *what_if, const char *name);
