/* The what-if file of memtype-plan(1), and the values that it shares with options. */
#pragma once

#include "base/error.h"
#include "base/units.h"

#define WHAT_IF_TIERS 6
#define WHAT_IF_CANDIDATES 64
#define WHAT_IF_SERVICES 64
#define WHAT_IF_NAME_SIZE 64
#define WHAT_IF_SERVICE_SIZE 160
#define WHAT_IF_DRAM 0 /* the first tier is always there */
#define WHAT_IF_SLOW 1 /* the next is the one that the plan is made for */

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

/* Cuts up @text, which has been through text_normalize(). */
int what_if_parse(struct what_if *what_if, char *text, struct error *err);
int what_if_load(struct what_if *what_if, const char *path, struct error *err);

/* Gives each the prices that it lacks from the other. Where both have one, @prices wins. */
int what_if_join_prices(struct what_if *what_if, struct prices *prices, struct error *err);

/* Setters for options, by the member's type. */
int option_dram_price(void *member, const char *argument, struct error *err); /* struct prices */
int option_slow_price(void *member, const char *argument, struct error *err); /* struct prices */
int option_latency(void *member, const char *text, struct error *err);	      /* struct latency */
int option_bandwidth(void *member, const char *text, struct error *err);      /* uint64_t */
int option_slowdown(void *member, const char *text, struct error *err);	      /* double */

/* The limit for a service by its whole name, or by the last part of its path; NULL if none. */
const struct what_if_service *what_if_service(const struct what_if *what_if, const char *name);
