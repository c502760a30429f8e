/* The options that ask a plan's question, and the way from them to a plan. */
#include "features/plan/plan_reading.h"

#include <math.h>

#include "base/units.h"
#include "features/plan/plan_steps.h"

#define FACTOR_MAX 1000
#define LATENCY_MAX_NS NS_PER_MS
#define REQUEST(name) offsetof(struct plan_request, name)

static int add_input(void *member, const char *argument, struct error *err)
{
	return input_paths_add(member, argument, err);
}

static int set_capture(void *member, const char *argument, struct error *err)
{
	int ret = option_percent(member, argument, err);

	return ret || *(double *)member > 0 ? ret : error_usage(err, "it must be above 0");
}

/* Unlike a share, it may be above 100%. */
static int set_slowdown(void *member, const char *argument, struct error *err)
{
	struct plan_request *request = member;
	char number[32];

	string_copy(number, MIN_OF(strcspn(argument, "%") + 1, sizeof(number)), argument);
	if (parse_real(number, &request->slowdown) ||
	    (argument[strlen(number)] && !string_equal(argument + strlen(number), "%")))
		return error_usage(err, "'%s' is not a percentage, such as 5", argument);
	request->slowdown /= 100;
	request->has_slowdown = true;
	return 0;
}

static int set_granule(void *member, const char *argument, struct error *err)
{
	int ret = option_size(member, argument, err);
	uint64_t bytes = *(uint64_t *)member;

	if (!ret && (bytes < 4 * KIB || bytes > HOT_GRANULE_MAX || bytes & (bytes - 1)))
		return error_usage(err, "'%s' is not a power of two from 4K to 1T, such as 2M",
				   argument);
	return ret;
}

static int set_slow_latency(void *member, const char *argument, struct error *err)
{
	struct plan_request *request = member;
	size_t length = strlen(argument);
	char number[32];
	bool is_good;

	request->slow_factor = 0;
	request->slow_latency_ns = 0;
	string_copy(number, MIN_OF(MAX_OF(length, 1), sizeof(number)), argument);
	if (length && length <= sizeof(number) && strchr("xX", argument[length - 1]))
		is_good = !parse_real(number, &request->slow_factor) && request->slow_factor >= 1 &&
			  request->slow_factor <= FACTOR_MAX;
	else
		is_good = !parse_duration(argument, &request->slow_latency_ns) &&
			  request->slow_latency_ns && request->slow_latency_ns <= LATENCY_MAX_NS;
	if (!is_good)
		return error_usage(
			err,
			"'%s' is neither a time up to 1ms, such as 250ns, nor a factor of DRAM's from 1x to 1000x, such as 2x",
			argument);
	return 0;
}

struct option_group plan_request_options(struct plan_request *request)
{
	static const struct option_spec specs[] = {
		{ 'i', "input", "FILE", "a recording (memtype.data) or a folder; repeat for more",
		  add_input, REQUEST(inputs) },
		{ 0, "slowdown", "PERCENT",
		  "find the DRAM for running at most this much slower (5)", set_slowdown, 0 },
		{ 0, "capture", "PERCENT", "find the least DRAM that serves this share",
		  set_capture, REQUEST(capture) },
		{ 0, "fast", "SIZE", "find what this much DRAM gives", option_size,
		  REQUEST(fast_bytes) },
		{ 0, "slow-latency", "TIME|FACTORx", "of the slow tier, such as 250ns or 2x",
		  set_slow_latency, 0 },
		{ 0, "granule", "SIZE", "place memory in units of this size (chosen to suit)",
		  set_granule, REQUEST(granule) },
		{ 0 },
	};

	return (struct option_group){ "Plan", specs, request };
}

void plan_request_free(struct plan_request *request)
{
	input_paths_free(&request->inputs);
	vec_free(&request->map.overrides);
}

int plan_settle(struct plan_options *options, const struct plan_request *request, struct error *err)
{
	if ((request->fast_bytes > 0) + (request->capture > 0) + request->has_slowdown > 1)
		return error_usage(err, "a plan answers one question: give %s or %s, but not both",
				   request->has_slowdown ? "--slowdown" : "--capture",
				   request->fast_bytes ? "--fast" : "--capture");
	if (request->fast_bytes && request->fast_bytes < MAX_OF(request->granule, 4 * KIB))
		return error_usage(
			err, "--fast is less than one granule: give it a unit, as in --fast 64GiB");
	options->question =
		(struct hot_question){ request->fast_bytes, request->capture, request->granule };
	options->slowdown = request->has_slowdown ? request->slowdown : NAN;
	options->slow_factor = request->slow_factor;
	options->slow_latency_ns = request->slow_latency_ns;
	options->headroom = request->headroom;
	options->has_many_inputs = request->inputs.count > 1;
	return 0;
}

int plan_read(struct cli *cli, struct recording *recording, struct plan *plan,
	      struct dashboard **peak_dashboard)
{
	struct dashboard *dashboard = NULL;
	struct plan_input input = { 0 };
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	ret = ret ? ret : plan_input_begin(&input, &model, &cli->err);
	if (!ret && peak_dashboard)
		ret = dashboard_begin(&dashboard, &model);
	ret = ret ? ret : input_replay(cli, &model);
	ret = ret ? ret : plan_add(plan, &input, &cli->err);
	if (!ret && dashboard && plan->has_answer && plan->peak == plan->windows.count - 1) {
		struct dashboard *earlier = *peak_dashboard;

		ret = dashboard_finish(dashboard);
		*peak_dashboard = dashboard;
		dashboard = earlier;
	}
	if (dashboard)
		dashboard_free(dashboard);
	plan_input_free(&input);
	model_free(&model);
	return ret;
}

int plan_read_inputs(struct cli *cli, const struct plan_request *request, struct plan *plan,
		     struct dashboard **peak_dashboard)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < MAX_OF(request->inputs.count, 1); i++) {
		struct recording recording;

		ret = input_open(cli, &recording,
				 request->inputs.count ? request->inputs.items[i] : NULL,
				 &request->map);
		ret = ret ? ret : plan_read(cli, &recording, plan, peak_dashboard);
		recording_close(&recording);
	}
	return ret;
}

static void take_answer(struct plan_answer *answer, struct plan *plan)
{
	const struct plan_window *peak = &plan->windows.items[plan->peak];

	*answer = (struct plan_answer){
		.placement = plan->detail.placement,
		.dram_bytes = peak->point.bytes,
		.share = peak->point.share,
		.slowdown = plan->detail.slowdown.estimate,
		.is_lower_bound = plan_is_lower_bound(plan),
		.is_damaged = plan->is_damaged,
		.start = peak->start,
		.end = peak->end,
	};
	plan->detail.placement = (struct placement){ 0 };
	string_copy(answer->boot_id, sizeof(answer->boot_id), peak->boot_id);
	notes_add_all(&answer->notes, &plan->notes);
}

int plan_request_answer(struct cli *cli, const struct plan_request *request,
			struct plan_answer *answer)
{
	struct plan plan = { .options.prices = { DRAM_PRICE_DEFAULT, SLOW_PRICE_DEFAULT } };
	int ret = plan_settle(&plan.options, request, &cli->err);

	*answer = (struct plan_answer){ 0 };
	ret = ret ? ret : plan_read_inputs(cli, request, &plan, NULL);
	ret = ret ? ret : plan_finish(&plan, &cli->err);
	if (!ret)
		take_answer(answer, &plan);
	plan_free(&plan);
	return ret;
}

void plan_answer_free(struct plan_answer *answer)
{
	placement_free(&answer->placement);
	notes_free(&answer->notes);
}
