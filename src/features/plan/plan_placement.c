/*
 * Joins sampled pages with a residency snapshot. Files are matched by name, and shared memory by
 * its object. Private pages are matched by address, one by one, since the kernel merges and splits
 * anonymous mappings as it likes.
 */
#include <math.h>

#include "features/plan/plan_steps.h"

#define DELETED " (deleted)"

struct known_row {
	struct row_key {
		uint64_t owner; /* the pid; 0 for what processes share */
		uint64_t name;	/* its address in the pool */
		uint64_t start;
		uint64_t type_and_role;
	} key;
	size_t number; /* plus 1 */
};

struct known_process {
	uint64_t pid;
	const struct residency_process *process;
};

/* A site, and the row that its pages had last. */
struct site_row {
	struct plan_site site;
	uint64_t first, last; /* the offsets for which it holds */
	size_t row;
	bool is_set;
};

struct joiner {
	struct plan_input *input;
	const struct residency *residency; /* may be NULL */
	struct plan_placement *placement;
	struct names *names;
	struct hash rows, processes;
	struct site_row *sites;
	const struct placement *ranges; /* NULL without a sizing */
};

/* The row like @wanted, made if need be; NULL if out of memory. Names need not be pooled yet. */
static struct plan_row *find_row(struct joiner *joiner, struct plan_row wanted, uint32_t type,
				 bool is_shared)
{
	struct plan_placement *placement = joiner->placement;
	size_t length = strlen(wanted.mapping), suffix = strlen(DELETED);
	struct known_row *known;

	if (length > suffix && string_equal(wanted.mapping + length - suffix, DELETED))
		length -= suffix;
	wanted.mapping = names_add_bounded(joiner->names, wanted.mapping, length);
	known = hash_insert(&joiner->rows,
			    &(struct row_key){ is_shared ? 0 : (uint64_t)wanted.pid,
					       (uintptr_t)wanted.mapping, wanted.start,
					       (uint64_t)type * ROLE_KINDS + wanted.role });
	if (!known || !wanted.mapping)
		return NULL;
	if (known->number)
		return &placement->rows.items[known->number - 1];
	wanted.process = names_add(joiner->names, wanted.process);
	wanted.tier = memory_type_tier(&joiner->input->recording->types, type);
	wanted.type =
		names_add(joiner->names, memory_type_name(&joiner->input->recording->types, type));
	if (!wanted.process || !wanted.type || placement->rows.count == HOT_TAGS ||
	    vec_append(&placement->rows, wanted))
		return NULL;
	known->number = placement->rows.count;
	return vec_last(&placement->rows);
}

static struct plan_row *resident_row(struct joiner *joiner, const struct residency_process *process,
				     const struct residency_mapping *mapping, uint32_t type,
				     enum memory_role role)
{
	struct plan_row wanted = { process->pid, process->name, mapping->name,
				   .start = mapping->start, .role = role };
	const struct mapping *shared;

	if (*mapping->name != '/')
		return find_row(joiner, wanted, type, false);
	shared = processes_shared_memory(&joiner->input->model->processes, (uint32_t)process->pid,
					 mapping->start, mapping->name);
	wanted.start = shared ? shared->start : 0;
	return find_row(joiner, wanted, type, true);
}

/* The mapping of @process around @address, or NULL; @site gets the range with the same answer. */
static const struct residency_mapping *mapping_at(const struct residency *residency,
						  const struct residency_process *process,
						  uint64_t address, struct site_row *site)
{
	size_t low = 0, high = process->mapping_count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct residency_mapping *mapping =
			&residency->mappings.items[process->first_mapping + middle];

		if (!mapping->end) { /* the small ones, which come last */
			high = middle;
		} else if (address < mapping->start) {
			site->last = mapping->start - 1;
			high = middle;
		} else if (address >= mapping->end) {
			site->first = mapping->end;
			low = middle + 1;
		} else {
			site->first = mapping->start;
			site->last = mapping->end - 1;
			return mapping;
		}
	}
	return NULL;
}

static struct plan_row *sampled_row(struct joiner *joiner, struct site_row *cached, uint64_t offset)
{
	const struct plan_site *site = &cached->site;
	const struct mapping *mapping =
		joiner->input->model->processes.mappings.items[site->key.mapping];
	const struct known_process *known = hash_find(&joiner->processes, &(uint64_t){ site->pid });
	const struct residency_mapping *resident = NULL;
	struct plan_row wanted = { site->pid == UINT32_MAX ? -1 : (int64_t)site->pid,
				   site->process,
				   mapping->name,
				   .start = mapping->start,
				   .role = site->key.role,
				   .is_kernel = mapping->kind == MAPPING_KERNEL };

	cached->first = 0;
	cached->last = UINT64_MAX;
	if (known && site->key.is_address)
		resident = mapping_at(joiner->residency, known->process, offset, cached);
	if (resident)
		return resident_row(joiner, known->process, resident, site->key.type, wanted.role);
	return find_row(joiner, wanted, site->key.type,
			mapping->kind == MAPPING_FILE || wanted.is_kernel);
}

