#include "machine/access.h"

#include "base/macros.h"

static const struct {
	const char *name, *noun, *blind_spot;
} accesses[] = {
#define ACCESS(access, ...) [access] = { __VA_ARGS__ },
#include "accesses.def"
};

const char *access_name(enum access access)
{
	return accesses[access].name;
}

enum access access_from_name(const char *name)
{
	enum access access = ACCESS_LOADS;

	while (access < ACCESS_OTHER && !string_equal(name, accesses[access].name))
		access++;
	return access;
}

const char *access_noun(enum access access)
{
	return accesses[access].noun;
}

const char *access_blind_spot(enum access access)
{
	return accesses[access].blind_spot;
}
