#include "base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "base/units.h"

/* Parsed JSON takes up to 100 times the memory of its text. */
#define JSON_SIZE_MAX (8 * MIB)

json_t *json_from_text(const char *text)
{
	struct buffer valid = { 0 };
	json_t *string;

	if (!text)
		return json_null();
	text_repair(&valid, text);
	string = valid.failed ? NULL : json_string_nocheck(valid.data);
	buffer_free(&valid);
	return string;
}

json_t *json_from_hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

uint64_t json_get_hex(const json_t *object, const char *key)
{
	uint64_t value;

	return parse_hex(json_get_text(object, key), &value) ? 0 : value;
}

int json_get_int(const json_t *object, const char *key, int fallback)
{
	const json_t *member = json_object_get(object, key);
	json_int_t value = json_integer_value(member);

	return json_is_integer(member) && value >= INT_MIN && value <= INT_MAX ? (int)value
									       : fallback;
}

uint64_t json_get_count(const json_t *object, const char *key)
{
	json_int_t value = json_integer_value(json_object_get(object, key));

	return value > 0 ? (uint64_t)value : 0;
}

static int add_dumped(const char *bytes, size_t size, void *out)
{
	buffer_add(out, bytes, size);
	return buffer_status(out);
}

void json_finish(struct buffer *out, json_t *value)
{
	if (!value || json_dump_callback(value, add_dumped, out, JSON_COMPACT))
		out->failed = true;
	json_decref(value);
}

int json_parse_object(const void *text, size_t size, json_t **object)
{
	json_error_t error;

	*object = NULL;
	if (!size || size > JSON_SIZE_MAX)
		return -EBADMSG;
	*object = json_loadb(text, size, 0, &error);
	if (json_is_object(*object))
		return 0;
	if (!*object && json_error_code(&error) == json_error_out_of_memory)
		return -ENOMEM;
	json_decref(*object);
	*object = NULL;
	return -EBADMSG;
}
