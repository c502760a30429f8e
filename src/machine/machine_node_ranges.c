/*
 * Finds each node's physical addresses. sysfs links memory blocks to nodes, but a kernel without
 * memory hotplug has no blocks, and a block with pages of two nodes is linked to both. The zones in
 * /proc/zoneinfo fill in, but their spans overlap where nodes interleave. The firmware's SRAT
 * settles that. Where nothing does, the ranges are left overlapping, which means "unknown".
 */
#include "base/text.h"
#include "base/units.h"
#include "machine/machine.h"
#include "machine/machine_nodes.h"

#define SMALLEST_PAGE (4 * KIB)
#define LARGEST_PAGE (256 * KIB)
#define PFN_MAX (UINT64_MAX / LARGEST_PAGE / 2)
#define ZONES_MAX (8 * MACHINE_NODES_MAX)

/* The System Resource Affinity Table, by the ACPI specification. */
#define SRAT_HEADER_SIZE 48
#define SRAT_MEMORY 1
#define SRAT_MEMORY_SIZE 40
#define SRAT_MEMORY_DOMAIN_AT 2
#define SRAT_MEMORY_START_AT 8
#define SRAT_MEMORY_LENGTH_AT 16
#define SRAT_MEMORY_FLAGS_AT 28
#define SRAT_MEMORY_ENABLED 1
#define NO_DOMAIN (-1)

struct zone {
	int node;
	uint64_t first, spanned, present; /* in pages */
};

/* Addresses of one proximity domain, which is the firmware's name for a node. */
struct affinity {
	uint64_t start, size;
	int64_t domain;
};

struct range_finder {
	struct machine *machine;
	uint64_t page_size;
	VEC(struct node_range) claims; /* what each node may have */
	VEC(struct zone) zones;
	VEC(struct affinity) affinities;
	VEC(uint64_t) edges; /* addresses at which any of the three begins, or just after it ends */
};

static int read_blocks(struct machine *machine, const struct sysroot *root)
{
	struct idlist blocks = { 0 };
	uint64_t size;
	char line[32];
	int ret = 0;

	sysroot_read_line(root, line, sizeof(line), "/sys/devices/system/memory/block_size_bytes");
	if (parse_hex(line, &size) || !size)
		return 0;
	vec_foreach(node, &machine->nodes) {
		blocks.count = 0;
		ret = ret ? ret
			  : sysroot_list_numbers(root, &blocks, "memory", NODES "/node%d",
						 node->id);
		vec_foreach(block, &blocks)
			ret = ret ? ret
				  : machine_add_block(machine, node->id, (uint64_t)*block * size,
						      size);
	}
	vec_free(&blocks);
	return ret;
}

static uint64_t page_count(const char *line, const char *label)
{
	int64_t pages = labelled_number(line, label);

	return pages > 0 && (uint64_t)pages <= PFN_MAX ? (uint64_t)pages : 0;
}

/* "start_pfn" is the last line of a zone, and only zones with pages have it. */
static int parse_zones(struct range_finder *finder, char *text)
{
	struct lines lines = { .rest = text };
	struct zone zone = { .node = -1 };
	const char *line;

	while ((line = lines_next(&lines)) && finder->zones.count < ZONES_MAX) {
		if (string_starts(line, "Node "))
			zone = (struct zone){ .node = (int)labelled_number(line, "Node") };
		else if (string_starts(line, "spanned"))
			zone.spanned = page_count(line, "spanned");
		else if (string_starts(line, "present"))
			zone.present = page_count(line, "present");
		if (!string_starts(line, "start_pfn") || !zone.spanned || !zone.present ||
		    !machine_node(finder->machine, zone.node))
			continue;
		zone.first = page_count(line, "start_pfn");
		if (vec_append(&finder->zones, zone))
			return -ENOMEM;
	}
	return 0;
}

/* A sysroot does not state its page size, but no more than the present pages can be in use. */
static uint64_t infer_page_size(const struct range_finder *finder)
{
	uint64_t size = SMALLEST_PAGE, present = 0;

	vec_foreach(zone, &finder->zones)
		present = add_saturating(present, zone->present);
	while (size < LARGEST_PAGE && present < finder->machine->total_bytes / size / 2)
		size *= 4;
	return size;
}

static int parse_srat(struct range_finder *finder, const struct buffer *table)
{
	struct cursor cursor = cursor_over(table->data, table->size);

	cursor_take(&cursor, SRAT_HEADER_SIZE);
	while (cursor.left >= 2 && cursor.at[1] >= 2 && finder->affinities.count < ZONES_MAX) {
		const uint8_t *entry = cursor_take(&cursor, cursor.at[1]);
		struct affinity affinity;

		if (!entry || entry[0] != SRAT_MEMORY || entry[1] < SRAT_MEMORY_SIZE ||
		    !(entry[SRAT_MEMORY_FLAGS_AT] & SRAT_MEMORY_ENABLED))
			continue;
		affinity = (struct affinity){ load_u64(entry + SRAT_MEMORY_START_AT),
					      load_u64(entry + SRAT_MEMORY_LENGTH_AT),
					      load_u32(entry + SRAT_MEMORY_DOMAIN_AT) };
		if (vec_append(&finder->affinities, affinity))
			return -ENOMEM;
	}
	return 0;
}

