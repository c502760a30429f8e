/* Finding tracepoints. */
#pragma once

#include "base/error.h"
#include "machine/sysroot.h"

/*
 * Returns a descriptor of tracefs's top folder. Where it is not mounted, this makes a mount that
 * is attached nowhere and ends with the descriptor, so the machine is left as it was.
 */
int tracefs_open(const struct sysroot *root, struct error *err);

/* Replaces what @out holds with a file such as "events/kmem/kfree/format". */
int tracefs_read(int tracefs, const char *path, struct buffer *out);

/* The number to put in an attr's config, or -ENOENT if this kernel has no such tracepoint. */
int tracefs_event_id(int tracefs, const char *system, const char *name);
