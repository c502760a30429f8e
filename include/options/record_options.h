/* Options and steps shared by the commands that measure a target. */
#pragma once

#include "capture/recorder/recorder.h"
#include "options/command.h"

/* -a, -C, -p, -G, --duration and --user. */
struct option_group target_options_group(struct target_options *options);
/* --source, --access, --min-latency, -e, -c and -F. */
struct option_group sampling_options_group(struct record_options *options);
/* -o, -m and -z. */
struct option_group record_file_options_group(struct record_options *options);
struct option_group record_switch_group(struct record_options *options);
/* --kmem and --no-residency. */
struct option_group record_extras_group(struct record_options *options);

/* Takes @operands as the command, if there are any, and checks the options against each other. */
int record_options_settle(struct cli *cli, struct record_options *options, char **operands);

/* Records to the file in @options, or the default, and says so. Returns like a command's run(). */
int record_to_file(struct cli *cli, struct record_options *options);

/* What to return when recorder_run() has failed: a command that cannot run has its own codes. */
int record_failed(struct cli *cli, const struct record_result *result, int failure);
