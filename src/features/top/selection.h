/* Which of a frame's rows are shown, and in what order. */
#pragma once

#include "features/top/frame.h"

enum top_list {
	LIST_PROCESSES,
	LIST_CGROUPS,
	LIST_MAPPINGS,
};

enum top_order {
	ORDER_SHARE,
	ORDER_SLOW, /* the share that goes to the slow tier */
	ORDER_RESIDENT,
	ORDER_NAME,
	ORDER_PID,
	TOP_ORDERS,
};

struct top_choice {
	enum top_list list;
	enum top_order order;
	const char *filter; /* a pid, or a part of a name or cgroup in any case; or NULL */
	int pid;	    /* whose mappings */
	const char *cgroup; /* only its processes; or NULL */
};

/* Starts zeroed. It points into the frame. */
struct top_selection {
	VEC(const struct top_row *);
};

/* Replaces what @selection holds. Returns 0 or -ENOMEM. */
int top_select(struct top_selection *selection, const struct top_frame *frame,
	       const struct top_choice *choice);

extern const char *const top_order_names[TOP_ORDERS];
