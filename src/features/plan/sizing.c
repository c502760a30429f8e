/* One recording: from its evidence to a curve and an answer for each of its services. */
#include <math.h>

#include "base/units.h"
#include "features/plan/steps.h"

/* A measurement with fewer runs would be refused, so one that is less suitable may be preferred. */
#define RUNS_TO_PREFER 1000
/* A last round that is shorter tells what was held, and is too short to tell how it was used. */
#define STRETCH_NS_MIN NS_PER_SEC
#define ADVISED_CPU_SECONDS 1.0
/* The last file of a series may end before its first reading. */
#define SHORT_FILE_NS (10 * NS_PER_SEC)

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

		if (page_table_finish(&collector->pages.items[i].table))
			return -ENOMEM;
		if (!collector->history.services.count)
			score += collector->pages.items[i].table.runs >= RUNS_TO_PREFER ? 10 : 0;
		score += plan->answered && measurements_alike(&all->items[i], earlier) ? 20 : 0;
		sizing->measurement = score > best ? i : sizing->measurement;
		best = MAX_OF(best, score);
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

/* What the largest snapshot tells and readings do not. */
struct snapshot_bytes {
	double all, code, hugetlb, unmapped;
	double by_role[ROLE_KINDS];
};

static void count_mapping(struct snapshot_bytes *bytes, const struct residency *snapshot,
			  const struct residency_mapping *mapping, bool is_code)
{
	residency_foreach_amount(amount, snapshot, mapping) {
		enum memory_role role = residency_range(snapshot, amount)->role;

		bytes->by_role[role] += (double)amount->total_bytes;
		bytes->hugetlb += mapping->is_hugetlb ? (double)amount->total_bytes : 0;
		if (is_code && role != ROLE_STORAGE && !role_stays(role))
			bytes->code += (double)amount->total_bytes;
	}
}

static struct snapshot_bytes count_snapshot(const struct collector *collector)
{
	const struct residency *peak = residency_history_peak(&collector->model->residency);
	struct snapshot_bytes bytes = { 0 };

	if (!peak)
		return bytes;
	bytes.all = (double)residency_bytes(peak, RESIDENCY_ANY_TYPE);
	bytes.unmapped = (double)residency_unmapped_bytes(peak, RESIDENCY_ANY_TYPE);
	vec_foreach(process, &peak->processes)
		residency_foreach_mapping(mapping, peak, process)
			count_mapping(&bytes, peak, mapping,
				      collector_is_code(collector, process->pid, mapping->start,
							mapping->name));
	return bytes;
}

/* A huge page moves whole, so a finer granule would keep more in DRAM than it says. */
int sizing_rank_samples(struct sizing *sizing, const struct plan_request *request)
{
	uint64_t finest = MAX_OF(sizing->collector.recording->machine.page_size, SMALL_PAGE_BYTES);

	if (sizing->samples.granules)
		return 0;
	if (sizing->huge_bytes > sizing->total.answer.bytes / 4)
		finest = MAX_OF(finest, HUGE_PAGE_BYTES);
	return hot_set_make(&sizing->samples,
			    page_table_groups(&sizing->pages->table, 0, GROUP_STAYS),
			    request->granule ? request->granule : finest, request->granule);
}

