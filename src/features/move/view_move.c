#include "features/move/move_result.h"

#include <inttypes.h>

#include "base/units.h"
#include "machine/proc/maps.h"

#define ROWS_FOR_PEOPLE 8 /* of demotions, and of promotions */
#define STARTS_FOR_PEOPLE 3

static const char *action_name(bool is_promotion)
{
	return is_promotion ? "promote" : "demote";
}

static void add_totals(struct doc_node *root, const struct move_result *result)
{
	const struct plan *plan = result->plan;

	doc_field(root, "applied", NULL, value_bool(result->is_applied));
	doc_field(root, "undo", NULL, value_bool(!plan));
	doc_field(root, "stopped", NULL, value_bool(result->is_stopped));
	doc_field(root, "planned_bytes", NULL, value_bytes(result->all.bytes));
	doc_field(root, "promote_bytes", NULL, value_bytes(result->promotions.bytes));
	doc_field(root, "demote_bytes", NULL, value_bytes(result->demotions.bytes));
	doc_field(root, "moved_bytes", NULL, value_bytes(result->all.moved_bytes));
	doc_field(root, "failed_bytes", NULL, value_bytes(result->all.failed_bytes));
	doc_field(root, "in_place_bytes", NULL, value_bytes(result->set->in_place_bytes));
	doc_field(root, "expected_gain", NULL, value_if(plan, value_share(result->all.gain)));
	doc_field(root, "plan_dram_bytes", NULL, value_if(plan, value_bytes(result->dram_bytes)));
	doc_field(root, "plan_share", NULL, value_if(plan, value_share(result->dram_share)));
	doc_field(root, "plan_slowdown", NULL, value_if(plan, value_share(result->slowdown)));
	doc_field(root, "seconds", NULL,
		  value_if(result->is_applied, value_seconds(result->duration_ns)));
	doc_field(root, "journal", NULL, value_text(result->journal));
}

static void say_outcome(struct doc_node *root, const struct move_result *result)
{
	const struct move_amounts *all = &result->all;

	if (!all->bytes) {
		doc_paragraph(root, "There is nothing to move.");
		return;
	}
	if (!result->is_applied)
		doc_paragraph(
			root,
			"Nothing has been moved. With --apply, %s would move to the slow tier and %s to DRAM.",
			format_size(result->demotions.bytes).text,
			format_size(result->promotions.bytes).text);
	else
		doc_paragraph(root, "%s %s to the slow tier and %s to DRAM in %s, and %s failed.%s",
			      result->plan ? "Moved" : "Put back",
			      format_size(result->demotions.moved_bytes).text,
			      format_size(result->promotions.moved_bytes).text,
			      format_duration(result->duration_ns).text,
			      all->failed_bytes ? format_size(all->failed_bytes).text : "nothing",
			      result->is_stopped ? " The move was stopped before its end." : "");
	if (result->set->in_place_bytes)
		doc_paragraph(root, "%s was on its old node already.",
			      format_size(result->set->in_place_bytes).text);
	if (result->plan)
		doc_paragraph(
			root,
			"That leaves %s in DRAM, which should serve %s of the samples: %.1f points %s than before.",
			format_size(result->dram_bytes).text,
			format_percent(result->dram_share).text, 100 * fabs(result->gain),
			result->gain < 0 ? "less" : "more");
	if (result->plan && result->journal)
		doc_paragraph(root, "To put the pages back: memtype move --undo %s",
			      result->journal);
}

/* People see a file without its folder, and anonymous memory with its address. */
static const char *mapping_label(struct doc_node *node, const struct move_row *row)
{
	if (string_starts(row->mapping, "[anon"))
		return doc_format(node, "%s 0x%" PRIx64, row->mapping, row->start);
	return mapping_short_name(row->mapping);
}

static void list_moves(struct doc_node *root, const struct move_result *result, size_t limit)
{
	const struct doc_column columns[] = {
		{ "action", "Move" },
		{ "pid", "PID" },
		{ "process", "Process", DOC_SHRINKS | DOC_SPARE },
		{ "mapping" },
		{ "start" },
		{ "end" },
		{ NULL, "Mapping", DOC_SHRINKS },
		{ "from_node" },
		{ "to_node" },
		{ NULL, "Nodes" },
		{ "bytes", result->is_applied ? NULL : "Size" },
		{ "moved_bytes", result->is_applied ? "Moved" : NULL },
		{ "failed_bytes", result->all.failed_bytes ? "Failed" : NULL },
		{ "gain", "Gain", DOC_OPTIONAL },
	};
	struct doc_node *table = doc_table(root, "moves", "", columns);
	size_t listed[2] = { 0 }, left_out = 0;
	uint64_t left_out_bytes = 0;

	vec_foreach(row, &result->rows) {
		const struct move_amounts *amounts = &row->amounts;

		if (listed[row->is_promotion]++ >= limit) {
			left_out++;
			left_out_bytes += amounts->bytes;
			continue;
		}
		doc_row(table, value_text(action_name(row->is_promotion)),
			value_id(row->process->pid), value_text(row->process->name),
			value_text(row->mapping), value_address(row->start),
			value_address(row->end), value_text(mapping_label(root, row)),
			value_id(row->from), value_id(row->to),
			value_text(doc_format(root, "%d to %d", row->from, row->to)),
			value_bytes(amounts->bytes), value_bytes(amounts->moved_bytes),
			value_bytes(amounts->failed_bytes),
			value_if(result->plan, value_share(amounts->gain)));
	}
	if (left_out)
		doc_paragraph(root, "%s smaller moves hold %s more; --format json lists them all.",
			      format_count(left_out).text, format_size(left_out_bytes).text);
}

