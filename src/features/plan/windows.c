/* Takes each recording into the plan: as a window of time, for a host and some of its services. */
#include <math.h>

#include "features/plan/steps.h"

static int find_host(struct plan *plan, const struct sizing *sizing, struct plan_window *window)
{
	const struct machine *machine = &sizing->collector.recording->machine;
	const char *name = names_add(&plan->names, machine->hostname);
	struct plan_host *host;

	for (window->host = plan->hosts.count; window->host--;)
		if (plan->hosts.items[window->host].name == name)
			return 0;
	window->host = plan->hosts.count;
	host = name ? vec_push(&plan->hosts) : NULL;
	if (!host)
		return -ENOMEM;
	*host = (struct plan_host){ name, .sockets = 1, .window = SIZE_MAX };
	vec_foreach(cpu, &machine->cpus)
		if (cpu->socket >= (int)host->sockets && cpu->socket < PLAN_SOCKETS)
			host->sockets = (unsigned int)cpu->socket + 1;
	return 0;
}

/* For a recording whose readings name no service. */
static const char *name_of_target(const struct sizing *sizing)
{
	const struct collector *collector = &sizing->collector;
	const struct session *session = &collector->recording->session;
	const struct residency *snapshot = residency_history_peak(&collector->model->residency);

	if (session->target == TARGET_CGROUP)
		return session->target_text;
	if (session->target == TARGET_MACHINE || session->target == TARGET_CPUS)
		return "/";
	return snapshot && snapshot->processes.count ? snapshot->processes.items[0].name
						     : "workload";
}

/*
 * A program keeps its name when it is restarted. Two of one name are different services only if
 * both were alive at one time, and the later one then has its pids in its name.
 */
static const char *name_program(struct plan *plan, const struct plan_window *window,
				const char *name)
{
	const char *own = names_format(&plan->names, "%s (%s)", name, window->pids);

	name = names_add(&plan->names, name);
	vec_foreach(other, &plan->windows) {
		if (other->host != window->host || other->boot_id != window->boot_id)
			continue;
		if (other->target == own ||
		    (other->target == name && other->pids != window->pids &&
		     other->started < window->end && window->started < other->end))
			return own;
	}
	return name;
}

static int name_window(struct plan *plan, struct sizing *sizing, struct plan_window *window)
{
	const struct session *session = &sizing->collector.recording->session;
	const struct history *history = &sizing->collector.history;
	struct plan_service *first = sizing->services.items;

	if (!*first->name)
		first->name = name_of_target(sizing);
	window->pids = names_add(&plan->names, session->target_text);
	window->target = window->pids;
	if (history->services.count && history->services.items[0].started)
		window->started = history->services.items[0].started;
	if (window->pids && session->target == TARGET_PROCESSES)
		first->name = window->target = name_program(plan, window, first->name);
	else if (sizing->services.count == 1)
		window->target = names_add(&plan->names, first->name);
	return window->pids && window->target ? 0 : -ENOMEM;
}

/* @kept takes the place of @service, which is freed with its recording. */
static int swap_services(struct plan *plan, struct plan_service *kept, struct plan_service *service)
{
	struct plan_service old = *kept;

	*kept = *service;
	*service = old;
	kept->host = old.host;
	kept->name = old.name;
	vec_foreach(file, &kept->files)
		if (!(file->name = names_add(&plan->names, file->name)))
			return -ENOMEM;
	return 0;
}

static int join_services(struct plan *plan, struct plan_service *kept, struct plan_service *service)
{
	struct curve peak = { 0 };
	int ret = 0;

	/* A recording in which a service hardly ran tells nothing beside one in which it did. */
	if (kept->is_thin != service->is_thin)
		return kept->is_thin ? swap_services(plan, kept, service) : 0;
	if (service->answer.bytes > kept->answer.bytes)
		ret = swap_services(plan, kept, service);
	if (service->holds.resident > kept->holds.resident)
		kept->holds = service->holds;
	ret = ret ? ret : curve_of_peak(&peak, &kept->curve, &service->curve);
	curve_free(&kept->curve);
	kept->curve = peak;
	return ret;
}

static int take_service(struct plan *plan, size_t host, struct plan_service *service)
{
	const char *name = names_add(&plan->names, service->name);

	vec_foreach(kept, &plan->services)
		if (kept->host == host && kept->name == name)
			return join_services(plan, kept, service);
	if (!name || vec_append(&plan->services, (struct plan_service){ host, name }))
		return -ENOMEM;
	return swap_services(plan, vec_last(&plan->services), service);
}

/* With the same DRAM, the peak is the window that suffers most. */
static bool is_above(const struct plan *plan, const struct plan_window *window,
		     const struct plan_window *other)
{
	const struct forecast *a = &window->answer, *b = &other->answer;

	if (window->is_answered != other->is_answered)
		return window->is_answered;
	if (!plan->request->fast_bytes && a->bytes != b->bytes)
		return a->bytes > b->bytes;
	return forecast_is_worse(a, b);
}

/* Recordings of one boot share a clock. */
static uint64_t time_in_both(const struct plan_window *a, const struct plan_window *b)
{
	uint64_t start = MAX_OF(a->start, b->start), end = MIN_OF(a->end, b->end);

	return a->boot_id == b->boot_id && *a->boot_id && start < end ? end - start : 0;
}