static int add_service(struct sizing *sizing, const struct service_evidence *evidence)
{
	const struct curve_input input = { &sizing->evidence, evidence,
					   &sizing->tiers[WHAT_IF_SLOW], &curve_parameters };
	struct plan_service *service = vec_push(&sizing->services);
	size_t first = sizing->stretches.count, count = evidence->stretches.count;
	int ret = service ? vec_extend(&sizing->stretches, first + count) : -ENOMEM;
	double cache_bytes = 0;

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
		cache_bytes = fmax(cache_bytes, stretch->pools[POOL_CACHE].held_bytes);
	}
	if (ret)
		return ret;
	ledger_remove_cache(&sizing->ledger, cache_bytes);
	sizing->huge_bytes += vec_last(&evidence->stretches)->pools[POOL_HUGE].held_bytes;
	service->name = evidence->name;
	service->is_thin = evidence->is_thin;
	service->wait_share = evidence->is_thin ? NAN : evidence->wait_share;
	service->holds.kernel = evidence->kernel_bytes;
	ret = curve_of_worst(&service->curve, &sizing->stretches.items[first], count,
			     service->holds.resident, &curve_parameters);
	service->curve.is_timed = sizing->evidence.is_timed;
	return ret ? ret
		   : vec_append_all(&service->files, evidence->files.items, evidence->files.count);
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
			"too little evidence for a plan: the workload was watched for %s, and the readings cover %s of its CPU time. At this load, record for %.0f s or more",
			format_duration(round_saturating(duration)).text,
			format_duration(round_saturating(cpu_seconds * NS_PER_SEC)).text,
			fmax(ceil(duration / NS_PER_SEC *
				  fmax(ADVISED_CPU_SECONDS / cpu_seconds, 2)),
			     5));
}

/*
 * Readings count a fast tier's and a GPU's memory like any, and storage not at all. The snapshot
 * does not tell services apart, so what stays where it is goes to the largest.
 */
static int size_by_readings(struct sizing *sizing, const struct snapshot_bytes *snapshot,
			    struct error *err)
{
	const struct collector *collector = &sizing->collector;
	const double *by_role = snapshot->by_role;
	struct plan_service *largest;
	struct slow_tier own;
	int ret = slow_tier_choose(&own, &(struct tier_request){ 0 }, collector->recording,
				   &collector->speed, NULL, err);

	ret = ret ? ret
		  : evidence_from_readings(&sizing->evidence, collector, &sizing->pages->table,
					   own.latency_from == FIGURE_ASSUMED ? 1 : own.factor);
	vec_foreach(service, &sizing->evidence.services) {
		/* Release 2's readings name no service, and do not see a cgroup's page cache. */
		double unseen = *service->name ? 0 : snapshot->unmapped;

		vec_foreach(stretch, &service->stretches)
			stretch->pinned_bytes[PINNED_UNSEEN] += unseen;
		ledger_remove_cache(&sizing->ledger, unseen);
		ret = ret ? ret : add_service(sizing, service);
	}
	explain_thin_evidence(sizing);
	if (ret || !sizing->services.count)
		return ret;
	largest = sizing->services.items;
	vec_foreach(service, &sizing->services)
		largest = service->holds.resident > largest->holds.resident ? service : largest;
	largest->holds.stays =
		fmin(by_role[ROLE_FAST] + by_role[ROLE_DEVICE], largest->holds.resident);
	curve_end_at(&largest->curve, largest->holds.resident - largest->holds.stays);
	largest->holds.stays += by_role[ROLE_STORAGE];
	largest->holds.resident += by_role[ROLE_STORAGE];
	sizing->huge_bytes += snapshot->hugetlb;
	sizing->fallback = (struct limits){ PLAN_SLOWDOWN_DEFAULT };
	return 0;
}

/* Nobody asked for the default share. Few samples may tell a higher one, and drift a lower one. */
static double default_share(const struct hot_set *samples, const struct plan_request *request)
{
	static const double shares[] = { PLAN_CAPTURE_DEFAULT, 0.95, 0.99, 0.8, 0.5, 0.25 };

	for (size_t i = 0; request->inputs.count <= 1 && i < ARRAY_SIZE(shares); i++)
		if ((samples->drifting || shares[i] >= PLAN_CAPTURE_DEFAULT) &&
		    hot_set_can_tell(samples, 0, shares[i], &(struct error){ 0 }))
			return shares[i];
	return PLAN_CAPTURE_DEFAULT;
}

