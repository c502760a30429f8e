/*
 * Tries a hardware event on a buffer of our own, and compares its samples with pagemap. An event
 * can open and still give no usable address: in a virtual machine, or on a CPU that we do not know.
 */
#pragma once

#include "capture/events/event_list.h"

struct self_test {
	bool has_run; /* not without pagemap's frames, or the right to run on the event's CPUs */
	bool passed;
	uint32_t samples;	     /* of this thread, in all */
	uint32_t right, zero, wrong; /* physical addresses of those that name the buffer */
	bool kernel_decodes_ibs;     /* a sample's own fields were filled from IBS's registers */
	char summary[400];	     /* all of that and the machine, for a bug report */
};

/*
 * Tests each event of @list from @first on that samples addresses, until one fails; @test describes
 * the last. It takes a few milliseconds, and 0.2 s of CPU time for an event that gives nothing.
 */
void self_test_run(struct self_test *test, const struct event_list *list, size_t first,
		   const struct host *host);