/* Sets it beside the earlier windows of its host. Time that two of them cover counts once. */
static void join_windows(struct plan *plan, struct plan_window *window)
{
	uint64_t before = 0, repeated = 0;

	window->is_peak = true;
	vec_foreach(other, &plan->windows) {
		if (other->host != window->host)
			continue;
		before = other->observed_ns;
		repeated = MAX_OF(repeated, time_in_both(window, other));
		if (!other->is_peak || other->target != window->target)
			continue;
		window->is_peak = is_above(plan, window, other);
		other->is_peak = !window->is_peak;
		other->movable_bytes = fmax(window->movable_bytes, other->movable_bytes);
		window->movable_bytes = other->movable_bytes;
	}
	window->observed_ns = add_saturating(before, window->end - window->start - repeated);
	plan->observed_ns = MAX_OF(plan->observed_ns, window->observed_ns);
}

/* An answered window that cannot tell what else is in DRAM might be the one that takes most. */
static void keep_ledger(struct plan *plan, const struct sizing *sizing, struct plan_window *window)
{
	struct plan_host *host = &plan->hosts.items[window->host];
	const struct plan_window *kept =
		host->window == SIZE_MAX ? NULL : &plan->windows.items[host->window];
	struct workload_parts parts = total_parts(&sizing->total, &sizing->tiers[WHAT_IF_SLOW]);
	struct ledger ledger = sizing->ledger;

	if (kept && !window->is_answered)
		return;
	window->dram_total = ledger_add_up(&ledger, parts, 1, plan->request->headroom).total;
	if (kept && kept->is_answered) {
		ledger.is_known = host->ledger.is_known &= ledger.is_known;
		ledger.knows_workload = host->ledger.knows_workload &= ledger.knows_workload;
		if (window->dram_total <= kept->dram_total)
			return;
	}
	host->window = plan->windows.count;
	host->ledger = ledger;
	memcpy(host->tiers, sizing->tiers, sizeof(host->tiers));
}

static int take_answer(struct plan *plan, struct sizing *sizing, struct plan_window *window)
{
	int ret = find_host(plan, sizing, window);

	ret = ret ? ret : name_window(plan, sizing, window);
	if (ret)
		return ret;
	window->answer = sizing->total.answer;
	window->movable_bytes = total_movable(&sizing->total);
	window->anonymous_bytes = sizing->ledger.workload_anonymous;
	join_windows(plan, window);
	keep_ledger(plan, sizing, window);
	if (window->is_answered && (!plan->answered || is_above(plan, window, plan_peak(plan)))) {
		plan->peak = plan->windows.count;
		plan->fallback = sizing->fallback;
		detail_free(&plan->detail);
		ret = detail_make(&plan->detail, sizing, plan->request);
	}
	sizing_add_caveats(sizing, plan);
	window->knows_drift = sizing->samples.granules;
	plan->drifting |= window->drifting = sizing->samples.drifting;
	plan->answered += window->is_answered;
	plan->untimed += !sizing->evidence.is_timed;
	vec_foreach(service, &sizing->services)
		ret = ret ? ret : take_service(plan, window->host, service);
	return ret;
}

/* A recording that was too short, or in which the workload idled, is not where it needs most. */
static void take_refusal(struct plan *plan, struct sizing *sizing)
{
	bool may_be_peak = !sizing->evidence.is_timed && !sizing->is_short;

	notes_add(&sizing->notes, may_be_peak ? NOTE_WARNING : NOTE_INFO, "window_left_out",
		  "Left out%s: %s.", may_be_peak ? ", though it may be the peak" : "",
		  sizing->refusal.message);
	plan->is_lower_bound |= may_be_peak;
	error_prefix(&sizing->refusal, "%s", sizing->collector.recording->name);
	if (!*plan->refusal.message)
		plan->refusal = sizing->refusal;
}

static int take_sizing(struct plan *plan, struct sizing *sizing)
{
	const struct recording *recording = sizing->collector.recording;
	struct plan_window window = {
		.name = names_add(&plan->names, recording->name),
		.boot_id = names_add(&plan->names, recording->machine.boot_id),
		.host = SIZE_MAX,
		.started = recording_start(recording),
		.start = recording_start(recording),
		.end = recording_end(recording),
		.wall_time = recording->session.wall_time,
		.samples = sizing->pages->table.samples,
		.is_answered = !*sizing->refusal.message,
	};
	int ret = window.name && window.boot_id ? 0 : -ENOMEM;

	if (!window.is_answered)
		take_refusal(plan, sizing);
	if (!ret && sizing->services.count)
		ret = take_answer(plan, sizing, &window);
	plan->is_damaged |= recording->damage != NULL;
	plan->lost = add_saturating(plan->lost, losses_total(&recording->losses));
	plan->throttles = add_saturating(plan->throttles, recording->losses.throttles);
	ret = ret ? ret : plan_take_notes(plan, sizing, &window);
	return ret ? ret : vec_append(&plan->windows, window);
}

int plan_add(struct plan *plan, struct model *model, struct progress progress, struct error *err)
{
	struct sizing sizing = { 0 };
	int ret = collector_begin(&sizing.collector, model, err);

	ret = ret ? ret : model_replay(model, progress, err);
	ret = ret ? ret : sizing_answer(&sizing, plan, err);
	ret = ret ? ret : take_sizing(plan, &sizing);
	sizing_free(&sizing);
	return ret;
}
