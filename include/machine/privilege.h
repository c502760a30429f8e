/* Capabilities: which we have, what to tell a user who lacks one, and giving them up. */
#pragma once

#include <sys/capability.h>

#include "base/error.h"
#include "machine/sysroot.h"

/* A set of capabilities is a mask of these. */
#define PRIVILEGE(capability) (UINT64_C(1) << (capability))

/* To open another process's pagemap and maps, and see frames in them. */
#define PRIVILEGES_PAGEMAP                                                                         \
	(PRIVILEGE(CAP_SYS_ADMIN) | PRIVILEGE(CAP_SYS_PTRACE) | PRIVILEGE(CAP_DAC_READ_SEARCH))

bool privilege_has(cap_value_t capability);

/*
 * Gives up, for the calling thread and those that it starts later, every capability but these.
 * The ones in @in_reserve are kept but have no effect until privilege_raise().
 */
int privilege_keep(uint64_t in_effect, uint64_t in_reserve, struct error *err);
int privilege_raise(cap_value_t capability);

/* For a child about to exec: nothing that this program's file granted is handed on. */
int privilege_disinherit(void);

/*
 * Sets the message "@what needs CAP_X: ..." with the commands that grant the capabilities in
 * @needed, and returns -EACCES.
 */
int privilege_explain(struct error *err, uint64_t needed, const char *what);

/* kernel.perf_event_paranoid. */
int privilege_paranoid_level(const struct sysroot *root);
