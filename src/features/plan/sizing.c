/* One recording: from its evidence to a curve and an answer for each of its services. */
#include <math.h>

#include "base/units.h"
#include "features/plan/steps.h"

/* A measurement with fewer runs would be refused, so one that is less suitable may be preferred. */
#define RUNS_TO_PREFER 1000
/* A last round that is shorter tells what was held, and is too short to tell how it was used. */
#define STRETCH_NS_MIN NS_PER_SEC
#define ADVISED_CPU_SECONDS 1.0

/* Only misses reach memory, so the nearer a measurement is to them the better it sizes. */
static int merit(const struct measurement *measurement)
{
	static const int merits[] = {
		[ACCESS_WAITS] = 8,	[ACCESS_MISSES] = 6, [ACCESS_SLOW_LOADS] = 5,
		[ACCESS_LOADS] = 4,	[ACCESS_STORES] = 2, [ACCESS_OTHER] = 1,
		[ACCESS_FAULTS] = -100,
	};

	if (measurement_has(measurement, TRAIT_ONE_WORD))
		return 0;
	return merits[measurement->access] - (measurement->weight == WEIGHT_TIME);
}

static int choose_measurement(struct sizing *sizing, const struct plan *plan, struct error *err)
{
	struct collector *collector = &sizing->collector;
	const struct measurements *all = &collector->recording->measurements;
	const struct measurement *chosen, *earlier = &plan->detail.measurement;
	int best = INT32_MIN;

	for (size_t i = 0; i < all->count; i++) {
		int score = merit(&all->items[i]);

		if (!collector->history.services.count)
			score += collector->pages.items[i].table.runs >= RUNS_TO_PREFER ? 10 : 0;
		score += plan->answered && measurements_alike(&all->items[i], earlier) ? 20 : 0;
		sizing->measurement = score > best ? i : sizing->measurement;
		best = MAX_OF(best, score);
		page_table_finish(&collector->pages.items[i].table);
	}
	sizing->pages = &collector->pages.items[sizing->measurement];
	chosen = &all->items[sizing->measurement];
	for (size_t i = 0; i < all->count; i++)
		if (i != sizing->measurement && all->items[i].access == ACCESS_STORES)
			sizing->stores = &collector->pages.items[i].table;
	if (!plan->answered || measurements_alike(chosen, earlier))
		return 0;
	return error_set(
		err, EINVAL,
		"%s measures %s (%s, by %s), unlike the recordings before it (%s, by %s). Plan them apart, or record them all alike",
		collector->recording->name, access_noun(chosen->access), chosen->name,
		weight_name(chosen->weight), earlier->name, weight_name(earlier->weight));
}

/* By the snapshot. Readings count a fast tier's and a GPU's memory like any, and storage not at
 * all. */
struct snapshot_bytes {
	double all, on_other_tiers, on_storage, code;
};

static int count_snapshot(struct snapshot_bytes *bytes, const struct collector *collector)
{
	const struct residency *peak = residency_history_peak(&collector->model->residency);

	*bytes = (struct snapshot_bytes){ peak ? (double)residency_bytes(peak, RESIDENCY_ANY_TYPE)
					       : 0 };
	for (size_t i = 0; peak && i < peak->processes.count; i++) {
		const struct residency_process *process = &peak->processes.items[i];

		residency_foreach_mapping(mapping, peak, process) {
			int is_code = collector->history.services.count
					      ? 0
					      : collector_is_code(collector, process->pid,
								  mapping->start, mapping->name);

			if (is_code < 0)
				return is_code;
			residency_foreach_amount(amount, peak, mapping) {
				enum memory_role role = resident_role(
					collector->recording, residency_range(peak, amount));

				if (role_stays(role))
					bytes->on_other_tiers += (double)amount->total_bytes;
				else if (role == ROLE_STORAGE)
					bytes->on_storage += (double)amount->total_bytes;
				else if (is_code)
					bytes->code += (double)amount->total_bytes;
			}
		}
	}
	return 0;
}

