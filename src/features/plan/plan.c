/* The planner's entry point: finds the recordings that a request stands for. */
#include <stdio.h>

#include "base/units.h"
#include "features/plan/steps.h"
#include "options/record_options.h"

/* Without --duration, a running target is watched until the answer is narrow. */
#define WATCH_MIN (25 * NS_PER_SEC) /* the next look, 5 s later, must agree */
#define WATCH_MAX (300 * NS_PER_SEC)

static int add_recording(struct plan *plan, struct recording *recording, struct progress progress,
			 struct error *err)
{
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	ret = ret ? ret : plan_add(plan, &model, progress, err);
	model_free(&model);
	return ret;
}

static int add_files(struct plan *plan, struct cli *cli)
{
	const struct input_paths *inputs = &plan->request->inputs;
	bool is_many = inputs->count > 1;
	int ret = 0;

	for (size_t i = 0; !ret && i < MAX_OF(inputs->count, 1); i++) {
		struct progress progress = is_many ? (struct progress){ 0 } : cli->progress;
		struct recording recording;
		char text[64];

		snprintf(text, sizeof(text), "reading recording %zu of %zu", i + 1, inputs->count);
		progress_show(&cli->progress, is_many ? text : NULL);
		ret = input_open(cli, &recording, inputs->count ? inputs->items[i] : NULL,
				 &plan->request->map);
		ret = ret ? ret : add_recording(plan, &recording, progress, &cli->err);
		recording_close(&recording);
	}
	progress_show(&cli->progress, NULL);
	return ret;
}

/* Plans from what has been recorded so far. A failure that more time cannot mend ends the watch. */
static bool review(void *context, int fd, uint64_t elapsed_ns, char *status, size_t size)
{
	struct plan_request request = *(const struct plan_request *)context;
	const struct recording_options reading = { .overrides = &request.map.overrides };
	struct plan plan = { &request };
	struct error err = { 0 };
	struct recording recording;
	int ret = recording_open_fd(&recording, fd, "the recording", &reading, &err);
	const struct size_range *need = &plan.total.size;
	bool is_enough = elapsed_ns >= WATCH_MIN;

	request.wants_placement = false;
	ret = ret ? -ENODATA : add_recording(&plan, &recording, (struct progress){ 0 }, &err);
	ret = ret ? ret : plan_finish(&plan, &err);
	if (!ret)
		snprintf(status, size, "needs %s to %s of DRAM",
			 format_size(round_saturating(need->edges[NEED_LOW])).text,
			 format_size(round_saturating(need->edges[NEED_HIGH])).text);
	if (!ret) /* every service that matters has its estimate for an answer */
		is_enough &= need->answer - need->edges[NEED_ESTIMATE] <=
			     total_movable(&plan.total) / 1000;
	else /* a workload that has not run in all that time is not under its load */
		is_enough = ret != -ENODATA || (is_enough && strstr(err.message, "hardly ran"));
	plan_free(&plan);
	recording_close(&recording);
	return is_enough;
}

static int add_live(struct plan *plan, struct cli *cli, struct plan_request *request)
{
	struct record_options options = request->record;
	const struct recording_options reading = { .overrides = &request->map.overrides };
	struct record_result result;
	struct recording recording;
	const char *tier = request->tier.name;
	int node = tier ? name_number(tier, "node") : -1, ret;

	if (node >= 0 && !sysroot_exists(&cli->root, "/sys/devices/system/node/node%d", node))
		return error_set(&cli->err, ENODEV,
				 "this machine has no %s: 'memtype map' lists the nodes", tier);
	if (options.target.duration_ns) {
		cli_say(cli, "watching for %s; Ctrl-C ends it sooner",
			format_duration(options.target.duration_ns).text);
	} else if (!options.target.command) {
		options.target.duration_ns = WATCH_MAX;
		options.review = (struct review){ review, request };
		cli_say(cli,
			"watching for 30 s, or up to 5 min until the answer is narrow; Ctrl-C ends it sooner");
	}
	ret = recorder_run_and_open(&options, &cli->root, &reading, &recording, &result, &cli->err);
	if (!ret && result.exit_code && !result.interruption && !options.target.duration_ns)
		notes_add(
			&plan->notes, NOTE_WARNING, "command_failed",
			"The command ended with status %d, so it may not have done its usual work.",
			result.exit_code);
	ret = ret ? record_failed(cli, &result, ret)
		  : add_recording(plan, &recording, cli->progress, &cli->err);
	recording_close(&recording);
	return ret;
}

int plan_make(struct plan *plan, struct cli *cli, struct plan_request *request, struct model *model)
{
	int ret;

	*plan = (struct plan){ request };
	if (model)
		ret = plan_add(plan, model, cli->progress, &cli->err);
	else if (request->inputs.count || !target_options_kind(&request->record.target))
		ret = add_files(plan, cli);
	else
		ret = add_live(plan, cli, request);
	ret = ret ? ret : plan_finish(plan, &cli->err);
	return !ret && plan->notes.failed ? -ENOMEM : ret;
}

void plan_free(struct plan *plan)
{
	vec_foreach(service, &plan->services) {
		curve_free(&service->curve);
		vec_free(&service->files);
	}
	vec_free(&plan->services);
	vec_free(&plan->windows);
	vec_free(&plan->hosts);
	vec_free(&plan->curve);
	detail_free(&plan->detail);
	notes_free(&plan->notes);
	names_free(&plan->names);
}
