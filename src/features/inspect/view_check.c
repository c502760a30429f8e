#include "features/inspect/support_check.h"

#include "features/inspect/view_map.h"

#define FAILURES_THAT_FIT 5 /* with more, their remedies take the room of the other accesses */

/* Details are too long for a cell, so people get them as sentences below the table. */
static void add_findings(struct doc_node *root, const char *key, const char *title,
			 const struct findings *findings, bool explains_failures)
{
	const struct doc_column columns[] = {
		{ "name", title },
		{ "works", "works" },
		{ "summary", "for", DOC_SHRINKS },
		{ "detail" },
	};
	struct doc_node *table = doc_table(root, key, "", columns);

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		bool matters = finding->works ? finding->has_self_test : explains_failures;

		doc_row(table, value_text(finding->name), value_bool(finding->works),
			value_text(finding->summary), value_text(finding->detail));
		doc_paragraph(doc_verbose_if(root, !matters), "%s: %s", finding->name,
			      finding->detail);
	}
}

static void add_node_tests(struct doc_node *root, const struct node_tests *tests)
{
	static const struct doc_column columns[] = {
		{ "node", "Node" },
		{ "remote", "from another socket" },
		{ "works", "works" },
		{ "detail" },
	};
	struct doc_node *table =
		doc_verbose(doc_table(root, "node_tests", "Misses on nodes without CPUs", columns));

	vec_foreach(result, tests) {
		const struct self_test *test = &result->test;
		const char *detail =
			test->has_run
				? test->summary
				: "not tested: it takes root, free memory on the node, and a cpuset that allows it";

		doc_row(table, value_id(result->node), value_bool(result->is_remote),
			value_if(test->has_run, value_bool(test->passed)), value_text(detail));
		doc_paragraph(doc_verbose_if(root, !test->has_run || test->passed), "node %d%s: %s",
			      result->node, result->is_remote ? ", remote" : "", detail);
	}
}

void view_check(struct doc_node *root, const struct support_check *check)
{
	const struct machine *machine = &check->host.machine;
	size_t failures = check->sources.failures + check->features.failures;
	struct doc_node *memory;
	bool is_only_dram =
		check->map.nodes.count && !memory_map_tier_capacity(&check->map, TIER_SLOW);

	doc_field(root, "kernel", "Kernel", value_text(machine->release));
	doc_field(root, "cpu", "CPU", value_text(machine->cpu.name[0] ? machine->cpu.name : NULL));
	doc_field(root, "virtual", "Virtual machine", value_bool(machine->is_virtual));
	doc_field(root, "perf_event_paranoid", NULL, value_real(check->paranoid_level));
	doc_field(root, "source", "--source auto",
		  check->chosen ? value_text(check->chosen)
				: value_missing("nothing can be recorded"));
	if (check->chosen)
		doc_verbose_paragraph(root, "That is the first of the sources below that works.");
	memory = doc_verbose_if(root, true);
	view_capacities(memory, &check->map, is_only_dram ? NULL : "Memory");
	view_nodes(memory, &check->map);
	add_findings(doc_section(root, NULL, "Sources"), "sources", "--source", &check->sources,
		     true);
	add_findings(doc_section(doc_verbose_if(root, failures > FAILURES_THAT_FIT), NULL,
				 "Other accesses"),
		     "accesses", "--access", &check->accesses, false);
	add_node_tests(root, &check->nodes);
	add_findings(doc_section(root, NULL, "Other features"), "features", "Feature",
		     &check->features, true);
	memory_map_caveats(&check->map, &root->doc->notes);
}
