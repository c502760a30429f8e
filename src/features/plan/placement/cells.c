/* Cuts memory into areas and cells, and gives each cell the samples that fell on it. */
#include <math.h>

#include "features/plan/placement/placer.h"

#define NEIGHBOURS 8 /* aligned cells that share their samples */
#define NEIGHBOUR_WEIGHT 0.5F
#define SMALL_MAPPING_BYTES (2 * MIB)
#define INHERITED_OBJECT (PAGE_OBJECT_PRIVATE * 2) /* plus the pid of its first process */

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

	return vec_search(&placement->mappings, &wanted, compare_place);
}

static size_t service_of(const struct placer *placer, uint32_t pid)
{
	const struct known_process *process = history_process(&placer->collector->history, pid);

	return process && process->service < placer->budgets.count ? process->service : 0;
}

static void read_bits(const struct placer *placer, struct area *area,
		      const struct placement_mapping *mapping)
{
	const struct known_process *process =
		history_process(&placer->collector->history, (uint32_t)mapping->pid);
	const struct known_range *latest =
		process ? known_ranges_find(&process->latest, mapping->start) : NULL;
	const struct known_range *first =
		process ? known_ranges_find(&process->first, mapping->start) : NULL;
	bool is_small = mapping->resident_bytes < SMALL_MAPPING_BYTES;

	area->touched_share = latest ? fmax(latest->touched_share, 0) : 0;
	area->is_busy = first && first->touched_share > (is_small ? 0 : 0.5);
	area->is_pinned |= (latest && latest->pool == NO_POOL) ||
			   string_equal(mapping->name, "[stack]") ||
			   (is_small && string_equal(mapping->name, "[heap]"));
}

static bool is_to_pin(const struct area *area, size_t service, double size_max)
{
	return area->is_busy && !area->is_pinned && area->service == service &&
	       (double)area->mapping->resident_bytes <= size_max;
}

/*
 * Samples of waits leave out what stays in the CPU's cache, such as the stacks of threads. So busy
 * mappings stay in DRAM whole: the smallest of them, up to half of it.
 */
static void pin_busy_mappings(struct placer *placer, size_t service)
{
	double size_max = placer->budgets.items[service].bytes, sum = INFINITY;

	while (sum > placer->budgets.items[service].bytes / 2) {
		size_max /= 2;
		sum = 0;
		vec_foreach(area, &placer->areas)
			if (is_to_pin(area, service, size_max))
				sum += (double)area->mapping->resident_bytes;
	}
	vec_foreach(area, &placer->areas)
		if (is_to_pin(area, service, size_max))
			area->mapping->is_pinned = area->is_pinned = true;
}

/* Anonymous memory that was mostly met before is what a fork left shared, and has one object. */
static int identify(struct placer *placer, struct area *area,
		    const struct placement_mapping *mapping, bool is_inherited, struct hash *owners)
{
	struct processes *processes = &placer->collector->model->processes;
	const struct process *process = processes_find(processes, (uint32_t)mapping->pid);
	const struct mapped_range *range =
		process ? processes_range(processes, process, mapping->start) : NULL;
	const uint64_t addresses[] = { mapping->start, mapping->end };
	size_t *owner = hash_number(owners, addresses, sizeof(addresses));

	if (!range || !owner)
		return -ENOMEM;
	*owner = *owner ? *owner : (uint32_t)mapping->pid;
	area->object = INHERITED_OBJECT + (is_inherited ? *owner : (uint32_t)mapping->pid);
	area->offset = mapping->start;
	if (range->mapping->kind == MAPPING_FILE &&
	    !string_equal(range->mapping->name, "/dev/zero")) {
		area->object = PAGE_OBJECT_FILE + range->mapping->index;
		area->offset = range->offset + (mapping->start - range->start);
	}
	return 0;
}

static int add_mapping(struct placer *placer, const struct residency_process *process,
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
	uint64_t mapped = 0, all = 0;

	if (!area || !mapping.process || !mapping.name)
		return -ENOMEM;
	residency_foreach_amount(amount, placer->snapshot, from) {
		enum memory_role role = residency_range(placer->snapshot, amount)->role;

		if (!role_stays(role) && !(role == ROLE_STORAGE && placer->knows_cold))
			mapping.resident_bytes =
				add_saturating(mapping.resident_bytes, amount->total_bytes);
		all = add_saturating(all, amount->total_bytes);
		mapped = add_saturating(mapped, amount->bytes);
	}
	area->service = service_of(placer, (uint32_t)process->pid);
	area->resident = from;
	area->is_pinned =
		collector_is_code(placer->collector, process->pid, from->start, from->name);
	read_bits(placer, area, &mapping);
	mapping.is_pinned = area->is_pinned;
	if (identify(placer, area, &mapping, all < mapped / 2, owners))
		return -ENOMEM;
	return vec_append(&placement->mappings, mapping);
}

