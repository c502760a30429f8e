/* The steps of plan_make(). */
#pragma once

#include "features/plan/evidence/collector.h"
#include "features/plan/plan.h"

struct service_set {
	struct plan_service *first, *end;
};

#define foreach_service(service, set)                                                              \
	for (struct plan_service *service = (set).first; service != (set).end; service++)

/* One recording on its way into a plan. */
struct sizing {
	struct collector collector;
	const struct measured_pages *pages; /* of the measurement that the plan rests on */
	const struct page_table *stores;    /* may be NULL */
	size_t measurement;
	struct hot_set samples; /* of all services; for readings, made only with the detail */
	struct evidence evidence;
	struct slow_tier tier;
	VEC(struct plan_service) services;
	VEC(struct curve) stretches; /* of one service after another */
	VEC(struct need_point) need;
	struct limits fallback;
	struct plan_total total;
	double cache_bytes; /* of files that it reads, and does not map */
	struct ledger ledger;
	struct error refusal; /* if it has no answer */
	struct notes notes;
};

static inline struct service_set sizing_services(const struct sizing *sizing)
{
	return (struct service_set){ sizing->services.items,
				     sizing->services.items + sizing->services.count };
}

/* sizing.c: after the replay. Too little evidence is no failure, and sets @sizing->refusal. */
int sizing_answer(struct sizing *sizing, const struct plan *plan, struct error *err);
int sizing_rank_samples(struct sizing *sizing, const struct plan_request *request);
void sizing_free(struct sizing *sizing);

/* detail.c. Both fail only with -ENOMEM. */
int detail_make(struct plan_detail *detail, struct sizing *sizing,
		const struct plan_request *request);
void detail_free(struct plan_detail *detail);

/* caveats.c */
void sizing_add_caveats(struct sizing *sizing, struct plan *plan);
void plan_add_caveats(struct plan *plan);

/* windows.c: replays @model, and takes its answer into @plan. */
int plan_add(struct plan *plan, struct model *model, struct progress progress, struct error *err);
/* hosts.c: after the last window. Fails, with the remedy, if none was answered. */
int plan_finish(struct plan *plan, struct error *err);
struct workload_parts workload_parts_of(const struct plan_total *total,
					const struct slow_tier *tier, const struct ledger *ledger);

/* answer.c, for the services of one host. The first sets their limits, sizes and answers. */
struct plan_total services_answer(struct service_set set, const struct plan_request *request,
				  const struct slow_tier *tier, struct limits fallback);
/* @tier replaces theirs unless it is NULL. */
struct forecast services_forecast(struct service_set set, double bytes,
				  const struct slow_tier *tier);
struct forecast services_at_strain(struct service_set set, double strain);
double services_need(struct service_set set, const struct slow_tier *tier);
void total_add(struct plan_total *total, const struct plan_total *more);
/* Lowers the sizes to a peak of their sum over time. */
void total_limit(struct plan_total *total, double dram_bytes, double movable_bytes);

/* candidates.c */
void what_if_judge(struct plan *plan, const struct plan_host *host, struct service_set set);
/* Fails for a tier that is no slower than DRAM. */
int what_if_choose(struct plan *plan, struct error *err);
/* The latencies that the recorded machine gives to the what-if's tiers. */
void what_if_find_latencies(struct what_if_result *result, const struct what_if *what_if,
			    const struct sizing *sizing);
