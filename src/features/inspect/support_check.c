#include "features/inspect/support_check.h"

#include <stdio.h>

#include "capture/events/stall_counters.h"
#include "machine/pages/pagemap.h"
#include "machine/privilege.h"

#define SELF_TEST_PASSED "; it passed the self-test: "

/* Returns -ENOMEM if that is why it failed, and else 0. */
static int add_finding(struct findings *findings, const char *name, const char *summary, int result,
		       const char *detail, const struct error *err)
{
	struct finding *finding = &findings->items[findings->count++];

	*finding = (struct finding){ .name = name, .summary = summary, .works = !result };
	string_copy(finding->detail, sizeof(finding->detail),
		    result ? error_message(err, result) : detail);
	finding->has_self_test = strstr(finding->detail, SELF_TEST_PASSED);
	findings->failures += !finding->works;
	return result == -ENOMEM ? result : 0;
}

/* Some kernels have IBS only for whole CPUs, whose samples the recorder then filters. */
static int try_source(struct support_check *check, const struct source *source, enum access access,
		      char *detail, size_t size, struct error *err)
{
	struct self_test test = { 0 };
	struct source_request request = { .access = access,
					  .on_tasks = true,
					  .self_test = &test,
					  .node_tests =
						  access == ACCESS_MISSES ? &check->nodes : NULL };
	struct measurement measurement;
	struct event_list events = { 0 };
	int ret = source_add(source, &check->host, &request, &events, &measurement, err);

	if (ret == -EINVAL) {
		request.on_tasks = false;
		ret = source_add(source, &check->host, &request, &events, &measurement, err);
	}
	snprintf(detail, size, "%s%s%s%s", measurement.name,
		 measurement.access == ACCESS_SLOW_LOADS ? ", which sees only slow loads" : "",
		 test.has_run ? SELF_TEST_PASSED : "", test.summary);
	event_list_free(&events);
	return ret;
}

static int check_sources(struct support_check *check)
{
	const struct source *source;
	int ret = 0;

	for (size_t i = 0; !ret && (source = source_at(i)); i++) {
		struct error err = { 0 };
		char detail[sizeof(err.message)];
		int result = try_source(check, source, ACCESS_LOADS, detail, sizeof(detail), &err);

		if (!result && !check->chosen && check->has_map)
			check->chosen = source_name(source->kind);
		ret = add_finding(&check->sources, source_name(source->kind), source->summary,
				  result, detail, &err);
	}
	return ret;
}

static int check_access(struct support_check *check, enum access access, const char *summary,
			const char *needs)
{
	const struct source *source;
	struct error err = { 0 };
	int result = -ENOTSUP;
	char detail[sizeof(err.message)] = "";

	for (size_t i = 0; result && result != -ENOMEM && (source = source_at(i)); i++)
		result = try_source(check, source, access, detail, sizeof(detail), &err);
	error_format(&err, false, "no source that works here can sample them; it takes %s", needs);
	return add_finding(&check->accesses, access_name(access), summary, result, detail, &err);
}

static int check_map(struct support_check *check)
{
	struct error err = { 0 };
	/* Without iomem the map is empty, but it still ranks the nodes. */
	int result = memory_map_build(&check->map, &check->types, &check->host.machine, NULL, &err);

	if (result != -ENOMEM &&
	    machine_require_iomem(&check->host.machine, check->host.root, &err))
		result = -ENOENT;
	if (result == -EPERM)
		privilege_explain(
			&err, PRIVILEGE(CAP_SYS_ADMIN) | PRIVILEGE(CAP_PERFMON),
			"/proc/iomem shows only zeros; reading it and sampling physical addresses");
	check->has_map = !result;
	return add_finding(&check->features, "map", "every recording, map and usage", result,
			   "/proc/iomem", &err);
}

static int check_tracepoints(struct support_check *check)
{
	struct event_list events = { 0 };
	struct error err = { 0 };
	int result =
		event_list_add_tracepoint(&events, &check->host, "kmem", "mm_page_alloc", &err);

	if (!result) {
		events.items[0].attr.sample_period = 1;
		events.items[0].attr.sample_type = PERF_SAMPLE_RAW;
		result = event_list_try(&events, 0, &check->host, true, &err);
	}
	event_list_free(&events);
	return add_finding(&check->features, "tracepoints", "kmem and --kmem", result, "kmem:*",
			   &err);
}

static int check_pagemap(struct support_check *check)
{
	struct error err = { 0 };
	int result = pagemap_check_access(check->host.root, &err);
	const char *detail = "/proc/PID/pagemap";

	if (!privilege_has(CAP_SYS_PTRACE) || !privilege_has(CAP_DAC_READ_SEARCH))
		detail =
			"only of this user's processes; others' need CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	return add_finding(&check->features, "pagemap", "usage and residency", result, detail,
			   &err);
}

/* They must fit beside the events that a plan samples. */
static int check_stalls(struct support_check *check)
{
	const struct source_request request = { .access = ACCESS_WAITS, .on_tasks = true };
	struct event_list sampled = { 0 }, group = { 0 };
	char detail[sizeof(((struct finding *)0)->detail)] = "";
	struct measurement measurement;
	struct error err = { 0 };
	const struct source *source;
	int result = -ENOTSUP;

	for (size_t i = 0; result && result != -ENOMEM && (source = source_at(i)); i++)
		if (source_has(source->kind, TRAIT_STALL_COUNTERS))
			result = source_add(source, &check->host, &request, &sampled, &measurement,
					    &err);
	result = result ? result : stall_counters_add(&group, &check->host, &sampled, NULL, &err);
	if (!result)
		snprintf(detail, sizeof(detail), "%s, %s and %s", group.items[STALL_CYCLES].name,
			 group.items[STALL_ON_LOADS].name, group.items[STALL_ON_STORES].name);
	event_list_free(&sampled);
	event_list_free(&group);
	return add_finding(&check->features, "stalls", "a plan's forecast, in place of the timer",
			   result, detail, &err);
}

static int check_whole_machine(struct support_check *check)
{
	struct event_list events = { 0 };
	struct error err = { 0 };
	int result = event_list_add(&events, "an event on a whole CPU", PERF_TYPE_SOFTWARE,
				    PERF_COUNT_SW_DUMMY)
			     ? event_list_try(&events, 0, &check->host, false, &err)
			     : -ENOMEM;

	event_list_free(&events);
	return add_finding(&check->features, "system_wide", "-a, -C and -G", result, "allowed",
			   &err);
}

int support_check_run(struct support_check *check, const struct sysroot *root, struct error *err)
{
	int ret;

	memset(check, 0, sizeof(*check));
	ret = host_init(&check->host, root, err);
	if (ret)
		return ret;
	check->paranoid_level = privilege_paranoid_level(root);
	if (check_map(check) || check_sources(check) ||
	    check_access(check, ACCESS_MISSES, "loads that reach memory", "PEBS or IBS") ||
	    check_access(check, ACCESS_STORES, "stores", "PEBS or IBS") ||
	    check_access(check, ACCESS_SLOW_LOADS, "slow loads, with their latency", "PEBS") ||
	    check_access(check, ACCESS_WAITS, "what the CPU waits for; a plan is best with these",
			 "PEBS, IBS or the timer on a real CPU") ||
	    check_whole_machine(check) || check_tracepoints(check) || check_pagemap(check) ||
	    check_stalls(check))
		return -ENOMEM;
	return 0;
}

void support_check_free(struct support_check *check)
{
	vec_free(&check->nodes);
	memory_map_free(&check->map);
	memory_types_free(&check->types);
	host_free(&check->host);
}
