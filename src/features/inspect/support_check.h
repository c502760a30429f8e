/* What can be measured on this machine, found out by trying. Nothing is enabled or recorded. */
#pragma once

#include "capture/events/source.h"
#include "machine/map/memory_map.h"

#define SURVEY_FINDINGS_MAX 16

struct finding {
	const char *name;
	const char *summary; /* what it is good for */
	bool works;
	char detail[sizeof(((struct error *)0)->message)]; /* what would be used, or why not */
};

struct findings {
	struct finding items[SURVEY_FINDINGS_MAX];
	size_t count;
};

struct survey {
	struct host host;
	int paranoid_level;
	struct memory_types types;
	struct memory_map map;
	bool has_map;
	struct findings sources;  /* in the order that --source auto tries them */
	struct findings accesses; /* with the best source for each */
	struct findings features;
	const char *chosen; /* the source that --source auto would use, or NULL */
};

/* The caller calls survey_free() even on failure. @survey must not move. */
int survey_take(struct survey *survey, const struct sysroot *root, struct error *err);
void survey_free(struct survey *survey);
