/* Whether this CPU's timer ticks land behind the load that it waits for. An emulator's do not. */
#pragma once

#include "capture/host.h"

/* Takes about 50 ms. Returns -ENOTSUP, with a message, if they do not. */
int wait_self_test(const struct host *host, struct error *err);