static bool can_tell(struct sizing *sizing, const struct plan_request *request, double share)
{
	const struct collector *collector = &sizing->collector;
	bool wants_forecast = !isnan(request->slowdown) || request->tier.name;

	sizing->is_short = collector->is_planned && (wants_forecast || request->inputs.count > 1) &&
			   model_duration(collector->model) < SHORT_FILE_NS;
	if (sizing->is_short)
		error_format(
			&sizing->refusal, false,
			"the recording ended before its working set was read. Record for 30 s or more");
	else if (wants_forecast)
		error_format(
			&sizing->refusal, false,
			"a slowdown cannot be forecast, since no working set was recorded. Record with 'memtype record --plan', or ask for a lower bound with --capture");
	return !*sizing->refusal.message &&
	       hot_set_can_tell(&sizing->samples, request->fast_bytes, share, &sizing->refusal);
}

static int size_by_samples(struct sizing *sizing, const struct snapshot_bytes *snapshot,
			   const struct plan_request *request)
{
	const struct hot_set *samples = &sizing->samples;
	const double *by_role = snapshot->by_role;
	double stays = by_role[ROLE_FAST] + by_role[ROLE_DEVICE] + by_role[ROLE_STORAGE], share;
	/* Sampled files, on storage or as the kernel reads them, are not in what is held. */
	bool has_files = sizing->pages->in_files > sizing->pages->table.samples / 100;
	double held = has_files ? 0 : snapshot->all - stays;
	struct plan_service *service;

	if (sizing_rank_samples(sizing, request))
		return -ENOMEM;
	share = request->capture > 0 ? request->capture : default_share(samples, request);
	if (!can_tell(sizing, request, share))
		return 0;
	if (evidence_from_samples(&sizing->evidence, samples, held) ||
	    add_service(sizing, sizing->evidence.services.items))
		return -ENOMEM;
	service = sizing->services.items;
	service->holds = (struct holdings){ snapshot->all, stays, snapshot->code,
					    sizing->ledger.workload_locked };
	service->sampled_size = (double)hot_set_size(samples, share, false);
	service->curve.is_open = !(held > 0);
	service->curve.reach_bytes = (double)samples->reach_bytes;
	sizing->fallback = (struct limits){ NAN, share };
	ledger_remove_cache(&sizing->ledger, snapshot->unmapped);
	return 0;
}

/* What services share counts once. The one that it shares with may be any that is large enough. */
static void count_shared_once(struct sizing *sizing, bool is_sized)
{
	double dram = sizing->total.answer.bytes, movable = total_movable(&sizing->total);

	for (size_t i = 0; i < sizing->services.count; i++) {
		const struct service_evidence *evidence = &sizing->evidence.services.items[i];
		double twice =
			fmin(evidence->shared_bytes,
			     evidence->common_share * sizing->services.items[i].answer.bytes);

		for (size_t other = 0; other < i; other++)
			if (sizing->services.items[other].holds.resident >= evidence->shared_bytes)
				twice = fmin(twice, sizing->services.items[other].answer.bytes);
		dram -= is_sized ? twice : 0;
		movable -= evidence->shared_bytes;
	}
	total_limit(&sizing->total, dram, movable);
}

static struct need_point *need_of(struct sizing *sizing, const struct stretch *stretch)
{
	uint64_t start = recording_start(sizing->collector.recording);
	struct need_point point = { stretch->number, excess_over(stretch->start, start),
				    excess_over(stretch->end, start) };
	size_t at = sizing->need.count;

	while (at && sizing->need.items[at - 1].number > stretch->number)
		at--;
	if (at && sizing->need.items[at - 1].number == stretch->number)
		return &sizing->need.items[at - 1];
	return vec_insert(&sizing->need, at, &point, 1) ? NULL : &sizing->need.items[at];
}

/*
 * A stretch needs the size at which even its high edge costs no more than the answer does, and so
 * the whole answer unless it is surely lighter. The services together need the peak of their sum.
 */
