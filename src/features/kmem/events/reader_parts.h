/* What the call chain of an allocation tells. Failures are -ENOMEM and -E2BIG. */
#pragma once

#include "features/kmem/events/event_reader.h"

void call_chains_init(struct kmem_reader *reader);

/* Sets the call site and the owner of a page allocation, and cuts @chain to what decided them. */
int call_chains_find_owner(struct kmem_reader *reader, struct sample_bytes *chain,
			   struct kmem_kind *kind);

/* Returns the number of the stack, without the allocators' own frames; 0 if nothing is known. */
int call_chains_find_stack(struct kmem_reader *reader, struct sample_bytes chain,
			   uint64_t call_site);
