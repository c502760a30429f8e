/* perf's optional sections, which describe the machine and the events. */
#pragma once

#include "machine/machine.h"
#include "recording/format/event.h"

#define FEATURES_SIZE_MAX (256 * MIB)

/* Their bytes, as in the file. A zeroed set is empty. */
struct features {
	uint32_t present;
	struct buffer data[FEATURES_KNOWN];
};

static inline bool features_have(const struct features *features, enum feature feature)
{
	return features->present >> feature & 1;
}

/* Marks the feature as present, and returns its emptied buffer to be filled. */
struct buffer *features_begin(struct features *features, enum feature feature);
/* Over nothing if the feature is absent. */
struct cursor features_cursor(const struct features *features, enum feature feature);
void features_free(struct features *features);

void feature_add_string(struct buffer *out, const char *string);

/*
 * What perf's own files tell of their machine and their events' names. A feature that makes no
 * sense is passed over, so the only failure is -ENOMEM.
 */
int features_read_machine(const struct features *features, struct machine *machine);
void features_read_event_names(const struct features *features, struct events *events);
/* perf's command line, with spaces between the words. */
void features_read_command(const struct features *features, char *text, size_t size);

/* Describes @machine, and the command line @argv, for stock perf. Begin FEATURE_STAT first. */
void features_add_machine(struct features *features, const struct machine *machine,
			  char *const *argv);