/* Files that are sampled, on storage or as the kernel reads them, lie outside the resident RAM. */
static int weigh_samples(struct sizing *sizing, const struct plan_request *request,
			 const struct snapshot_bytes *snapshot)
{
	const struct page_table *table = &sizing->pages->table;
	double held = snapshot->all - snapshot->on_other_tiers - snapshot->on_storage;
	int ret = sizing_rank_samples(sizing, request);

	if (sizing->pages->in_files > table->samples / 100)
		held = 0;
	return ret ? ret : evidence_from_samples(&sizing->evidence, &sizing->samples, held);
}

/* A huge page moves whole, so with many of those no finer granule can be placed. */
int sizing_rank_samples(struct sizing *sizing, const struct plan_request *request)
{
	uint64_t finest = MAX_OF(sizing->collector.recording->machine.page_size, SMALL_PAGE_BYTES);
	double huge = 0, all = 0;

	vec_foreach(service, &sizing->evidence.services) {
		huge += vec_last(&service->stretches)->pools[POOL_HUGE].held_bytes;
		all += stretch_held_bytes(vec_last(&service->stretches));
	}
	if (sizing->samples.granules)
		return 0;
	return hot_set_make(&sizing->samples,
			    page_table_groups(&sizing->pages->table, 0, GROUP_STAYS),
			    request->granule ? request->granule
			    : huge > all / 4 ? HUGE_PAGE_BYTES
					     : finest,
			    request->granule);
}

static int add_service(struct sizing *sizing, const struct service_evidence *evidence)
{
	const struct curve_input input = { &sizing->evidence, evidence, &sizing->tier,
					   &curve_parameters };
	struct plan_service *service = vec_push(&sizing->services);
	size_t first = sizing->stretches.count, count = evidence->stretches.count;
	int ret = service ? vec_extend(&sizing->stretches, first + count) : -ENOMEM;

	for (size_t i = 0; !ret && i < count; i++) {
		const struct stretch *stretch = &evidence->stretches.items[i];
		struct holdings *holds = &service->holds;

		ret = curve_of_stretch(&sizing->stretches.items[first + i], &input, stretch);
		if (i && i + 1 == count && stretch->end - stretch->start < STRETCH_NS_MIN &&
		    stretch_held_bytes(stretch) <= 1.1 * holds->resident)
			count--;
		holds->resident = fmax(holds->resident, ceil(stretch_held_bytes(stretch)));
		holds->code = fmax(holds->code, stretch->pinned_bytes[PINNED_CODE]);
		holds->locked = fmax(holds->locked, stretch->pinned_bytes[PINNED_LOCKED]);
		sizing->cache_bytes =
			fmax(sizing->cache_bytes, stretch->pools[POOL_CACHE].held_bytes);
	}
	if (ret)
		return ret;
	service->name = evidence->name;
	service->is_thin = evidence->is_thin;
	service->wait_share = evidence->is_thin ? NAN : evidence->wait_share;
	service->holds.shared = evidence->shared_bytes;
	service->holds.kernel = evidence->kernel_bytes;
	ret = curve_of_worst(&service->curve, &sizing->stretches.items[first], count,
			     service->holds.resident, &curve_parameters);
	service->curve.is_timed = sizing->evidence.is_timed;
	service->curve.is_open = line_at(&service->curve.costs[NEED_ESTIMATE], INFINITY) > 0;
	if (!sizing->evidence.is_timed)
		service->curve.reach_bytes = (double)hot_set_sampled_bytes(
			&sizing->samples, sizing->samples.granules - 1);
	vec_foreach(file, &evidence->files)
		ret = ret ? ret : vec_append(&service->files, *file);
	return ret;
}

/* The snapshot does not tell services apart, so what stays where it is goes to the largest. */
static void apply_snapshot(struct sizing *sizing, const struct snapshot_bytes *snapshot)
{
	struct plan_service *largest = sizing->services.items;
	struct holdings *holds;

	vec_foreach(service, &sizing->services)
		largest = service->holds.resident > largest->holds.resident ? service : largest;
	holds = &largest->holds;
	holds->stays = fmin(snapshot->on_other_tiers, holds->resident) + snapshot->on_storage;
	holds->resident += snapshot->on_storage;
	if (sizing->evidence.is_timed)
		curve_end_at(&largest->curve, holds->resident - holds->stays);
	else
		*holds = (struct holdings){ snapshot->all,
					    snapshot->on_other_tiers + snapshot->on_storage,
					    snapshot->code };
}

