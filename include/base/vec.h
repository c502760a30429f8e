/* Typed, growing arrays. A zeroed one is empty. Growth moves the items. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "base/macros.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Returns @items with room for @needed, or NULL with @items untouched. */
void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* These three yield 0 or -ENOMEM. */
#define vec_reserve(vec, needed)                                                                   \
	({                                                                                         \
		size_t needed_ = (needed);                                                         \
		void *grown_ = (vec)->items;                                                       \
		if (unlikely(!grown_ || needed_ > (vec)->capacity))                                \
			grown_ = vec_grow(grown_, &(vec)->capacity, needed_,                       \
					  sizeof(*(vec)->items));                                  \
		if (grown_)                                                                        \
			(vec)->items = grown_;                                                     \
		grown_ ? 0 : -ENOMEM;                                                              \
	})

#define vec_append(vec, ...)                                                                       \
	(vec_reserve(vec, (vec)->count + 1) ? -ENOMEM                                              \
					    : ((vec)->items[(vec)->count++] = (__VA_ARGS__), 0))

/* Adds zeroed items until there are at least @total. */
#define vec_extend(vec, total)                                                                     \
	({                                                                                         \
		size_t total_ = (total);                                                           \
		int failed_ = vec_reserve(vec, total_);                                            \
		if (!failed_ && total_ > (vec)->count) {                                           \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (total_ - (vec)->count) * sizeof(*(vec)->items));                   \
			(vec)->count = total_;                                                     \
		}                                                                                  \
		failed_;                                                                           \
	})

/* Adds a zeroed item and yields its address, or NULL. */
#define vec_push(vec) (vec_extend(vec, (vec)->count + 1) ? NULL : vec_last(vec))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_foreach(item, vec)                                                                     \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     (vec)->items && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

/* For new memory that will be used at random, where TLB misses are most of the cost. */
void prefer_huge_pages(void *memory, size_t size);