static int read_zones_and_srat(struct range_finder *finder, const struct sysroot *root)
{
	struct buffer file = { 0 };
	int ret = optional(sysroot_read(root, &file, "/proc/zoneinfo"));

	ret = ret ? ret : parse_zones(finder, file.data);
	finder->page_size = root->path ? infer_page_size(finder) : finder->machine->page_size;
	ret = ret ? ret : optional(sysroot_read(root, &file, "/sys/firmware/acpi/tables/SRAT"));
	ret = ret ? ret : parse_srat(finder, &file);
	buffer_free(&file);
	return ret;
}

static struct node_range zone_span(const struct range_finder *finder, const struct zone *zone)
{
	return (struct node_range){ zone->first * finder->page_size,
				    (zone->first + zone->spanned) * finder->page_size - 1,
				    zone->node };
}

static int64_t domain_at(const struct range_finder *finder, uint64_t address)
{
	vec_foreach(affinity, &finder->affinities)
		if (address - affinity->start < affinity->size)
			return affinity->domain;
	return NO_DOMAIN;
}

static bool in_zone(const struct range_finder *finder, int node, uint64_t address, bool no_holes)
{
	vec_foreach(zone, &finder->zones)
		if (zone->node == node &&
		    address / finder->page_size - zone->first < zone->spanned &&
		    (!no_holes || zone->present == zone->spanned))
			return true;
	return false;
}

/* The kernel does not say which domain a node is, but a node's lowest page is surely its own. */
static bool shares_domain(const struct range_finder *finder, int node, uint64_t address)
{
	uint64_t lowest = UINT64_MAX;

	vec_foreach(zone, &finder->zones)
		if (zone->node == node)
			lowest = MIN_OF(lowest, zone_span(finder, zone).start);
	return domain_at(finder, address) != NO_DOMAIN &&
	       domain_at(finder, address) == domain_at(finder, lowest);
}

/* Keeps the nodes that fit @address best. Each test outweighs those after it together. */
static void narrow(const struct range_finder *finder, struct idlist *nodes, uint64_t address)
{
	size_t kept = 0;
	int best = 0;

	vec_foreach(node, nodes) {
		int fit = 4 * in_zone(finder, *node, address, false) +
			  2 * in_zone(finder, *node, address, true) +
			  shares_domain(finder, *node, address);

		kept = fit > best ? 0 : kept;
		best = MAX_OF(best, fit);
		if (fit == best)
			nodes->items[kept++] = *node;
	}
	nodes->count = kept;
}

static int add_edges(struct range_finder *finder, uint64_t start, uint64_t after)
{
	return vec_append(&finder->edges, start) ? -ENOMEM : vec_append(&finder->edges, after);
}

/* A node claims its blocks; one that has none claims its zones. */
static int collect_claims(struct range_finder *finder)
{
	struct idlist with_blocks = { 0 };
	bool failed = false;

	vec_foreach(block, &finder->machine->node_ranges)
		failed = failed || vec_append(&finder->claims, *block) ||
			 idlist_add(&with_blocks, block->node) ||
			 add_edges(finder, block->start, add_saturating(block->end, 1));
	vec_foreach(zone, &finder->zones) {
		struct node_range span = zone_span(finder, zone);

		failed = failed || add_edges(finder, span.start, span.end + 1) ||
			 (!idlist_has(&with_blocks, zone->node) &&
			  vec_append(&finder->claims, span));
	}
	vec_foreach(affinity, &finder->affinities)
		failed = failed || add_edges(finder, affinity->start,
					     add_saturating(affinity->start, affinity->size));
	vec_free(&with_blocks);
	vec_sort(&finder->claims, compare_u64);
	vec_sort(&finder->edges, compare_u64);
	return failed ? -ENOMEM : 0;
}

static int settle_claims(struct range_finder *finder)
{
	const struct node_range *claims = finder->claims.items;
	size_t first = 0, count = finder->claims.count; /* those before @first have ended */
	struct idlist nodes = { 0 };
	int ret = 0;

	finder->machine->node_ranges.count = 0;
	for (size_t i = 1; !ret && i < finder->edges.count; i++) {
		uint64_t start = finder->edges.items[i - 1], size = finder->edges.items[i] - start;

		nodes.count = 0;
		while (first < count && claims[first].end < start)
			first++;
		for (size_t at = first; size && at < count && claims[at].start <= start; at++)
			if (!ret && start <= claims[at].end)
				ret = idlist_add(&nodes, claims[at].node);
		if (nodes.count > 1)
			narrow(finder, &nodes, start);
		vec_foreach(node, &nodes)
			ret = ret ? ret : machine_add_block(finder->machine, *node, start, size);
	}
	vec_free(&nodes);
	return ret;
}

int machine_read_node_ranges(struct machine *machine, const struct sysroot *root)
{
	struct range_finder finder = { .machine = machine };
	int ret = read_blocks(machine, root);

	if (ret || machine->nodes.count < 2)
		return ret;
	if (read_zones_and_srat(&finder, root) || collect_claims(&finder) || settle_claims(&finder))
		ret = -ENOMEM;
	vec_free(&finder.claims);
	vec_free(&finder.zones);
	vec_free(&finder.affinities);
	vec_free(&finder.edges);
	return ret;
}
