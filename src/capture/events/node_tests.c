/*
 * Intel does not say whether its event for misses counts loads from Optane or CXL, and has other
 * events for those. So the self-test runs on each node that has memory and no CPUs.
 */
#include "capture/events/self_test.h"

#include <stdio.h>

#include "capture/events/counted_events.h"

struct node_tester {
	const struct host *host;
	struct event_list *list;
	size_t first;
	struct node_tests *tests;
};

/* Where the firmware names no socket for @node, all CPUs count as near. */
static int list_cpus(struct idlist *cpus, const struct machine *machine,
		     const struct machine_node *node, bool is_remote)
{
	vec_foreach(cpu, &machine->online_cpus) {
		int socket = machine_cpu_socket(machine, (uint32_t)*cpu);

		if ((node->has_socket && socket != node->socket) == is_remote &&
		    idlist_add(cpus, *cpu))
			return -ENOMEM;
	}
	return 0;
}

/* Tries the CPU's own event for slow memory, and keeps it if it passes. */
static int try_extra_event(struct node_tester *tester, struct node_test *result,
			   const struct idlist *cpus)
{
	struct capture_event event = tester->list->items[tester->first];
	struct intel_event events[ROLES], extra;
	struct self_test second;

	if (counted_events_find(tester->host, "cpu", events))
		return -ENOMEM;
	extra = events[result->is_remote ? ROLE_REMOTE_SLOW : ROLE_LOCAL_SLOW];
	if (!extra.name || !event.attr.precise_ip)
		return 0;
	event.attr.config = extra.config;
	snprintf(event.name, sizeof(event.name), "%s:P", extra.name);
	self_test_on_node(&second, &event, tester->host, cpus, result->node);
	if (!second.passed)
		return 0;
	result->test = second;
	for (size_t i = tester->first; i < tester->list->count; i++)
		if (tester->list->items[i].attr.config == extra.config)
			return 0;
	return vec_append(tester->list, event);
}

static int test_node(struct node_tester *tester, const struct machine_node *node, bool is_remote)
{
	struct node_test result = { node->id, is_remote };
	struct idlist cpus = { 0 };
	int ret = list_cpus(&cpus, &tester->host->machine, node, is_remote);

	if (!ret && cpus.count) {
		self_test_on_node(&result.test, &tester->list->items[tester->first], tester->host,
				  &cpus, node->id);
		if (result.test.has_run && !result.test.passed)
			ret = try_extra_event(tester, &result, &cpus);
		ret = ret ? ret : vec_append(tester->tests, result);
	}
	vec_free(&cpus);
	return ret;
}

int self_test_nodes(struct node_tests *tests, struct event_list *list, size_t first,
		    const struct host *host, struct error *err)
{
	struct node_tester tester = { host, list, first, tests };

	/* A hybrid CPU has no such nodes, and its events own their lists of CPUs. */
	if (list->items[first].cpus.items)
		return 0;
	vec_foreach(node, &host->machine.nodes)
		if (node->total_bytes && !machine_node_has_cpus(node) && !node->is_gpu &&
		    (test_node(&tester, node, false) || test_node(&tester, node, true)))
			return -ENOMEM;
	vec_foreach(result, tests)
		if (result->test.has_run && !result->test.passed)
			return error_set(err, EIO, "it misses the loads from node %d: %s",
					 result->node, result->test.summary);
	return 0;
}
