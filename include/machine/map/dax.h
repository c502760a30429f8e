/* From files and block devices to the NVDIMM namespace or DAX device that holds them. */
#pragma once

#include <sys/types.h>

#include "machine/machine.h"

/* The namespace under a block device, a partition or a mapped device; or NULL. */
const struct machine_device *dax_namespace_of(const struct sysroot *root,
					      const struct machine *machine, dev_t block_device);

/* The DAX device that a character device is, or NULL. */
const struct machine_device *dax_device_of(const struct sysroot *root,
					   const struct machine *machine, dev_t character_device);

/* The size of a namespace's block device, which is all but its metadata; 0 if it has none. */
uint64_t dax_namespace_usable_bytes(const struct sysroot *root, const char *name);

/* The size of the pages in which @path is mapped, if it is a device such as /dev/dax0.0; else 0. */
uint64_t dax_page_size(const struct sysroot *root, const char *path);

/* An address in the data of @device, which tells its type. */
static inline uint64_t dax_data_address(const struct machine_device *device)
{
	return device->start ? device->start + device->size / 2 : 0;
}
