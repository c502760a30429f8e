/*
 * Names the data that a sample touched: a global variable, a large block by the function that
 * allocated it, or page cache by its file. Locating is cheap enough for each sample. The names come
 * after the replay, since the payloads that give them follow the samples.
 */
#pragma once

#include "model/resolved_sample.h"
#include "model/symbols/symbolizer.h"

enum data_kind {
	DATA_MAPPING, /* nothing is known but its mapping */
	DATA_VARIABLE,
	DATA_BLOCK,
	DATA_PAGE_CACHE,
};

/* The bit of @kind in a set of kinds. */
#define DATA_KIND(kind) (1U << (kind))

/* Two words, for a hash key. */
struct data_location {
	uint64_t which; /* the kind in its low half; in the high half, the index of a mapping */
	uint64_t where; /* a variable's offset, the number of a call, or a frame */
};

struct data_name {
	enum data_kind kind;
	const char *name; /* a variable, a function or a path; for DATA_MAPPING, the mapping's */
	const char *file; /* that holds the variable or the function, else NULL */
};

struct data_names {
	struct recording *recording;
	struct processes *processes;
	struct symbolizer *symbolizer;
	unsigned int kinds;
	bool has_page_cache;
	VEC(struct data_name) sites; /* by their number */
	struct hash calls, frames;
	struct names names;
};

/* Only the payloads of @kinds are read. All that it is given must outlive @data. */
void data_names_init(struct data_names *data, struct recording *recording,
		     struct processes *processes, struct symbolizer *symbolizer,
		     unsigned int kinds);
void data_names_free(struct data_names *data);

/* A payload that cannot be decoded marks the recording as damaged. */
int data_names_take_payload(struct data_names *data, const struct payload *payload);

/* The frame of a sample that may be page cache, or 0. */
static inline uint64_t data_names_frame(const struct data_names *data,
					const struct resolved_sample *sample)
{
	if (likely(sample->range.mapping->kind != MAPPING_KERNEL) || !data->has_page_cache)
		return 0;
	return sample->physical / data->recording->machine.page_size;
}

/* After the replay: the file that held @frame, or NULL. */
const char *data_names_cached_file(const struct data_names *data, uint64_t frame);

/* Looks only for @kinds. @sample was resolved with NEEDS_MAPPING. Returns 0 or -ENOMEM. */
int data_names_locate(struct data_names *data, const struct resolved_sample *sample,
		      unsigned int kinds, struct data_location *location);

/* After the replay. The strings last as long as @data and its processes. */
int data_names_get(struct data_names *data, struct data_location location, struct data_name *name);

/* "variable", "block", "page cache" or "mapping". */
const char *data_kind_name(enum data_kind kind);
