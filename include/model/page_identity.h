/*
 * Which page a sample touched. A physical frame cannot identify a page, because pages migrate and
 * frames are reused. Private memory is identified by its address in its address space. Files and
 * shared memory are identified by their offset, so a page that many processes map counts once.
 * The frame is used only when the sample has nothing better.
 */
#pragma once

#include "model/resolved_sample.h"

#define PAGE_OBJECT_FRAMES 0
#define PAGE_OBJECT_KERNEL 1			/* its addresses outside the linear map */
#define PAGE_OBJECT_FILE (UINT64_C(1) << 32)	/* plus the index of the mapping */
#define PAGE_OBJECT_PRIVATE (UINT64_C(2) << 32) /* plus the number of the address space */

struct page_id {
	uint64_t object; /* one of the above */
	uint64_t offset; /* of the sampled byte in it */
};

/* @sample was resolved with NEEDS_MAPPING. Returns false if it has no usable address. */
static inline bool page_identify(struct page_id *page, const struct resolved_sample *sample)
{
	const struct mapping *mapping = sample->range.mapping;
	bool in_kernel = mapping->kind == MAPPING_KERNEL;

	if (!sample->address || sample->process->pid == UINT32_MAX ||
	    (in_kernel && sample->physical)) {
		*page = (struct page_id){ PAGE_OBJECT_FRAMES, sample->physical };
		return sample->physical;
	}
	/* A private mapping of /dev/zero is anonymous; a shared one is "/dev/zero (deleted)". */
	if (mapping->kind == MAPPING_FILE && !string_equal(mapping->name, "/dev/zero"))
		*page = (struct page_id){ PAGE_OBJECT_FILE + mapping->index,
					  sample_mapping_offset(sample) };
	else if (in_kernel)
		*page = (struct page_id){ PAGE_OBJECT_KERNEL, sample->address };
	else
		*page = (struct page_id){ PAGE_OBJECT_PRIVATE + sample->process->space,
					  sample->address };
	return true;
}
