/* The running kernel's code, and its linear map of physical memory, both from /proc/kcore. */
#pragma once

#include "machine/sysroot.h"

struct timer_kernel {
	int kcore;		       /* negative if the kernel cannot be read */
	uint64_t text_start, text_end; /* ends are exclusive */
	uint64_t text_offset;	       /* in the file */
	uint64_t linear_start, linear_end;
};

static inline bool timer_is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Needs CAP_SYS_RAWIO. Returns 0 or a negative errno; either way it may be closed. */
int timer_kernel_open(struct timer_kernel *kernel, const struct sysroot *root);
void timer_kernel_close(struct timer_kernel *kernel);

/* Returns how many bytes it copied, which is 0 outside the kernel's own image. */
size_t timer_kernel_read_code(const struct timer_kernel *kernel, uint64_t address, void *bytes,
			      size_t size);

/* The physical address, or 0 outside the linear map. */
uint64_t timer_kernel_translate(const struct timer_kernel *kernel, uint64_t address);
