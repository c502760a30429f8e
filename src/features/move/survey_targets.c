/* Pages go to the nearest node of the other tier, and to the next one when that is full. */
#include "features/move/survey_private.h"

struct chooser {
	struct surveyor *surveyor;
	struct move_set chosen;	   /* only its runs */
	struct memory_stats stats; /* with the free memory as it will be */
	struct node_choice nodes;
	uint64_t short_bytes;
	int short_node;
};

static int list_nodes(struct chooser *chooser, const struct move_run *run)
{
	const struct surveyor *surveyor = chooser->surveyor;
	const struct move_set *set = &surveyor->survey->set;
	size_t process = move_run_mapping(set, run)->process;
	int origin = set->processes.items[process].node;

	return node_choice_list(&chooser->nodes, surveyor->request->map,
				run->is_promotion ? TIER_DRAM : TIER_SLOW,
				&surveyor->allowed_nodes.items[process],
				&surveyor->mappings.items[run->mapping].bound,
				run->is_promotion ? origin : run->from);
}

/* Takes the front of @run, up to @end, for @node. */
static int send_front(struct chooser *chooser, struct move_run *run, uint64_t end, int node)
{
	struct move_run front = *run;

	front.end = end;
	front.to = node;
	front.share *= (double)move_run_bytes(&front) / (double)move_run_bytes(run);
	run->share -= front.share;
	run->start = end;
	return move_set_add_run(&chooser->chosen, front);
}

static int place_run(struct chooser *chooser, struct move_run run)
{
	struct keep_free keep = chooser->surveyor->request->keep_free;
	uint64_t unit = MAX_OF(run.page_bytes, HUGE_PAGE_BYTES);

	vec_foreach(node, &chooser->nodes) {
		uint64_t room = node_room_bytes(&chooser->stats, keep, *node);
		uint64_t end =
			room >= move_run_bytes(&run) ? run.end : (run.start + room) / unit * unit;

		if (end <= run.start)
			continue;
		vec_foreach(counters, &chooser->stats.nodes) {
			if (counters->node == run.from)
				counters->bytes[MEMSTAT_FREE] += end - run.start;
			if (counters->node == *node)
				counters->bytes[MEMSTAT_FREE] -= end - run.start;
		}
		if (send_front(chooser, &run, end, *node))
			return -ENOMEM;
	}
	if (run.start == run.end || !chooser->nodes.count)
		return 0;
	if (!chooser->short_bytes)
		chooser->short_node = chooser->nodes.items[0];
	chooser->short_bytes += move_run_bytes(&run);
	return send_front(chooser, &run, run.end, chooser->nodes.items[0]);
}

static int place_runs(struct chooser *chooser, bool promotions)
{
	vec_foreach(run, &chooser->surveyor->survey->set.runs)
		if (run->is_promotion == promotions &&
		    (list_nodes(chooser, run) || place_run(chooser, *run)))
			return -ENOMEM;
	return 0;
}

static int explain_shortage(struct chooser *chooser)
{
	const struct survey_request *request = chooser->surveyor->request;
	struct survey *survey = chooser->surveyor->survey;
	uint64_t bytes = 0;
	int ret = memory_stats_read(&chooser->stats, request->root, chooser->surveyor->err);

	vec_foreach(run, &chooser->chosen.runs)
		bytes += run->to == chooser->short_node ? move_run_bytes(run) : 0;
	survey->lacks_room = true;
	node_room_explain(&survey->room_error, &chooser->stats, request->keep_free,
			  chooser->short_node, bytes);
	return ret;
}

int survey_choose_targets(struct surveyor *surveyor)
{
	struct move_set *set = &surveyor->survey->set;
	struct chooser chooser = { surveyor };
	int ret = memory_stats_read(&chooser.stats, surveyor->request->root, surveyor->err);

	ret = ret ? ret : place_runs(&chooser, false);
	ret = ret ? ret : place_runs(&chooser, true);
	if (!ret && chooser.short_bytes)
		ret = explain_shortage(&chooser);
	vec_free(&set->runs);
	set->runs = chooser.chosen.runs;
	memory_stats_free(&chooser.stats);
	vec_free(&chooser.nodes);
	return ret;
}
