/*
 * Sums a placement up by mapping and type of memory. Files are matched by name, and shared memory
 * by its object. Private pages are matched by address, since the kernel merges and splits anonymous
 * mappings as it likes.
 */
#include <math.h>

#include "features/plan/placement/placer.h"
#include "model/small_mappings.h"

#define DELETED " (deleted)"

struct known_row {
	struct row_key {
		uint64_t owner; /* the pid; 0 for what processes share */
		uint64_t name;	/* its address in the pool */
		uint64_t start;
		uint64_t type_and_role;
	} key;
	size_t number;	      /* plus 1 */
	double sampled_bytes; /* of its cells in DRAM */
};

struct joiner {
	const struct placer *placer;
	struct placement *placement;
	struct hash rows;
	struct hash small_mappings; /* their count, by pid */
};

struct mapping_count {
	uint64_t pid, count;
};

/* The row like @wanted, made if need be; NULL if out of memory. Names need not be pooled yet. */
static struct known_row *find_row(struct joiner *joiner, struct plan_row wanted, uint32_t type,
				  bool is_shared)
{
	const struct memory_types *types = &joiner->placer->collector->recording->types;
	struct placement *placement = joiner->placement;
	size_t length = strlen(wanted.mapping), suffix = strlen(DELETED);
	struct known_row *known;

	if (length > suffix && string_equal(wanted.mapping + length - suffix, DELETED))
		length -= suffix;
	wanted.mapping = names_add_bounded(&placement->names, wanted.mapping, length);
	known = hash_insert(&joiner->rows,
			    &(struct row_key){ is_shared ? 0 : (uint64_t)wanted.pid,
					       (uintptr_t)wanted.mapping, wanted.start,
					       (uint64_t)type * ROLE_KINDS + wanted.role });
	if (!known || !wanted.mapping || known->number)
		return wanted.mapping ? known : NULL;
	wanted.process = names_add(&placement->names, wanted.process);
	wanted.tier = memory_type_tier(types, type);
	wanted.type = names_add(&placement->names, memory_type_name(types, type));
	if (!wanted.process || !wanted.type || vec_append(&placement->rows, wanted))
		return NULL;
	known->number = placement->rows.count;
	return known;
}

static struct plan_row *row_of(const struct joiner *joiner, const struct known_row *known)
{
	return &joiner->placement->rows.items[known->number - 1];
}

static bool is_small(const struct placement_mapping *mapping)
{
	return !mapping->is_pinned &&
	       mapping_is_small(mapping->name, mapping->end - mapping->start);
}

/* A runtime's heap may be hundreds of mappings, each too small to matter and all to one purpose. */
static struct known_row *mapped_row(struct joiner *joiner, const struct placement_mapping *mapping,
				    uint32_t type, enum memory_role role)
{
	const struct mapping_count *small =
		hash_find(&joiner->small_mappings, &(uint64_t){ (uint32_t)mapping->pid });
	struct plan_row wanted = { mapping->pid, mapping->process, mapping->name,
				   .start = mapping->start, .role = role };
	const struct mapping *shared;

	if (is_small(mapping) && small && small->count >= MANY_SMALL_MAPPINGS) {
		wanted.mapping = RESIDENCY_OTHER_MAPPINGS;
		wanted.start = 0;
	}
	if (*mapping->name != '/')
		return find_row(joiner, wanted, type, false);
	shared = processes_shared_memory(&joiner->placer->collector->model->processes,
					 (uint32_t)mapping->pid, mapping->start, mapping->name);
	wanted.start = shared ? shared->start : 0;
	return find_row(joiner, wanted, type, true);
}

static struct known_row *sampled_row(struct joiner *joiner, const struct sampled_page *page)
{
	const struct collector *collector = joiner->placer->collector;
	const struct site *site = &collector->sites.items[page->tag];
	const struct mapping *mapping =
		collector->model->processes.mappings.items[site->key.mapping];
	const struct placement_mapping *mapped =
		site->key.is_address ? placement_find(joiner->placement, (int)site->pid,
						      page->key.number << SMALL_PAGE_SHIFT)
				     : NULL;
	/* The kernel's own memory cannot leave DRAM, and page cache has no address to move. */
	struct plan_row wanted = { site->pid == UINT32_MAX ? -1 : (int64_t)site->pid,
				   site->process,
				   mapping->name,
				   .start = mapping->start,
				   .role = site->key.role,
				   .is_pinned = mapping->kind == MAPPING_KERNEL };

	if (mapped)
		return mapped_row(joiner, mapped, site->key.type, wanted.role);
	return find_row(joiner, wanted, site->key.type,
			mapping->kind == MAPPING_FILE || mapping->kind == MAPPING_KERNEL);
}

