/* The two ways of running top. Both return like a command's run(). */
#pragma once

#include "features/top/selection.h"
#include "options/command.h"

struct top_options {
	struct record_options record;
	uint64_t window_ns;
	uint64_t frames; /* 0 for no limit, like the next */
	uint64_t limit;	 /* of rows, in batch mode */
	bool is_batch;
	struct top_choice choice;
};

int top_print_frames(struct cli *cli, const struct top_options *options, struct watch *watch);
int top_show_screen(struct cli *cli, const struct top_options *options, struct watch *watch);
