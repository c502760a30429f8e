/* Where the kernel maps physical memory and its own code, from the headers of /proc/kcore. */
#pragma once

#include "base/macros.h"

/* A zeroed layout is unknown, and translates nothing. */
struct kcore_layout {
	/*
	 * The linear map, from where physical address 0 would be up to the next area. kcore lists
	 * only the RAM of the moment, but other memory has its place in the same map.
	 */
	uint64_t linear_start, linear_end;
	/* The kernel's image, where it is mapped apart; else 0. */
	uint64_t text_start, text_end;
	uint64_t text_offset; /* in the file */
};

/* Returns -ENOEXEC, and zeroes @layout, unless the headers show one linear map. */
int kcore_read_layout(struct kcore_layout *layout, int fd);

/* The physical address, or 0 outside the linear map. */
static inline uint64_t kcore_translate(const struct kcore_layout *layout, uint64_t address)
{
	if (address < layout->linear_start || address >= layout->linear_end)
		return 0;
	return address - layout->linear_start;
}
