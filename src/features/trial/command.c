#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/trial/trial.h"
#include "machine/proc/process.h"
#include "options/record_options.h"

#define WATCH_TIME (30 * NS_PER_SEC)
#define STEP_TIME (20 * NS_PER_SEC)
#define STEPS 3

#define TRIAL(name) offsetof(struct trial, name)

static int check_usage(struct trial *trial)
{
	const struct target_options *target = &trial->request.record.target;
	struct error *err = &trial->cli->err;

	if (!!target->pids.count + !!target->cgroup + !!target->command != 1 || target->all_cpus ||
	    target->cpus.count || target->more_cgroups.count)
		return error_usage(
			err,
			"a trial takes one service: give -p PIDS, one -G CGROUP, or -- COMMAND");
	if (trial->request.inputs.count && (target->duration_ns || trial->request.record.output))
		return error_usage(err,
				   "-i takes the place of recording: leave out --duration and -o");
	if (target->command && !trial->progress && target->duration_ns)
		return error_usage(
			err,
			"a command is timed to its end: leave out --duration, or add --progress for one that keeps running");
	if (trial->step_count > STEPS_MAX || trial->step_ns < 100 * NS_PER_MS)
		return error_usage(err, "--steps is at most %d, and --step-time at least 100ms",
				   STEPS_MAX);
	if (trial->root->path)
		return error_usage(err, "trial acts on this machine, so it takes no --sysroot");
	return cli_check_table(trial->cli, "steps");
}

static int parse(struct trial *trial, int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ 0, "apply", NULL, "run the trial; without it, a running target is not changed",
		  option_flag, TRIAL(applies) },
		{ 0, "progress", "COMMAND", "prints a counter of the work done, such as requests",
		  option_string, TRIAL(progress) },
		{ 0, "stop-above", "PERCENT", "back out at this slowdown (twice the limit)",
		  option_slowdown, TRIAL(stop_above) },
		{ 0, "steps", "COUNT", "go down in so many steps (3)", option_count,
		  TRIAL(step_count) },
		{ 0, "step-time", "TIME", "measure each step for this long, once it is level (20s)",
		  option_duration, TRIAL(step_ns) },
		{ 0, "journal", "FILE", "for a node, note here meanwhile where the pages were",
		  option_string, TRIAL(journal) },
		{ 0 },
	};
	struct plan_request *request = &trial->request;
	const struct option_group groups[] = {
		{ "Trial", specs, trial },
		plan_request_options(request),
		target_options_group(&request->record.target),
		plan_watch_options(request),
		override_options(&request->map.overrides),
		cli_output_options(trial->cli),
		{ 0 },
	};
	char **operands;
	int ret = cli_parse(trial->cli, groups, OPERANDS_COMMAND, argc, argv, &operands);
	size_t inputs = request->inputs.count;

	trial->cli->has_workload = false; /* the exit code is never the command's */
	/* Unlike a plan, a trial takes recordings beside its target. */
	request->inputs.count = 0;
	ret = ret ? ret : plan_request_settle(trial->cli, request, operands);
	request->inputs.count = inputs;
	trial->target_options = request->record.target;
	trial->target_options.duration_ns = 0;
	trial->target_options.command_cgroup = trial->folder;
	trial->applies |= !!trial->target_options.command;
	trial->repeats = trial->target_options.command && !trial->progress;
	return ret ? ret : check_usage(trial);
}

/* Only a tier that is here can be tried. The default is the machine's slow node, else its disk. */
static int choose_tier(struct trial *trial)
{
	const char **name = &trial->request.tier.name;
	struct live_map live = { 0 };
	int ret = live_map_read(trial->cli, &live, &trial->request.map);
	size_t slow = 0, sockets = 0;

	vec_foreach(node, &live.map.nodes) {
		slow += node->tier == TIER_SLOW && node->ram_bytes;
		sockets += node->tier == TIER_DRAM && node->home == node->id;
	}
	live_map_free(&live);
	*name = *name || slow ? *name : "disk";
	trial->request.wants_placement = trial->moves_pages =
		!*name || !slow_tier_has_faults(*name);
	if (ret || !trial->moves_pages)
		return ret;
	if (*name && name_number(*name, "node") < 0 &&
	    (strcasecmp(*name, "socket") != 0 || sockets < 2))
		return error_set(
			&trial->cli->err, ENODEV,
			"%s cannot be tried here: give --slow-tier disk, zswap, or a node that 'memtype map' lists, as in node2",
			*name);
	return trial->repeats
		       ? error_usage(
				 &trial->cli->err,
				 "only a command that keeps running can have its pages moved: add --progress, or try --slow-tier disk")
		       : 0;
}

