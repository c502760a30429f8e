/* The processes of the machine, as they are now. */
#pragma once

#include "machine/sysroot.h"

/* Adds all but the caller to @pids. */
int process_list_all(struct idlist *pids, const struct sysroot *root);
