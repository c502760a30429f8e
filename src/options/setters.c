/* Turns an option's argument into a value of one of the common types. */
#include "options/parser.h"

#include "base/idlist.h"
#include "base/time_span.h"
#include "base/units.h"

int option_flag(void *member, const char *argument, struct error *err)
{
	*(bool *)member = true;
	return 0;
}

int option_string(void *member, const char *argument, struct error *err)
{
	*(const char **)member = argument;
	return *argument ? 0 : error_usage(err, "it must not be empty");
}

int option_strings(void *member, const char *argument, struct error *err)
{
	VEC(const char *) strings;
	int ret;

	/* Each VEC() is a type of its own, so this one cannot be reached through a pointer. */
	memcpy(&strings, member, sizeof(strings));
	ret = vec_append(&strings, argument);
	memcpy(member, &strings, sizeof(strings));
	return ret;
}

int option_count(void *member, const char *argument, struct error *err)
{
	if (parse_u64(argument, member) || !*(uint64_t *)member || *(uint64_t *)member > INT64_MAX)
		return error_usage(err, "'%s' is not a whole number above 0", argument);
	return 0;
}

int option_size(void *member, const char *argument, struct error *err)
{
	if (parse_size(argument, member) || !*(uint64_t *)member)
		return error_usage(err,
				   "'%s' is not a size above 0, such as 4096, 4K, 64GiB or 1.5t",
				   argument);
	return 0;
}

int option_duration(void *member, const char *argument, struct error *err)
{
	if (parse_duration(argument, member) || !*(uint64_t *)member)
		return error_usage(err, "'%s' is not a duration above 0, such as 10, 500ms or 2m",
				   argument);
	return 0;
}

int option_percent(void *member, const char *argument, struct error *err)
{
	if (parse_percent(argument, member) || *(double *)member > 1)
		return error_usage(err, "'%s' is not a percentage from 0 to 100", argument);
	return 0;
}

int option_ids(void *member, const char *argument, struct error *err)
{
	struct idlist *ids = member;
	int ret = idlist_parse(ids, argument);

	if (ret == -EINVAL || (!ret && !ids->count))
		return error_usage(err, "'%s' is not a list of numbers such as 1,4-7", argument);
	return ret;
}

int option_time_span(void *member, const char *argument, struct error *err)
{
	if (time_span_parse(member, argument))
		return error_usage(
			err,
			"'%s' is not START,END in the recording's seconds, such as 1234.5,1240; 'memtype info' shows its span",
			argument);
	return 0;
}
