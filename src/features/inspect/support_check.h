/* What can be measured on this machine, found out by trying. Nothing is recorded. */
#pragma once

#include "capture/events/source.h"
#include "machine/map/memory_map.h"
#include "output/doc.h"

#define FINDINGS_MAX 16

struct finding {
	const char *name;
	const char *summary; /* what it is good for */
	bool works;
	bool has_self_test;				   /* its counts are in the detail */
	char detail[sizeof(((struct error *)0)->message)]; /* what would be used, or why not */
};

struct findings {
	struct finding items[FINDINGS_MAX];
	size_t count, failures;
};

struct support_check {
	struct host host;
	int paranoid_level;
	struct memory_types types;
	struct memory_map map;
	bool has_map;
	struct findings sources;  /* in the order that --source auto tries them */
	struct findings accesses; /* with the best source for each */
	struct findings features;
	struct node_tests nodes; /* of the hardware's event for misses */
	const char *chosen;	 /* the source that --source auto would use, or NULL */
};

/* The caller calls support_check_free() even on failure. @check must not move. */
int support_check_run(struct support_check *check, const struct sysroot *root, struct error *err);
void support_check_free(struct support_check *check);

void view_check(struct doc_node *root, const struct support_check *check);
