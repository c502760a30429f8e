/* Options and steps shared by the commands that read a recording or this machine's map. */
#pragma once

#include "model/model.h"
#include "options/command.h"

#define DEFAULT_RECORDING "memtype.data"

struct map_options {
	const char *iomem;
	struct overrides overrides; /* the command frees them with vec_free() */
};

/* --iomem; and --override and --overrides. */
struct option_group iomem_option(struct map_options *options);
struct option_group override_options(struct overrides *overrides);
/* -i, for a command that reads one recording. */
struct option_group input_option(const char **path);

/* A NULL @path means the default. The caller calls recording_close() even on failure. */
int input_open(struct cli *cli, struct recording *recording, const char *path,
	       const struct map_options *options);

/* model_replay(), with a progress line. */
int input_replay(struct cli *cli, struct model *model);

/* EXIT_DAMAGED or EXIT_DONE, for after the result is printed. */
int input_exit_code(const struct recording *recording);

/* This machine, or the map in --iomem alone. It must not move. */
struct live_map {
	struct machine machine;
	struct memory_types types;
	struct memory_map map;
};

/* The caller calls live_map_free() even on failure. */
int live_map_read(struct cli *cli, struct live_map *live, const struct map_options *options);
void live_map_free(struct live_map *live);

#define NO_SAMPLES_MESSAGE                                                                         \
	"nothing was measured: the target gave no samples. Let it run for longer, sample more often (-c, -F), or see first touches with --source faults"
