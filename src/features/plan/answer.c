/* Reads the answer off the curves of one host's services, and adds answers up. */
#include <math.h>

#include "features/plan/steps.h"

/* A service's strain is its slowdown over its limit. Dividing DRAM searches between these. */
#define STRAIN_MIN 1e-6
#define STRAIN_MAX 1e8
#define BISECTIONS 40
#define LINE_BYTES 64

static bool has_slowdown(const struct plan_service *service)
{
	return service->curve.is_timed;
}

static struct forecast forecast_of(const struct plan_service *service, const struct slow_tier *tier,
				   double bytes)
{
	const struct curve *curve = &service->curve;
	struct forecast forecast = { bytes, .slowdown = { NAN, NAN, NAN }, .in_sample = NAN };

	for (enum edge edge = 0; edge < EDGES; edge++)
		forecast.shares[edge] = curve_share(curve, edge, bytes);
	if (has_slowdown(service))
		forecast.slowdown =
			(struct slowdown){ curve_slowdown(curve, tier, NEED_ESTIMATE, bytes),
					   curve_slowdown(curve, tier, NEED_LOW, bytes),
					   curve_slowdown(curve, tier, NEED_HIGH, bytes) };
	return forecast;
}

static void forecast_add(struct forecast *all, struct forecast more)
{
	all->bytes += more.bytes;
	for (enum edge edge = 0; edge < EDGES; edge++)
		all->shares[edge] = fmin(all->shares[edge], more.shares[edge]);
	all->slowdown = (struct slowdown){ fmax(all->slowdown.estimate, more.slowdown.estimate),
					   fmax(all->slowdown.low, more.slowdown.low),
					   fmax(all->slowdown.high, more.slowdown.high) };
}

static const struct forecast no_forecast = { 0, { 1, 1, 1 }, { NAN, NAN, NAN }, NAN };

/* Its own tier, or @other with the same part of that one's bandwidth. */
static struct slow_tier tier_for(const struct plan_service *service, const struct slow_tier *other)
{
	struct slow_tier tier = other ? *other : service->tier;

	tier.bandwidth *= tier.faults ? 1 : service->bandwidth_part;
	return tier;
}

static double size_at_strain(const struct plan_service *service, const struct slow_tier *tier,
			     double strain)
{
	double limit = service->limits.slowdown;

	limit = limit > 0 && isfinite(limit) ? limit : PLAN_SLOWDOWN_DEFAULT;
	return curve_least_size(&service->curve, tier, NEED_ESTIMATE,
				(struct limits){ strain * limit });
}

static struct forecast at_strain(struct service_set set, const struct slow_tier *other,
				 double strain, double scale)
{
	struct forecast all = no_forecast;

	foreach_service(service, set) {
		struct slow_tier tier = tier_for(service, other);

		forecast_add(&all, forecast_of(service, &tier,
					       scale * size_at_strain(service, &tier, strain)));
	}
	return all;
}

struct forecast services_at_strain(struct service_set set, double strain)
{
	return at_strain(set, NULL, strain, 1);
}

/* The least strain at which all fit in @bytes. If none does, *@scale shrinks each to fit. */
static double strain_within(struct service_set set, const struct slow_tier *other, double bytes,
			    double *scale)
{
	double low = STRAIN_MIN, high = STRAIN_MAX;

	for (int i = 0; i < BISECTIONS; i++) {
		double middle = sqrt(low * high);

		*(at_strain(set, other, middle, 1).bytes <= bytes ? &high : &low) = middle;
	}
	*scale = bytes / fmax(at_strain(set, other, high, 1).bytes, 1);
	return high;
}

struct forecast services_forecast(struct service_set set, double bytes,
				  const struct slow_tier *other)
{
	struct slow_tier tier = tier_for(set.first, other);
	double scale, strain;

	if (set.end == set.first + 1)
		return forecast_of(set.first, &tier, bytes);
	strain = strain_within(set, other, bytes, &scale);
	return at_strain(set, other, strain, scale);
}

/* Samples alone give a lower bound, whose estimate stands however wide its interval is. */
static struct size_range size_of(const struct plan_service *service, const struct slow_tier *tier)
{
	struct size_range size =
		curve_size(&service->curve, tier, service->limits, &curve_parameters);

	if (!has_slowdown(service))
		size.answer = size.edges[NEED_ESTIMATE];
	return size;
}

double services_need(struct service_set set, const struct slow_tier *other)
{
	double bytes = 0;

	foreach_service(service, set) {
		struct slow_tier tier = tier_for(service, other);

		bytes += size_of(service, &tier).answer;
	}
	return bytes;
}

static struct limits limits_of(const struct plan_service *service,
			       const struct plan_request *request, struct limits fallback)
{
	const struct what_if_service *own =
		request->what_if ? what_if_service(request->what_if, service->name) : NULL;
	struct limits limits = { own ? own->slowdown : request->slowdown, request->capture };

	if (isnan(limits.slowdown) && !(limits.share > 0))
		limits = fallback;
	if (isnan(limits.slowdown) || !has_slowdown(service))
		limits.slowdown = INFINITY;
	if (!has_slowdown(service) && !(limits.share > 0))
		limits.share = PLAN_CAPTURE_DEFAULT;
	return limits;
}

