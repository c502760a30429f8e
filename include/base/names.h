/*
 * A pool that holds each string once. Equal strings of one pool have one address, which lasts as
 * long as the pool and can serve as a hash key. A zeroed pool is empty.
 */
#pragma once

#include "base/hash.h"

struct names {
	struct hash table;
};

/* All three return NULL when out of memory. */
const char *names_add(struct names *names, const char *string);
/* Takes at most @limit bytes of a string that may lack its terminator. */
const char *names_add_bounded(struct names *names, const char *string, size_t limit);
const char *names_format(struct names *names, const char *format, ...) PRINTF_LIKE(2, 3);

void names_free(struct names *names);

/* 64 bits that stand for a string, where a rare clash does no harm. */
uint64_t string_digest(const char *string, size_t length);