static void list_ranges(struct doc_node *root, const struct move_set *set)
{
	static const struct doc_column columns[] = {
		{ "action" },	 { "pid" },	{ "start" },	   { "end" },
		{ "from_node" }, { "to_node" }, { "moved_bytes" }, { "failed_bytes" },
	};
	struct doc_node *table = doc_table(root, "ranges", NULL, columns);

	vec_foreach(run, &set->runs)
		doc_row(table, value_text(action_name(run->is_promotion)),
			value_id(move_run_process(set, run)->pid), value_address(run->start),
			value_address(run->end), value_id(run->from), value_id(run->to),
			value_bytes(run->moved_bytes), value_bytes(run->failed_bytes));
}

static void list_failures(struct doc_node *root, const struct move_set *set)
{
	static const struct {
		const char *name, *sentence;
	} causes[MOVE_FAILURES] = {
#define MOVE_FAILURE(enumerator, name, sentence) { name, sentence },
#include "move_failures.def"
	};
	static const struct doc_column columns[] = { { "cause" },
						     { "bytes", "Failed" },
						     { NULL, "Cause" } };
	struct doc_node *table = doc_table(root, "failures", "", columns);

	for (enum move_failure failure = 0; failure < MOVE_FAILURES; failure++)
		if (set->failed_bytes[failure])
			doc_row(table, value_text(causes[failure].name),
				value_bytes(set->failed_bytes[failure]),
				value_text(causes[failure].sentence));
}

/* People get these as notes. */
static void list_held(struct doc_node *root, const struct survey *survey)
{
	static const char *const causes[HOLDS] = {
		[HOLD_DAX] = "dax",
		[HOLD_POLICY] = "policy",
		[HOLD_CPUSET] = "cpuset",
		[HOLD_UNPROVEN] = "unproven",
		[HOLD_SHARED_FILE] = "shared_file",
		[HOLD_MAPPING_CHANGED] = "mapping_changed",
	};
	static const struct doc_column columns[] = { { "cause" }, { "bytes" } };
	struct doc_node *table = doc_table(root, "held", NULL, columns);

	for (enum hold hold = 0; survey && hold < HOLDS; hold++)
		if (survey->held_bytes[hold])
			doc_row(table, value_text(causes[hold]),
				value_bytes(survey->held_bytes[hold]));
}

static void explain_next_start(struct doc_node *section, const struct next_start *start)
{
	const struct move_process *process = start->process;

	if (start->dram_node < 0) {
		doc_paragraph(section, "Start %s under 'numactl --preferred=%d'.", process->name,
			      start->node);
		return;
	}
	doc_paragraph(
		section,
		"Start %s under 'numactl --preferred=%d', and have it put its %s of hot data on node %d with numa_alloc_onnode(3), mbind(2) or its own NUMA settings; 'memtype report --by data' names that data. If it cannot, record and move after each start.",
		process->name, start->node, format_size(process->dram_bytes).text,
		start->dram_node);
}

static void list_next_starts(struct doc_node *root, const struct move_result *result)
{
	static const struct doc_column columns[] = {
		{ "process" }, { "dram_bytes" }, { "slow_bytes" }, { "command" }, { "dram_node" },
	};
	struct doc_node *table = doc_table(root, "next_start", NULL, columns);
	struct doc_node *section = doc_section(
		root, NULL,
		result->next_starts.count ? "The same placement at the next start" : NULL);

	vec_foreach(start, &result->next_starts) {
		doc_row(table, value_text(start->process->name),
			value_bytes(start->process->dram_bytes),
			value_bytes(start->process->slow_bytes),
			value_text(doc_format(root, "numactl --preferred=%d", start->node)),
			value_id(start->dram_node));
		if (start - result->next_starts.items < STARTS_FOR_PEOPLE)
			explain_next_start(section, start);
	}
}

void view_move(struct doc_node *root, const struct move_result *result, bool for_people)
{
	struct notes *notes = &root->doc->notes;

	add_totals(root, result);
	say_outcome(root, result);
	list_moves(root, result, for_people ? ROWS_FOR_PEOPLE : SIZE_MAX);
	if (!for_people)
		list_ranges(root, result->set);
	list_failures(root, result->set);
	list_held(root, result->survey);
	list_next_starts(root, result);
	if (result->all.failed_bytes)
		notes_add(notes, NOTE_WARNING, "move_failures", "%s could not be moved.",
			  format_size(result->all.failed_bytes).text);
	if (result->survey) {
		notes_add_all(notes, &result->survey->notes);
		notes_add_all(notes, &result->plan->notes);
	}
}
