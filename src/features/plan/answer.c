/* Reads the answer off the curves of one host's services, and adds answers up. */
#include <math.h>

#include "features/plan/steps.h"

/* A service's strain is its slowdown over its limit. Dividing DRAM searches between these. */
#define STRAIN_MIN 1e-6
#define STRAIN_MAX 1e8
#define STRAIN_NONE (-1) /* no size has so little, so a service gets all that it holds */
#define BISECTIONS 24

/* Each service gets @scale times the size at which it has this strain. */
struct division {
	double strain, scale;
};

/* The DRAM that is needed, and all the memory that can move. */
struct sizes {
	double need, all;
};

static const struct forecast no_forecast = { 0, { 1, 1, 1 }, { NAN, NAN, NAN } };

/* Its own tier, or @other, with its part of that one's bandwidth. */
static struct slow_tier tier_for(const struct plan_service *service, const struct slow_tier *other)
{
	struct slow_tier tier = other ? *other : service->tier;

	tier.bandwidth *= tier.faults ? 1 : service->bandwidth_part;
	return tier;
}

static struct forecast forecast_of(const struct plan_service *service,
				   const struct slow_tier *other, double bytes)
{
	const struct curve *curve = &service->curve;
	struct slow_tier tier = tier_for(service, other);
	struct forecast forecast = no_forecast;

	forecast.bytes = bytes;
	for (enum edge edge = 0; edge < EDGES; edge++)
		forecast.shares[edge] = curve_share(curve, edge, bytes);
	if (curve->is_timed) {
		forecast.slowdown.estimate = curve_slowdown(curve, &tier, NEED_ESTIMATE, bytes);
		forecast.slowdown.low = curve_slowdown(curve, &tier, NEED_LOW, bytes);
		forecast.slowdown.high = curve_slowdown(curve, &tier, NEED_HIGH, bytes);
	}
	return forecast;
}

static void forecast_add(struct forecast *all, struct forecast more)
{
	all->bytes += more.bytes;
	for (enum edge edge = 0; edge < EDGES; edge++)
		all->shares[edge] = fmin(all->shares[edge], more.shares[edge]);
	all->slowdown.estimate = fmax(all->slowdown.estimate, more.slowdown.estimate);
	all->slowdown.low = fmax(all->slowdown.low, more.slowdown.low);
	all->slowdown.high = fmax(all->slowdown.high, more.slowdown.high);
}

bool forecast_is_worse(const struct forecast *a, const struct forecast *b)
{
	if (!isnan(a->slowdown.estimate) && !isnan(b->slowdown.estimate))
		return a->slowdown.estimate > b->slowdown.estimate;
	return a->shares[NEED_ESTIMATE] < b->shares[NEED_ESTIMATE];
}

static double part_of(const struct plan_service *service, const struct slow_tier *other,
		      struct division division)
{
	struct slow_tier tier = tier_for(service, other);
	double limit = service->limits.slowdown;
	struct limits limits = { division.strain };

	limits.slowdown *= limit > 0 && isfinite(limit) ? limit : PLAN_SLOWDOWN_DEFAULT;
	return division.scale * curve_least_size(&service->curve, &tier, NEED_ESTIMATE, limits);
}

static double sum_of_parts(struct service_set set, const struct slow_tier *other, double strain)
{
	double sum = 0;

	foreach_service(service, set)
		sum += part_of(service, other, (struct division){ strain, 1 });
	return sum;
}

/* Finds the least strain at which all fit in @bytes, and scales their sizes to fill that. */
static struct division divide(struct service_set set, const struct slow_tier *other, double bytes)
{
	double low = STRAIN_MIN, high = STRAIN_MAX;

	if (set.end == set.first + 1 || sum_of_parts(set, other, STRAIN_NONE) <= bytes)
		high = STRAIN_NONE;
	for (int i = 0; high > low && i < BISECTIONS; i++) {
		double middle = sqrt(low * high);

		if (sum_of_parts(set, other, middle) <= bytes)
			high = middle;
		else
			low = middle;
	}
	return (struct division){ high, bytes / fmax(sum_of_parts(set, other, high), 1) };
}

/*
 * Services that share memory, or peak at different times, need less together than their sum. This
 * converts a size between the two: along a straight line up to the need, and another from there.
 */
static double convert(double bytes, struct sizes from, struct sizes to)
{
	if (bytes <= from.need || from.all <= from.need)
		return bytes * to.need / fmax(from.need, 1);
	return to.need + (bytes - from.need) * (to.all - to.need) / (from.all - from.need);
}

