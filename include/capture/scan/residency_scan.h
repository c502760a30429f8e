/*
 * Finds what processes have resident, from pagemap, without stopping them or faulting anything in.
 * The cost follows resident memory and not reserved address space, and beyond a limit the scan
 * reads a sample of the page tables.
 */
#pragma once

#include "recording/payloads/residency.h"

#define RESIDENCY_EXACT_BYTES (64 * GIB)

/* With neither @pids nor @cgroup_path, every process but the caller is scanned. */
struct residency_request {
	const struct sysroot *root;
	const struct machine *machine;
	const struct memory_map *map;
	const struct idlist *pids;
	const char *cgroup_path; /* of its folder, below the sysroot; its descendants count too */
	uint64_t exact_bytes;	 /* the limit; 0 for RESIDENCY_EXACT_BYTES */
	bool samples_pools;	 /* that many processes map, even below that limit */

	/* May be NULL. Called often, with the bytes found so far; false gives the scan up. */
	bool (*goes_on)(void *context, uint64_t bytes);
	void *context;
};

/*
 * Replaces what @residency holds; the caller frees it even on failure. Processes that end or change
 * meanwhile are no error. Returns -ECANCELED, with no message, if it was given up. The thread needs
 * PRIVILEGES_PAGEMAP.
 */
int residency_scan(struct residency *residency, const struct residency_request *request,
		   struct error *err);

/*
 * Replaces @residency->charges with a cgroup's memory.numa_stat, with no scan; there are none if it
 * has no such file. residency_classify() gives them types. The only failure is -ENOMEM.
 */
int residency_read_charges(struct residency *residency, const struct sysroot *root,
			   const char *cgroup_path);
