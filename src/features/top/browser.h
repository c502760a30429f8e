/* What the screen shows of a frame, and how keys change that. */
#pragma once

#include <limits.h>

#include "features/top/selection.h"
#include "features/top/terminal.h"

#define FILTER_SIZE 64

/* Where the cursor is. It stays on its row when a new frame changes the order. */
struct browser_cursor {
	size_t at, first_shown;
	bool follows; /* it has been moved; until then it stays on the first row */
	int pid;
	uint64_t start, name_digest;
};

/* It must not move. */
struct browser {
	struct top_frame frame;
	bool has_frame;
	struct top_choice choice;
	struct top_selection rows;
	struct browser_cursor cursors[LIST_MAPPINGS + 1];
	size_t page; /* how many rows fit */
	char filters[LIST_MAPPINGS + 1][FILTER_SIZE];
	bool is_typing, shows_notes;
	char cgroup[PATH_MAX]; /* that was opened, or "" */
	char process[64];      /* the name of the one that was opened */
};

void browser_init(struct browser *browser, const struct top_choice *choice);
void browser_free(struct browser *browser);

/* Takes @frame over, and zeroes it. All three return 0 or -ENOMEM. */
int browser_set_frame(struct browser *browser, struct top_frame *frame);
/* @key is from getch(). Returns 1 for a key that quits. */
int browser_press(struct browser *browser, int key);
int browser_draw(struct browser *browser, const struct top_terminal *terminal);