struct forecast services_forecast(struct service_set set, const struct plan_total *total,
				  const struct slow_tier *tier, double bytes)
{
	struct sizes together = { total->answer.bytes, total_movable(total) };
	struct sizes summed = { total->summed_dram, total->summed_movable };
	struct division division = divide(set, tier, convert(bytes, together, summed));
	struct forecast all = no_forecast;

	foreach_service(service, set)
		forecast_add(&all,
			     forecast_of(service, tier, round(part_of(service, tier, division))));
	all.bytes = bytes;
	return all;
}

struct forecast plan_forecast(const struct plan *plan, double bytes)
{
	return services_forecast(ALL_SERVICES(&plan->services), &plan->total, NULL, bytes);
}

static struct size_range size_of(const struct plan_service *service, const struct slow_tier *other)
{
	const struct curve *curve = &service->curve;
	struct slow_tier tier = tier_for(service, other);
	struct size_range size = curve_size(curve, &tier, service->limits, &curve_parameters);

	/* Samples alone give a lower bound, whose estimate stands however wide its interval is. */
	if (!curve->is_timed) {
		size.answer = service->sampled_size > 0 ? service->sampled_size
							: size.edges[NEED_ESTIMATE];
		size.answer = fmin(size.answer, curve_all_bytes(curve));
		size.edges[NEED_LOW] = fmin(size.edges[NEED_LOW], size.answer);
		size.edges[NEED_HIGH] = fmax(size.edges[NEED_HIGH], size.answer);
	}
	return size;
}

double services_need(struct service_set set, const struct plan_total *total,
		     const struct slow_tier *tier)
{
	struct sizes together = { total->answer.bytes, total_movable(total) };
	struct sizes summed = { total->summed_dram, total->summed_movable };
	double bytes = 0;

	foreach_service(service, set)
		bytes += size_of(service, tier).answer;
	return convert(bytes, summed, together);
}

static struct limits limits_of(const struct plan_service *service,
			       const struct plan_request *request, struct limits fallback)
{
	const struct what_if_service *own =
		request->what_if ? what_if_service(request->what_if, service->name) : NULL;
	struct limits limits = { own ? own->slowdown : request->slowdown, request->capture };

	if (isnan(limits.slowdown) && !(limits.share > 0))
		limits = fallback;
	if (isnan(limits.slowdown) || !service->curve.is_timed)
		limits.slowdown = INFINITY;
	if (!service->curve.is_timed && !(limits.share > 0))
		limits.share = PLAN_CAPTURE_DEFAULT;
	return limits;
}

static void count_slow_accesses(struct plan_total *total, const struct plan_service *service)
{
	const struct curve *curve = &service->curve;
	const struct slow_tier *tier = &service->tier;
	double seconds = curve->cpus * line_at(&curve->costs[NEED_ESTIMATE], service->answer.bytes);
	double for_files = curve->cpus * line_at(&curve->file_cost, service->answer.bytes);

	if (tier->faults) {
		double from_files = for_files / tier->file_seconds;
		double from_swap = fmax(seconds - for_files, 0) / tier->anonymous_seconds;

		total->slow_accesses = from_files + from_swap;
		total->slow_traffic = total->slow_accesses * SMALL_PAGE_BYTES;
		/* Each page that comes back from a drive's swap pushes another out. */
		total->drive_writes = tier->compression > 0 ? 0 : from_swap;
		total->drive_reads = from_files + total->drive_writes;
	} else {
		total->slow_traffic = total->traffic * (1 - service->answer.shares[NEED_ESTIMATE]);
		total->slow_accesses = fmax(seconds * NS_PER_SEC / tier->dram_ns,
					    total->slow_traffic / LINE_BYTES);
	}
	if (!curve->is_timed)
		total->slow_accesses = NAN;
}

static struct plan_total total_of(const struct plan_service *service)
{
	struct plan_total total = {
		service->holds,
		service->size,
		service->answer,
		.services = 1,
		.summed_dram = service->answer.bytes,
		.summed_movable = service->holds.resident - service->holds.stays,
		.least_bytes = curve_least_bytes(&service->curve),
		.unseen_bytes = service->curve.unseen_bytes,
		.limit = isfinite(service->limits.slowdown) ? service->limits.slowdown : NAN,
		.wait_share = service->wait_share,
		.cpus = isnan(service->wait_share) ? 0 : service->curve.cpus,
	};

	if (!service->is_thin)
		total.traffic = isnan(service->wait_share) ? NAN : service->curve.traffic;
	count_slow_accesses(&total, service);
	return total;
}

