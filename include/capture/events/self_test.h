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

/* Tests @event from one of @cpus, on a buffer in @node. It does not run if the node takes none. */
void self_test_on_node(struct self_test *test, const struct capture_event *event,
		       const struct host *host, const struct idlist *cpus, int node);

struct node_test {
	int node;
	bool is_remote; /* from a CPU of another socket than the node's */
	struct self_test test;
};

/* Starts zeroed; vec_free() frees it. */
struct node_tests {
	struct node_test *items;
	size_t count;
	size_t capacity;
};

/*
 * Tests the event for misses at @first on each node without CPUs, and adds to @list the event that
 * covers a node where it fails. It fails with -EIO if none does; @tests has all nodes all the same.
 */
int self_test_nodes(struct node_tests *tests, struct event_list *list, size_t first,
		    const struct host *host, struct error *err);