/* The guardian comes before any command, whose channel to us it must not inherit. */
static int take_target(struct trial *trial)
{
	struct error *err = &trial->cli->err;
	sigset_t signals = target_stop_signals();
	int ret = host_init(&trial->host, trial->root, err);

	sigprocmask(SIG_SETMASK, &signals, NULL);
	if (!ret && !trial->target_options.command)
		ret = target_prepare(&trial->target, &trial->target_options, &trial->host, err);
	ret = ret ? ret : scope_claim(trial);
	if (!ret && !trial->moves_pages)
		ret = limit_open(trial);
	if (!ret && trial->applies)
		ret = guardian_start(trial);
	return ret || trial->repeats || !trial->target_options.command ? ret
								       : steps_start_command(trial);
}

/* A Ctrl-C merely ends a plan's watch, but must end a trial. So the trial records for itself. */
static int record_and_plan(struct trial *trial)
{
	struct record_options options = trial->request.record;
	const struct recording_options reading = { .overrides = &trial->request.map.overrides };
	struct record_result result;
	struct recording recording;
	struct model model = { 0 };
	int ret;

	options.keep_privileges = UINT64_MAX;
	options.target.command_cgroup = trial->folder;
	if (!trial->repeats) {
		options.target.cgroup =
			options.target.command ? trial->folder : options.target.cgroup;
		options.target.command = NULL;
		options.target.user = NULL;
		options.target.duration_ns =
			options.target.duration_ns ? options.target.duration_ns : WATCH_TIME;
		cli_say(trial->cli, "watching for %s, to make the plan",
			format_duration(options.target.duration_ns).text);
	}
	ret = recorder_run_and_open(&options, trial->root, &reading, &recording, &result,
				    &trial->cli->err);
	if (result.interruption)
		ret = trial_stop(trial, STOP_SIGNAL);
	else if (!ret && result.exit_code)
		ret = error_set(&trial->cli->err, ECHILD,
				"the command ended with status %d, and every run must succeed",
				result.exit_code);
	ret = ret ? ret : model_init(&model, &recording, (struct time_span){ 0 });
	ret = ret ? ret : plan_make(&trial->plan, trial->cli, &trial->request, &model);
	model_free(&model);
	recording_close(&recording);
	return ret;
}

/* A recording names its service by its cgroup's path, or else by its program. */
static int check_recorded_service(struct trial *trial)
{
	const char *name = trial->plan.services.items[0].name;
	bool is_same = string_equal(basename(name), basename(trial->folder));
	struct idlist pids = { 0 };
	int ret = scope_list_processes(trial, &pids);
	char program[16];

	vec_foreach(pid, &pids)
		is_same |= !process_name_read(program, sizeof(program), trial->root, *pid) &&
			   string_starts(name, program);
	vec_free(&pids);
	return ret || is_same
		       ? ret
		       : error_set(
				 &trial->cli->err, EINVAL,
				 "the recording is of %s, and not of this target: give one of this target, or leave out -i",
				 name);
}

