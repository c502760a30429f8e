/* The steps of plan_make(). */
#pragma once

#include "features/plan/evidence/collector.h"
#include "features/plan/plan.h"

#define foreach_service(service, set)                                                              \
	for (struct plan_service *service = (set).first; service != (set).end; service++)
#define ALL_SERVICES(vec) ((struct service_set){ (vec)->items, (vec)->items + (vec)->count })

/* One recording on its way into a plan. */
struct sizing {
	struct collector collector;
	const struct measured_pages *pages; /* of the measurement that the plan rests on */
	const struct page_table *stores;    /* may be NULL */
	size_t measurement;
	struct hot_set samples; /* of all services; beside readings, made only with the detail */
	struct evidence evidence;
	struct slow_tier tiers[WHAT_IF_TIERS];
	VEC(struct plan_service) services; /* empty if samples alone are too few */
	VEC(struct curve) stretches;	   /* of one service after another */
	struct need_points need;
	struct limits fallback;
	struct plan_total total;
	double huge_bytes; /* of what it holds, in huge pages */
	struct ledger ledger;
	struct error refusal; /* if it has no answer */
	bool is_short;	      /* for one of a series, and so no peak */
	struct notes notes;
};

/* request.c: what the options and the what-if file say of one of its slow tiers. */
struct tier_request plan_request_tier(const struct plan_request *request, size_t index);

/* sizing.c: after the replay. Too little evidence is no failure, and sets @sizing->refusal. */
int sizing_answer(struct sizing *sizing, const struct plan *plan, struct error *err);
int sizing_rank_samples(struct sizing *sizing, const struct plan_request *request);
void sizing_free(struct sizing *sizing);

/* detail.c: fails only with -ENOMEM. */
int detail_make(struct plan_detail *detail, struct sizing *sizing,
		const struct plan_request *request);
void detail_free(struct plan_detail *detail);

/* caveats.c */
void sizing_add_caveats(struct sizing *sizing, struct plan *plan);
int plan_take_notes(struct plan *plan, struct sizing *sizing, struct plan_window *window);
void plan_add_caveats(struct plan *plan);

/* windows.c: replays @model, and takes its answer into @plan. */
int plan_add(struct plan *plan, struct model *model, struct progress progress, struct error *err);
/* hosts.c: after the last window. Fails, with the remedy, if none was answered. */
int plan_finish(struct plan *plan, struct error *err);

/* answer.c, for the services of one host. The first sets their limits, sizes and answers. */
struct plan_total services_answer(struct service_set set, const struct plan_request *request,
				  const struct slow_tier *tier, struct limits fallback);
/* In these two, @total is theirs, and @tier replaces their own unless it is NULL. */
struct forecast services_forecast(struct service_set set, const struct plan_total *total,
				  const struct slow_tier *tier, double bytes);
double services_need(struct service_set set, const struct plan_total *total,
		     const struct slow_tier *tier);
bool forecast_is_worse(const struct forecast *a, const struct forecast *b);
void total_add(struct plan_total *total, const struct plan_total *more);
/* Lowers the sizes to the peaks of their sums over time. */
void total_limit(struct plan_total *total, double dram_bytes, double movable_bytes);
struct workload_parts total_parts(const struct plan_total *total, const struct slow_tier *tier);

/* candidates.c: sets the plan's outcomes and its chosen candidate. */
void candidates_judge(struct plan *plan);
