/* Takes each recording into the plan: as a window of time, for a host and some of its services. */
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "features/plan/steps.h"

/* Of one code, from many recordings. The table of recordings has the codes of all. */
#define NAMED_NOTES_MAX 3

struct service_number {
	uint64_t host, name;
	size_t number; /* its index plus 1 */
};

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
	*host = (struct plan_host){ name, sizing->tier, 1, .ledger_window = SIZE_MAX };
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

static int keep_files(struct plan *plan, struct plan_service *kept, struct plan_service *service)
{
	vec_free(&kept->files);
	kept->files = service->files;
	service->files = (struct cached_files){ 0 };
	vec_foreach(file, &kept->files)
		if (!(file->name = names_add(&plan->names, file->name)))
			return -ENOMEM;
	return 0;
}

/* A recording in which a service hardly ran tells nothing beside one in which it did. */
static int merge_service(struct plan *plan, size_t host, struct plan_service *service)
{
	const char *name = names_add(&plan->names, service->name);
	struct service_number *known = hash_insert(
		&plan->service_numbers, &(struct service_number){ host, (uintptr_t)name });
	struct plan_service *kept;
	struct curve peak = { 0 };
	int ret;

	if (!name || !known ||
	    (!known->number &&
	     vec_append(&plan->services, (struct plan_service){ host, name, .is_thin = true })))
		return -ENOMEM;
	if (!known->number)
		known->number = plan->services.count;
	kept = &plan->services.items[known->number - 1];
	if (service->is_thin && !kept->is_thin)
		return 0;
	if (kept->is_thin && !service->is_thin)
		curve_free(&kept->curve);
	ret = curve_of_peak(&peak, &kept->curve, &service->curve);
	curve_free(&kept->curve);
	kept->curve = peak;
	if (kept->is_thin || service->answer.bytes > kept->answer.bytes) {
		kept->answer = service->answer;
		kept->wait_share = service->wait_share;
		ret = ret ? ret : keep_files(plan, kept, service);
	}
	if (service->holds.resident >= kept->holds.resident || kept->is_thin != service->is_thin)
		kept->holds = service->holds;
	kept->is_thin = service->is_thin;
	return ret;
}

/* With the same DRAM, the peak is the window that suffers most. */
static bool is_new_peak(const struct plan *plan, const struct forecast *answer)
{
	const struct forecast *peak = plan->answered ? &plan_peak(plan)->answer : NULL;

	if (!peak)
		return true;
	if (!plan->request->fast_bytes && answer->bytes != peak->bytes)
		return answer->bytes > peak->bytes;
	if (!isnan(answer->slowdown.estimate) && !isnan(peak->slowdown.estimate))
		return answer->slowdown.estimate > peak->slowdown.estimate;
	return answer->shares[NEED_ESTIMATE] < peak->shares[NEED_ESTIMATE];
}

/* A window that cannot tell what else is in DRAM might be the one that takes most. */
static void keep_ledger(struct plan *plan, const struct sizing *sizing, struct plan_window *window)
{
	struct plan_host *host = &plan->hosts.items[window->host];
	bool is_first = host->ledger_window == SIZE_MAX;
	bool is_known = sizing->ledger.is_known && (is_first || host->ledger.is_known);
	bool knows_workload =
		sizing->ledger.knows_workload && (is_first || host->ledger.knows_workload);

	window->dram_total =
		ledger_add_up(&sizing->ledger,
			      workload_parts_of(&sizing->total, &sizing->tier, &sizing->ledger), 1,
			      plan->request->headroom)
			.total;
	if (is_first || window->dram_total > plan->windows.items[host->ledger_window].dram_total) {
		host->ledger = sizing->ledger;
		host->ledger_window = plan->windows.count;
	}
	host->ledger.is_known = is_known;
	host->ledger.knows_workload = knows_workload;
}

