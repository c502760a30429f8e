/* Jansson, as recordings use it: strings of any bytes, and integers of all 64 bits. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* JSON null for NULL. Like Jansson's own constructors, it returns NULL when out of memory. */
json_t *json_from_text(const char *text);

/* Members that are missing or of another type give "", @fallback and 0. */
const char *json_get_text(const json_t *object, const char *key);
int json_get_int(const json_t *object, const char *key, int fallback);
/* A number that is not negative. */
uint64_t json_get_count(const json_t *object, const char *key);

/* Appends @value in compact form and drops the reference to it. NULL makes @out fail. */
void json_finish(struct buffer *out, json_t *value);

/* Parses an object. Returns 0, -ENOMEM or -EBADMSG. */
int json_parse_object(const void *text, size_t size, json_t **object);

/* How a field of a struct is saved, and what it becomes if the member is missing or wrong. */
enum member_kind {
	MEMBER_TEXT,  /* an array of char; "" */
	MEMBER_INT,   /* 32 bits; -1 */
	MEMBER_COUNT, /* uint64_t; 0 */
	MEMBER_HEX,   /* uint64_t as a string, which keeps all 64 bits; 0 */
	MEMBER_BOOL,  /* false */
	MEMBER_WORD,  /* an enum, by its name in @words; 0 */
	MEMBER_LIST,  /* a VEC() of structs that @members describes; empty */
};

/* A table of these, which ends with a zeroed one, describes a struct for both directions. */
struct json_member {
	const char *key;
	enum member_kind kind;
	size_t offset;
	size_t size;  /* of the field, or of one item of a list */
	size_t limit; /* how many words there are, or the most items that a list may have */
	const char *const *words;
	const struct json_member *members;
};

#define MEMBER_AS(key, type, field, kind)                                                          \
	{                                                                                          \
		key, MEMBER_##kind, offsetof(struct type, field),                                  \
			sizeof(((struct type *)0)->field)                                          \
	}
#define MEMBER_OF(type, field, kind) MEMBER_AS(#field, type, field, kind)
#define WORD_AS(key, type, field, words)                                                           \
	{                                                                                          \
		key, MEMBER_WORD, offsetof(struct type, field), 0, ARRAY_SIZE(words), words        \
	}
#define LIST_OF(type, field, members, limit)                                                       \
	{                                                                                          \
#field, MEMBER_LIST, offsetof(struct type, field),                                 \
			sizeof(*((struct type *)0)->field.items), limit, NULL, members             \
	}

/* NULL when out of memory. */
json_t *json_from_struct(const struct json_member *members, const void *from);
/* Replaces the fields in @members. Only a list can fail: -ENOMEM, or -EBADMSG past its limit. */
int json_to_struct(const struct json_member *members, const json_t *object, void *to);
