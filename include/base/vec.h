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
void array_insert(void *items, size_t *count, size_t item_size, size_t at, const void *new_items,
		  size_t number);
void array_remove(void *items, size_t *count, size_t item_size, size_t at, size_t number);
size_t array_lower_bound(const void *items, size_t count, size_t item_size, const void *key,
			 int (*compare)(const void *key, const void *item));

/* The rising order of items that are such a number, or structs that begin with one. */
int compare_u64(const void *a, const void *b);
int compare_int(const void *a, const void *b);
/* For vec_search(): @range begins with its first address and the one after its last. */
int compare_address_to_range(const void *address, const void *range);

/* Those that add items yield 0 or -ENOMEM. */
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

/* Puts copies of @number items before the one at index @at. */
#define vec_insert(vec, at, new_items, number)                                                     \
	({                                                                                         \
		size_t number_ = (number);                                                         \
		int failed_ = vec_reserve(vec, (vec)->count + number_);                            \
		if (!failed_)                                                                      \
			array_insert((vec)->items, &(vec)->count, sizeof(*(vec)->items), at,       \
				     new_items, number_);                                          \
		failed_;                                                                           \
	})

#define vec_append_all(vec, new_items, number) vec_insert(vec, (vec)->count, new_items, number)

/* Takes out @number items from index @at on, and keeps the order of the rest. */
#define vec_remove(vec, at, number)                                                                \
	array_remove((vec)->items, &(vec)->count, sizeof(*(vec)->items), at, number)

/* Adds a zeroed item and yields its address, or NULL. */
#define vec_push(vec) (vec_extend(vec, (vec)->count + 1) ? NULL : vec_last(vec))

/* For a vec of pointers: adds one to a new zeroed item, and yields it, or NULL. */
#define vec_push_new(vec)                                                                          \
	({                                                                                         \
		__typeof__(*(vec)->items) made_ = NULL;                                            \
		if (!vec_reserve(vec, (vec)->count + 1) && (made_ = calloc(1, sizeof(*made_))))    \
			(vec)->items[(vec)->count++] = made_;                                      \
		made_;                                                                             \
	})

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_foreach(item, vec)                                                                     \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     (vec)->items && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* The same with a @context for @compare. */
#define vec_sort_with(vec, compare, context)                                                       \
	((vec)->count                                                                              \
		 ? qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, context)    \
		 : (void)0)

/* In a sorted one: an item that equals @key, or NULL. @compare gets the key first. */
#define vec_search(vec, key, compare)                                                              \
	((vec)->count ? bsearch(key, (vec)->items, (vec)->count, sizeof(*(vec)->items), compare)   \
		      : NULL)

/* Likewise, the index of the first item that is not below @key, or else the count. */
#define vec_lower_bound(vec, key, compare)                                                         \
	array_lower_bound((vec)->items, (vec)->count, sizeof(*(vec)->items), key, compare)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

/* For new memory that will be used at random, where TLB misses are most of the cost. */
void prefer_huge_pages(void *memory, size_t size);
