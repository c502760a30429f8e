/* A pid and an address mean nothing by themselves: both are used again. */
#include "features/move/survey_private.h"

#include "features/move/mover.h"
#include "machine/proc/process.h"

struct matcher {
	struct surveyor *surveyor;
	struct proc_maps maps;
	struct memory_policies policies;
	struct buffer text;
	struct node_choice nodes;
	size_t missing;
	struct error first_missing;
};

/* The kernel's own pages, such as [vdso] and [vvar], are on no list that it can move from. */
static bool is_kernels(const char *name)
{
	return string_starts(name, "[v") || string_equal(name, "[uprobes]");
}

/* A mapping may grow, shrink, be split or be merged. One that has slid along is another. */
static bool is_recorded_mapping(const struct proc_map *live,
				const struct placement_mapping *planned)
{
	return string_equal(*live->name ? live->name : "[anon]", planned->name) &&
	       live->is_shared == planned->is_shared &&
	       ((live->start <= planned->start && live->end >= planned->end) ||
		(live->start >= planned->start && live->end <= planned->end));
}

static int find_obstacles(struct matcher *matcher, struct surveyed_mapping *mapping)
{
	static const enum memory_tier tiers[] = { TIER_DRAM, TIER_SLOW };
	const struct idlist *allowed = vec_last(&matcher->surveyor->allowed_nodes);
	const struct memory_map *map = matcher->surveyor->request->map;
	struct node_choice *nodes = &matcher->nodes;

	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
		if (node_choice_list(nodes, map, tiers[i], allowed, &(struct idlist){ 0 }, -1))
			return -ENOMEM;
		mapping->obstacle[tiers[i]] = nodes->count ? HOLD_POLICY : HOLD_CPUSET;
		if (node_choice_list(nodes, map, tiers[i], allowed, &mapping->bound, -1))
			return -ENOMEM;
		mapping->may_reach[tiers[i]] = nodes->count;
	}
	return 0;
}

static int add_mapping(struct matcher *matcher, const struct placement_mapping *planned,
		       const struct proc_map *live)
{
	const struct memory_policy *policy = memory_policies_find(&matcher->policies, live->start);
	struct surveyor *surveyor = matcher->surveyor;
	struct move_set *set = &surveyor->survey->set;
	struct surveyed_mapping *mapping = vec_push(&surveyor->mappings);
	const char *name = names_add(&set->names, planned->name);

	if (!mapping || !name)
		return -ENOMEM;
	*mapping = (struct surveyed_mapping){ planned, *live };
	mapping->live.name = name;
	mapping->live.start = MAX_OF(live->start, planned->start);
	mapping->live.end = MIN_OF(live->end, planned->end);
	mapping->live.offset += live->inode ? mapping->live.start - live->start : 0;
	if (policy && !surveyor->request->force && memory_policy_nodes(policy, &mapping->bound))
		return -ENOMEM;
	if (find_obstacles(matcher, mapping))
		return -ENOMEM;
	return vec_append(&set->mappings,
			  (struct move_mapping){ set->processes.count - 1, mapping->live.start,
						 mapping->live.end, live->inode,
						 mapping->live.offset, name });
}

/* Both lists are by rising address. */
static int match_mappings(struct matcher *matcher, const struct placement_mapping *planned,
			  size_t count)
{
	const struct proc_maps *maps = &matcher->maps;
	size_t first = 0;
	int ret = 0;

	for (; !ret && count--; planned++) {
		bool is_found = false;

		if (is_kernels(planned->name))
			continue;
		while (first < maps->count && maps->items[first].end <= planned->start)
			first++;
		for (size_t i = first;
		     !ret && i < maps->count && maps->items[i].start < planned->end; i++) {
			if (!is_recorded_mapping(&maps->items[i], planned))
				continue;
			is_found = true;
			ret = add_mapping(matcher, planned, &maps->items[i]);
		}
		if (!is_found)
			matcher->surveyor->survey->held_bytes[HOLD_MAPPING_CHANGED] +=
				planned->resident_bytes;
	}
	return ret;
}

