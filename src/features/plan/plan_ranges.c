/*
 * Cuts the mappings into the ranges for DRAM and those for the slow tier.
 *
 * Memory is ranked in cells of one granule, by its samples and those of its neighbours. What has no
 * sample near it comes after that, mapping by mapping, in the order of how much of each was
 * touched.
 */
#include <math.h>

#include "features/plan/plan_steps.h"

#define NEIGHBOURS 8 /* aligned cells that share their samples */
#define NEIGHBOUR_WEIGHT 0.5
#define CELLS_MAX                                                                                  \
	(UINT64_C(1) << 18) /* in all that is resident, unless --granule says otherwise            \
			     */
#define FILE_OBJECT (UINT64_C(1) << 32) /* plus the index of its mapping; a pid is below */

struct cell_key {
	uint64_t object, number;
};

struct cell_group {
	struct cell_key key;
	double weights[NEIGHBOURS];
};

struct cell {
	struct cell_key key;
	double weight, score;
	double mapped, resident; /* bytes */
	bool in_dram;
};

/* What is known of each of the placement's mappings. */
struct area {
	uint64_t object, offset; /* of its first byte */
	size_t first_cell, end_cell;
	double density; /* the resident share of its cells */
	/* Its resident bytes outside of cells, and the share of them that DRAM gets. */
	double rest, touched_share, rest_in_dram;
};

struct placer {
	struct plan_input *input;
	struct placement *placement;
	VEC(struct area) areas;
	VEC(struct cell) cells; /* by key */
	double weight;
};

void placement_free(struct placement *placement)
{
	vec_free(&placement->mappings);
	vec_free(&placement->ranges);
	names_free(&placement->names);
}

struct first_owner {
	uint64_t start, end;
	uint64_t pid;
};

/* Anonymous memory that was mostly met before is what a fork left shared, and has one object. */
static int identify(struct placer *placer, struct area *area,
		    const struct placement_mapping *mapping, bool is_inherited, struct hash *owners)
{
	struct processes *processes = &placer->input->model->processes;
	const struct process *process = processes_find(processes, (uint32_t)mapping->pid);
	const struct mapped_range *range =
		process ? processes_range(processes, process, mapping->start) : NULL;
	struct first_owner *owner =
		hash_insert(owners, &(struct first_owner){ mapping->start, mapping->end });

	if (!range || !owner)
		return -ENOMEM;
	owner->pid = owner->pid ? owner->pid : (uint32_t)mapping->pid;
	area->object = is_inherited ? owner->pid : (uint32_t)mapping->pid;
	area->offset = mapping->start;
	if (range->mapping->kind == MAPPING_FILE &&
	    !string_equal(range->mapping->name, "/dev/zero")) {
		area->object = FILE_OBJECT + range->mapping->index;
		area->offset = range->offset + (mapping->start - range->start);
	}
	area->touched_share = sizing_touched_share(placer->input->evidence, (uint32_t)mapping->pid,
						   mapping->start);
	return 0;
}

static int add_mapping(struct placer *placer, const struct residency *residency,
		       const struct residency_process *process,
		       const struct residency_mapping *from, struct hash *owners)
{
	struct placement *placement = placer->placement;
	struct placement_mapping mapping = {
		process->pid,
		names_add(&placement->names, process->name),
		names_add(&placement->names, from->name),
		from->start,
		from->end,
		from->is_shared,
		from->is_hugetlb,
	};
	struct area *area = vec_push(&placer->areas);
	int is_code = plan_is_code(placer->input, process->pid, from->start, from->name);
	uint64_t mapped = 0;

	if (!area || !mapping.process || !mapping.name || is_code < 0)
		return -ENOMEM;
	mapping.is_code = is_code;
	residency_foreach_amount(amount, residency, from) {
		mapping.resident_bytes =
			add_saturating(mapping.resident_bytes, amount->total_bytes);
		mapped = add_saturating(mapped, amount->bytes);
	}
	if (identify(placer, area, &mapping, mapping.resident_bytes < mapped / 2, owners))
		return -ENOMEM;
	return vec_append(&placement->mappings, mapping);
}