static int trace_need(struct sizing *sizing, bool is_sized)
{
	struct plan_total *total = &sizing->total;
	const struct curve *curve = sizing->stretches.items;
	double need = 0, held = 0;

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
	}
	vec_foreach(point, &sizing->need) {
		need = fmax(need, point->dram_bytes);
		held = fmax(held, point->held_bytes);
	}
	if (sizing->services.count == 1)
		return 0;
	count_shared_once(sizing, is_sized);
	total_limit(total, is_sized ? total->answer.bytes * need / total->summed_dram : INFINITY,
		    total_movable(total) * held / total->summed_movable);
	return 0;
}

/* With faults, what cannot leave DRAM would bring the OOM killer. */
static int check_fast(const struct sizing *sizing, uint64_t fast_bytes, struct error *err)
{
	const struct slow_tier *tier = &sizing->tiers[WHAT_IF_SLOW];
	double least = 0;

	vec_foreach(service, &sizing->services)
		least += curve_least_bytes(&service->curve);
	if (!tier->faults || !fast_bytes || (double)fast_bytes >= least)
		return 0;
	return error_set(
		err, ENOSPC,
		"%s of DRAM is too little: %s of the workload must stay there: its code, its busiest pages and what is unseen%s. Give --fast at least that",
		format_size(fast_bytes).text, format_size(round_saturating(least)).text,
		isinf(tier->anonymous_seconds)
			? ", and its anonymous memory, since the recorded machine has no swap"
			: "");
}

static int choose_tiers(struct sizing *sizing, const struct plan_request *request,
			struct error *err)
{
	size_t count = request->what_if ? request->what_if->tier_count : 0;
	int ret = 0;

	for (size_t i = WHAT_IF_SLOW; !ret && (i == WHAT_IF_SLOW || i < count); i++) {
		struct tier_request wanted = plan_request_tier(request, i);

		ret = slow_tier_choose(&sizing->tiers[i], &wanted, sizing->collector.recording,
				       &sizing->collector.speed, &sizing->notes, err);
		if (ret && wanted.title)
			error_prefix(err, "the what-if file's tier '%s'", wanted.title);
	}
	return ret;
}

int sizing_answer(struct sizing *sizing, const struct plan *plan, struct error *err)
{
	const struct plan_request *request = plan->request;
	const struct collector *collector = &sizing->collector;
	const struct recording *recording = collector->recording;
	uint64_t finest = request->granule ? request->granule : request->fast_bytes;
	struct snapshot_bytes snapshot = count_snapshot(collector);
	int ret = choose_measurement(sizing, plan, err);

	if (!ret && finest && finest < recording->machine.page_size)
		ret = error_usage(err, "%s has pages of %s: --granule and --fast cannot be less",
				  recording->name, format_size(recording->machine.page_size).text);
	ret = ret ? ret : choose_tiers(sizing, request, err);
	ledger_read(&sizing->ledger, collector->model, &sizing->notes);
	if (!ret && collector->history.services.count)
		ret = size_by_readings(sizing, &snapshot, err);
	else if (!ret)
		ret = size_by_samples(sizing, &snapshot, request);
	if (ret || !sizing->services.count)
		return ret;
	sizing->total = services_answer(ALL_SERVICES(&sizing->services), request,
					&sizing->tiers[WHAT_IF_SLOW], sizing->fallback);
	if (!*sizing->refusal.message)
		ret = check_fast(sizing, request->fast_bytes, err);
	return ret || !sizing->evidence.is_timed ? ret : trace_need(sizing, !request->fast_bytes);
}

void sizing_free(struct sizing *sizing)
{
	vec_foreach(service, &sizing->services) {
		curve_free(&service->curve);
		vec_free(&service->files);
	}
	vec_free(&sizing->services);
	vec_foreach(curve, &sizing->stretches)
		curve_free(curve);
	vec_free(&sizing->stretches);
	vec_free(&sizing->need);
	hot_set_free(&sizing->samples);
	evidence_free(&sizing->evidence);
	collector_free(&sizing->collector);
	notes_free(&sizing->notes);
}