static int add_samples(struct joiner *joiner)
{
	const struct placer *placer = joiner->placer;
	const struct page_table *table = placer->goal->pages;

	vec_foreach(page, &table->pages) {
		struct known_row *known = sampled_row(joiner, page);
		const struct cell *cell = placer_cell_of(placer, page);
		double share = page_weight(page) / table->weight;
		struct plan_row *row;

		if (!known)
			return -ENOMEM;
		row = row_of(joiner, known);
		row->share += share;
		joiner->placement->share_by_role[row->role] += share;
		/* Storage cannot move, but a copy of what is waited for can be kept in DRAM. */
		if (!cell) {
			row->hot_share += share;
			row->hot_bytes += SMALL_PAGE_BYTES;
			continue;
		}
		row->hot_share +=
			share * cell->in_dram * area_repeat_share(&placer->areas.items[cell->area]);
		known->sampled_bytes += cell->in_dram * cell->resident / cell->pages;
		if (cell->area < joiner->placement->mappings.count)
			continue;
		row->bytes += cell->resident / cell->pages;
		row->hot_bytes += cell->in_dram * cell->resident / cell->pages;
	}
	return 0;
}

static int add_stores(struct joiner *joiner, const struct page_table *stores)
{
	for (size_t i = 0; stores && i < stores->pages.count; i++) {
		struct known_row *known = sampled_row(joiner, &stores->pages.items[i]);

		if (!known)
			return -ENOMEM;
		row_of(joiner, known)->store_share +=
			page_weight(&stores->pages.items[i]) / stores->weight;
	}
	vec_foreach(row, &joiner->placement->rows) {
		row->store_share = stores && stores->weight > 0 ? row->store_share : NAN;
		joiner->placement->store_share_in_dram +=
			row->role == ROLE_DRAM ? row->store_share : 0;
	}
	return 0;
}

/*
 * A snapshot tells how much of a mapping each type holds, but not at which addresses. Its part in
 * DRAM is first where the samples were, and then spread evenly. Spreading it all would advise
 * moving a mapping that is well placed already, such as a hot and a cold block that the kernel has
 * merged.
 */
static int add_resident_mapping(struct joiner *joiner, const struct placement_mapping *mapping,
				const struct residency_mapping *resident)
{
	const struct residency *snapshot = joiner->placer->snapshot;
	double left = (double)mapping->dram_bytes, room = 0, spread = 0;

	for (int pass = 0; pass < 2; pass++, spread = fmin(left / fmax(room, 1), 1)) {
		left = (double)mapping->dram_bytes;
		residency_foreach_amount(amount, snapshot, resident) {
			const struct residency_range *range = residency_range(snapshot, amount);
			struct known_row *known = mapped_row(
				joiner, mapping, range->type,
				resident_role(joiner->placer->collector->recording, range));
			double bytes = (double)amount->total_bytes, sampled;
			struct plan_row *row;

			if (!known)
				return -ENOMEM;
			sampled = fmin(fmin(known->sampled_bytes, bytes), left);
			left -= sampled;
			room += bytes - sampled;
			if (!pass)
				continue;
			row = row_of(joiner, known);
			known->sampled_bytes -= sampled;
			row->bytes += bytes;
			row->hot_bytes += sampled + spread * (bytes - sampled);
			row->is_sized = true;
			row->is_hugetlb |= mapping->is_hugetlb;
			row->is_pinned |= mapping->is_pinned;
		}
	}
	return 0;
}

/* The placement's mappings are the snapshot's, in the same order, less its sums of small ones. */
static int add_resident_bytes(struct joiner *joiner)
{
	const struct residency *snapshot = joiner->placer->snapshot;
	const struct placement_mapping *mapping = joiner->placement->mappings.items;
	int ret = 0;

	for (size_t i = 0; snapshot && i < snapshot->processes.count; i++)
		residency_foreach_mapping(resident, snapshot, &snapshot->processes.items[i])
			if (!ret && resident->end > resident->start)
				ret = add_resident_mapping(joiner, mapping++, resident);
	return ret;
}

/* What the kernel read is taken to be others' page cache, beyond what the target's own can hold. */
static void count_hot_files(const struct placer *placer)
{
	struct placement *placement = placer->placement;
	double cache = placer->snapshot ? -(double)residency_unmapped_bytes(placer->snapshot,
									    RESIDENCY_ANY_TYPE)
					: 0;

	vec_foreach(row, &placement->rows) {
		placement->hot_file_bytes += row->role == ROLE_STORAGE ? row->hot_bytes : 0;
		cache += row->is_pinned && !row->is_sized ? row->hot_bytes : 0;
	}
	placement->hot_cache_bytes = fmax(cache, 0);
	placement->hot_file_bytes += placement->hot_cache_bytes;
}

int placer_list_rows(struct placer *placer)
{
	struct joiner joiner = { placer, placer->placement,
				 HASH_INIT(struct known_row, sizeof(struct row_key)),
				 HASH_INIT(struct mapping_count, sizeof(uint64_t)) };
	int ret = 0;

	vec_foreach(mapping, &placer->placement->mappings) {
		struct mapping_count *small =
			hash_insert(&joiner.small_mappings, &(uint64_t){ (uint32_t)mapping->pid });

		if (small)
			small->count += is_small(mapping);
		ret = small ? ret : -ENOMEM;
	}
	ret = ret ? ret : add_samples(&joiner);
	ret = ret ? ret : add_resident_bytes(&joiner);
	ret = ret ? ret : add_stores(&joiner, placer->goal->stores);
	if (!placer->goal->knows_cold)
		count_hot_files(placer);
	hash_free(&joiner.rows);
	hash_free(&joiner.small_mappings);
	return ret;
}
