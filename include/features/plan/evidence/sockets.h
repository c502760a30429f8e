/* A plan keeps its figures by socket, with one more place for what is on none that is known. */
#pragma once

#include <stdint.h>

#define PLAN_SOCKETS 64
#define PLAN_UNKNOWN_SOCKET PLAN_SOCKETS

static inline uint8_t socket_number(int socket)
{
	return socket >= 0 && socket < PLAN_SOCKETS ? (uint8_t)socket : PLAN_UNKNOWN_SOCKET;
}
