#include "base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

/* Parsed JSON takes up to 100 times the memory of its text. */
#define JSON_SIZE_MAX (8 * MIB)

/* What every VEC() looks like. Each is a type of its own, so it is reached with memcpy(). */
struct list {
	char *items;
	size_t count;
	size_t capacity;
};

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

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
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

static json_t *encode_list(const struct json_member *member, const char *field)
{
	json_t *array = json_array();
	struct list list;

	memcpy(&list, field, sizeof(list));
	for (size_t i = 0; i < list.count; i++) {
		json_t *item = json_from_struct(member->members, list.items + i * member->size);

		if (json_array_append_new(array, item)) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

static json_t *encode_member(const struct json_member *member, const char *field)
{
	switch (member->kind) {
	case MEMBER_TEXT:
		return json_from_text(field);
	case MEMBER_INT:
		return json_integer((int32_t)load_u32(field));
	case MEMBER_COUNT:
		return json_integer((json_int_t)load_u64(field));
	case MEMBER_HEX:
		return json_sprintf("0x%" PRIx64, load_u64(field));
	case MEMBER_BOOL:
		return json_boolean(*field);
	case MEMBER_WORD:
		return json_from_text(member->words[load_u32(field)]);
	default:
		return encode_list(member, field);
	}
}

json_t *json_from_struct(const struct json_member *members, const void *from)
{
	json_t *object = json_object();

	for (; members->key; members++) {
		json_t *value = encode_member(members, (const char *)from + members->offset);

		if (json_object_set_new(object, members->key, value)) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

static int decode_list(const struct json_member *member, const json_t *array, void *field)
{
	size_t count = json_array_size(array);
	struct list list;
	int ret = 0;

	if (count > member->limit)
		return -EBADMSG;
	memcpy(&list, field, sizeof(list));
	free(list.items);
	list = (struct list){ calloc(count + 1, member->size) };
	if (list.items)
		list.count = list.capacity = count;
	memcpy(field, &list, sizeof(list));
	for (size_t i = 0; !ret && i < list.count; i++)
		ret = json_to_struct(member->members, json_array_get(array, i),
				     list.items + i * member->size);
	return list.items ? ret : -ENOMEM;
}

static int decode_member(const struct json_member *member, const json_t *object, void *field)
{
	const char *text = json_get_text(object, member->key);

	switch (member->kind) {
	case MEMBER_TEXT:
		string_copy(field, member->size, text);
		return 0;
	case MEMBER_INT:
		*(int *)field = json_get_int(object, member->key, -1);
		return 0;
	case MEMBER_COUNT:
		*(uint64_t *)field = json_get_count(object, member->key);
		return 0;
	case MEMBER_HEX:
		if (parse_hex(text, field))
			*(uint64_t *)field = 0;
		return 0;
	case MEMBER_BOOL:
		*(bool *)field = json_is_true(json_object_get(object, member->key));
		return 0;
	case MEMBER_WORD:
		*(unsigned int *)field = 0;
		for (unsigned int i = 0; i < member->limit; i++)
			if (member->words[i] && string_equal(text, member->words[i]))
				*(unsigned int *)field = i;
		return 0;
	default:
		return decode_list(member, json_object_get(object, member->key), field);
	}
}

int json_to_struct(const struct json_member *members, const json_t *object, void *to)
{
	int ret = 0;

	for (; !ret && members->key; members++)
		ret = decode_member(members, object, (char *)to + members->offset);
	return ret;
}
