/* Jansson, as recordings use it: strings of any bytes, and integers of all 64 bits. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Like Jansson's own constructors, these return NULL when out of memory. */
json_t *json_from_text(const char *text); /* JSON null for NULL */
json_t *json_from_hex(uint64_t value);

/* Members that are missing or of another type give "", 0 and @fallback. */
const char *json_get_text(const json_t *object, const char *key);
uint64_t json_get_hex(const json_t *object, const char *key);
int json_get_int(const json_t *object, const char *key, int fallback);
/* A number that is not negative. */
uint64_t json_get_count(const json_t *object, const char *key);

/* Appends @value in compact form and drops the reference to it. NULL makes @out fail. */
void json_finish(struct buffer *out, json_t *value);

/* Parses an object. Returns 0, -ENOMEM or -EBADMSG. */
int json_parse_object(const void *text, size_t size, json_t **object);