/* From now on the tag of a page is the number of its row. */
static int retag(struct joiner *joiner, struct hot_set *set)
{
	vec_foreach(page, &set->pages) {
		struct site_row *site = &joiner->sites[page->tag];
		uint64_t offset =
			(uint64_t)site->site.key.region << HOT_REGION_SHIFT | hot_page_offset(page);

		if (!site->is_set || offset < site->first || offset > site->last) {
			const struct plan_row *row = sampled_row(joiner, site, offset);

			if (!row)
				return -ENOMEM;
			site->row = (size_t)(row - joiner->placement->rows.items);
			site->is_set = true;
		}
		page->tag = site->row % HOT_TAGS;
	}
	return 0;
}

/* What one mapping has in one row. */
struct row_part {
	size_t row;
	double bytes, hot_bytes;
};

struct row_parts {
	struct row_part *items;
	size_t count;
	size_t capacity;
};

/*
 * A snapshot tells how much of a mapping each type holds, but not at which addresses. The hot part
 * is where the samples were. Spreading it evenly would advise promoting and demoting a mapping that
 * is well placed already, such as a hot and a cold block that the kernel has merged.
 */
static void share_out_hot_bytes(struct plan_row *rows, struct row_parts *parts, double hot_bytes)
{
	double sampled = 0, left = hot_bytes, room = 0;

	vec_foreach(part, parts)
		sampled += (double)rows[part->row].sampled_bytes;
	vec_foreach(part, parts) {
		part->hot_bytes =
			fmin(hot_bytes * (double)rows[part->row].sampled_bytes / fmax(sampled, 1),
			     part->bytes);
		left -= part->hot_bytes;
		room += part->bytes - part->hot_bytes;
	}
	vec_foreach(part, parts)
		rows[part->row].hot_bytes += round_saturating(
			part->hot_bytes + left * (part->bytes - part->hot_bytes) / fmax(room, 1));
}

static int add_part(struct row_parts *parts, size_t row, uint64_t bytes)
{
	vec_foreach(part, parts) {
		if (part->row == row) {
			part->bytes += (double)bytes;
			return 0;
		}
	}
	return vec_append(parts, (struct row_part){ row, (double)bytes });
}

/* With a sizing, the mapping's rows have in DRAM what the placement gives it there. */
static int add_resident_mapping(struct joiner *joiner, const struct residency_process *process,
				const struct residency_mapping *mapping, struct row_parts *parts)
{
	const struct placement_mapping *placed =
		joiner->ranges ? placement_find(joiner->ranges, process->pid, mapping->start)
			       : NULL;
	int is_code = plan_is_code(joiner->input, process->pid, mapping->start, mapping->name);

	parts->count = 0;
	residency_foreach_amount(amount, joiner->residency, mapping) {
		const struct residency_range *range = residency_range(joiner->residency, amount);
		struct plan_row *row =
			resident_row(joiner, process, mapping, range->type,
				     plan_resident_role(joiner->input->recording, range));

		if (!row || is_code < 0 ||
		    add_part(parts, (size_t)(row - joiner->placement->rows.items),
			     amount->total_bytes))
			return -ENOMEM;
		row->is_code |= is_code;
		row->bytes = add_saturating(row->bytes, amount->total_bytes);
		row->is_sized = true;
		row->is_hugetlb |= mapping->is_hugetlb;
	}
	if (placed && !placed->is_code)
		share_out_hot_bytes(joiner->placement->rows.items, parts,
				    (double)placed->dram_bytes);
	return 0;
}

/* Samples cannot be matched with a snapshot's "small mappings", which would all seem cold. */
static int add_resident_bytes(struct joiner *joiner, const struct residency_process *process)
{
	struct row_parts parts = { 0 };
	int ret = 0;

	residency_foreach_mapping(mapping, joiner->residency, process)
		if (!ret && mapping->end)
			ret = add_resident_mapping(joiner, process, mapping, &parts);
	vec_free(&parts);
	return ret;
}

static int index_sites(struct joiner *joiner)
{
	joiner->sites = calloc(joiner->input->sites.count + 1, sizeof(*joiner->sites));
	if (!joiner->sites)
		return -ENOMEM;
	hash_foreach(const struct plan_site, site, &joiner->input->sites)
		joiner->sites[site->tag].site = *site;
	for (size_t i = 0; joiner->residency && i < joiner->residency->processes.count; i++) {
		const struct residency_process *process = &joiner->residency->processes.items[i];
		struct known_process *known =
			hash_insert(&joiner->processes, &(uint64_t){ (uint32_t)process->pid });

		if (!known)
			return -ENOMEM;
		known->process = process;
	}
	return 0;
}