int placer_list_areas(struct placer *placer)
{
	struct hash owners = { 0 }; /* the pid of the first process that has those addresses */
	int ret = 0;

	vec_foreach(process, &placer->snapshot->processes)
		residency_foreach_mapping(mapping, placer->snapshot, process)
			if (!ret && mapping->end > mapping->start)
				ret = add_mapping(placer, process, mapping, &owners);
	hash_free(&owners);
	for (size_t i = 0; i < placer->placement->mappings.count; i++)
		placer->areas.items[i].mapping = &placer->placement->mappings.items[i];
	for (size_t service = 0; !ret && service < placer->budgets.count; service++)
		pin_busy_mappings(placer, service);
	/* A cell moves whole, so what stays in DRAM shares none with a neighbouring mapping. */
	vec_foreach(area, &placer->areas)
		area->object +=
			area->is_pinned && area->object >= INHERITED_OBJECT ? INHERITED_OBJECT : 0;
	return ret;
}

/* The key of the cell that has @address of a process, if the snapshot has that. */
static bool key_by_address(const struct placer *placer, uint32_t pid, uint64_t address,
			   struct page_key *key)
{
	const struct placement *placement = placer->placement;
	const struct placement_mapping *mapping = placement_find(placement, (int)pid, address);
	const struct area *area =
		mapping ? &placer->areas.items[mapping - placement->mappings.items] : NULL;

	if (area)
		*key = (struct page_key){ area->object,
					  (area->offset + (address - mapping->start)) /
						  placement->granule };
	return area;
}

static struct page_key key_of(const struct placer *placer, const struct sampled_page *page)
{
	const struct site *site = &placer->collector->sites.items[page->tag];
	uint64_t offset = page->key.number << SMALL_PAGE_SHIFT;
	struct page_key key = { page->key.object % (UINT64_C(1) << PAGE_GROUP_SHIFT),
				offset / placer->placement->granule };

	if (site->key.is_address)
		key_by_address(placer, site->pid, offset, &key);
	return key;
}

/* Cells are made with their neighbours, in an area of their own until a mapping takes them. */
static struct cell *make_cell(struct placer *placer, struct hash *groups, struct page_key key,
			      uint32_t pid)
{
	struct page_key first = { key.object, key.number - key.number % NEIGHBOURS };
	struct area *own_areas = &placer->areas.items[placer->placement->mappings.count];
	size_t *end = hash_number(groups, &first, sizeof(first));

	if (!end || vec_reserve(&placer->cells, placer->cells.count + NEIGHBOURS))
		return NULL;
	for (size_t missing = *end ? 0 : NEIGHBOURS; missing--; first.number++) {
		placer->cells.items[placer->cells.count] =
			(struct cell){ first, .area = &own_areas[service_of(placer, pid)],
				       .socket = PLAN_UNKNOWN_SOCKET };
		*end = ++placer->cells.count;
	}
	return &placer->cells.items[*end - NEIGHBOURS + key.number % NEIGHBOURS];
}

static int add_pages(struct placer *placer, struct hash *groups)
{
	struct page_slice pages = page_table_groups(placer->pages, 0, GROUP_STAYS);

	for (const struct sampled_page *page = pages.first; page != pages.end; page++) {
		const struct site *site = &placer->collector->sites.items[page->tag];
		struct cell *cell = make_cell(placer, groups, key_of(placer, page), site->pid);

		if (!cell)
			return -ENOMEM;
		for (size_t half = 0; half < 2; half++) {
			cell->weights[half] += page_weight(placer->pages, page, half, 2);
			cell->scores[half] = cell->weights[half];
		}
		cell->pages++;
		cell->socket = (uint8_t)site->key.socket;
	}
	return 0;
}

/* A watched page that was touched within the first milliseconds counts for about a sample. */
static int add_watched_pages(struct placer *placer, struct hash *groups)
{
	const struct page_table *table = placer->pages;
	double sample = table->samples ? table->weight / (double)table->samples : 1;

	vec_foreach(page, &placer->collector->watched) {
		struct page_key key;
		struct cell *cell;

		if (!key_by_address(placer, page->pid, page->address, &key))
			continue;
		cell = make_cell(placer, groups, key, page->pid);
		if (!cell)
			return -ENOMEM;
		for (size_t half = 0; half < 2; half++)
			cell->scores[half] += (float)(sample / sqrt(page->span_ms + 1.0));
	}
	return 0;
}