void total_add(struct plan_total *total, const struct plan_total *more)
{
	if (!total->services) {
		*total = *more;
		return;
	}
	if (more->answer.slowdown.estimate > total->answer.slowdown.estimate)
		total->limit = more->limit;
	if (more->cpus > 0)
		total->wait_share =
			(fmax(total->wait_share, 0) * total->cpus + more->wait_share * more->cpus) /
			(total->cpus + more->cpus);
	for (enum edge edge = 0; edge < EDGES; edge++)
		total->size.edges[edge] += more->size.edges[edge];
	total->size.answer += more->size.answer;
	forecast_add(&total->answer, more->answer);
	total->services += more->services;
	total->holds.resident += more->holds.resident;
	total->holds.stays += more->holds.stays;
	total->holds.code += more->holds.code;
	total->holds.locked += more->holds.locked;
	total->summed_dram += more->summed_dram;
	total->summed_movable += more->summed_movable;
	total->least_bytes += more->least_bytes;
	total->unseen_bytes += more->unseen_bytes;
	total->cpus += more->cpus;
	total->traffic += more->traffic;
	total->slow_traffic += more->slow_traffic;
	total->slow_accesses += more->slow_accesses;
	total->drive_reads += more->drive_reads;
	total->drive_writes += more->drive_writes;
}

void total_limit(struct plan_total *total, double dram_bytes, double movable_bytes)
{
	double scale = fmin(dram_bytes / fmax(total->size.answer, 1), 1);
	double *edges = total->size.edges;

	total->holds.resident = fmin(total->holds.resident, movable_bytes + total->holds.stays);
	if (total->holds.resident > 0)
		scale = fmin(scale, total_movable(total) / fmax(total->size.answer, 1));
	total->size.answer = total->answer.bytes = round(total->size.answer * scale);
	for (enum edge edge = 0; edge < EDGES; edge++)
		edges[edge] = round(edges[edge] * scale);
	if (total->holds.resident > 0)
		edges[NEED_HIGH] = fmin(edges[NEED_HIGH], total_movable(total));
	total->least_bytes = fmin(total->least_bytes, total->size.answer);
	total->unseen_bytes = fmin(total->unseen_bytes, total->size.answer);
}

/* The size that readings give includes code and locked memory. That from samples alone does not. */
struct workload_parts total_parts(const struct plan_total *total, const struct slow_tier *tier)
{
	struct workload_parts parts = { total->answer.bytes, .cold = total_rest(total),
					.cold_takes_memory = !tier->faults };
	double *source = isnan(total->answer.slowdown.estimate) ? &parts.cold : &parts.hot;

	parts.code = fmin(total->holds.code, *source);
	parts.locked = fmin(total->holds.locked, *source - parts.code);
	*source -= parts.code + parts.locked;
	return parts;
}

/* What cannot leave DRAM gets headroom, since its growth would squeeze out all the rest. */
static double cgroup_limit(const struct plan_service *service, double headroom)
{
	double bytes = service->answer.bytes + service->holds.kernel +
		       headroom * curve_least_bytes(&service->curve);

	return ceil(bytes / MIB) * MIB;
}

static void share_out(struct service_set set, double fast_bytes)
{
	struct division division = divide(set, NULL, fast_bytes);

	foreach_service(service, set) {
		double bytes = round(part_of(service, NULL, division));

		if (!service->curve.is_open)
			bytes = fmin(bytes, curve_all_bytes(&service->curve));
		service->size = (struct size_range){ { bytes, bytes, bytes }, bytes };
	}
}

struct plan_total services_answer(struct service_set set, const struct plan_request *request,
				  const struct slow_tier *tier, struct limits fallback)
{
	struct plan_total total = { 0 };
	double traffic = 0;

	foreach_service(service, set)
		traffic += service->curve.traffic;
	foreach_service(service, set) {
		service->tier = *tier;
		service->bandwidth_part =
			service->curve.traffic > 0 ? service->curve.traffic / traffic : 1;
		service->limits = limits_of(service, request, fallback);
		service->size = size_of(service, NULL);
	}
	if (request->fast_bytes)
		share_out(set, (double)request->fast_bytes);
	foreach_service(service, set) {
		struct plan_total part;

		service->answer = forecast_of(service, NULL, service->size.answer);
		service->cgroup_limit = tier->faults ? cgroup_limit(service, request->headroom) : 0;
		part = total_of(service);
		total_add(&total, &part);
	}
	total.limit = request->fast_bytes ? NAN : total.limit;
	return total;
}
