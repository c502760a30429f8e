#include "options/record_options.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "options/input.h"

#define RING_BYTES_MAX (4 * GIB)
#define LATENCY_MAX 65535 /* the width of the hardware's threshold */

#define TARGET(name) offsetof(struct target_options, name)
#define RECORD(name) offsetof(struct record_options, name)

static int add_cgroup(void *member, const char *argument, struct error *err)
{
	struct target_options *options = member;

	if (!options->cgroup || string_equal(options->cgroup, argument))
		return option_string(&options->cgroup, argument, err);
	return vec_append(&options->more_cgroups, argument);
}

struct option_group target_options_group(struct target_options *options)
{
	static const struct option_spec specs[] = {
		{ 'a', "all-cpus", NULL, "the whole machine", option_flag, TARGET(all_cpus) },
		{ 'C', "cpu", "CPUS", "all that runs on these CPUs, such as 0-3,8", option_ids,
		  TARGET(cpus) },
		{ 'p', "pid", "PIDS", "running processes, their threads and new children",
		  option_ids, TARGET(pids) },
		{ 0, "tree", NULL, "with -p, also the descendants that exist already", option_flag,
		  TARGET(tree) },
		{ 'G', "cgroup", "CGROUP", "a cgroup, by its path or its systemd unit", add_cgroup,
		  0 },
		{ 0, "duration", "TIME", "stop after this long, such as 30s or 10m",
		  option_duration, TARGET(duration_ns) },
		{ 0, "user", "NAME", "run the command as this user", option_string, TARGET(user) },
		{ 0, "save-args", NULL, "keep the command's arguments in files and results",
		  option_flag, TARGET(saves_arguments) },
		{ 0 },
	};

	return (struct option_group){ "Target", specs, options };
}

static const char source_choices[] = "auto"
#define SOURCE(kind, name, traits) ", " #name
#define NAMED_ONLY(kind, name, traits)
#include "sources.def"
	;

static int set_source(void *member, const char *argument, struct error *err)
{
	const struct source **source = member;

	*source = source_at(source_from_name(argument));
	if (!*source && !string_equal(argument, "auto"))
		return error_usage(err, "'%s' is not one of %s", argument, source_choices);
	return 0;
}

static int set_access(void *member, const char *argument, struct error *err)
{
	*(enum access *)member = access_from_name(argument);
	if (*(enum access *)member > ACCESS_WAITS)
		return error_usage(err,
				   "'%s' is not one of loads, misses, stores, slow_loads, waits",
				   argument);
	return 0;
}

struct option_group sampling_options_group(struct record_options *options)
{
	static const struct option_spec specs[] = {
		{ 0, "source", "SOURCE", source_choices, set_source, RECORD(source) },
		{ 0, "access", "KIND", "loads, misses, stores, slow_loads or waits", set_access,
		  RECORD(access) },
		{ 0, "min-latency", "CYCLES", "sample loads slower than this, with their latency",
		  option_count, RECORD(min_latency) },
		{ 'e', "event", "EVENTS", "sample these in place of a source; may be repeated",
		  option_strings, RECORD(events) },
		{ 'c', "count", "PERIOD", "take one sample in this many events", option_count,
		  RECORD(period) },
		{ 'F', "freq", "HZ", "take about this many samples a second", option_count,
		  RECORD(frequency) },
		{ 0 },
	};

	return (struct option_group){ "Sampling", specs, options };
}

/* As in perf: a number of pages, or a size with a unit. */
static int set_ring_pages(void *member, const char *argument, struct error *err)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), *pages = member, bytes;

	if (parse_u64(argument, pages))
		*pages = parse_size(argument, &bytes) ? 0 : bytes / page + (bytes % page != 0);
	if (!*pages || *pages > RING_BYTES_MAX / page)
		return error_usage(err,
				   "'%s' is not a number of pages or a size, from one page to 4G",
				   argument);
	return 0;
}

struct option_group record_file_options_group(struct record_options *options)
{
	static const struct option_spec specs[] = {
		{ 'o', "output", "FILE", "write the recording here (- for stdout)", option_string,
		  RECORD(output) },
		{ 'm', "mmap-pages", "PAGES", "buffer for each CPU, in pages or as a size",
		  set_ring_pages, RECORD(ring_pages) },
		{ 'z', "compress", NULL, "compress the samples with zstd", option_flag,
		  RECORD(compress) },
		{ 0, "max-size", "SIZE", "end the recording at this size; a command runs on",
		  option_size, RECORD(max_size) },
		{ 0 },
	};

	return (struct option_group){ "Recording", specs, options };
}

/* As in perf, 10m is a time and 10M a size. Each further --switch-output adds its condition. */
static int set_switch(void *member, const char *argument, struct error *err)
{
	struct switch_options *when = member;
	uint64_t number;

	if (!argument || string_equal(argument, "signal")) {
		when->at_signal = true;
		return 0;
	}
	if (parse_u64(argument, &number)) {
		if (!strpbrk(argument, "BKMGT") && !parse_duration(argument, &number))
			return (when->ns = number) >= NS_PER_SEC
				       ? 0
				       : error_usage(err, "a file must last at least 1s");
		if (!parse_size(argument, &number) && number) {
			when->bytes = number;
			return 0;
		}
	}
	return error_usage(err, "'%s' is not 'signal', a size such as 1G, or a time such as 10m",
			   argument);
}