static struct plan_total total_of(const struct plan_service *service, bool is_sized)
{
	const struct curve *curve = &service->curve;
	const struct slow_tier *tier = &service->tier;
	double bytes = service->answer.bytes,
	       movable = service->holds.resident - service->holds.stays;
	double cost = line_at(&curve->costs[NEED_ESTIMATE], bytes) * curve->cpus;
	double of_files = line_at(&curve->file_cost, bytes) * curve->cpus;
	/* An earlier service has its part of what both use in DRAM already. */
	double shared = fmin(service->holds.shared, movable), kept = 1 - shared / fmax(movable, 1);
	struct plan_total total = {
		service->holds,
		service->size,
		service->answer,
		.unseen_bytes = curve->unseen_bytes,
		.limit = is_sized && isfinite(service->limits.slowdown) ? service->limits.slowdown
									: NAN,
		.wait_share = service->wait_share,
		.cpus = curve->cpus,
		.traffic = service->is_thin		? 0
			   : isnan(service->wait_share) ? NAN
							: curve->traffic,
		.slow_accesses = has_slowdown(service) ? cost * NS_PER_SEC / tier->dram_ns : NAN,
	};

	total.slow_traffic = total.traffic * (1 - service->answer.shares[NEED_ESTIMATE]);
	total.slow_accesses = fmax(total.slow_accesses, total.slow_traffic / LINE_BYTES);
	if (tier->faults) {
		total.file_accesses = of_files / tier->file_seconds;
		total.slow_accesses =
			total.file_accesses + fmax(cost - of_files, 0) / tier->anonymous_seconds;
		total.slow_traffic = total.slow_accesses * SMALL_PAGE_BYTES;
	}
	total.holds.resident -= shared;
	for (enum edge edge = 0; edge < EDGES; edge++)
		total.size.edges[edge] *= kept;
	total.size.answer = total.answer.bytes *= is_sized ? kept : 1;
	return total;
}

void total_add(struct plan_total *total, const struct plan_total *more)
{
	double cpus = isnan(more->wait_share) ? 0 : more->cpus;

	if (!total->services)
		*total = (struct plan_total){ .answer = no_forecast,
					      .limit = NAN,
					      .wait_share = NAN };
	if (!(more->answer.slowdown.estimate <= total->answer.slowdown.estimate))
		total->limit = more->limit;
	total->services += MAX_OF(more->services, 1);
	total->holds = (struct holdings){ total->holds.resident + more->holds.resident,
					  total->holds.stays + more->holds.stays,
					  total->holds.code + more->holds.code,
					  total->holds.locked + more->holds.locked,
					  0,
					  total->holds.kernel + more->holds.kernel };
	for (enum edge edge = 0; edge < EDGES; edge++)
		total->size.edges[edge] += more->size.edges[edge];
	total->size.answer += more->size.answer;
	forecast_add(&total->answer, more->answer);
	total->unseen_bytes += more->unseen_bytes;
	if (cpus > 0)
		total->wait_share =
			(fmax(total->wait_share, 0) * total->cpus + more->wait_share * cpus) /
			(total->cpus + cpus);
	total->cpus += cpus;
	total->traffic += more->traffic;
	total->slow_accesses += more->slow_accesses;
	total->file_accesses += more->file_accesses;
	total->slow_traffic += more->slow_traffic;
}

void total_limit(struct plan_total *total, double dram_bytes, double movable_bytes)
{
	double scale = fmin(dram_bytes / fmax(total->size.answer, 1), 1);

	if (total->holds.resident > 0)
		total->holds.resident =
			fmin(total->holds.resident, movable_bytes + total->holds.stays);
	for (enum edge edge = 0; edge < EDGES; edge++)
		total->size.edges[edge] =
			fmin(total->size.edges[edge] * scale, fmax(movable_bytes, dram_bytes));
	total->size.answer = total->answer.bytes *= scale;
}

/* What cannot leave DRAM gets headroom, since its growth would squeeze out all the rest. */
static double cgroup_limit(const struct plan_service *service, double headroom)
{
	double bytes = service->answer.bytes + service->holds.kernel +
		       headroom * curve_least_bytes(&service->curve);

	return ceil(bytes / MIB) * MIB;
}

struct plan_total services_answer(struct service_set set, const struct plan_request *request,
				  const struct slow_tier *tier, struct limits fallback)
{
	double fast = (double)request->fast_bytes, traffic = 0, scale = 1, strain = 0;
	struct plan_total total = { 0 };

	foreach_service(service, set)
		traffic += service->curve.traffic;
	foreach_service(service, set) {
		service->tier = *tier;
		service->bandwidth_part =
			service->curve.traffic > 0 ? service->curve.traffic / traffic : 1;
		service->limits = limits_of(service, request, fallback);
	}
	if (fast > 0 && set.end > set.first + 1)
		strain = strain_within(set, NULL, fast, &scale);
	foreach_service(service, set) {
		struct slow_tier own = tier_for(service, NULL);
		struct plan_total part;

		if (fast > 0) {
			double bytes =
				strain > 0 ? scale * size_at_strain(service, &own, strain) : fast;

			if (!service->curve.is_open)
				bytes = fmin(bytes, curve_all_bytes(&service->curve));
			service->size = (struct size_range){ { bytes, bytes, bytes }, bytes };
		} else {
			service->size = size_of(service, &own);
		}
		service->answer = forecast_of(service, &own, service->size.answer);
		service->cgroup_limit = tier->faults ? cgroup_limit(service, request->headroom) : 0;
		part = total_of(service, !(fast > 0));
		total_add(&total, &part);
	}
	return total;
}

struct forecast plan_forecast(const struct plan *plan, double bytes)
{
	return services_forecast(
		(struct service_set){ plan->services.items,
				      plan->services.items + plan->services.count },
		bytes, NULL);
}

double plan_placement_slowdown(const struct plan *plan)
{
	return plan_forecast(plan, 0).slowdown.estimate *
	       (1 - fmin(plan->detail.placement.share, 1));
}
