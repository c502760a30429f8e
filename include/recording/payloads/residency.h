/*
 * A snapshot of what a target has resident, by process, mapping and range, with the kernel's
 * counters of that moment; and the RESIDENCY payload that carries it.
 *
 * Snapshots save physical ranges and not types, so they follow the map and the overrides that a
 * recording is read with. The shared zero pages are nobody's memory, and are never counted.
 */
#pragma once

#include "machine/map/memory_map.h"
#include "machine/map/memory_role.h"
#include "machine/meminfo/memory_stats.h"

#define RESIDENCY_OTHER_MAPPINGS "[small mappings]"
#define RESIDENCY_NO_RANGE UINT32_MAX

/* A range of physical memory that is all of one kind. Several ranges may be of the same kind. */
struct residency_range {
	uint64_t start;
	uint64_t end;  /* inclusive */
	uint32_t type; /* MEMORY_UNKNOWN if the reader's map cuts it into several types */
	enum memory_role role;
	enum memory_mode mode;
	int node;	/* -1 if unknown */
	uint64_t bytes; /* that the target maps there, each frame once */
};

/* What one mapping has in one range. A frame that is mapped twice belongs to its first mapping. */
struct residency_amount {
	uint32_t range;		/* its index */
	uint64_t bytes;		/* all of it: the figure for this mapping alone */
	uint64_t process_bytes; /* less frames met before in the process: adds up to the process */
	uint64_t total_bytes;	/* less frames met before anywhere: adds up to the target */
};

/* Only mappings with something resident or swapped are listed, by rising address. */
struct residency_mapping {
	uint64_t start;
	uint64_t end;	  /* exclusive; both are 0 for RESIDENCY_OTHER_MAPPINGS, which comes last */
	const char *name; /* a path, "[heap]", "[stack]", "[anon]" and so on */
	bool is_shared;	  /* MAP_SHARED */
	bool is_hugetlb;
	uint64_t swapped_bytes;
	size_t first_amount, amount_count;
};

struct residency_process {
	int pid;
	const char *name;
	uint64_t page_table_bytes;
	uint64_t locked_bytes; /* of its locked mappings, resident or not */
	size_t first_mapping, mapping_count;
};

/* A file or device on DAX that is open and not mapped. It is in no resident figure. */
struct residency_file {
	int pid; /* of the first process that has it open */
	const char *name;
	uint32_t range; /* of its device, or RESIDENCY_NO_RANGE */
	uint64_t bytes;
};

/* What a cgroup is charged for on one node, beside what the scan found there. */
struct residency_charge {
	int node;
	uint32_t type;			       /* MEMORY_UNKNOWN if the node has several */
	uint64_t anonymous, file, file_mapped; /* from memory.numa_stat; files include shmem */
	uint64_t found_anonymous, found_file;  /* mapped RAM, less hugetlb, each frame once */
};

/* Starts zeroed. */
struct residency {
	uint64_t time; /* when the scan ended, on the samples' clock */
	uint64_t scan_ns;
	struct memory_stats machine;
	bool has_target; /* else there is nothing below: only the machine's counters were read */

	VEC(struct residency_range) ranges;
	VEC(struct residency_process) processes;
	VEC(struct residency_mapping) mappings;
	VEC(struct residency_amount) amounts;
	VEC(struct residency_file) files;
	VEC(struct residency_charge) charges; /* only for a cgroup with the memory controller */

	bool is_cgroup;
	uint32_t ended_processes;  /* left out, since they ended during the scan */
	uint32_t denied_processes; /* left out, since they could not be read */
	uint64_t unscanned_bytes; /* of devdax mappings in 1 GiB pages, which pagemap cannot show */
	uint64_t
		sampling_error_bytes; /* of the total and of each type, at 95%; 0 if all was read */
	struct names names;
};

#define residency_foreach_mapping(mapping, residency, process)                                     \
	for (const struct residency_mapping *                                                      \
		     mapping = (process)->mapping_count                                            \
				       ? &(residency)->mappings.items[(process)->first_mapping]    \
				       : NULL,                                                     \
		    *first_##mapping = mapping;                                                    \
	     mapping && mapping < first_##mapping + (process)->mapping_count; mapping++)

#define residency_foreach_amount(amount, residency, mapping)                                       \
	for (const struct residency_amount *                                                       \
		     amount = (mapping)->amount_count                                              \
				      ? &(residency)->amounts.items[(mapping)->first_amount]       \
				      : NULL,                                                      \
		    *first_##amount = amount;                                                      \
	     amount && amount < first_##amount + (mapping)->amount_count; amount++)

static inline const struct residency_range *residency_range(const struct residency *residency,
							    const struct residency_amount *amount)
{
	return &residency->ranges.items[amount->range];
}

static inline uint64_t residency_charge_unmapped(const struct residency_charge *charge)
{
	return charge->file - MIN_OF(charge->file, charge->file_mapped);
}

/* Whether a mapping is of a file that has a disk behind it, and not of shared memory. */
static inline bool mapping_name_is_disk_file(const char *name)
{
	return *name == '/' && !string_starts(name, "/dev/") && !string_starts(name, "/memfd:") &&
	       !string_starts(name, "/SYSV") && !string_starts(name, "/run/") &&
	       !string_starts(name, "/anon_hugepage");
}

/* For the functions below: all types together. */
#define RESIDENCY_ANY_TYPE UINT32_MAX

/* The target's resident bytes: the sum of the next two. */
uint64_t residency_bytes(const struct residency *residency, uint32_t type);
uint64_t residency_mapped_bytes(const struct residency *residency, uint32_t type);
/* A cgroup's page cache and shmem that nobody maps. */
uint64_t residency_unmapped_bytes(const struct residency *residency, uint32_t type);

uint64_t residency_process_bytes(const struct residency *residency,
				 const struct residency_process *process, uint32_t type);
uint64_t residency_mapping_bytes(const struct residency *residency,
				 const struct residency_mapping *mapping, uint32_t type);

/* Adds what the figures leave out. */
void residency_caveats(const struct residency *residency, struct notes *notes);

/* Leaves @residency zeroed. */
void residency_free(struct residency *residency);

/* Sets the type, role, mode and node of every range, and the type of every charge. */
void residency_classify(struct residency *residency, const struct memory_map *map);

/* Beyond the @mappings_max largest, a process's mappings are saved as RESIDENCY_OTHER_MAPPINGS. */
void residency_encode(const struct residency *residency, size_t mappings_max, struct buffer *out);

/*
 * Replaces what @residency holds with a payload of @time, classified by @map, which is
 * recording_map() for that time. Returns 0, -ENOMEM or -EBADMSG; a failure leaves it zeroed.
 */
int residency_decode(struct residency *residency, const void *data, size_t size, uint64_t time,
		     const struct memory_map *map);