static void share_scores(struct cell neighbours[NEIGHBOURS])
{
	for (size_t half = 0; half < 2; half++) {
		float mean = 0;

		for (size_t i = 0; i < NEIGHBOURS; i++)
			mean += neighbours[i].scores[half] / NEIGHBOURS;
		for (size_t i = 0; i < NEIGHBOURS; i++)
			neighbours[i].scores[half] += NEIGHBOUR_WEIGHT * mean;
	}
}

static struct cell *first_cell_from(const struct placer *placer, struct page_key key)
{
	return &placer->cells.items[vec_lower_bound(&placer->cells, &key, page_key_compare)];
}

/* Pages are asked for in order, so the cell is usually among the next few. */
const struct cell *placer_cell_of(struct placer *placer, const struct sampled_page *page)
{
	struct page_key key = key_of(placer, page);
	size_t at = placer->last_cell, end = MIN_OF(at + NEIGHBOURS, placer->cells.count);

	if (page->key.object >> PAGE_GROUP_SHIFT == GROUP_STAYS)
		return NULL;
	while (at < end && page_key_compare(&placer->cells.items[at].key, &key))
		at++;
	placer->last_cell = at < end ? at : vec_lower_bound(&placer->cells, &key, page_key_compare);
	return &placer->cells.items[placer->last_cell];
}

struct placement_range placer_cell_range(const struct placer *placer, const struct area *area,
					 const struct cell *cell)
{
	const struct placement_mapping *mapping = area->mapping;
	uint64_t granule = placer->placement->granule, base = area->offset;
	uint64_t first = cell->key.number * granule, size = mapping->end - mapping->start;

	return (struct placement_range){ mapping->start + MIN_OF(excess_over(first, base), size),
					 mapping->start + MIN_OF(first + granule - base, size),
					 cell->in_dram >= 1 };
}

/* A mapping's resident pages are taken to be where its samples are, as far as they fit there. */
static void weigh_mapping(struct placer *placer, struct area *area)
{
	const struct placement_mapping *mapping = area->mapping;
	uint64_t granule = placer->placement->granule, size = mapping->end - mapping->start;
	struct page_key first = { area->object, area->offset / granule };
	struct page_key end = { area->object, (area->offset + (size - 1)) / granule + 1 };
	double mapped = 0;

	area->first_cell = first_cell_from(placer, first);
	area->end_cell = MAX_OF(first_cell_from(placer, end), area->first_cell);
	for (const struct cell *cell = area->first_cell; cell != area->end_cell; cell++)
		mapped += range_bytes(placer_cell_range(placer, area, cell));
	area->gaps = (double)size - mapped;
	area->density = fmin((double)mapping->resident_bytes / fmax(mapped, 1), 1);
	area->rest = (double)mapping->resident_bytes - area->density * mapped;
	for (struct cell *cell = area->first_cell; cell != area->end_cell; cell++) {
		cell->resident +=
			area->density * range_bytes(placer_cell_range(placer, area, cell));
		cell->area = MIN_OF(cell->area, area);
	}
}

int placer_count_cells(struct placer *placer)
{
	struct hash groups = { 0 }; /* by the key of their first cell, the index after their last */
	size_t mappings = placer->areas.count;
	int ret = vec_reserve(&placer->cells, NEIGHBOURS);

	for (size_t i = 0; !ret && i < placer->budgets.count; i++)
		ret = vec_append(&placer->areas, (struct area){ .service = i });
	ret = ret ? ret : add_pages(placer, &groups);
	ret = ret ? ret : add_watched_pages(placer, &groups);
	hash_free(&groups);
	if (ret)
		return ret;
	qsort(placer->cells.items, placer->cells.count / NEIGHBOURS,
	      sizeof(struct cell[NEIGHBOURS]), page_key_compare);
	for (size_t i = 0; i < placer->cells.count; i += NEIGHBOURS)
		share_scores(&placer->cells.items[i]);
	for (size_t i = 0; i < mappings; i++)
		weigh_mapping(placer, &placer->areas.items[i]);
	/* Beside readings, a sampled page that no mapping has is gone or cannot move. */
	vec_foreach(cell, &placer->cells)
		if (!cell->area->mapping && cell->pages > 0 && !placer->knows_cold)
			cell->resident = (double)placer->placement->granule;
	return 0;
}
