/* How to record on a given machine, for messages about a file that came from it. */
#pragma once

#include "machine/machine.h"

/* A sentence, with commands, on how to sample accesses with physical addresses there. */
const char *record_advice_for_addresses(const struct machine *machine);

/* Whether "memtype record" can sample loads there by itself: by PEBS, IBS or the timer. */
bool record_advice_has_sources(const struct machine *machine);
