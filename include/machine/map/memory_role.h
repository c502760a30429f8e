/* Where memory stands when pages are to be placed: whether they can move there, or away. */
#pragma once

#include "machine/map/memory_map.h"

enum memory_role {
	ROLE_UNKNOWN,
	ROLE_DRAM,
	ROLE_SLOW,    /* RAM of the slow tier: its pages can move */
	ROLE_STORAGE, /* fsdax and devdax: it can be cached, never moved */
	ROLE_FAST,    /* HBM and the like: what is there stays there */
	ROLE_DEVICE,  /* a GPU's, which its driver places */
	ROLE_KINDS,
};

enum memory_role role_of(const struct memory_class *class);

/* Such memory is in no move, and what it holds needs neither DRAM nor a slow tier. */
static inline bool role_stays(enum memory_role role)
{
	return role == ROLE_FAST || role == ROLE_DEVICE;
}