static void explain_thin_evidence(struct sizing *sizing)
{
	double duration = (double)model_duration(sizing->collector.model), cpu_seconds = 0;

	vec_foreach(service, &sizing->evidence.services) {
		if (!service->is_thin)
			return;
		cpu_seconds = fmax(cpu_seconds, service->cpu_seconds);
	}
	if (cpu_seconds < ADVISED_CPU_SECONDS / 100)
		error_format(
			&sizing->refusal, false,
			"too little evidence for a plan: the workload hardly ran in the %s that it was watched. Watch it while it is under its real load, for 30 s or more",
			format_duration(round_saturating(duration)).text);
	else
		error_format(
			&sizing->refusal, false,
			"too little evidence for a plan: the workload was watched for %s, and used %s of CPU time. At this load, record for %.0f s or more",
			format_duration(round_saturating(duration)).text,
			format_duration(round_saturating(cpu_seconds * NS_PER_SEC)).text,
			fmax(ceil(duration / NS_PER_SEC * ADVISED_CPU_SECONDS / cpu_seconds), 5));
}

/* Nobody asked for the default share, and a hot set that drifts may not reach it. */
static void check_samples(struct sizing *sizing, const struct plan_request *request)
{
	static const double shares[] = { PLAN_CAPTURE_DEFAULT, 0.8, 0.5, 0.25 };
	const struct hot_set *samples = &sizing->samples;
	size_t at = 0;

	while (samples->drifting && request->inputs.count <= 1 && at + 1 < ARRAY_SIZE(shares) &&
	       !hot_set_size(samples, shares[at], false))
		at++;
	sizing->fallback = (struct limits){ NAN, shares[at] };
	if (!isnan(request->slowdown) || request->tier.name)
		error_format(
			&sizing->refusal, false,
			"a slowdown cannot be forecast, since no working set was recorded. Record with 'memtype record --plan', or ask for a lower bound with --capture");
	else
		hot_set_can_tell(samples, request->fast_bytes,
				 request->capture > 0 ? request->capture : shares[at],
				 &sizing->refusal);
}

static struct need_point *need_of(struct sizing *sizing, const struct stretch *stretch)
{
	uint64_t start = recording_start(sizing->collector.recording);
	size_t at = sizing->need.count;

	while (at && sizing->need.items[at - 1].number > stretch->number)
		at--;
	if (at && sizing->need.items[at - 1].number == stretch->number)
		return &sizing->need.items[at - 1];
	if (vec_extend(&sizing->need, sizing->need.count + 1))
		return NULL;
	memmove(&sizing->need.items[at + 1], &sizing->need.items[at],
		(sizing->need.count - 1 - at) * sizeof(*sizing->need.items));
	sizing->need.items[at] =
		(struct need_point){ stretch->number,
				     stretch->start - MIN_OF(stretch->start, start),
				     stretch->end - MIN_OF(stretch->end, start) };
	return &sizing->need.items[at];
}

/*
 * A stretch needs the size at which even its high edge costs no more than the answer does, and so
 * the whole answer unless it is surely lighter. The services together need the peak of their sum.
 */
static int trace_need(struct sizing *sizing)
{
	const struct curve *curve = sizing->stretches.items;
	double need = 0, held = 0, sum = 0, all = 0;

	for (size_t i = 0; i < sizing->services.count; i++) {
		const struct plan_service *service = &sizing->services.items[i];
		double bytes = service->answer.bytes;
		double cost = line_at(&service->curve.costs[NEED_ESTIMATE], bytes);

		vec_foreach(stretch, &sizing->evidence.services.items[i].stretches) {
			struct need_point *point = need_of(sizing, stretch);

			if (!point)
				return -ENOMEM;
			point->dram_bytes +=
				fmin(line_size_at(&curve->costs[NEED_HIGH], cost), bytes);
			point->held_bytes += stretch_held_bytes(stretch);
			point->cost += line_at(&curve++->costs[NEED_ESTIMATE], 0.9 * bytes);
		}
		sum += bytes;
		all += service->holds.resident - service->holds.stays;
	}
	vec_foreach(point, &sizing->need) {
		need = fmax(need, point->dram_bytes);
		held = fmax(held, point->held_bytes);
	}
	if (sizing->services.count > 1)
		total_limit(&sizing->total, sizing->total.size.answer * need / fmax(sum, 1),
			    total_movable(&sizing->total) * fmin(held / fmax(all, 1), 1));
	return 0;
}