/* A question without a limit, such as --fast, has its forecast put to the test. */
static int make_plan(struct trial *trial)
{
	const struct plan_total *total = &trial->plan.total;
	int ret = trial->request.inputs.count
			  ? plan_make(&trial->plan, trial->cli, &trial->request, NULL)
			  : record_and_plan(trial);

	if (ret)
		return ret;
	if (trial->plan.untimed)
		return error_set(
			&trial->cli->err, ENODATA,
			"the recording gives no forecast to try: make it with 'memtype plan -o' or 'memtype record --plan'");
	if (trial->plan.services.count != 1)
		return error_set(
			&trial->cli->err, EINVAL,
			"the plan has %zu services, each with its own size: try one at a time, such as -G %s",
			trial->plan.services.count, trial->plan.services.items[0].name);
	if (trial->request.inputs.count && !trial->target_options.command && !trial->moves_pages &&
	    check_recorded_service(trial))
		return -EINVAL;
	trial->limit = isnan(total->limit)
			       ? fmax(total->answer.slowdown.high, PLAN_SLOWDOWN_DEFAULT)
			       : total->limit;
	trial->stop_above = isnan(trial->stop_above) ? 2 * trial->limit : trial->stop_above;
	if (trial->repeats)
		return 0;
	return trial->moves_pages ? pages_lay_out(trial) : limit_lay_out(trial);
}

/* Once something was changed, the result is printed whatever ended the trial. */
static int try_and_print(struct trial *trial)
{
	struct cli *cli = trial->cli;
	struct doc doc;
	int ret = 0, printed;

	if (trial->applies) {
		cli_say(cli, "the trial backs out at a slowdown of %.1f%%; so does Ctrl-C",
			100 * trial->stop_above);
		if (!trial->moves_pages && !trial->target_options.command)
			cli_say(cli, "the limit of %s is %s, and will be put back", trial->folder,
				trial->old_limit < 0 || trial->old_limit >= CGROUP_UNLIMITED
					? "unset"
					: format_size((uint64_t)trial->old_limit).text);
		ret = steps_run(trial);
	}
	if (ret && !trial->has_begun)
		return ret;
	view_trial(&doc, trial);
	printed = cli_print(cli, &doc);
	if (!ret && !trial->is_restored)
		return error_set(&cli->err, EIO, "not everything could be put back");
	return ret ? ret : printed || !trial->plan.is_damaged ? printed : EXIT_DAMAGED;
}

static int run(struct cli *cli, int argc, char **argv)
{
	char journal[64];
	struct trial trial = { cli,	  &cli->root, PLAN_REQUEST_INIT,  .journal = journal, STEPS,
			       STEP_TIME, NAN,	      .is_restored = true };
	int ret = parse(&trial, argc, argv);

	snprintf(journal, sizeof(journal), "memtype-trial-%d.journal", getpid());
	trial.changes = mmap(NULL, sizeof(*trial.changes), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!ret && trial.changes == MAP_FAILED)
		ret = -ENOMEM;
	/* With capabilities alone, any user could squeeze any service. */
	if (!ret && getuid())
		ret = error_set(&cli->err, EPERM, "a trial needs root: run it with sudo");
	ret = ret ? ret : choose_tier(&trial);
	ret = ret ? ret : take_target(&trial);
	ret = ret ? ret : make_plan(&trial);
	ret = ret ? ret : try_and_print(&trial);
	if (ret == -ECANCELED && trial.stopped)
		ret = error_set(&cli->err, ECANCELED, "the trial ended early, because %s",
				view_stop_reason(trial.stopped));
	if (trial.target.workload.pid)
		target_finish(&trial.target);
	target_free(&trial.target);
	guardian_end(&trial);
	survey_free(&trial.survey);
	plan_free(&trial.plan);
	host_free(&trial.host);
	plan_request_free(&trial.request);
	return ret;
}

const struct command trial_command = {
	.name = "trial",
	.summary = "how much slower it really runs with that much DRAM",
	.usage = "trial [OPTION...] -p PIDS | -G CGROUP [--progress COMMAND] [--apply]\n"
		 "trial [OPTION...] -- COMMAND [ARGUMENT...]",
	.description =
		"Plans as 'memtype plan' does, gives the workload that much DRAM for a few minutes,\n"
		"puts everything back, and prints the measured slowdown beside the forecast. Without\n"
		"--apply it only shows its steps. A command needs no --apply: it is run many times,\n"
		"or once if --progress tells how it gets on.",
	.examples =
		"sudo memtype trial -G db.service --slow-tier disk\n"
		"sudo memtype trial -G db.service -i db.data --progress 'cat /run/db/queries' --apply\n"
		"sudo memtype trial --fast 2G -- ./nightly-report",
	.has_html = true,
	.run = run,
};