struct option_group record_switch_group(struct record_options *options)
{
	static const struct option_spec specs[] = {
		{ 0, "switch-output", "[=WHEN]",
		  "begin a new file at a size (1G), a time (10m) or SIGUSR2", set_switch,
		  RECORD(switches) },
		{ 0, "switch-max-files", "COUNT", "keep only the latest so many of those files",
		  option_count, RECORD(switches.max_files) },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, options };
}

static int set_kmem(void *member, const char *argument, struct error *err)
{
	struct record_options *options = member;

	options->kmem_slab = options->kmem_pages = true;
	return 0;
}

struct option_group record_extras_group(struct record_options *options)
{
	static const struct option_spec specs[] = {
		{ 0, "plan", NULL, "record all that 'memtype plan' can use on this machine",
		  option_flag, RECORD(for_plan) },
		{ 0, "max-pause", "TIME", "for which --plan may stop a process's faults (100ms)",
		  option_duration, RECORD(max_pause_ns) },
		{ 0, "kmem", NULL, "also record the kernel's slab and page allocations", set_kmem,
		  0 },
		{ 0, "no-residency", NULL, "take no snapshots of resident memory", option_flag,
		  RECORD(no_residency) },
		{ 0, "per-task", NULL, "interrupt no other process, and miss short-lived ones",
		  option_flag, RECORD(per_task) },
		{ 0, "remaps", NULL, "trace munmap, mremap and brk; slows all system calls",
		  option_flag, RECORD(traces_remaps) },
		{ 0, "no-remaps", NULL, "do not follow moved mappings or large allocations",
		  option_flag, RECORD(no_remaps) },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, options };
}

int record_options_settle(struct cli *cli, struct record_options *options, char **operands)
{
	bool to_stdout = options->output && string_equal(options->output, "-");

	cli_set_command(cli, &options->target, operands);
	options->target.no_inherit |= options->target.tids.count && !options->inherits;
	options->target.stdout_to_stderr = to_stdout || cli->format != FORMAT_TEXT;
	options->argv = cli->argv;
	if (record_options_switch(options)) /* each file is set up anew */
		options->keep_privileges |= PRIVILEGES_RECORDING;
	if (!options->is_quiet)
		options->progress = cli->progress;
	if (options->for_plan && (options->events.count || options->min_latency ||
				  options->access != ACCESS_LOADS || options->no_residency))
		return error_usage(
			&cli->err,
			"--plan chooses what to measure: leave out -e, --access, --min-latency and --no-residency");
	if (options->max_pause_ns && !options->for_plan)
		return error_usage(&cli->err, "--max-pause is for --plan");
	options->target.takes_many_cgroups = options->for_plan;
	/* A server's memory is in its workers too. */
	options->target.tree |= options->for_plan && options->target.pids.count;
	if (options->min_latency && options->access == ACCESS_LOADS)
		options->access = ACCESS_SLOW_LOADS;
	if (options->period && options->frequency)
		return error_usage(&cli->err, "-c and -F both set the rate: give one of them");
	if (options->events.count && (options->source || options->access != ACCESS_LOADS))
		return error_usage(
			&cli->err,
			"-e names the events itself: leave out --source, --access and --min-latency");
	if (options->min_latency > LATENCY_MAX ||
	    (options->min_latency && options->access != ACCESS_SLOW_LOADS))
		return error_usage(&cli->err, "--min-latency is for loads, and at most %d",
				   LATENCY_MAX);
	if (to_stdout && isatty(STDOUT_FILENO))
		return error_usage(&cli->err,
				   "-o - writes a binary recording: redirect it, or pipe it");
	if (options->switches.max_files && !record_options_switch(options))
		return error_usage(&cli->err,
				   "--switch-max-files is for --switch-output: add that");
	if (record_options_switch(options) && record_options_stream(options))
		return error_usage(
			&cli->err,
			"--switch-output renames its files, so -o must name a regular one");
	return 0;
}

int record_failed(struct cli *cli, const struct record_result *result, int failure)
{
	if (!result->exit_code)
		return failure;
	cli_say(cli, "%s", error_message(&cli->err, failure));
	return result->exit_code;
}

/*
 * It is an error if events that the user named gave no samples. With the default source it is only
 * a warning: a brief command may end before the first sample, and its recording still has counters
 * and residency.
 */
static int conclude(struct cli *cli, const struct record_options *options,
		    const struct record_result *result)
{
	const char *silence = coverage_explain_silence(&result->notes)
				      ? "nothing was measured, for the reason above"
				      : NO_SAMPLES_MESSAGE;

	if (options->is_quiet && result->samples)
		return result->exit_code;
	cli_say_notes(cli, &result->notes);
	cli_say(cli, "wrote %s samples (%s) to %s%s; %s lost; the recorder took %s of CPU time",
		format_count(result->samples).text, format_size(result->bytes).text,
		string_equal(options->output, "-") ? "standard output" : options->output,
		result->files ? ".*" : "", format_count(result->lost).text,
		format_duration(result->cpu_ns).text);
	if (result->samples || result->lost)
		return result->exit_code;
	if (!result->exit_code && (options->events.count || options->source))
		return error_set(&cli->err, ENODATA, "%s", silence);
	cli_say(cli, "warning: %s", silence);
	return result->exit_code;
}

int record_to_file(struct cli *cli, struct record_options *options)
{
	struct record_result result;
	int ret;

	if (!options->output)
		options->output = DEFAULT_RECORDING;
	ret = recorder_run(options, &cli->root, &result, &cli->err);
	ret = ret ? record_failed(cli, &result, ret) : conclude(cli, options, &result);
	file_close(&result.fd);
	notes_free(&result.notes);
	return ret;
}
