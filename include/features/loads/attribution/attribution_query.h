/* What to group samples by, which to keep, and in what order: --by, --filter, --sort, --limit. */
#pragma once

#include "base/error.h"
#include "machine/sysroot.h"

enum attribution_key {
#define ATTRIBUTION_KEY(enumerator, ...) enumerator,
#include "attribution_keys.def"
#undef ATTRIBUTION_KEY
	ATTRIBUTION_KEYS,
};

#define NO_NUMBER UINT64_MAX

/* A name that is not known is "[unknown]"; a number, NO_NUMBER. */
struct label {
	const char *name; /* NULL for keys that have none */
	uint64_t number;
	uint64_t extra;
};

static inline bool key_names_data(enum attribution_key key)
{
	return key == KEY_VARIABLE || key == KEY_ALLOCATOR || key == KEY_DATA;
}

/* For those keys: the program or library that the name is from, or NULL. */
static inline const char *label_file(const struct label *label)
{
	return (const char *)(uintptr_t)label->extra;
}

struct attribution_filter {
	enum attribution_key key;
	bool excludes;
	const char *values; /* with commas between them */
};

enum sort_kind {
	SORT_BY_SHARE,
	SORT_BY_SAMPLES,
	SORT_BY_KEY,
	SORT_BY_TYPE, /* the share that is on the types that match a pattern */
};

struct attribution_sort {
	enum sort_kind kind;
	bool is_reversed; /* amounts fall and keys rise, unless reversed */
	size_t position;  /* of the key, in the query */
	char type[64];
};

/* Zeroed and given its keys, it asks for all rows by falling share. */
struct attribution_query {
	enum attribution_key keys[ATTRIBUTION_KEYS];
	size_t key_count;
	VEC(struct attribution_filter) filters; /* the caller frees them with vec_free() */
	struct attribution_sort sorts[ATTRIBUTION_KEYS];
	size_t sort_count;
	uint64_t limit;	    /* of rows in each table; 0 for none */
	uint64_t time_step; /* 0 for a round one that gives at most 20 steps */
	uint64_t start;	    /* of the span that is replayed, if it has one */
	bool by_name; /* processes, threads and mappings of one name are one, with no number */
	bool wants_block_sums;
	const struct sysroot *root; /* where to look for symbols; NULL to show addresses */
};

const char *attribution_key_name(enum attribution_key key);
/* The place of @key among the query's, or -1. */
int attribution_key_position(const struct attribution_query *query, enum attribution_key key);

/* These take the text of the options, keys first, and fail as wrong usage. A filter's must last. */
int attribution_parse_keys(struct attribution_query *query, const char *text, struct error *err);
int attribution_parse_sort(struct attribution_query *query, const char *text, struct error *err);
int attribution_parse_filter(struct attribution_query *query, const char *text, struct error *err);

/* Whether any of @values, as in a filter, matches @label. */
bool label_matches(enum attribution_key key, const struct label *label, const char *values);
/* Whether @label passes all the filters on @key. */
bool attribution_keeps(const struct attribution_query *query, enum attribution_key key,
		       const struct label *label);
