#include "options/perf_options.h"

#include <strings.h>

#include "base/units.h"

#define RECORD(name) offsetof(struct record_options, name)
#define ZSTD_LEVEL_MAX 22

struct option_group thread_option(struct target_options *options)
{
	static const struct option_spec specs[] = {
		{ 't', "tid", "TIDS", "single running threads", option_ids, 0 },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, &options->tids };
}

struct option_group no_inherit_option(struct target_options *options)
{
	static const struct option_spec specs[] = {
		{ 'i', "no-inherit", NULL, "leave out new threads and children", option_flag, 0 },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, &options->no_inherit };
}

static int set_level(enum privilege_level *member, enum privilege_level level, struct error *err)
{
	if (*member != LEVEL_ANY && *member != level)
		return error_usage(err, "give either --all-user or --all-kernel");
	*member = level;
	return 0;
}

int option_user_level(void *member, const char *argument, struct error *err)
{
	return set_level(member, LEVEL_USER, err);
}

int option_kernel_level(void *member, const char *argument, struct error *err)
{
	return set_level(member, LEVEL_KERNEL, err);
}

struct option_group perf_stat_options(void)
{
	static const struct option_spec specs[] = {
#include "perf/stat.def"
		{ 0 },
	};

	return (struct option_group){ NULL, specs };
}

static int set_call_graph(void *member, const char *argument, struct error *err)
{
	if (!string_equal(argument, "fp"))
		return error_usage(
			err,
			"only 'fp' is supported. For '%s', use 'perf record -d --phys-data', whose file 'memtype report --iomem' reads",
			argument);
	return option_flag(member, argument, err);
}

static int check_clock(void *member, const char *argument, struct error *err)
{
	static const char *const names[] = { "mono", "monotonic", "CLOCK_MONOTONIC", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(argument, names[i]) == 0)
			return 0;
	return error_usage(
		err,
		"'%s' is not supported, because snapshots and samples share the monotonic clock: use -k mono, or leave it out",
		argument);
}

static int set_compression(void *member, const char *argument, struct error *err)
{
	uint64_t level = 1;

	if (argument && (parse_u64(argument, &level) || level > ZSTD_LEVEL_MAX))
		return error_usage(err, "'%s' is not a level from 0 to %d", argument,
				   ZSTD_LEVEL_MAX);
	*(bool *)member = level;
	return 0;
}

struct option_group perf_record_options(struct record_options *options)
{
	static const struct option_spec specs[] = {
		{ 'g', "", NULL, "record call chains", option_flag, RECORD(call_chains) },
		{ 0, "call-graph", "fp", NULL, set_call_graph, RECORD(call_chains), OPTION_HIDDEN },
		{ 0, "all-user", NULL, "sample in user space only", option_user_level,
		  RECORD(level) },
		{ 0, "all-kernel", NULL, "sample in the kernel only", option_kernel_level,
		  RECORD(level) },
		{ 'q', "quiet", NULL, "print no summary or notes about the recording", option_flag,
		  RECORD(is_quiet) },
		{ 0, "inherit", NULL, NULL, option_flag, RECORD(inherits), OPTION_HIDDEN },
		{ 'k', "clockid", "CLOCK", NULL, check_clock, 0, OPTION_HIDDEN },
		{ 0, "compression-level", "[=LEVEL]", NULL, set_compression, RECORD(compress),
		  OPTION_HIDDEN },
		{ 0, "pfm-events", "EVENTS", NULL, option_strings, RECORD(events), OPTION_HIDDEN },
#include "perf/record.def"
		{ 0 },
	};

	return (struct option_group){ "As in perf record (memtype-perf(7) lists the rest)", specs,
				      options };
}
