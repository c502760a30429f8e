/*
 * Which page a sample touched, for a hot_set. A frame will not do: pages migrate, and frames are
 * reused. Private memory goes by its address in its process. Files and shared memory go by their
 * offset, so that a page which a hundred processes map counts once. Frames are the last resort.
 */
#pragma once

#include "model/processes.h"

#define PAGE_OBJECT_FRAMES 0
#define PAGE_OBJECT_KERNEL 1			/* its addresses outside the linear map */
#define PAGE_OBJECT_FILE (UINT64_C(1) << 32)	/* plus the number of the mapping */
#define PAGE_OBJECT_PRIVATE (UINT64_C(2) << 32) /* plus that of the address space */

struct page_id {
	uint64_t object; /* one of the above */
	uint64_t offset; /* of the sampled byte in it */
};

/*
 * Sets the object and offset of @page. @range is processes_range() for @address, which like
 * @physical is 0 if unknown. False if the page cannot be told.
 */
static inline bool page_identify(struct page_id *page, const struct process *process,
				 const struct mapped_range *range, uint64_t address,
				 uint64_t physical)
{
	const struct mapping *mapping = range->mapping;
	bool is_kernels = mapping->kind == MAPPING_KERNEL;

	if (!address || process->pid == UINT32_MAX || (is_kernels && physical)) {
		page->object = PAGE_OBJECT_FRAMES;
		page->offset = physical;
		return physical;
	}
	/* A private mapping of /dev/zero is anonymous; a shared one is "/dev/zero (deleted)". */
	if (mapping->kind == MAPPING_FILE && !string_equal(mapping->name, "/dev/zero")) {
		page->object = PAGE_OBJECT_FILE + mapping->index;
		page->offset = range->offset + (address - range->start);
	} else {
		page->object =
			is_kernels ? PAGE_OBJECT_KERNEL : PAGE_OBJECT_PRIVATE + process->space;
		page->offset = address;
	}
	return true;
}