/* With faults, what cannot leave DRAM would bring the OOM killer. */
static int check_fast(const struct sizing *sizing, const struct plan_request *request,
		      struct error *err)
{
	double least = 0;

	vec_foreach(service, &sizing->services)
		least += curve_least_bytes(&service->curve);
	if (!sizing->tier.faults || !request->fast_bytes || (double)request->fast_bytes >= least)
		return 0;
	return error_set(
		err, ENOSPC,
		"%s of DRAM is too little: %s of the workload must stay there%s. Give --fast at least that",
		format_size(request->fast_bytes).text, format_size(round_saturating(least)).text,
		isinf(sizing->tier.anonymous_seconds)
			? ", since the recorded machine has no swap for anonymous memory"
			: "");
}

int sizing_answer(struct sizing *sizing, const struct plan *plan, struct error *err)
{
	const struct plan_request *request = plan->request;
	const struct collector *collector = &sizing->collector;
	const struct recording *recording = collector->recording;
	uint64_t finest = request->granule ? request->granule : request->fast_bytes;
	struct snapshot_bytes snapshot;
	struct slow_tier own;
	int ret = choose_measurement(sizing, plan, err);

	if (!ret && finest && finest < recording->machine.page_size)
		ret = error_usage(err, "%s has pages of %s: --granule and --fast cannot be less",
				  recording->name, format_size(recording->machine.page_size).text);
	ret = ret ? ret
		  : slow_tier_choose(&own, &(struct tier_request){ 0 }, recording,
				     &collector->speed, NULL, err);
	ret = ret ? ret
		  : slow_tier_choose(&sizing->tier, &request->tier, recording, &collector->speed,
				     &sizing->notes, err);
	ret = ret ? ret : count_snapshot(&snapshot, collector);
	if (ret)
		return ret;
	sizing->fallback = (struct limits){ PLAN_SLOWDOWN_DEFAULT };
	if (collector->history.services.count) {
		ret = evidence_from_readings(&sizing->evidence, collector, &sizing->pages->table,
					     own.latency_from == FIGURE_ASSUMED ? 1 : own.factor);
		explain_thin_evidence(sizing);
	} else if (!(ret = weigh_samples(sizing, request, &snapshot))) {
		check_samples(sizing, request);
	}
	if (ret || *sizing->refusal.message)
		return ret;
	vec_foreach(service, &sizing->evidence.services)
		ret = ret ? ret : add_service(sizing, service);
	if (ret)
		return ret;
	apply_snapshot(sizing, &snapshot);
	sizing->total =
		services_answer(sizing_services(sizing), request, &sizing->tier, sizing->fallback);
	ret = check_fast(sizing, request, err);
	ret = ret || !sizing->evidence.is_timed ? ret : trace_need(sizing);
	return ret ? ret
		   : ledger_read(&sizing->ledger, collector->model, sizing->cache_bytes,
				 &sizing->notes);
}

void sizing_free(struct sizing *sizing)
{
	vec_foreach(service, &sizing->services) {
		curve_free(&service->curve);
		vec_free(&service->files);
	}
	vec_foreach(curve, &sizing->stretches)
		curve_free(curve);
	vec_free(&sizing->services);
	vec_free(&sizing->stretches);
	vec_free(&sizing->need);
	hot_set_free(&sizing->samples);
	evidence_free(&sizing->evidence);
	collector_free(&sizing->collector);
	notes_free(&sizing->notes);
}
