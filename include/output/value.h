/* One figure or name in a result, which each format writes in its own way. */
#pragma once

#include <math.h>

#include "base/buffer.h"

enum value_kind {
	VALUE_NULL, /* not measured: null in JSON, empty in CSV, "-" or a reason for people */
	VALUE_TEXT,
	VALUE_BOOL,
	VALUE_COUNT,	    /* grouped in thousands for people */
	VALUE_ID,	    /* a pid, CPU or node: never grouped */
	VALUE_BYTES,	    /* with a unit for people */
	VALUE_SIGNED_BYTES, /* the same, with a sign */
	VALUE_ADDRESS,
	VALUE_SHARE, /* a fraction of 1; a percentage for people */
	VALUE_REAL,
	VALUE_SECONDS, /* held in nanoseconds; seconds in JSON and CSV */
	VALUE_SPLIT,   /* a bar of shares, for people only: give its column no key */
};

#define VALUE_SPLIT_PARTS 6

struct value {
	enum value_kind kind;
	union {
		const char *text;
		uint64_t count;
		int64_t number;
		double real;
		/* Fractions of the bar's full length. Each part has a pattern and a colour. */
		float split[VALUE_SPLIT_PARTS];
	};
};

static inline struct value value_null(void)
{
	return (struct value){ .kind = VALUE_NULL, .text = NULL };
}

/* Null, shown to people as @reason. */
static inline struct value value_missing(const char *reason)
{
	return (struct value){ .kind = VALUE_NULL, .text = reason };
}

static inline struct value value_if(bool known, struct value value)
{
	return known ? value : value_null();
}

/* Null for NULL. Documents copy the text. */
static inline struct value value_text(const char *text)
{
	return (struct value){ .kind = text ? VALUE_TEXT : VALUE_NULL, .text = text };
}

static inline struct value value_bool(bool flag)
{
	return (struct value){ .kind = VALUE_BOOL, .count = flag };
}

static inline struct value value_count(uint64_t count)
{
	return (struct value){ .kind = VALUE_COUNT, .count = count };
}

/* Null if negative. */
static inline struct value value_id(int64_t id)
{
	return value_if(id >= 0, (struct value){ .kind = VALUE_ID, .count = (uint64_t)id });
}

static inline struct value value_bytes(uint64_t bytes)
{
	return (struct value){ .kind = VALUE_BYTES, .count = bytes };
}

static inline struct value value_signed_bytes(int64_t bytes)
{
	return (struct value){ .kind = VALUE_SIGNED_BYTES, .number = bytes };
}

static inline struct value value_address(uint64_t address)
{
	return (struct value){ .kind = VALUE_ADDRESS, .count = address };
}

/* Null for 0 / 0 and the like, as is value_real(). */
static inline struct value value_share(double fraction)
{
	return value_if(isfinite(fraction),
			(struct value){ .kind = VALUE_SHARE, .real = fraction });
}

static inline struct value value_real(double real)
{
	return value_if(isfinite(real), (struct value){ .kind = VALUE_REAL, .real = real });
}

static inline struct value value_seconds(uint64_t ns)
{
	return (struct value){ .kind = VALUE_SECONDS, .count = ns };
}

/* An estimate, rounded to whole bytes. Null for NAN; and for 0 too, where that means unknown. */
struct value value_size(double bytes);
struct value value_known_size(double bytes);
/* Likewise a count. */
struct value value_estimate(double count);

/* Numbers are aligned to the right. */
bool value_is_number(struct value value);

/* For people: with units, and with names made inert. Nothing for a split. */
void value_format_human(struct value value, struct buffer *out);

/* For programs: full precision, no units, no quoting. Nothing for null, text or a split. */
void value_format_exact(struct value value, struct buffer *out);
