/* The RESIDENCY payload: the machine's counters, then entries that each have a kind and a size. */
#include "recording/payloads/residency.h"

#include <limits.h>

#define RANGES_MAX 65536

/* Part of the format, like the flags. Readers skip other kinds, and the rest of a longer entry. */
enum entry_kind {
	ENTRY_TARGET = 1,
	ENTRY_RANGE = 2,
	ENTRY_PROCESS = 3,
	ENTRY_MAPPING = 4, /* of the process before it */
	ENTRY_AMOUNT = 5,  /* of the mapping before it */
	ENTRY_FILE = 6,
	ENTRY_CHARGE = 7,
};

#define TARGET_IS_CGROUP 1
#define MAPPING_IS_SHARED 1
#define MAPPING_IS_HUGETLB 2

static void add_entry(struct buffer *out, enum entry_kind kind, const uint64_t *numbers,
		      size_t count, const char *name)
{
	size_t name_size = name ? strlen(name) + 1 : 0;

	buffer_add_u32(out, kind);
	buffer_add_u32(out, (uint32_t)(count * sizeof(*numbers) + name_size));
	buffer_add(out, numbers, count * sizeof(*numbers));
	buffer_add(out, name, name_size);
}

#define ADD_ENTRY(out, kind, name, ...)                                                            \
	add_entry(out, kind, (const uint64_t[]){ __VA_ARGS__ },                                    \
		  sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t), name)

static void encode_mapping(const struct residency_mapping *mapping, struct buffer *out)
{
	ADD_ENTRY(out, ENTRY_MAPPING, mapping->name, mapping->start, mapping->end,
		  (mapping->is_shared ? MAPPING_IS_SHARED : 0U) |
			  (mapping->is_hugetlb ? MAPPING_IS_HUGETLB : 0U),
		  mapping->swapped_bytes);
}

static void encode_amount(const struct residency_amount *amount, struct buffer *out)
{
	ADD_ENTRY(out, ENTRY_AMOUNT, NULL, amount->range, amount->bytes, amount->process_bytes,
		  amount->total_bytes);
}

/* Sets *@least to a size in bytes that at most @count mappings reach. */
static int find_least_size(const struct residency *residency, size_t count, uint64_t *least)
{
	uint64_t *sizes;

	*least = 0;
	if (residency->mappings.count <= count)
		return 0;
	sizes = calloc(residency->mappings.count, sizeof(*sizes));
	if (!sizes)
		return -ENOMEM;
	for (size_t i = 0; i < residency->mappings.count; i++)
		sizes[i] = residency_mapping_bytes(residency, &residency->mappings.items[i],
						   RESIDENCY_ANY_TYPE);
	qsort(sizes, residency->mappings.count, sizeof(*sizes), compare_u64);
	*least = sizes[residency->mappings.count - 1 - count] + 1;
	free(sizes);
	return 0;
}

struct small_mappings {
	struct residency_mapping mapping;
	VEC(struct residency_amount) amounts;
};

static int fold_amount(struct small_mappings *small, const struct residency_amount *amount)
{
	vec_foreach(sum, &small->amounts) {
		if (sum->range != amount->range)
			continue;
		sum->bytes += amount->bytes;
		sum->process_bytes += amount->process_bytes;
		sum->total_bytes += amount->total_bytes;
		return 0;
	}
	return vec_append(&small->amounts, *amount);
}

static void encode_process(const struct residency *residency,
			   const struct residency_process *process, uint64_t least,
			   struct buffer *out)
{
	struct small_mappings small = { .mapping.name = RESIDENCY_OTHER_MAPPINGS };

	ADD_ENTRY(out, ENTRY_PROCESS, process->name, (uint64_t)process->pid,
		  process->page_table_bytes, process->locked_bytes);
	residency_foreach_mapping(mapping, residency, process) {
		if (residency_mapping_bytes(residency, mapping, RESIDENCY_ANY_TYPE) >= least) {
			encode_mapping(mapping, out);
			residency_foreach_amount(amount, residency, mapping)
				encode_amount(amount, out);
			continue;
		}
		small.mapping.swapped_bytes += mapping->swapped_bytes;
		residency_foreach_amount(amount, residency, mapping)
			if (fold_amount(&small, amount))
				out->failed = true;
	}
	if (small.amounts.count || small.mapping.swapped_bytes)
		encode_mapping(&small.mapping, out);
	vec_foreach(amount, &small.amounts)
		encode_amount(amount, out);
	vec_free(&small.amounts);
}

void residency_encode(const struct residency *residency, size_t mappings_max, struct buffer *out)
{
	uint64_t least;

	memory_stats_encode(&residency->machine, out);
	if (!residency->has_target)
		return;
	if (find_least_size(residency, mappings_max, &least))
		out->failed = true;
	ADD_ENTRY(out, ENTRY_TARGET, NULL, residency->is_cgroup ? TARGET_IS_CGROUP : 0U,
		  residency->scan_ns, residency->ended_processes, residency->denied_processes,
		  residency->unscanned_bytes, residency->sampling_error_bytes);
	vec_foreach(range, &residency->ranges)
		ADD_ENTRY(out, ENTRY_RANGE, NULL, range->start, range->end);
	vec_foreach(process, &residency->processes)
		encode_process(residency, process, least, out);
	vec_foreach(file, &residency->files)
		ADD_ENTRY(out, ENTRY_FILE, file->name, (uint64_t)file->pid, file->range,
			  file->bytes);
	vec_foreach(charge, &residency->charges)
		ADD_ENTRY(out, ENTRY_CHARGE, NULL, (uint64_t)charge->node, charge->anonymous,
			  charge->file, charge->file_mapped, charge->found_anonymous,
			  charge->found_file);
}