/* Hot data should be local to the CPUs that use it, wherever it is now. */
static int divide_by_socket(struct joiner *joiner, const struct hot_answer *answer)
{
	const struct hash *sites = &joiner->input->sites;
	struct hot_part *parts;
	bool has_several = false;

	hash_foreach(const struct plan_site, site, sites)
		has_several |= site->key.socket != joiner->sites[0].site.key.socket;
	if (!has_several || !answer->curve.rankings) {
		hash_foreach(const struct plan_site, site, sites)
			joiner->placement->hot_by_socket[site->key.socket] = 1;
		return 0;
	}
	parts = calloc(sites->count + 1, sizeof(*parts));
	if (!parts)
		return -ENOMEM;
	hot_curve_place(&answer->curve, answer->point.bytes, parts);
	hash_foreach(const struct plan_site, site, sites)
		joiner->placement->hot_by_socket[site->key.socket] += parts[site->tag].hot_bytes;
	free(parts);
	return 0;
}

static int add_shares(struct plan_placement *placement, const struct hot_answer *answer)
{
	struct hot_part *parts = calloc(placement->rows.count + 1, sizeof(*parts));

	if (!parts)
		return -ENOMEM;
	hot_curve_place(&answer->curve, answer->point.bytes, parts);
	for (size_t i = 0; i < placement->rows.count; i++) {
		struct plan_row *row = &placement->rows.items[i];

		row->share = parts[i].share;
		row->hot_share = parts[i].hot_share;
		if (!row->is_sized)
			row->bytes = round_saturating(parts[i].sampled_bytes);
		/* A coarse granule may be larger than the mapping that it lies in. */
		row->hot_bytes = MIN_OF(round_saturating(parts[i].hot_bytes), row->bytes);
	}
	free(parts);
	return 0;
}

/* The waits that the curve leaves to the slow tier are shared among what is placed there. */
static void add_sized_shares(struct plan_placement *placement, const struct hot_set *set,
			     double dram_share, bool has_snapshot)
{
	double total = 0, outside = 0;

	vec_foreach(page, &set->pages) {
		placement->rows.items[page->tag].share += plan_page_weight(page);
		total += plan_page_weight(page);
	}
	vec_foreach(row, &placement->rows) {
		row->share /= fmax(total, 1);
		row->hot_bytes = row->is_sized ? MIN_OF(row->hot_bytes, row->bytes) : 0;
		if (!has_snapshot)
			row->hot_bytes =
				round_saturating(row->share * (double)placement->hot_bytes);
		row->bytes = MAX_OF(row->bytes, row->hot_bytes);
		/* For now it holds the share that is outside, were the row used evenly. */
		row->hot_share = row->is_sized && !row->is_code
					 ? row->share * (1 - (double)row->hot_bytes /
								     fmax((double)row->bytes, 1))
					 : 0;
		outside += row->hot_share;
	}
	vec_foreach(row, &placement->rows)
		row->hot_share = row->share - row->hot_share * fmin((1 - dram_share) / outside, 1);
}

static void add_store_shares(struct plan_placement *placement, const struct hot_set *stores)
{
	double total = 0;

	vec_foreach(page, &stores->pages) {
		placement->rows.items[page->tag].store_share += plan_page_weight(page);
		total += plan_page_weight(page);
	}
	vec_foreach(row, &placement->rows)
		row->store_share = total > 0 ? row->store_share / total : NAN;
}

int plan_join_placement(struct plan_placement *placement, struct plan_input *input,
			struct hot_set *set, const struct hot_answer *answer,
			struct hot_set *stores, struct plan_detail *detail)
{
	struct hot_set no_stores = { 0 };
	struct joiner joiner = {
		input,
		plan_snapshot(input),
		placement,
		&detail->names,
		HASH_INIT(struct known_row, sizeof(struct row_key)),
		HASH_INIT(struct known_process, sizeof(uint64_t)),
		.ranges = detail->sizing.has_curve ? &detail->placement : NULL,
	};
	int ret;

	*placement = (struct plan_placement){ .hot_bytes = answer->point.bytes };
	if (!joiner.ranges)
		placement->unsampled_bytes =
			answer->point.bytes -
			MIN_OF(answer->point.bytes, answer->curve.sampled_bytes);
	stores = stores ? stores : &no_stores;
	ret = index_sites(&joiner);
	ret = ret ? ret : divide_by_socket(&joiner, answer);
	ret = ret ? ret : retag(&joiner, set);
	ret = ret ? ret : retag(&joiner, stores);
	for (size_t i = 0; !ret && i < set->pages.count; i++)
		placement->rows.items[set->pages.items[i].tag].sampled_bytes += UINT64_C(1)
										<< HOT_PAGE_SHIFT;
	for (size_t i = 0; !ret && joiner.residency && i < joiner.residency->processes.count; i++)
		ret = add_resident_bytes(&joiner, &joiner.residency->processes.items[i]);
	/* A mapping may have grown since the snapshot: it has at least the pages that were sampled.
	 */
	vec_foreach(row, &placement->rows)
		row->bytes = MAX_OF(row->bytes, row->sampled_bytes);
	if (!ret && joiner.ranges)
		add_sized_shares(placement, set, answer->point.share, joiner.residency);
	else if (!ret)
		ret = add_shares(placement, answer);
	if (!ret)
		add_store_shares(placement, stores);
	free(joiner.sites);
	hash_free(&joiner.rows);
	hash_free(&joiner.processes);
	return ret;
}