static int list_mappings(struct placer *placer, const struct residency *residency)
{
	struct hash owners = HASH_INIT(struct first_owner, offsetof(struct first_owner, pid));
	int ret = 0;

	vec_foreach(process, &residency->processes)
		residency_foreach_mapping(mapping, residency, process)
			if (!ret && mapping->end > mapping->start)
				ret = add_mapping(placer, residency, process, mapping, &owners);
	hash_free(&owners);
	return ret;
}

static int compare_place(const void *key, const void *item)
{
	const struct placement_mapping *wanted = key, *mapping = item;

	if (wanted->pid != mapping->pid)
		return COMPARE(wanted->pid, mapping->pid);
	return wanted->start < mapping->start ? -1 : wanted->start >= mapping->end;
}

const struct placement_mapping *placement_find(const struct placement *placement, int pid,
					       uint64_t address)
{
	const struct placement_mapping wanted = { pid, .start = address };

	return placement->mappings.count
		       ? bsearch(&wanted, placement->mappings.items, placement->mappings.count,
				 sizeof(wanted), compare_place)
		       : NULL;
}

/* False for a page in no mapping of the snapshot. */
static bool cell_of(const struct placer *placer, const struct plan_site *site,
		    const struct hot_page *page, struct cell_key *key)
{
	uint64_t offset = (uint64_t)site->key.region << HOT_REGION_SHIFT | hot_page_offset(page);
	const struct placement_mapping *mapping;

	*key = (struct cell_key){ FILE_OBJECT + site->key.mapping,
				  offset / placer->placement->granule };
	if (!site->key.is_address)
		return placer->input->model->processes.mappings.items[site->key.mapping]->kind ==
		       MAPPING_FILE;
	if (!placer->areas.count)
		return false;
	mapping = placement_find(placer->placement, (int)site->pid, offset);
	if (mapping)
		key->object =
			placer->areas.items[mapping - placer->placement->mappings.items].object;
	return mapping;
}

static int compare_keys(const void *left, const void *right)
{
	const struct cell_key *a = left, *b = right;

	return a->object != b->object ? COMPARE(a->object, b->object)
				      : COMPARE(a->number, b->number);
}

static int add_cells(struct placer *placer, const struct cell_group *group)
{
	double mean = 0;
	int ret = 0;

	for (size_t i = 0; i < NEIGHBOURS; i++)
		mean += group->weights[i] / NEIGHBOURS;
	for (size_t i = 0; !ret && i < NEIGHBOURS; i++)
		ret = vec_append(
			&placer->cells,
			(struct cell){ { group->key.object, group->key.number * NEIGHBOURS + i },
				       group->weights[i],
				       group->weights[i] + NEIGHBOUR_WEIGHT * mean });
	return ret;
}

static int count_cells(struct placer *placer, const struct hot_set *set)
{
	struct hash groups = HASH_INIT(struct cell_group, sizeof(struct cell_key));
	struct plan_site *sites = plan_sites_by_tag(placer->input);
	int ret = sites ? 0 : -ENOMEM;

	for (size_t i = 0; !ret && i < set->pages.count; i++) {
		const struct hot_page *page = &set->pages.items[i];
		double weight = plan_page_weight(page);
		struct cell_group *group;
		struct cell_key key;

		placer->weight += weight;
		if (!cell_of(placer, &sites[page->tag], page, &key))
			continue;
		group = hash_insert(&groups,
				    &(struct cell_key){ key.object, key.number / NEIGHBOURS });
		if (group)
			group->weights[key.number % NEIGHBOURS] += weight;
		else
			ret = -ENOMEM;
	}
	hash_foreach(const struct cell_group, group, &groups)
		ret = ret ? ret : add_cells(placer, group);
	vec_sort(&placer->cells, compare_keys);
	hash_free(&groups);
	free(sites);
	return ret;
}