static int take_answer(struct plan *plan, struct sizing *sizing, struct plan_window *window)
{
	int ret = find_host(plan, sizing, window);

	ret = ret ? ret : name_window(plan, sizing, window);
	window->is_answered = true;
	window->answer = sizing->total.answer;
	window->movable_bytes = total_movable(&sizing->total);
	window->anonymous_bytes = sizing->ledger.workload_anonymous;
	if (!ret && is_new_peak(plan, &window->answer)) {
		plan->peak = plan->windows.count;
		plan->fallback = sizing->fallback;
		plan->hosts.items[window->host].tier = sizing->tier;
		detail_free(&plan->detail);
		ret = detail_make(&plan->detail, sizing, plan->request);
		if (plan->request->what_if)
			what_if_find_latencies(&plan->what_if, plan->request->what_if, sizing);
	}
	if (ret)
		return ret;
	keep_ledger(plan, sizing, window);
	sizing_add_caveats(sizing, plan);
	window->knows_drift = sizing->samples.granules;
	plan->drifting |= window->drifting = sizing->samples.drifting;
	plan->answered++;
	plan->untimed += !sizing->evidence.is_timed;
	vec_foreach(service, &sizing->services)
		ret = ret ? ret : merge_service(plan, window->host, service);
	return ret;
}

/* A recording that was too short, or in which the workload idled, is not where it needs most. */
static void take_refusal(struct plan *plan, struct sizing *sizing)
{
	bool may_be_peak = !sizing->evidence.is_timed && !sizing->collector.is_planned;

	notes_add(&sizing->notes, may_be_peak ? NOTE_WARNING : NOTE_INFO, "window_left_out",
		  "Left out%s: %s.", may_be_peak ? ", though it may be the peak" : "",
		  sizing->refusal.message);
	plan->is_lower_bound |= may_be_peak;
	error_prefix(&sizing->refusal, "%s", sizing->collector.recording->name);
	if (!*plan->refusal.message)
		plan->refusal = sizing->refusal;
}

static int take_notes(struct plan *plan, struct sizing *sizing, struct plan_window *window)
{
	bool is_one_of_many = plan->request->inputs.count > 1;
	struct buffer codes = { 0 };

	notes_add_all(&sizing->notes, &sizing->collector.model->notes);
	vec_foreach(note, &sizing->notes.list) {
		size_t alike = 0;

		vec_foreach(kept, &plan->notes.list)
			alike += string_equal(kept->code, note->code);
		if (note->level == NOTE_WARNING)
			buffer_printf(&codes, "%s%s", codes.size ? " " : "", note->code);
		if (!is_one_of_many || alike < NAMED_NOTES_MAX)
			notes_add(&plan->notes, note->level, note->code, "%s%s%s",
				  is_one_of_many ? window->name : "", is_one_of_many ? ": " : "",
				  note->text);
	}
	plan->notes.failed |= sizing->notes.failed || codes.failed;
	window->warnings = names_add(&plan->names, buffer_string(&codes));
	buffer_free(&codes);
	return window->warnings ? 0 : -ENOMEM;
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
	};
	int ret = window.name && window.boot_id ? 0 : -ENOMEM;

	if (*sizing->refusal.message)
		take_refusal(plan, sizing);
	else if (!ret)
		ret = take_answer(plan, sizing, &window);
	plan->is_damaged |= recording->damage != NULL;
	plan->lost = add_saturating(plan->lost, losses_total(&recording->losses));
	plan->throttles = add_saturating(plan->throttles, recording->losses.throttles);
	ret = ret ? ret : take_notes(plan, sizing, &window);
	return ret ? ret : vec_append(&plan->windows, window);
}

int plan_add(struct plan *plan, struct model *model, struct progress progress, struct error *err)
{
	struct sizing *sizing = calloc(1, sizeof(*sizing));
	int ret = sizing ? collector_begin(&sizing->collector, model, err) : -ENOMEM;

	if (!plan->service_numbers.entry_size)
		plan->service_numbers =
			HASH_INIT(struct service_number, offsetof(struct service_number, number));
	ret = ret ? ret : model_replay(model, progress, err);
	ret = ret ? ret : sizing_answer(sizing, plan, err);
	ret = ret ? ret : take_sizing(plan, sizing);
	if (sizing)
		sizing_free(sizing);
	free(sizing);
	return ret;
}
