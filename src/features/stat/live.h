/* Counts on this machine: once, or for each run of -r. */
#pragma once

#include "features/stat/options.h"

/* Returns like a command's run(). */
int stat_count_live(struct cli *cli, const struct stat_options *options);
