/*
 * A runtime that maps its heap in small pieces would fill a table, so small mappings share one row.
 */
#pragma once

#include "recording/payloads/residency.h" /* RESIDENCY_OTHER_MAPPINGS is that row's name */

#define MANY_SMALL_MAPPINGS 32

static inline bool mapping_is_small(const char *name, uint64_t bytes)
{
	return bytes < 2 * MIB && string_starts(name, "[anon");
}
