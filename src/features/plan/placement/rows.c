/*
 * Sums a placement up by mapping and type of memory. Files are matched by name, and shared memory
 * by its object. Private pages are matched by address, since the kernel merges and splits anonymous
 * mappings as it likes.
 */
#include <math.h>

#include "features/plan/placement/placer.h"
#include "machine/proc/maps.h"
#include "model/small_mappings.h"

static bool is_small(const struct placement_mapping *mapping)
{
	return !mapping->is_pinned &&
	       mapping_is_small(mapping->name, mapping->end - mapping->start);
}

/* A runtime's heap may be hundreds of mappings, each too small to matter and all to one purpose. */
static int name_rows(struct placer *placer)
{
	const struct placement_mapping *mappings = placer->placement->mappings.items;
	size_t count = placer->placement->mappings.count, small = 0, counted = 0;

	for (size_t i = 0; i < count; i++) {
		const struct placement_mapping *mapping = &mappings[i];
		struct area *area = &placer->areas.items[i];
		const struct mapping *shared;
		const char *name;
		bool is_joined;

		small = i < counted ? small : 0;
		for (; counted < count && mappings[counted].pid == mapping->pid; counted++)
			small += is_small(&mappings[counted]);
		is_joined = is_small(mapping) && small >= MANY_SMALL_MAPPINGS;
		name = is_joined ? RESIDENCY_OTHER_MAPPINGS : mapping->name;
		area->row_mapping = names_add_bounded(&placer->placement->names, name,
						      mapping_path_length(name));
		area->row_start = is_joined ? 0 : mapping->start;
		if (!area->row_mapping)
			return -ENOMEM;
		if (*mapping->name != '/')
			continue;
		shared = processes_shared_memory(&placer->collector->model->processes,
						 (uint32_t)mapping->pid, mapping->start,
						 mapping->name);
		area->row_start = shared ? shared->start : 0;
	}
	return 0;
}

/* The row like @wanted, made if need be; NULL if out of memory. */
static struct plan_row *find_row(struct placer *placer, struct plan_row wanted, uint32_t type,
				 bool is_shared)
{
	const struct memory_types *types = &placer->collector->recording->types;
	struct placement *placement = placer->placement;
	/* Equal names have one address. What processes share has no owner. */
	const uint64_t key[] = { is_shared ? 0 : (uint64_t)wanted.pid, (uintptr_t)wanted.mapping,
				 wanted.start, type, wanted.role };
	struct plan_row *row = vec_find_or_add(&placement->rows, &placer->rows, &key, wanted);

	if (row && !row->type) {
		row->process = names_add(&placement->names, row->process);
		row->tier = memory_type_tier(types, type);
		row->type = names_add(&placement->names, memory_type_name(types, type));
	}
	return row && row->mapping && row->process && row->type ? row : NULL;
}

static struct plan_row *mapped_row(struct placer *placer, const struct placement_mapping *mapping,
				   uint32_t type, enum memory_role role)
{
	const struct area *area = &placer->areas.items[mapping - placer->placement->mappings.items];
	const struct plan_row wanted = { mapping->pid, mapping->process, area->row_mapping,
					 .start = area->row_start, .role = role };

	return find_row(placer, wanted, type, *mapping->name == '/');
}

static struct plan_row *sampled_row(struct placer *placer, const struct sampled_page *page)
{
	const struct collector *collector = placer->collector;
	const struct site *site = &collector->sites.items[page->tag];
	const struct mapping *mapping =
		collector->model->processes.mappings.items[site->key.mapping];
	const struct placement_mapping *mapped = placement_find(
		placer->placement, (int)site->pid, page->key.number << SMALL_PAGE_SHIFT);
	struct plan_row wanted = { site->pid == UINT32_MAX ? -1 : (int64_t)site->pid, site->process,
				   .start = mapping->start, .role = site->key.role };

	if (mapped && site->key.is_address)
		return mapped_row(placer, mapped, site->key.type, wanted.role);
	wanted.mapping = names_add_bounded(&placer->placement->names, mapping->name,
					   mapping_path_length(mapping->name));
	/* The kernel's own memory cannot leave DRAM, and page cache has no address to move. */
	wanted.is_pinned = mapping->kind == MAPPING_KERNEL;
	return find_row(placer, wanted, site->key.type,
			wanted.is_pinned || mapping->kind == MAPPING_FILE);
}

