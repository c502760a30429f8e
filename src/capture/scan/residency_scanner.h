/* The parts of a residency scan that its files share. Others use residency_scan.h. */
#pragma once

#include "capture/scan/residency_scan.h"
#include "machine/pages/frame_set.h"
#include "machine/pages/page_walk.h"

#define NO_FRAME UINT64_MAX

struct file_identity {
	uint64_t device;
	uint64_t inode;
};

struct residency_scanner {
	const struct residency_request *request;
	struct residency *residency;
	struct proc_maps maps;
	struct page_walk walk;
	struct frame_set frames;
	uint32_t *range_numbers;       /* for each segment: the index of its range plus 1, or 0 */
	VEC(uint64_t) anonymous_bytes; /* beside the amounts: that part of their total_bytes */
	uint64_t found_bytes;
	bool process_has_swap;
	uint64_t stride;       /* 1, or how sparsely large mappings are sampled */
	double total_variance; /* that sampling has added, in bytes squared */

	int page_flags_fd; /* /proc/kpageflags, or negative */
	uint64_t zero_frame, huge_zero_frame;

	struct hash known_files; /* on a machine with DAX: that are mapped, or listed already */
};

/* Adds @map, if it has any pages, to the last process. The walk has begun that process. */
int scanner_add_mapping(struct residency_scanner *scanner, const struct proc_map *map);

/* The index of the range for the map's segment number @segment, or -ENOMEM. */
int scanner_range(struct residency_scanner *scanner, size_t segment);

/* The first is told the maps of each process; the second comes after it has had all of them. */
int scanner_note_mapped_files(struct residency_scanner *scanner);
int scanner_add_open_files(struct residency_scanner *scanner, pid_t pid);

/* After all processes. */
int scanner_add_charges(struct residency_scanner *scanner);