/* Gives -ESRCH unless @process is the one that was recorded. @why tells of a reused pid. */
static int identify(const struct survey_request *request, const struct placement_mapping *planned,
		    struct move_process *process, struct error *why)
{
	int ret = live_process_identify(process, request->root, request->machine, planned->pid);

	if (!ret && live_process_started(process) > request->plan->detail.placement.time)
		return error_set(why, ESRCH,
				 "process %d (%s) has ended, and its pid has been reused by %s",
				 planned->pid, planned->process, process->name);
	if (!ret && strncmp(process->name, planned->process, sizeof(process->name) - 1) != 0)
		return error_set(why, ESRCH,
				 "process %d was %s when it was recorded, and is now %s",
				 planned->pid, planned->process, process->name);
	return ret;
}

static int read_limits(struct matcher *matcher, int pid, struct idlist *allowed)
{
	const struct sysroot *root = matcher->surveyor->request->root;
	int ret = proc_maps_read(&matcher->maps, root, pid);

	ret = ret ? ret : process_allowed_nodes(allowed, root, pid);
	if (ret)
		return ret;
	ret = sysroot_read(root, &matcher->text, "/proc/%d/numa_maps", pid);
	if (ret && ret != -ENOENT) /* a kernel without NUMA has none */
		return ret;
	return memory_policies_parse(&matcher->policies, ret ? NULL : matcher->text.data);
}

static int match_process(struct matcher *matcher, const struct placement_mapping *planned,
			 size_t count)
{
	struct surveyor *surveyor = matcher->surveyor;
	struct move_process process;
	struct idlist allowed = { 0 };
	struct error why = { 0 };
	int ret = identify(surveyor->request, planned, &process, &why);

	ret = ret ? ret : read_limits(matcher, planned->pid, &allowed);
	ret = ret ? ret : vec_append(&surveyor->allowed_nodes, allowed);
	if (ret)
		vec_free(&allowed);
	if (ret == -ESRCH || ret == -ENOENT) {
		if (!*why.message)
			error_format(&why, false, "process %d (%s) has ended", planned->pid,
				     planned->process);
		if (!matcher->missing++)
			matcher->first_missing = why;
		return 0;
	}
	if (ret == -EACCES || ret == -EPERM)
		return mover_explain_refusal(surveyor->err, -EPERM, planned->pid);
	if (ret)
		return ret;
	if (strchr(matcher->policies.of_process.text, ':'))
		string_copy(process.policy, sizeof(process.policy),
			    matcher->policies.of_process.text);
	ret = vec_append(&surveyor->survey->set.processes, process);
	return ret ? ret : match_mappings(matcher, planned, count);
}

static int report_missing(const struct matcher *matcher)
{
	struct survey *survey = matcher->surveyor->survey;
	const char *first = matcher->first_missing.message;

	if (!survey->set.processes.count)
		return error_set(matcher->surveyor->err, ESRCH,
				 "%s%s, so nothing was moved. Record the running process again",
				 first,
				 matcher->missing > 1 ? "; no other recorded process is left" : "");
	if (matcher->missing)
		notes_add(&survey->notes, NOTE_WARNING, "move_processes_gone",
			  "Of the recorded processes, %s no longer there and left alone: %s%s.",
			  matcher->missing > 1 ? "several are" : "one is", first,
			  matcher->missing > 1 ? ", among others" : "");
	return 0;
}

int survey_match(struct surveyor *surveyor)
{
	const struct placement *placement = &surveyor->request->plan->detail.placement;
	const struct placement_mapping *planned = placement->mappings.items;
	struct matcher matcher = { surveyor };
	int ret = 0;

	for (size_t first = 0, end = 0; !ret && first < placement->mappings.count; first = end) {
		while (end < placement->mappings.count && planned[end].pid == planned[first].pid)
			end++;
		ret = match_process(&matcher, &planned[first], end - first);
	}
	ret = ret ? ret : report_missing(&matcher);
	proc_maps_free(&matcher.maps);
	vec_free(&matcher.policies.of_mappings);
	buffer_free(&matcher.text);
	vec_free(&matcher.nodes);
	return ret;
}
