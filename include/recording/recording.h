/*
 * A recording that is open for reading: ours or perf's, as a file, a pipe or a directory.
 *
 * Opening reads all that comes before the first sample, so the events, the measurements, the
 * machine and the first memory map are then known. replay() reads the rest, once; the counts, the
 * losses and the damage are final after it.
 */
#pragma once

#include "base/error.h"
#include "machine/map/memory_map.h"
#include "recording/format/features.h"
#include "recording/format/payload.h"
#include "recording/losses.h"
#include "recording/payloads/session.h"
#include "recording/stream.h"

#define RECORDING_MAPS_MAX 4096
#define RECORDING_SEGMENTS_MAX 2000000 /* in all of its maps */
#define RECORD_TYPES_COUNTED 128

/* All may be NULL. They must last as long as the recording. */
struct recording_options {
	const char *iomem_path; /* a map to use in place of the recording's own */
	const struct overrides *overrides;
	const struct sysroot *live; /* lends its map to a file of perf's that was recorded on it */
};

enum map_origin {
	MAP_NONE, /* every address is N/A */
	MAP_RECORDED,
	MAP_GIVEN,
	MAP_LIVE,
};

struct timed_map {
	uint64_t since;
	struct memory_map map;
};

struct recording {
	const char *name; /* for messages */
	struct recording_options options;
	bool is_ours;
	bool is_pipe;
	struct events events;
	struct measurements measurements;
	struct features features;
	struct machine machine; /* at the start */
	struct session session;

	enum map_origin map_origin;
	struct memory_types types;    /* may grow with each new map */
	VEC(struct timed_map *) maps; /* at least one; they never move */

	uint64_t samples;
	uint64_t record_counts[RECORD_TYPES_COUNTED];
	uint64_t first_sample_time, last_sample_time; /* of those replayed; 0 without any */
	struct losses losses;
	const char *damage; /* the first that was found; NULL while it is whole */
	bool has_arm_spe;
	struct notes notes;

	/* For the reader alone. */
	VEC(struct stream *) streams;
	struct stream *stream; /* the one being read; NULL at the end */
	uint64_t bytes;	       /* of all files; 0 for a pipe */
	uint64_t modified;     /* seconds since 1970; 0 for a pipe */
	bool is_directory;
	bool is_open;	     /* the events are settled */
	bool lacks_features; /* as a file of ours does until it is finished */
	struct buffer head;  /* records that were read while opening */
	struct payload_assembler payloads;
	size_t segments;
};

/* @path may be "-". Call recording_close() even on failure. @recording must not move. */
int recording_open(struct recording *recording, const char *path,
		   const struct recording_options *options, struct error *err);
/* The same from the start of @fd, which it takes over. */
int recording_open_fd(struct recording *recording, int fd, const char *name,
		      const struct recording_options *options, struct error *err);
void recording_close(struct recording *recording);

/* False for a default file of perf mem, although it has measurements. */
bool recording_has_physical_addresses(const struct recording *recording);
/* These fail with the remedy unless samples have physical addresses, or there is a map. */
int recording_require_addresses(const struct recording *recording, struct error *err);
int recording_require_map(const struct recording *recording, struct error *err);

/* The index of the map that held at @time, among those read so far. */
static inline size_t recording_map_index(const struct recording *recording, uint64_t time)
{
	size_t index = recording->maps.count - 1;

	while (unlikely(index) && recording->maps.items[index]->since > time)
		index--;
	return index;
}

static inline const struct memory_map *recording_map(const struct recording *recording,
						     uint64_t time)
{
	return &recording->maps.items[recording_map_index(recording, time)]->map;
}

/* The measurement of a sample, or NULL. */
static inline const struct measurement *recording_measurement(const struct recording *recording,
							      const struct sample *sample)
{
	int index = sample->event->measurement;

	return index == NO_MEASUREMENT ? NULL : &recording->measurements.items[index];
}

/* When it began and ended, on the samples' clock: by the recorder's word, else by the samples. */
uint64_t recording_start(const struct recording *recording);
uint64_t recording_end(const struct recording *recording);

/* Adds all that qualifies any figure drawn from it: damage, losses, where the map came from. */
void recording_caveats(const struct recording *recording, struct notes *notes);

/* Takes a @result of -EBADMSG as damage, which is no error, and gives 0 for it. Others pass. */
int recording_survive(struct recording *recording, int result, const char *damage);

static inline void recording_mark_damaged(struct recording *recording, const char *how)
{
	if (!recording->damage)
		recording->damage = how;
}
