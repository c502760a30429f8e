/* The what-if file of "memtype plan": tiers, growth and candidate machines. See memtype-plan(1). */
#pragma once

#include "base/error.h"

#define WHAT_IF_TIERS 6
#define WHAT_IF_CANDIDATES 64
#define WHAT_IF_NAME_SIZE 64
#define WHAT_IF_DRAM 0 /* the first tier is always there */

struct what_if_tier {
	char name[WHAT_IF_NAME_SIZE];
	uint64_t latency_ns; /* 0 if not given */
	double price;	     /* of a GiB; NAN if not given */
};

struct what_if_candidate {
	char name[WHAT_IF_NAME_SIZE];
	uint64_t bytes[WHAT_IF_TIERS];
};

struct what_if {
	double data_growth, process_growth; /* factors: 1 for none */
	struct what_if_tier tiers[WHAT_IF_TIERS];
	size_t tier_count;
	struct what_if_candidate candidates[WHAT_IF_CANDIDATES];
	size_t candidate_count;
};

/* Cuts up @text, which has been through text_normalize(). */
int what_if_parse(struct what_if *what_if, char *text, struct error *err);
int what_if_load(struct what_if *what_if, const char *path, struct error *err);
