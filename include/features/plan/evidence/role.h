/* What a plan may do with each kind of memory, and on which socket it is. */
#pragma once

#include "recording/payloads/residency.h"
#include "recording/recording.h"

#define PLAN_SOCKETS 64
#define PLAN_UNKNOWN_SOCKET PLAN_SOCKETS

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
enum memory_role resident_role(const struct recording *recording,
			       const struct residency_range *range);

/* Such memory is in no move, and what it holds needs neither DRAM nor a slow tier. */
static inline bool role_stays(enum memory_role role)
{
	return role == ROLE_FAST || role == ROLE_DEVICE;
}

static inline uint8_t socket_number(int socket)
{
	return socket >= 0 && socket < PLAN_SOCKETS ? (uint8_t)socket : PLAN_UNKNOWN_SOCKET;
}
