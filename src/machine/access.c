#include "machine/access.h"

#include "base/macros.h"

static const struct {
	const char *name, *noun;
} accesses[] = {
	[ACCESS_LOADS] = { "loads", "loads" },
	[ACCESS_MISSES] = { "misses", "cache misses" },
	[ACCESS_STORES] = { "stores", "stores" },
	[ACCESS_SLOW_LOADS] = { "slow_loads", "slow loads" },
	[ACCESS_WAITS] = { "waits", "memory waits" },
	[ACCESS_FAULTS] = { "faults", "faults" },
	[ACCESS_OTHER] = { "other", "events" },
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
