/*
 * What is at each physical address. The iomem tree, the nodes, the devices and the overrides are
 * flattened into segments that cover all addresses, so a lookup is one search and cannot fail.
 */
#pragma once

#include "base/notes.h"
#include "machine/machine.h"
#include "machine/map/iomem.h"
#include "machine/map/memory_type.h"

/* What decided a tier. */
enum tier_evidence {
	EVIDENCE_NONE,	      /* System RAM is then taken for DRAM */
	EVIDENCE_OVERRIDE,    /* the user said so */
	EVIDENCE_MEDIUM,      /* iomem or a bus shows persistent memory, CXL or a GPU */
	EVIDENCE_GPU_DRIVER,  /* the driver lists the node as a GPU's */
	EVIDENCE_CPUS,	      /* it is the plain RAM of a node with CPUs */
	EVIDENCE_HMAT,	      /* the firmware's latency and bandwidth */
	EVIDENCE_KERNEL_TIER, /* /sys/devices/virtual/memory_tiering */
	EVIDENCE_MIXED,	      /* a node has memory of several tiers */
};

/* What a range of the tree, or a segment, is. */
struct memory_class {
	uint32_t type;
	enum memory_tier tier; /* always that of the type */
	enum tier_evidence evidence;
	enum memory_mode mode;
	bool is_memory;	       /* as opposed to a device's registers, or an empty CXL window */
	bool is_ram;	       /* the page allocator has it, or may have once it is online */
	bool is_kernel_image;  /* "Kernel code" and the like */
	bool is_cxl_by_window; /* a window is around it, and nothing else shows its medium */
};

struct memory_segment {
	uint64_t start;
	uint64_t end; /* inclusive */
	struct memory_class class;
	int range;  /* the innermost in the tree, or IOMEM_NONE */
	int node;   /* -1 if unknown */
	int home;   /* the node whose CPUs it is local to; -1 if unknown */
	int socket; /* likewise */
};

/* A NUMA node, by its RAM; or by its other memory, such as fsdax, if it has no RAM. */
struct memory_node {
	int id;
	int home;	       /* itself if it has CPUs, else the nearest node that has, or -1 */
	int socket;	       /* of those CPUs; -1 if unknown */
	uint32_t type;	       /* MEMORY_UNKNOWN if it has several, or no known addresses */
	enum memory_tier tier; /* TIER_UNKNOWN if it has several */
	enum tier_evidence evidence;
	int compared_with;  /* the node with CPUs that the evidence refers to, or -1 */
	uint64_t ram_bytes; /* at known addresses, online or not */
	bool has_addresses;
	struct machine_node facts; /* what the kernel and the firmware say of it */
};

/* The first segment is address 0 alone, which is the kernel's word for "unknown". */
#define SEGMENT_UNTRANSLATED 0

struct memory_map {
	struct iomem iomem;
	struct memory_class *classes;  /* for each range of the tree, by iomem alone */
	VEC(struct memory_node) nodes; /* by rising id */
	VEC(struct memory_segment) segments;
	uint64_t *starts; /* of the segments, apart so that a search stays in the cache */
	/* For equal slices of the addresses, the segment at each one's start; then the last one. */
	uint32_t *guide;
	uint64_t guide_last; /* the slice that also takes all addresses above memory */
	unsigned int guide_shift;
	const struct memory_types *types;
	bool is_virtual;
	struct overrides unmatched_overrides; /* whose addresses hold no memory */
};

/*
 * Builds the map of @machine. @overrides may be NULL, and come before the machine's own. With no
 * iomem text, all that is not overridden is N/A. The caller frees @map even on failure. -ENOENT
 * means that one of @overrides names a node with no memory; the map is whole all the same.
 */
int memory_map_build(struct memory_map *map, struct memory_types *types,
		     const struct machine *machine, const struct overrides *overrides,
		     struct error *err);
void memory_map_free(struct memory_map *map);

/* The guide mostly leaves one segment, so there is no search and no branch to mispredict. */
static inline size_t memory_map_index(const struct memory_map *map, uint64_t address)
{
	const uint32_t *guide = &map->guide[MIN_OF(address >> map->guide_shift, map->guide_last)];
	size_t index = guide[0];

	for (size_t left = guide[1] - index + 1; unlikely(left > 1); left -= left / 2)
		index += map->starts[index + left / 2] <= address ? left / 2 : 0;
	return index;
}

static inline const struct memory_segment *memory_map_find(const struct memory_map *map,
							   uint64_t address)
{
	return &map->segments.items[memory_map_index(map, address)];
}

static inline uint64_t memory_segment_size(const struct memory_segment *segment)
{
	return add_saturating(segment->end - segment->start, 1);
}

/* For counting bytes: address 0, which the map keeps apart, is in a range that starts there. */
struct memory_segment memory_map_whole_segment(const struct memory_map *map,
					       const struct memory_segment *segment);

/* NULL if the machine has no such node. */
const struct memory_node *memory_map_node(const struct memory_map *map, int id);

static inline enum memory_tier memory_map_node_tier(const struct memory_map *map, int id)
{
	const struct memory_node *node = memory_map_node(map, id);

	return node ? node->tier : TIER_UNKNOWN;
}

/* Whether the kernel is known to have all RAM in one tier: it then promotes and demotes nothing. */
bool memory_map_has_one_kernel_tier(const struct memory_map *map);

/* The bytes of memory in one tier, fsdax and devdax included. */
uint64_t memory_map_tier_capacity(const struct memory_map *map, enum memory_tier tier);
/* The bytes of memory of one type. */
uint64_t memory_map_capacity(const struct memory_map *map, uint32_t type);
/* Adds those of every type to @bytes, by its number. */
void memory_map_capacities(const struct memory_map *map, uint64_t *bytes);

/*
 * The range to show for a page of a process: @range, or the RAM around it if it is a section of the
 * kernel's image. The kernel frees parts of those, which then hold ordinary pages.
 */
int memory_map_user_range(const struct memory_map *map, int range);

/* Appends the names of the ranges around and including @range, outermost first. */
void memory_map_path(const struct memory_map *map, int range, struct buffer *out);

/* Adds the reasons why this machine's addresses may not tell its kinds of memory apart. */
void memory_map_caveats(const struct memory_map *map, struct notes *notes);

/* The device that sysfs has under the name of a range, or NULL. */
const struct machine_device *memory_range_device(const struct machine *machine,
						 const struct iomem_range *range);