static void add_page(struct placer *placer, struct plan_row *row, const struct sampled_page *page)
{
	const struct cell *cell = placer_cell_of(placer, page);
	struct area *area = cell ? cell->area : NULL;
	double bytes = cell ? cell->resident / cell->pages : SMALL_PAGE_BYTES;
	/* What stays where it is has no cell. Of storage, a copy can be kept in DRAM. */
	double in_dram = cell ? cell->in_dram : 1, weight = page_weight(placer->pages, page, 0, 1);

	row->share += weight;
	row->hot_share += weight * in_dram * (area ? area_repeat_share(area) : 1);
	row->hot_bytes += in_dram * bytes;
	if (area && area->mapping)
		area->sampled_in_dram += in_dram * bytes;
	else if (area)
		row->bytes += bytes;
}

/*
 * A snapshot tells how much of a mapping each type holds, but not at which addresses. Samples tell
 * that for some of its part in DRAM, and the remainder is spread evenly.
 */
static int add_resident_bytes(struct placer *placer, const struct area *area)
{
	const struct placement_mapping *mapping = area->mapping;
	double spread = fmax((double)mapping->dram_bytes - area->sampled_in_dram, 0) /
			fmax((double)mapping->resident_bytes, 1);

	residency_foreach_amount(amount, placer->snapshot, area->resident) {
		const struct residency_range *range = residency_range(placer->snapshot, amount);
		struct plan_row *row = mapped_row(placer, mapping, range->type, range->role);

		if (!row)
			return -ENOMEM;
		row->bytes += (double)amount->total_bytes;
		row->hot_bytes += spread * (double)amount->total_bytes;
		row->is_sized = true;
		row->is_hugetlb |= mapping->is_hugetlb;
		row->is_pinned |= mapping->is_pinned;
	}
	return 0;
}

/* Until now the rows' shares are sums of weights. With no stores, their shares become NAN. */
static void finish_rows(struct placement *placement)
{
	double weight = 0, stores = 0;

	vec_foreach(row, &placement->rows) {
		weight += row->share;
		stores += row->store_share;
	}
	vec_foreach(row, &placement->rows) {
		if (row->is_sized)
			row->hot_bytes =
				row->is_pinned ? row->bytes : fmin(row->hot_bytes, row->bytes);
		row->share /= fmax(weight, 1);
		row->hot_share /= fmax(weight, 1);
		row->store_share /= stores;
		placement->share_by_role[row->role] += row->share;
		placement->store_share_in_dram += row->role == ROLE_DRAM ? row->store_share : 0;
	}
}

/* What the kernel read is taken to be others' page cache, beyond what the target's own can hold. */
static void count_hot_files(const struct placer *placer)
{
	struct placement *placement = placer->placement;
	double cache = -(double)residency_unmapped_bytes(placer->snapshot, RESIDENCY_ANY_TYPE);

	vec_foreach(row, &placement->rows) {
		placement->hot_file_bytes += row->role == ROLE_STORAGE ? row->hot_bytes : 0;
		cache += row->is_pinned && !row->is_sized ? row->hot_bytes : 0;
	}
	placement->hot_cache_bytes = fmax(cache, 0);
	placement->hot_file_bytes += placement->hot_cache_bytes;
}

int placer_list_rows(struct placer *placer)
{
	const struct page_table *stores = placer->stores;
	struct plan_row *row = NULL;
	int ret = name_rows(placer);

	vec_foreach(page, &placer->pages->pages) {
		/* With no mappings listed, a page's tag alone tells its row. */
		if (!row || page->tag != page[-1].tag || placer->placement->mappings.count)
			row = ret ? NULL : sampled_row(placer, page);
		if (!row)
			return -ENOMEM;
		add_page(placer, row, page);
	}
	for (size_t i = 0; !ret && i < placer->placement->mappings.count; i++)
		ret = add_resident_bytes(placer, &placer->areas.items[i]);
	for (size_t i = 0; !ret && stores && i < stores->pages.count; i++) {
		row = sampled_row(placer, &stores->pages.items[i]);
		if (!row)
			return -ENOMEM;
		row->store_share += page_weight(stores, &stores->pages.items[i], 0, 1);
	}
	finish_rows(placer->placement);
	if (!placer->knows_cold)
		count_hot_files(placer);
	return ret;
}
