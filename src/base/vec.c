#include "base/vec.h"

#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX_OF(needed, *capacity + *capacity / 2 + 4);
	void *grown = reallocarray(items, wanted, item_size);

	if (grown)
		*capacity = wanted;
	return grown;
}

void prefer_huge_pages(void *memory, size_t size)
{
	size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES;

	if (size >= skipped + HUGE_PAGE_BYTES)
		madvise((char *)memory + skipped,
			(size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}
