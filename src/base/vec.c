#include "base/vec.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BYTES (8 * MIB) /* from which a huge page that is half used matters little */

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX_OF(needed, *capacity + *capacity / 2 + 4);
	void *grown = reallocarray(items, wanted, item_size);

	if (grown)
		*capacity = wanted;
	if (grown && wanted * item_size >= LARGE_BYTES)
		prefer_huge_pages(grown, malloc_usable_size(grown));
	return grown;
}

void array_insert(void *items, size_t *count, size_t item_size, size_t at, const void *new_items,
		  size_t number)
{
	char *gap = (char *)items + at * item_size;

	if (!number)
		return;
	memmove(gap + number * item_size, gap, (*count - at) * item_size);
	memcpy(gap, new_items, number * item_size);
	*count += number;
}

void array_remove(void *items, size_t *count, size_t item_size, size_t at, size_t number)
{
	*count -= number;
	if (number)
		memmove((char *)items + at * item_size, (char *)items + (at + number) * item_size,
			(*count - at) * item_size);
}

size_t array_lower_bound(const void *items, size_t count, size_t item_size, const void *key,
			 int (*compare)(const void *key, const void *item))
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare(key, (const char *)items + middle * item_size) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int compare_u64(const void *a, const void *b)
{
	return COMPARE(load_u64(a), load_u64(b));
}

int compare_int(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

int compare_address_to_range(const void *address, const void *range)
{
	const uint64_t *ends = range;

	return load_u64(address) < ends[0] ? -1 : load_u64(address) >= ends[1];
}

/* Covers malloc's header too: advice for a part splits the mapping, and realloc would copy it. */
void prefer_huge_pages(void *memory, size_t size)
{
	size_t before = (uintptr_t)memory % (size_t)getpagesize();

	if (size >= HUGE_PAGE_BYTES)
		madvise((char *)memory - before, size + before, MADV_HUGEPAGE);
}
