/* The options that ask a plan's question. */
#include <math.h>
#include <strings.h>

#include "base/units.h"
#include "features/plan/steps.h"
#include "options/record_options.h"

#define REQUEST(name) offsetof(struct plan_request, name)

static int set_capture(void *member, const char *argument, struct error *err)
{
	int ret = option_percent(member, argument, err);

	return ret || *(double *)member > 0 ? ret : error_usage(err, "it must be above 0");
}

static int set_granule(void *member, const char *argument, struct error *err)
{
	int ret = option_size(member, argument, err);
	uint64_t bytes = *(uint64_t *)member;

	if (!ret && (bytes < SMALL_PAGE_BYTES || bytes > HOT_GRANULE_MAX || bytes & (bytes - 1)))
		return error_usage(err, "'%s' is not a power of two from 4K to 1T, such as 2M",
				   argument);
	return ret;
}

static int set_tier(void *member, const char *argument, struct error *err)
{
	*(const char **)member = argument;
	return slow_tier_check_name(argument, err);
}

/* Those from LIMIT_SPECS on make a group of their own too. */
#define LIMIT_SPECS 4
static const struct option_spec request_specs[] = {
	{ 'i', "input", "FILE", "a recording (memtype.data) or a folder; repeat for more",
	  option_input_paths, REQUEST(inputs) },
	{ 0, "granule", "SIZE", "place memory in units of this size (chosen to suit)", set_granule,
	  REQUEST(granule) },
	{ 0, "capture", "PERCENT", "find the least DRAM that serves this share", set_capture,
	  REQUEST(capture) },
	{ 0, "fast", "SIZE", "find what this much DRAM gives", option_size, REQUEST(fast_bytes) },
	[LIMIT_SPECS] = { 0, "slowdown", "PERCENT",
			  "find the DRAM for running at most this much slower (5)", option_slowdown,
			  REQUEST(slowdown) },
	{ 0, "slow-tier", "NAME", "cxl, optane, socket, nodeN, zswap or disk", set_tier,
	  REQUEST(tier.name) },
	{ 0, "slow-latency", "TIME|FACTORx", "of the slow tier, such as 250ns or 2x",
	  option_latency, REQUEST(tier.latency) },
	{ 0, "slow-bandwidth", "RATE", "of the slow tier, such as 36GB/s", option_bandwidth,
	  REQUEST(tier.bandwidth) },
	{ 0 },
};

struct option_group plan_request_options(struct plan_request *request)
{
	return (struct option_group){ "Plan", request_specs, request };
}

struct option_group plan_limit_options(struct plan_request *request)
{
	return (struct option_group){ "With --plan", request_specs + LIMIT_SPECS, request };
}

struct option_group plan_watch_options(struct plan_request *request)
{
	static const struct option_spec specs[] = {
		{ 'o', "output", "FILE", "keep the recording here", option_string,
		  REQUEST(record.output) },
		{ 0, "max-pause", "TIME", "for which measuring may stop a process's faults (100ms)",
		  option_duration, REQUEST(record.max_pause_ns) },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, request };
}

int plan_request_settle(struct cli *cli, struct plan_request *request, char **operands)
{
	struct record_options *record = &request->record;
	bool is_live;
	int ret;

	if (request->fast_bytes && (request->capture > 0 || !isnan(request->slowdown)))
		return error_usage(&cli->err,
				   "a plan answers one question: give %s or --fast, but not both",
				   request->capture > 0 ? "--capture" : "--slowdown");
	if (request->fast_bytes && request->fast_bytes < MAX_OF(request->granule, SMALL_PAGE_BYTES))
		return error_usage(
			&cli->err,
			"--fast is less than one granule: give it a unit, as in --fast 64GiB");
	record->for_plan = true;
	ret = record_options_settle(cli, record, operands);
	if (ret)
		return ret;
	is_live = target_options_kind(&record->target);
	if (is_live && (request->inputs.count || request->map.iomem))
		return error_usage(
			&cli->err,
			"give recordings and --iomem, or a target to record, but not both");
	if (!is_live && (record->output || record->target.duration_ns || record->target.user ||
			 record->max_pause_ns))
		return error_usage(
			&cli->err,
			"-o, --duration, --max-pause and --user are for recording: add -p, -G, -a or a command");
	return 0;
}

/* The options replace the figures of the file's first slow tier, and fill gaps in the others. */
struct tier_request plan_request_tier(const struct plan_request *request, size_t index)
{
	struct tier_request wanted = request->tier;
	const struct what_if_tier *tier;
	bool is_first = index == WHAT_IF_SLOW;

	if (!request->what_if || index >= request->what_if->tier_count)
		return wanted;
	tier = &request->what_if->tiers[index];
	wanted.title = tier->name;
	/* "CXL" is left to the default, which is the machine's own slow tier if it has one. */
	if (!(is_first && wanted.name) && strcasecmp(tier->name, "cxl") != 0 &&
	    !slow_tier_check_name(tier->name, &(struct error){ 0 }))
		wanted.name = tier->name;
	if (latency_is_given(tier->latency) && !(is_first && latency_is_given(wanted.latency)))
		wanted.latency = tier->latency;
	if (tier->bandwidth && !(is_first && wanted.bandwidth))
		wanted.bandwidth = tier->bandwidth;
	return wanted;
}

void plan_request_free(struct plan_request *request)
{
	input_paths_free(&request->inputs);
	record_options_free(&request->record);
	vec_free(&request->map.overrides);
}