/* A number past @max fails the cursor. */
static uint32_t take_small(struct cursor *entry, uint32_t max)
{
	uint64_t number = cursor_u64(entry);

	entry->failed |= number > max;
	return number > max ? 0 : (uint32_t)number;
}

static int decode_target(struct residency *residency, struct cursor *entry)
{
	residency->has_target = true;
	residency->is_cgroup = cursor_u64(entry) & TARGET_IS_CGROUP;
	residency->scan_ns = cursor_u64(entry);
	residency->ended_processes = take_small(entry, UINT32_MAX);
	residency->denied_processes = take_small(entry, UINT32_MAX);
	residency->unscanned_bytes = cursor_u64(entry);
	if (entry->left) /* not in the first release */
		residency->sampling_error_bytes = cursor_u64(entry);
	return 0;
}

static int decode_range(struct residency *residency, struct cursor *entry)
{
	struct residency_range range = { .start = cursor_u64(entry) };

	range.end = cursor_u64(entry);
	if (range.end < range.start || residency->ranges.count == RANGES_MAX)
		return -EBADMSG;
	return vec_append(&residency->ranges, range);
}

static int decode_process(struct residency *residency, struct cursor *entry)
{
	struct residency_process process = { .first_mapping = residency->mappings.count };

	process.pid = (int)take_small(entry, INT_MAX);
	process.page_table_bytes = cursor_u64(entry);
	process.locked_bytes = cursor_u64(entry);
	process.name = names_add(&residency->names, cursor_string(entry));
	return process.name ? vec_append(&residency->processes, process) : -ENOMEM;
}

static int decode_mapping(struct residency *residency, struct cursor *entry)
{
	struct residency_mapping mapping = { .first_amount = residency->amounts.count };
	uint64_t flags;

	mapping.start = cursor_u64(entry);
	mapping.end = cursor_u64(entry);
	flags = cursor_u64(entry);
	mapping.is_shared = flags & MAPPING_IS_SHARED;
	mapping.is_hugetlb = flags & MAPPING_IS_HUGETLB;
	mapping.swapped_bytes = cursor_u64(entry);
	mapping.name = names_add(&residency->names, cursor_string(entry));
	if (!residency->processes.count || mapping.end < mapping.start)
		return -EBADMSG;
	vec_last(&residency->processes)->mapping_count++;
	return mapping.name ? vec_append(&residency->mappings, mapping) : -ENOMEM;
}

static int decode_amount(struct residency *residency, struct cursor *entry)
{
	struct residency_amount amount = { .range = take_small(entry, RANGES_MAX) };
	struct residency_range *range;

	amount.bytes = cursor_u64(entry);
	amount.process_bytes = cursor_u64(entry);
	amount.total_bytes = cursor_u64(entry);
	if (!residency->mappings.count || amount.range >= residency->ranges.count ||
	    amount.total_bytes > amount.process_bytes || amount.process_bytes > amount.bytes)
		return -EBADMSG;
	range = &residency->ranges.items[amount.range];
	range->bytes = add_saturating(range->bytes, amount.total_bytes);
	vec_last(&residency->mappings)->amount_count++;
	return vec_append(&residency->amounts, amount);
}

static int decode_file(struct residency *residency, struct cursor *entry)
{
	struct residency_file file = { .pid = (int)take_small(entry, INT_MAX) };

	file.range = take_small(entry, RESIDENCY_NO_RANGE);
	file.bytes = cursor_u64(entry);
	file.name = names_add(&residency->names, cursor_string(entry));
	if (file.range != RESIDENCY_NO_RANGE && file.range >= residency->ranges.count)
		return -EBADMSG;
	return file.name ? vec_append(&residency->files, file) : -ENOMEM;
}

static int decode_charge(struct residency *residency, struct cursor *entry)
{
	struct residency_charge charge = { .node = (int)take_small(entry, INT_MAX) };

	charge.anonymous = cursor_u64(entry);
	charge.file = cursor_u64(entry);
	charge.file_mapped = cursor_u64(entry);
	charge.found_anonymous = cursor_u64(entry);
	charge.found_file = cursor_u64(entry);
	if (residency->charges.count == MACHINE_NODES_MAX)
		return -EBADMSG;
	return vec_append(&residency->charges, charge);
}

static int decode_entry(struct residency *residency, struct cursor *cursor)
{
	static int (*const decoders[])(struct residency *, struct cursor *) = {
		[ENTRY_TARGET] = decode_target,	  [ENTRY_RANGE] = decode_range,
		[ENTRY_PROCESS] = decode_process, [ENTRY_MAPPING] = decode_mapping,
		[ENTRY_AMOUNT] = decode_amount,	  [ENTRY_FILE] = decode_file,
		[ENTRY_CHARGE] = decode_charge,
	};
	uint32_t kind = cursor_u32(cursor), size = cursor_u32(cursor);
	struct cursor entry = cursor_over(cursor_take(cursor, size), size);
	int ret;

	if (cursor->failed)
		return -EBADMSG;
	if (kind >= ARRAY_SIZE(decoders) || !decoders[kind])
		return 0;
	if (residency->has_target != (kind != ENTRY_TARGET))
		return -EBADMSG; /* the target comes once, and first */
	ret = decoders[kind](residency, &entry);
	return !ret && entry.failed ? -EBADMSG : ret;
}

int residency_decode(struct residency *residency, const void *data, size_t size, uint64_t time,
		     const struct memory_map *map)
{
	struct cursor cursor = cursor_over(data, size);
	int ret;

	residency_free(residency);
	residency->time = time;
	ret = memory_stats_decode(&residency->machine, &cursor);
	while (!ret && cursor.left)
		ret = decode_entry(residency, &cursor);
	if (ret)
		residency_free(residency);
	else
		residency_classify(residency, map);
	return ret;
}
