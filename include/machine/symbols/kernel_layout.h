/* What places and names a slab object: the linear map, and the slab caches. */
#pragma once

#include "machine/symbols/kcore.h"
#include "machine/sysroot.h"

#define SLAB_CACHES_MAX 65536

struct slab_cache {
	char name[64];
	uint32_t object_bytes; /* what an allocation from it is traced as requesting */
	uint32_t slot_bytes;   /* and as getting */
	bool is_reclaimable;
};

/* Starts zeroed, which is unknown. vec_free() frees the caches. */
struct kernel_layout {
	struct kcore_layout map;
	VEC(struct slab_cache) caches; /* merged ones under each of their names */
};

/* Whatever cannot be read stays unknown, so the only failure is -ENOMEM. */
int kernel_layout_read(struct kernel_layout *layout, const struct sysroot *root);

void kernel_layout_encode(const struct kernel_layout *layout, struct buffer *out);
/* Returns 0, -ENOMEM or -EBADMSG. */
int kernel_layout_decode(struct kernel_layout *layout, struct cursor *cursor);