static size_t first_cell_from(const struct placer *placer, struct cell_key key)
{
	size_t low = 0, high = placer->cells.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_keys(&placer->cells.items[middle].key, &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The addresses at which mapping number @index has @cell. */
static struct placement_range cell_range(const struct placer *placer, size_t index,
					 const struct cell *cell)
{
	const struct placement_mapping *mapping = &placer->placement->mappings.items[index];
	uint64_t granule = placer->placement->granule, base = placer->areas.items[index].offset;
	uint64_t first = cell->key.number * granule, size = mapping->end - mapping->start;

	return (struct placement_range){ mapping->start + MIN_OF(first - MIN_OF(first, base), size),
					 mapping->start + MIN_OF(first + granule - base, size),
					 cell->in_dram };
}

/* A mapping's resident pages are taken to be where its samples are, as far as they fit there. */
static void weigh_area(struct placer *placer, size_t index)
{
	const struct placement_mapping *mapping = &placer->placement->mappings.items[index];
	struct area *area = &placer->areas.items[index];
	uint64_t granule = placer->placement->granule;
	uint64_t last = (area->offset + (mapping->end - mapping->start - 1)) / granule;
	double mapped = 0;

	area->first_cell =
		first_cell_from(placer, (struct cell_key){ area->object, area->offset / granule });
	area->end_cell =
		MAX_OF(first_cell_from(placer, (struct cell_key){ area->object, last + 1 }),
		       area->first_cell);
	for (size_t i = area->first_cell; i < area->end_cell; i++) {
		struct placement_range range = cell_range(placer, index, &placer->cells.items[i]);

		mapped += (double)(range.end - range.start);
		placer->cells.items[i].mapped += (double)(range.end - range.start);
	}
	area->density = fmin((double)mapping->resident_bytes / fmax(mapped, 1), 1);
	area->rest = (double)mapping->resident_bytes - area->density * mapped;
	for (size_t i = area->first_cell; !mapping->is_code && i < area->end_cell; i++) {
		struct placement_range range = cell_range(placer, index, &placer->cells.items[i]);

		placer->cells.items[i].resident +=
			area->density * (double)(range.end - range.start);
	}
}

/* A cell, or the rest of a mapping. */
struct candidate {
	double score, bytes;
	size_t order;
	struct cell *cell;
	struct area *area;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (!a->cell != !b->cell)
		return a->cell ? -1 : 1;
	return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->order, b->order);
}

static int fill_dram(struct placer *placer, double room)
{
	VEC(struct candidate) all = { 0 };
	int ret = 0;

	vec_foreach(cell, &placer->cells)
		if (!ret && cell->mapped > 0)
			ret = vec_append(&all,
					 (struct candidate){ cell->score / fmax(cell->resident, 1),
							     cell->resident, all.count, cell });
	for (size_t i = 0; !ret && i < placer->areas.count; i++) {
		struct area *area = &placer->areas.items[i];

		if (area->rest >= 1 && !placer->placement->mappings.items[i].is_code)
			ret = vec_append(&all,
					 (struct candidate){ fmax(area->touched_share, 0),
							     area->rest, all.count, NULL, area });
	}
	vec_sort(&all, compare_candidates);
	vec_foreach(candidate, &all) {
		double share = fmin(room / fmax(candidate->bytes, 1), 1);

		if (!candidate->cell)
			candidate->area->rest_in_dram = share;
		else if (!(candidate->cell->in_dram = share >= 1))
			continue;
		room -= share * candidate->bytes;
	}
	vec_free(&all);
	return ret;
}

static int add_range(struct placement *placement, struct placement_mapping *mapping,
		     struct placement_range range)
{
	struct placement_range *last = mapping->range_count ? vec_last(&placement->ranges) : NULL;

	range.in_dram |= mapping->is_code;
	if (range.start >= range.end)
		return 0;
	if (last && last->in_dram == range.in_dram) {
		last->end = range.end;
		last->share += range.share;
		return 0;
	}
	mapping->range_count++;
	return vec_append(&placement->ranges, range);
}

/* What has no cell goes to DRAM for as long as *@room, a number of addresses, lasts. */
static int add_gap(struct placement *placement, struct placement_mapping *mapping, uint64_t start,
		   uint64_t end, uint64_t *room)
{
	uint64_t limit = start + MIN_OF(*room, end - MIN_OF(start, end));

	*room -= limit - start;
	if (add_range(placement, mapping, (struct placement_range){ start, limit, true }))
		return -ENOMEM;
	return add_range(placement, mapping, (struct placement_range){ limit, end, false });
}

/* How many of the addresses outside its cells a mapping has in DRAM. */
static uint64_t room_in_gaps(const struct placer *placer, size_t index)
{
	const struct placement_mapping *mapping = &placer->placement->mappings.items[index];
	const struct area *area = &placer->areas.items[index];
	uint64_t gaps = mapping->end - mapping->start;

	if (area->rest_in_dram >= 1)
		return gaps;
	for (size_t i = area->first_cell; i < area->end_cell; i++) {
		struct placement_range range = cell_range(placer, index, &placer->cells.items[i]);

		gaps -= MIN_OF(gaps, range.end - range.start);
	}
	return round_saturating(area->rest_in_dram * (double)gaps) & -placer->placement->granule;
}

static int cut_mapping(struct placer *placer, size_t index)
{
	struct placement *placement = placer->placement;
	struct placement_mapping *mapping = &placement->mappings.items[index];
	const struct area *area = &placer->areas.items[index];
	uint64_t done = mapping->start, room = room_in_gaps(placer, index);
	double in_dram = area->rest * area->rest_in_dram;
	int ret = 0;

	mapping->first_range = placement->ranges.count;
	for (size_t i = area->first_cell; !ret && i < area->end_cell; i++) {
		const struct cell *cell = &placer->cells.items[i];
		struct placement_range range = cell_range(placer, index, cell);
		double bytes = (double)(range.end - range.start);

		range.share = cell->weight / placer->weight *
			      fmin(bytes / fmin(cell->mapped, (double)placement->granule), 1);
		in_dram += cell->in_dram ? area->density * bytes : 0;
		ret = add_gap(placement, mapping, done, range.start, &room);
		ret = ret ? ret : add_range(placement, mapping, range);
		done = range.end;
	}
	mapping->dram_bytes = mapping->is_code
				      ? mapping->resident_bytes
				      : MIN_OF(round_saturating(in_dram), mapping->resident_bytes);
	return ret ? ret : add_gap(placement, mapping, done, mapping->end, &room);
}

int plan_place(struct placement *placement, struct plan_input *input, const struct hot_set *set,
	       struct placement_goal goal)
{
	const struct residency *residency = plan_snapshot(input);
	struct placer placer = { input, placement };
	double code = 0;
	int ret;

	if (!residency)
		return 0;
	placement->time = residency->time;
	placement->granule = goal.granule;
	while (!goal.granule_is_given &&
	       residency_bytes(residency, RESIDENCY_ANY_TYPE) / placement->granule > CELLS_MAX)
		placement->granule *= 2;
	ret = list_mappings(&placer, residency);
	ret = ret ? ret : count_cells(&placer, set);
	for (size_t i = 0; !ret && i < placer.areas.count; i++) {
		weigh_area(&placer, i);
		if (goal.includes_code && placement->mappings.items[i].is_code)
			code += (double)placement->mappings.items[i].resident_bytes;
	}
	/* Most of a large program's code never runs, and is not in the size. */
	ret = ret ? ret
		  : fill_dram(&placer, (double)goal.bytes - fmin(code, (double)goal.bytes / 8));
	for (size_t i = 0; !ret && i < placer.areas.count; i++)
		ret = cut_mapping(&placer, i);
	vec_free(&placer.areas);
	vec_free(&placer.cells);
	return ret;
}
